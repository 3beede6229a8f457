//! Components in a model file. The file holds the fitted numbers, so later rules cannot change them.

use std::sync::Arc;

use crate::estimate::covariance::RawCovariance;
use crate::estimate::family::{Family, Form};
use crate::linalg::cholesky::Tolerance;
use crate::linalg::dependents::Dependents;
use crate::linalg::matrix::Matrix;
use crate::linalg::means::Means;
use crate::models::classifier::decision::Decision;
use crate::models::components::{Components, Membership};
use crate::models::gaussian::Gaussian;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result, ensure};
use crate::store::archive::Archive;
use crate::store::low_rank::{LOADINGS, restore_low_rank, store_low_rank};

const FAMILIES: [(Family, &str); 4] = [
    (Family::separate(Form::Full), "model.class_covariances"),
    (Family::shared(Form::Full), "model.shared_covariance"),
    (Family::separate(Form::Diagonal), "model.class_variances"),
    (Family::shared(Form::Spherical), "model.shared_variances"),
];

fn covariance_shape(family: Family, width: usize, count: usize) -> Vec<usize> {
    let count = if family.is_shared { 1 } else { count };
    if family.is_diagonal() { vec![count, width] } else { vec![count, width, width] }
}

impl Components {
    pub fn store(&self, archive: &mut Archive) -> Result<()> {
        self.require_memory(if self.covariances.low_rank().is_some() { 3.0 } else { 1.0 })?;
        if let Some(all) = self.covariances.low_rank() {
            store_low_rank(&all, archive);
        } else {
            let (family, values) = (self.covariances.family(), self.covariances.values()?);
            archive.put(
                FAMILIES[2 * usize::from(family.is_diagonal()) + usize::from(family.is_shared)].1,
                &covariance_shape(family, self.width(), self.count()),
                values,
            );
        }
        archive.put_columns("model.means", &self.means.rounded);
        archive.put_columns("model.mean_residuals", &self.means.residual);
        archive.put_vector("model.priors", self.priors());
        if let Some(Membership { members, shares, .. }) = &self.membership {
            archive.put(
                "model.class_sizes",
                &[members.len()],
                members.iter().map(|own| own.len() as u64).collect(),
            );
            archive.put_vector("model.shares", shares);
        }
        if let Some(Dependents { columns, slopes, origin }) = self.dependents.as_deref() {
            archive.put("model.dependents", &[columns.len()], columns.iter().map(|&j| j as u64).collect());
            archive.put_columns("model.dependent_slopes", slopes);
            archive.put_vector("model.dependent_origin", origin);
        }
        Ok(())
    }

    /// `None` if the archive holds no components.
    pub(crate) fn restore(archive: &Archive, context: &Context) -> Result<Option<Self>> {
        let Some(components) = Self::restore_without_dependents(archive, context)? else { return Ok(None) };
        if !archive.has("model.dependents") {
            return Ok(Some(components));
        }
        let columns: Vec<usize> =
            archive.vector::<u64>("model.dependents")?.iter().map(|&j| j as usize).collect();
        let (width, is_in_use) = (components.width(), components.is_in_use());
        let slopes = archive.columns("model.dependent_slopes", width, columns.len())?;
        let origin = archive.finite("model.dependent_origin", &[width])?.to_vec();
        ensure!(
            columns.iter().all(|&j| is_in_use.get(j) == Some(&false))
                && !components.covariances.family().is_diagonal(),
            "its dependent columns are not among those that it ignores"
        );
        Ok(Some(components.knowing(Some(Arc::new(Dependents { columns, slopes, origin })))))
    }

    fn restore_without_dependents(archive: &Archive, context: &Context) -> Result<Option<Self>> {
        let family = FAMILIES.iter().find(|(_, name)| archive.has(name));
        if family.is_none() && !archive.has(LOADINGS) {
            return Ok(None);
        }
        let [count, width] = archive.shape("model.means")?;
        let means = Means {
            rounded: archive.columns("model.means", width, count)?,
            residual: archive.columns("model.mean_residuals", width, count)?,
        };
        let stored = Decision { priors: Some(archive.vector("model.priors")?.to_vec()), costs: None };
        let Some(&(family, name)) = family else {
            let covariances = restore_low_rank(archive, width, count, context)?;
            return Ok(Some(Self::new(means, covariances, stored.checked_priors(&vec![0.0; count])?)));
        };
        let values = archive.finite(name, &covariance_shape(family, width, count))?;
        let matrix = |values| RawCovariance::Matrix(Matrix::from_column_slice(width, width, values));
        let covariances = match family.is_diagonal() {
            true => values.chunks(width).map(|values| RawCovariance::Variances(values.to_vec())).collect(),
            false => values.chunks(width * width).map(matrix).collect(),
        };
        let with_weights = |weights| {
            Self::from_parameters(means, covariances, family.is_shared, weights, Tolerance::STORED, context)
        };
        if !archive.has("model.class_sizes") {
            return with_weights(stored.checked_priors(&vec![0.0; count])?).map(Some);
        }
        let sizes: Vec<usize> =
            archive.vector::<u64>("model.class_sizes")?.iter().map(|&size| size as usize).collect();
        let shares = archive.finite("model.shares", &[count])?.to_vec();
        let is_sound =
            family == Family::separate(Form::Full) && sizes.iter().all(|size| (1..=count).contains(size));
        ensure!(
            is_sound && sizes.iter().sum::<usize>() == count && shares.iter().all(|&share| share > 0.0),
            "its components do not make up its classes"
        );
        let priors = stored.checked_priors(&vec![0.0; sizes.len()])?;
        Ok(Some(with_weights(shares.clone())?.in_classes(&sizes, shares, priors)))
    }
}

impl Gaussian {
    pub fn restore(archive: &Archive, context: &Context) -> Result<Self> {
        let components = Components::restore(archive, context)?.filter(|components| components.count() == 1);
        components.map(Self).ok_or_else(|| Error::Invalid("it holds no Gaussian".into()))
    }
}
