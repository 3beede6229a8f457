//! Rows that can be passed over many times, wherever they are: in memory, or in the blocks of a cluster.

use crate::data::batch::Batch;
use crate::data::gaps::has_gap;
use crate::fit::gaps::expected::{GapRound, Sharing};
use crate::fit::sample::{Draw, RowSample};
use crate::fit::within_classes::expect_within_classes;
use crate::models::components::Components;
use crate::moments::observed::Observed;
use crate::moments::structure::Structure;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::score::decide::scorer::Scoring;
use crate::score::em::contrast::expect_contrast;
use crate::score::em::expectation::{Assignment, Expectation, expect};
use crate::score::route::{Need, Route};

/// A responsibility below this changes no parameter by more than rounding does.
pub(crate) const NEGLIGIBLE_SHARE: f64 = 1e-14;

/// What a pass over the rows is to find.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    pub components: &'a Components,
    pub sharing: Sharing<'a>,
    /// What the moments keep.
    pub structure: Structure,
}

pub trait Source: Sync {
    /// The E-step: the moments of each component's share of the rows.
    fn expect(&self, round: Round, context: &Context) -> Result<Expectation>;

    /// What each class has of each feature.
    fn observe(&self, class_count: usize, context: &Context) -> Result<Observed>;

    fn sample(&self, draw: &Draw, context: &Context) -> Result<RowSample>;

    /// Whether rows with gaps count.
    fn uses_gaps(&self) -> bool;

    /// The rows themselves, if they are in memory.
    fn batch(&self) -> Option<&Batch<'_>> {
        None
    }
}

impl<'a> Round<'a> {
    /// Gives each row wholly to the nearest of the `clusters`.
    pub(crate) fn nearest(clusters: &'a Components, structure: Structure) -> Self {
        Self { components: clusters, sharing: Sharing::ByScores(Assignment::Hard), structure }
    }
}

impl Source for Batch<'_> {
    fn expect(
        &self,
        Round { components, sharing, structure }: Round,
        context: &Context,
    ) -> Result<Expectation> {
        let with_gaps = GapRound { batch: self, components, sharing, structure };
        let (scoring, need) = match sharing {
            Sharing::ByLabel(_) => return with_gaps.expect(context),
            Sharing::WithinClass(assignment) => {
                let of_class = |rows: &RowSample, components: &Components, context: &Context| {
                    rows.expect(
                        Round { components, sharing: Sharing::ByScores(assignment), structure },
                        context,
                    )
                };
                return expect_within_classes(self, components, structure, of_class, context);
            }
            Sharing::ByScores(Assignment::Hard) => (components.ranking(context)?, Need::EveryScore),
            Sharing::ByScores(Assignment::Soft { negligible, temperature }) => {
                // What is pruned must not show in the likelihood either.
                let margin = -2.0 * temperature * negligible.min(NEGLIGIBLE_SHARE).ln();
                (components.discriminants(context)?, Need::BestScores { margin })
            }
            Sharing::Contrast(contrast) => {
                (components.discriminants(context)?, Need::BestScores { margin: contrast.score_margin() })
            }
        };
        let scoring = Scoring { route: Route::choose(components, need, self.rows, context)?, ..scoring };
        let mut total = self.with_complete_rows(|batch| match sharing {
            Sharing::Contrast(contrast) => expect_contrast(scoring, contrast, batch, context),
            _ => expect(scoring, components.means(), sharing.assignment(), structure, batch, context),
        })?;
        if self.rows.uses_gaps() {
            total.add(&with_gaps.expect(context)?, context)?;
        }
        Ok(total)
    }

    fn observe(&self, class_count: usize, context: &Context) -> Result<Observed> {
        Observed::of(self, class_count, context)
    }

    fn sample(&self, draw: &Draw, context: &Context) -> Result<RowSample> {
        RowSample::draw(self, draw, context)
    }

    fn uses_gaps(&self) -> bool {
        self.rows.uses_gaps()
    }

    fn batch(&self) -> Option<&Batch<'_>> {
        Some(self)
    }
}

impl Source for RowSample {
    fn expect(&self, round: Round, context: &Context) -> Result<Expectation> {
        let mut found = self.with_batch(|batch| batch.expect(round, context))?;
        if let Some(borrowed) = &self.borrowed {
            borrowed.supply_all(&mut found.moments, context)?;
        }
        Ok(found)
    }

    fn observe(&self, class_count: usize, context: &Context) -> Result<Observed> {
        self.with_batch(|batch| batch.observe(class_count, context))
    }

    fn sample(&self, draw: &Draw, context: &Context) -> Result<RowSample> {
        self.with_batch(|batch| batch.sample(draw, context))
    }

    fn uses_gaps(&self) -> bool {
        has_gap(&self.values)
    }
}
