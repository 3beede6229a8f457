//! Rows that can be passed over many times, wherever they are: in memory, or in the blocks of a cluster.

use crate::data::batch::Batch;
use crate::models::components::Components;
use crate::models::incomplete::expected::{GapRound, Membership};
use crate::models::mixture::sample::{Draw, RowSample};
use crate::moments::structure::Structure;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::score::decide::scorer::Scoring;
use crate::score::em::expectation::{Assignment, Expectation, expect};
use crate::score::route::{Need, Route};

/// A responsibility below this changes no parameter by more than rounding does.
pub(crate) const NEGLIGIBLE_SHARE: f64 = 1e-14;

/// What a pass over the rows is to find.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    pub components: &'a Components,
    pub assignment: Assignment,
    /// What the moments keep.
    pub structure: Structure,
}

pub trait RowSource {
    fn expect(&self, round: Round, context: &Context) -> Result<Expectation>;
}

/// A source that can also give a sample, from which a start is found.
pub trait SampledSource: RowSource {
    fn sample(&self, draw: Draw, context: &Context) -> Result<RowSample>;
}

impl RowSource for Batch<'_> {
    fn expect(
        &self,
        Round { components, assignment, structure }: Round,
        context: &Context,
    ) -> Result<Expectation> {
        let (scoring, need) = match assignment {
            Assignment::Hard => (components.ranking(context)?, Need::EveryScore),
            Assignment::Soft { negligible, temperature } => {
                // What is pruned must not show in the likelihood either.
                let margin = -2.0 * temperature * negligible.min(NEGLIGIBLE_SHARE).ln();
                (components.discriminants(context)?, Need::BestScores { margin })
            }
        };
        let scoring = Scoring { route: Route::choose(components, need, self.rows, context)?, ..scoring };
        let mut total = self.with_complete_rows(|batch| {
            expect(scoring, components.means(), assignment, structure, batch, context)
        })?;
        if self.rows.uses_gaps() {
            let incomplete =
                GapRound { batch: self, components, membership: Membership::ByScores(assignment), structure };
            total.add(&incomplete.expect(context)?, context)?;
        }
        Ok(total)
    }
}

impl SampledSource for Batch<'_> {
    fn sample(&self, draw: Draw, context: &Context) -> Result<RowSample> {
        RowSample::draw(self, draw, context)
    }
}

impl RowSource for RowSample {
    fn expect(&self, round: Round, context: &Context) -> Result<Expectation> {
        let mut found = self.with_batch(|batch| batch.expect(round, context))?;
        if let Some(borrowed) = &self.borrowed {
            borrowed.supply_all(&mut found.moments, context)?;
        }
        Ok(found)
    }
}
