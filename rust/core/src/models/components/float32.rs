//! What the components have in float32: a screen, and a plan for pruning.

use crate::estimate::covariance::{Covariance, Covariances, RawCovariance};
use crate::linalg::eigen::descending;
use crate::linalg::map::Map;
use crate::linalg::matrix::{Matrix, add_multiple, column, columns, columns_mut, dot, inverse_spreads};
use crate::linalg::patterns::deviations_without_gaps;
use crate::models::components::{Components, Overview};
use crate::moments::structure::Structure;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::score::float32::pruning::PruningPlan;
use crate::score::float32::screen::Screen;
use crate::score::plan::description::Description;
use crate::score::route::Float32Plans;
use crate::simd::vector::Real;
use crate::tuning::{FEWEST_PRUNED_COMPONENTS, FEWEST_PRUNED_FEATURES, PROBED_MEANS};

/// Factors that can disagree by more than this share of a score would make the bound too wide to be of use.
const MOST_DISAGREEMENT: f64 = 1e-2;

impl Float32Plans for Components {
    /// The float32 twin of [`Self::ranking`], unless float32 cannot hold the model.
    fn screen(&self, context: &Context) -> Result<Option<&Screen>> {
        let Overview { centre, constants, spreads, .. } = self.overview();
        let make = || {
            if self.covariances.low_rank().is_some() {
                return Ok(None);
            }
            self.require_memory(1.5)?;
            let whitenings = self.covariances.whitenings(context)?;
            let description = match (self.linear(context)?, &self.covariances) {
                (Some(linear), _) => Description::affine(&linear.map, centre, &linear.bias),
                (None, Covariances::Separate(_)) => self.describe_distances(&whitenings, centre),
                (None, Covariances::Shared(_)) => return Ok(None),
            };
            Ok(Screen::new(&description, constants, spreads))
        };
        self.compiled.screen.try_get(make).map(Option::as_ref)
    }

    fn pruning_plan(&self, context: &Context) -> Result<Option<&PruningPlan>> {
        self.compiled.pruning.try_get(|| self.prepare_pruning(context)).map(Option::as_ref)
    }

    fn separation(&self, context: &Context) -> Result<f64> {
        if !self.has_prunable_form() {
            return Ok(0.0);
        }
        self.compiled.separation.try_get(|| self.median_separation(context)).copied()
    }

    fn has_mixed_classes(&self) -> bool {
        self.membership.is_some()
    }
}

impl Components {
    /// Whether a call on many rows might be pruned.
    pub(crate) fn has_prunable_form(&self) -> bool {
        let is_full = matches!(&self.covariances, Covariances::Separate(all) if matches!(all[0], Covariance::Full { .. }));
        is_full && self.count() >= FEWEST_PRUNED_COMPONENTS && self.width() >= FEWEST_PRUNED_FEATURES
    }

    /// The median squared distance of a mean from some other components.
    fn median_separation(&self, context: &Context) -> Result<f64> {
        let chosen = Vec::from_iter((0..self.count()).step_by(self.count().div_ceil(PROBED_MEANS)));
        let distances = self.squared_distances_by_component(self.means().select_columns(&chosen), context)?;
        let mut distances: Vec<f64> = distances.into_iter().filter(|&square| square > 0.0).collect();
        let middle = distances.len() / 2;
        Ok(if middle == 0 { 0.0 } else { *distances.select_nth_unstable_by(middle, f64::total_cmp).1 })
    }

    fn squared_distances_by_component(&self, points: Matrix, context: &Context) -> Result<Vec<f64>> {
        let mut squares = Vec::new();
        for (number, covariance) in self.covariances.distinct().iter().enumerate() {
            let whitened =
                covariance.whiten(&deviations_without_gaps(&points, &self.means, number), context)?;
            squares.extend(columns(&whitened).map(|point| dot(point, point)));
        }
        Ok(squares)
    }

    fn prepare_pruning(&self, context: &Context) -> Result<Option<PruningPlan>> {
        let (width, count) = (self.width(), self.count());
        if !self.has_prunable_form() || Structure::Full.require_memory(width, count, 3.0).is_err() {
            return Ok(None);
        }
        let order = self.separating_order();
        let Some(reordered) = self.marginals(&self.means, &order, context)? else { return Ok(None) };
        let Overview { centre, constants, spreads, .. } = self.overview();
        let [centre, spreads] =
            [centre, spreads].map(|values| Vec::from_iter(order.iter().map(|&j| values[j])));
        let whitenings = reordered.covariances.whitenings(context)?;
        let disagreements = whitenings
            .iter()
            .zip(reordered.covariances.distinct())
            .map(|(map, own)| disagreement(map, &own.variances()));
        let disagreement = disagreements.fold(0.0, f64::max);
        let members = self.membership.as_ref().map(|membership| &membership.members[..]);
        let description = Description { members, ..reordered.describe_distances(&whitenings, &centre) };
        let screen =
            Screen::new(&description, constants, &spreads).filter(|_| disagreement <= MOST_DISAGREEMENT);
        Ok(screen.map(|screen| PruningPlan::new(order, &description, screen.allow_for(disagreement))))
    }

    /// The features, each being the one that separates the means best once those before it are known.
    fn separating_order(&self) -> Vec<usize> {
        let (width, mut pooled) =
            (self.width(), RawCovariance::Matrix(Matrix::zeros(self.width(), self.width())));
        for (covariance, &weight) in self.covariances.distinct().iter().zip(&self.weights) {
            pooled.blend(1.0, weight, covariance.to_raw().values());
        }
        // A column for each feature, with each mean's deviation in it.
        let mut between = self.about_average().1.transpose();
        between
            .row_iter_mut()
            .zip(&self.weights)
            .for_each(|(mut deviations, weight)| deviations *= weight.sqrt());
        let (mut left, mut factor) = (pooled.variances(), Vec::<f64>::new());
        let (mut order, mut unplaced) = (Vec::new(), Vec::from_iter(0..width));
        while !unplaced.is_empty() {
            let separation = |&j: &usize| {
                if left[j] > 0.0 { dot(column(&between, j), column(&between, j)) / left[j] } else { -1.0 }
            };
            let separations: Vec<f64> = unplaced.iter().map(separation).collect();
            let pivot = unplaced.remove(descending(&separations)[0]);
            order.push(pivot);
            // One step of Cholesky's method regresses the other features on this one.
            let mut next = pooled.values()[pivot * width..][..width].to_vec();
            factor.chunks(width).for_each(|earlier| add_multiple(&mut next, -earlier[pivot], earlier));
            let (scale, known) = (inverse_spreads(&[left[pivot]])[0], column(&between, pivot).to_vec());
            next.iter_mut().for_each(|value| *value *= scale);
            for ((deviations, left), value) in columns_mut(&mut between).zip(&mut left).zip(&next) {
                add_multiple(deviations, -value * scale, &known);
                *left -= value * value;
            }
            factor.extend(next);
        }
        order
    }
}

/// The share of a squared distance by which two float64 factorisations of one covariance can differ.
///
/// In units of ε·`condition`², each errs by 1 in its Cholesky factor and by 2 in the inverse of that, which makes 6
/// between the two. `docs/proofs.md` derives it.
fn disagreement(whitening: &Map, variances: &[f64]) -> f64 {
    let precisions = whitening.matrix.row_iter().map(|weights| weights.norm_squared());
    let condition: f64 =
        precisions.zip(variances).map(|(precision, variance)| (precision * variance).sqrt()).sum();
    let epsilon = (variances.len() + 3) as f64 * f64::ROUNDOFF;
    6.0 * epsilon * condition * condition
}
