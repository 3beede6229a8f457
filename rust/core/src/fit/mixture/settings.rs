//! What the caller asks of a mixture's fit.

use crate::estimate::covariance::RawCovariance;
use crate::estimate::family::Family;
use crate::estimate::regularise::model_copies;
use crate::linalg::matrix::Matrix;
use crate::runtime::error::Result;

/// The time of the search grows with the square of this.
pub(super) const MOST_AUTOMATIC_COMPONENTS: usize = 64;

#[derive(Clone)]
pub struct MixtureSettings {
    /// `None` for the count of lowest BIC.
    pub count: Option<usize>,
    pub family: Family,
    /// A fit ends when a round changes the mean log-likelihood by less.
    pub tolerance: f64,
    /// What is added to every variance. `None` for a guard that depends on no unit.
    pub added_variance: Option<f64>,
    pub most_rounds: usize,
    pub starts: usize,
    pub seed: u64,
    pub start: GivenStart,
}

/// The parts of the start that the caller gives. k-means supplies the others.
#[derive(Clone, Default)]
pub struct GivenStart {
    pub weights: Option<Vec<f64>>,
    pub means: Option<Matrix>,
    /// One for each component, or the tied one.
    pub precisions: Option<Vec<RawCovariance>>,
}

impl MixtureSettings {
    pub(super) fn require_memory(&self, width: usize, count: usize) -> Result<()> {
        self.family.structure().require_memory(width, count, 3.0 * model_copies(count))
    }

    /// Given means leave nothing to chance.
    pub(super) fn start_count(&self) -> usize {
        if self.start.means.is_some() { 1 } else { self.starts }
    }

    pub fn most_rounds_in_all(&self) -> usize {
        let sizes = if self.count.is_some() { 1 } else { MOST_AUTOMATIC_COMPONENTS };
        self.most_rounds.saturating_mul(self.start_count()).saturating_mul(sizes)
    }
}
