//! The loop of expectation–maximisation (EM), for k-means, mixtures, refining and the filling of gaps.

use crate::models::components::Components;
use crate::runtime::error::Result;

/// Where a round has led.
pub(crate) struct Step<Model = Components> {
    pub components: Model,
    pub has_settled: bool,
}

/// Runs rounds from `start` until one has settled, or there have been `most_rounds`.
///
/// In each, `expect` passes over the rows under the components so far, and `maximise` fits new ones to what it has
/// found. Both also get those components and the number of the round.
pub(crate) fn converge<Model, Found>(
    start: Model,
    most_rounds: usize,
    mut expect: impl FnMut(&Model, usize) -> Result<Found>,
    mut maximise: impl FnMut(Found, Model, usize) -> Result<Step<Model>>,
) -> Result<Step<Model>> {
    let mut step = Step { components: start, has_settled: false };
    for round in 0..most_rounds {
        step = maximise(expect(&step.components, round)?, step.components, round)?;
        if step.has_settled {
            break;
        }
    }
    Ok(step)
}
