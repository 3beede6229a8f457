//! The loop of expectation–maximisation (EM), which k-means, the mixtures and the filling of gaps all run.

use crate::models::components::Components;
use crate::runtime::error::Result;

/// Where a round has led.
pub(crate) struct Step {
    pub components: Components,
    pub has_settled: bool,
}

/// Runs rounds from `start` until one has settled, or there have been `most_rounds`.
///
/// In each, `expect` passes over the rows under the components so far, and `maximise` fits new ones to what it has
/// found. Both also get those components and the number of the round.
pub(crate) fn converge<Found>(
    start: Components,
    most_rounds: usize,
    mut expect: impl FnMut(&Components, usize) -> Result<Found>,
    mut maximise: impl FnMut(Found, Components, usize) -> Result<Step>,
) -> Result<Step> {
    let mut step = Step { components: start, has_settled: false };
    for round in 0..most_rounds {
        step = maximise(expect(&step.components, round)?, step.components, round)?;
        if step.has_settled {
            break;
        }
    }
    Ok(step)
}
