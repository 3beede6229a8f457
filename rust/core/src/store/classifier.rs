//! A classifier in a model file. The file holds the fitted numbers, so later rules cannot change them.

use std::sync::Arc;

use crate::estimate::covariance::Family;
use crate::linalg::cholesky::Tolerance;
use crate::linalg::matrix::Matrix;
use crate::linalg::means::Means;
use crate::models::classifier::{Classifier, Decision};
use crate::models::gaussian::Gaussian;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result};
use crate::store::archive::Archive;

const FAMILIES: [(Family, &str); 4] = [
    (Family::Quadratic, "model.class_covariances"),
    (Family::Linear, "model.shared_covariance"),
    (Family::Naive, "model.class_variances"),
    (Family::Spherical, "model.shared_variances"),
];

fn covariance_shape(family: Family, width: usize, class_count: usize) -> Vec<usize> {
    let count = if family.is_shared() { 1 } else { class_count };
    if family.is_diagonal() { vec![count, width] } else { vec![count, width, width] }
}

impl Classifier {
    pub fn store(&self, archive: &mut Archive) {
        let values = self
            .covariances()
            .iter()
            .flat_map(|covariance| covariance.values().as_slice())
            .copied()
            .collect();
        archive.put(
            FAMILIES[self.family as usize].1,
            &covariance_shape(self.family, self.width(), self.class_count()),
            values,
        );
        archive.put_columns("model.means", &self.means.rounded);
        archive.put_columns("model.mean_residuals", &self.means.residual);
        archive.put_vector("model.counts", &self.counts);
        archive.put_vector("model.priors", &self.priors);
        archive.put_vector("model.pooling", self.pooling());
        archive.put_vector("model.shrinkage", &[self.shrinkage()]);
        archive.put("model.has_ridge", &[1], vec![u64::from(self.estimate.has_ridge)]);
        if let Some(costs) = &self.costs {
            archive.put_columns("model.costs", &costs.transpose());
        }
    }

    /// `None` if the archive holds no classifier.
    pub fn restore(archive: &Archive, context: &Context) -> Result<Option<Self>> {
        let Some(&(family, name)) = FAMILIES.iter().find(|(_, name)| archive.has(name)) else {
            return Ok(None);
        };
        let [count, width] = archive.shape("model.means")?;
        let means = Means {
            rounded: archive.columns("model.means", width, count)?,
            residual: archive.columns("model.mean_residuals", width, count)?,
        };
        let values = archive.finite(name, &covariance_shape(family, width, count))?;
        let columns = if family.is_diagonal() { 1 } else { width };
        let covariances = values
            .chunks(width * columns)
            .map(|values| Matrix::from_column_slice(width, columns, values))
            .collect();
        let costs =
            archive.has("model.costs").then(|| archive.columns("model.costs", count, count)).transpose()?;
        let decision = Decision {
            priors: Some(archive.vector("model.priors")?.to_vec()),
            costs: costs.map(|costs| costs.transpose()),
        };
        let mut model = Self::from_values(family, means, covariances, &decision, Tolerance::STORED, context)?;
        model.counts = archive.finite("model.counts", &[count])?.to_vec();
        model.estimate.pooling = archive.finite("model.pooling", &[model.covariances().len()])?.to_vec();
        model.estimate.shrinkage = archive.finite("model.shrinkage", &[1])?[0];
        model.estimate.has_ridge = archive.get::<u64>("model.has_ridge", &[1])?[0] != 0;
        Ok(Some(model))
    }
}

impl Gaussian {
    pub fn restore(archive: &Archive, context: &Context) -> Result<Self> {
        let model = Classifier::restore(archive, context)?.filter(|model| model.class_count() == 1);
        model.map(Arc::new).map(Self).ok_or_else(|| Error::Invalid("it holds no Gaussian".into()))
    }
}
