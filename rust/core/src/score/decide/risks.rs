//! Answering with the class of least expected cost.

use std::convert::identity;

use crate::linalg::map::Map;
use crate::runtime::level::SimdLevel;
use crate::score::apply::weights::Weights;
use crate::score::decide::posterior::Posterior;
use crate::score::tile::Tile;
use crate::simd::lookahead::Lookahead;

/// The expected cost of each answer.
pub(crate) struct Risks {
    costs: Weights<f64>,
}

/// One thread's buffers for [`Risks`].
pub(crate) struct RiskScratch {
    carry: Tile<f64>,
    risks: Tile<f64>,
    lowest: Posterior,
}

impl Risks {
    /// Output j of `costs` is the cost of answering j. `barred` is infinite for answers never given, else 0.
    pub fn new(costs: &Map, barred: &[f64]) -> Self {
        Self { costs: Weights::new(costs, barred, identity) }
    }

    pub fn scratch(&self, simd: SimdLevel, tile_rows: usize) -> RiskScratch {
        RiskScratch {
            carry: Tile::new(simd, self.costs.carry_lines(simd.strip_rows::<f64>()), tile_rows),
            risks: Tile::new(simd, self.costs.outputs(), tile_rows),
            lowest: Posterior::new(tile_rows, 1.0),
        }
    }

    /// The cheapest answer for each row, given numbers in proportion to its posteriors.
    pub fn answer<'a>(&self, posteriors: &Tile<f64>, scratch: &'a mut RiskScratch) -> &'a [u32] {
        self.costs.apply(posteriors, &mut scratch.carry, &mut scratch.risks, &mut Lookahead::idle());
        scratch.lowest.rank(&scratch.risks, f64::MAX);
        &scratch.lowest.winner
    }
}
