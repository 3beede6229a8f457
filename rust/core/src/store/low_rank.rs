//! Low-rank covariances in a model file. The basis is not stored: it is found again from Σ and T.

use std::sync::Arc;

use crate::estimate::covariance::{Covariance, Covariances};
use crate::estimate::low_rank::{Loadings, LowRank, SharedBasis, Shares};
use crate::linalg::matrix::Matrix;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result, ensure};
use crate::store::archive::Archive;

pub(super) const LOADINGS: &str = "model.loadings";

pub(super) fn store_low_rank(all: &[&LowRank], archive: &mut Archive) {
    let SharedBasis { pooled, target, .. } = &*all[0].basis;
    archive.put_columns("model.pooled_covariance", pooled);
    archive.put_vector("model.target", target);
    let ranks: Vec<u64> = all.iter().map(|own| own.loadings.in_units.ncols() as u64).collect();
    let loadings = all.iter().flat_map(|own| own.loadings.in_units.as_slice()).copied().collect();
    archive.put(LOADINGS, &[ranks.iter().sum::<u64>() as usize, target.len()], loadings);
    archive.put("model.ranks", &[all.len()], ranks);
    let shares = all.iter().flat_map(|own| [own.shares.own, own.shares.pooled, own.shares.target]).collect();
    archive.put("model.covariance_shares", &[all.len(), 3], shares);
}

pub(super) fn restore_low_rank(
    archive: &Archive,
    width: usize,
    count: usize,
    context: &Context,
) -> Result<Covariances> {
    let (pooled, target) = (
        archive.columns("model.pooled_covariance", width, width)?,
        archive.finite("model.target", &[width])?,
    );
    let shares = archive.finite("model.covariance_shares", &[count, 3])?;
    ensure!(shares.iter().chain(target).all(|&value| value >= 0.0), "it holds a negative variance");
    let basis = Arc::new(SharedBasis::new(pooled, target.to_vec(), context)?);
    let mut values = archive.finite(LOADINGS, &[archive.shape::<2>(LOADINGS)?[0], width])?;
    let damaged = || Error::Invalid("its low-rank covariances do not add up".into());
    let mut covariances = Vec::new();
    for (&rank, &[own, pooled, target]) in
        archive.get::<u64>("model.ranks", &[count])?.iter().zip(shares.as_chunks().0)
    {
        context.check()?;
        ensure!(rank <= width as u64, "a covariance has a rank above its size");
        let loadings = values.split_off(..rank as usize * width).ok_or_else(damaged)?;
        let loadings =
            Loadings::new(Matrix::from_column_slice(width, rank as usize, loadings), &basis, context)?;
        let covariance = LowRank::new(&basis, &Arc::new(loadings), Shares { own, pooled, target }, context)?;
        covariances.push(Covariance::LowRank(covariance.ok_or_else(damaged)?));
    }
    Ok(Covariances::Separate(covariances))
}
