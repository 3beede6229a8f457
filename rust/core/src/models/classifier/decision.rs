//! Priors and costs.

use crate::linalg::matrix::Matrix;
use crate::runtime::error::{Result, ensure};
use crate::runtime::limits::MAX_MAGNITUDE;

/// How the answer is chosen, apart from the densities.
#[derive(Clone, Debug, Default)]
pub struct Decision {
    /// `None` for the class frequencies.
    pub priors: Option<Vec<f64>>,
    /// Entry (i, j) is the cost of answering j when the truth is i.
    pub costs: Option<Matrix>,
}

impl Decision {
    /// The priors for classes of these `counts`, once they and the costs are known to be sound.
    pub(crate) fn checked_priors(&self, counts: &[f64]) -> Result<Vec<f64>> {
        let class_count = counts.len();
        if let Some(costs) = &self.costs {
            let (rows, columns) = costs.shape();
            ensure!(
                (rows, columns) == (class_count, class_count),
                "costs is {rows} × {columns}, but there are {class_count} classes"
            );
            ensure!(costs.iter().all(|cost| cost.abs() <= MAX_MAGNITUDE), "costs must be finite");
        }
        let Some(priors) = &self.priors else {
            let total: f64 = counts.iter().sum();
            return Ok(counts
                .iter()
                .map(|count| if total > 0.0 { count / total } else { 1.0 / class_count as f64 })
                .collect());
        };
        ensure!(
            priors.len() == class_count,
            "priors has {} values, but there are {class_count} classes",
            priors.len()
        );
        ensure!(priors.iter().all(|&prior| prior >= 0.0), "priors must not be negative or NaN");
        let total: f64 = priors.iter().sum();
        ensure!((total - 1.0).abs() <= 1e-6, "priors must sum to 1, not {total}");
        Ok(priors
            .iter()
            .map(|&prior| if (total - 1.0).abs() > 1e-9 { prior / total } else { prior })
            .collect())
    }
}

/// For each class, what its weights must be multiplied by, so that its share of the `counts` is its prior.
pub(crate) fn weights_for_priors(priors: &[f64], counts: &[f64]) -> Vec<f64> {
    let total: f64 = counts.iter().sum();
    priors.iter().zip(counts).map(|(prior, count)| prior * total / count).collect()
}
