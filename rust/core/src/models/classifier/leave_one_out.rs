//! Each row's posteriors under the model fitted without it. The priors, amounts and target stay as they are.
//!
//! Leaving out a row x of a class with n rows and mean μ moves that mean, and takes a·rrᵀ from the scatter,
//! where r = x − μ and a = n/(n − 1). It also takes 1 from the scatter's divisor. So each covariance becomes
//! B − β·rrᵀ, where neither B nor β depends on the row, and the Sherman–Morrison formula scores x under it.

use std::ops::Range;

use crate::data::batch::{Batch, Selection};
use crate::data::copy::read_rows;
use crate::data::output::{Out, PerRow};
use crate::estimate::covariance::{Covariance, Covariances, clear_feature};
use crate::linalg::cholesky::Tolerance;
use crate::linalg::matrix::{Matrix, add_multiple, column, columns, dot};
use crate::linalg::means::Means;
use crate::models::classifier::Classifier;
use crate::models::components::Components;
use crate::moments::sums::Moments;
use crate::runtime::context::{Context, cut};
use crate::runtime::error::{Error, Phrase, Result, ensure, text};
use crate::runtime::limits::require_memory;
use crate::score::decide::posterior::softmax;
use crate::simd::vector::Real;
use crate::tuning::{LEFT_OUT_TASK_VALUES, SPAN_GRAIN};

/// A removal that leaves less than this share of the variance in some direction leaves rounding error.
const LEAST_REMAINDER: f64 = 1e-9;

/// B and β for one covariance.
struct Reduced {
    base: Covariance,
    /// β over a.
    weight: f64,
}

/// A model with everything that leaving out a row does to it, but for the term rrᵀ.
struct Removal<'a> {
    model: &'a Classifier,
    /// Each class's covariance when the row is its own. Empty if all share one.
    own: Vec<Reduced>,
    /// The classes with the covariances that they have when the row is another's, and β/a for those.
    others: Components,
    other_weights: Vec<f64>,
    /// Those covariances about 0, to measure r. Only pooling lets a row change another class's covariance.
    about_zero: Option<Components>,
    /// Column c holds the squared distances of the mean of class c in `others`.
    mean_distances: Matrix,
    /// The origin of the means of `others`.
    centre: Vec<f64>,
}

impl Classifier {
    /// Fills `out`, row-major. `batch` must be the unweighted training rows, and `ddof` that of the fit.
    pub fn leave_one_out<O: Real>(
        &self,
        batch: &Batch,
        ddof: f64,
        out: Out<O>,
        context: &Context,
    ) -> Result<()> {
        let (height, count) = (batch.rows.height(), self.class_count());
        self.components.check_rows(batch.rows)?;
        self.components.covariances.family().structure().require_memory(
            self.components.width(),
            count,
            12.0,
        )?;
        require_memory((count * count) as f64, || format!("a table of {count} classes"))?;
        let removal = Removal::new(self, &self.training_moments(batch, context)?, ddof, context)?;
        let mut out = out.shaped(height, count)?;
        let tasks =
            cut(0..height, (LEFT_OUT_TASK_VALUES / self.components.width().max(count)).max(SPAN_GRAIN));
        let tasks = tasks.map(|rows| (out.take(rows.len()), rows));
        let cycles = (height * count) as f64 * (30 + self.components.width()) as f64;
        context
            .map(cycles, tasks, |(out, rows), context| removal.posteriors(batch, rows, out.zeroed(), context))
            .map(drop)
    }

    fn training_moments(&self, batch: &Batch, context: &Context) -> Result<Moments> {
        let moments = Moments::of(
            self.components.covariances.family().structure(),
            batch,
            self.class_count(),
            context,
        )?;
        let has_same_means = || {
            let (ours, theirs) = (&self.components.means.rounded, moments.means().rounded);
            let spreads: Vec<f64> = self
                .components
                .covariances
                .of(0)
                .variances()
                .iter()
                .map(|variance| variance.sqrt())
                .collect();
            let is_close = |(at, (ours, theirs)): (usize, (&f64, &f64))| {
                let spread = spreads[at % spreads.len()];
                spread == 0.0 || (ours - theirs).abs() <= 1e-6 * (spread + ours.abs())
            };
            ours.iter().zip(theirs.iter()).enumerate().all(is_close)
        };
        let has_every_row = self.counts.iter().sum::<f64>() == batch.rows.height() as f64;
        ensure!(
            has_every_row && moments.counts() == self.counts && has_same_means(),
            "leave_one_out needs exactly the unweighted rows that the model was fitted on"
        );
        Ok(moments)
    }
}

/// What a covariance's share of a scatter, 1/`divisor`, becomes without one row. Where no spread is left to
/// divide, any divisor will do.
fn share_without_a_row(divisor: f64) -> f64 {
    if divisor > 1.0 { (divisor - 1.0).recip() } else { 1.0 }
}

impl<'a> Removal<'a> {
    fn new(model: &'a Classifier, moments: &Moments, ddof: f64, context: &Context) -> Result<Self> {
        let (count, is_shared) = (model.class_count(), model.components.covariances.shared().is_some());
        let ignored = model.components.ignored_features();
        // How much the textbook's covariance grows through its divisor, and its new share of the scatter.
        let growth = |class: Option<usize>| -> Result<(Matrix, f64)> {
            let divisor = moments.divisor(class, ddof)?;
            let mut growth = moments.matrix(class, ddof)? * (divisor * share_without_a_row(divisor) - 1.0);
            ignored.iter().for_each(|&j| clear_feature(&mut growth, j));
            Ok((growth, share_without_a_row(divisor)))
        };
        let reduced = |covariance: &Covariance, share: f64, growth: &Matrix, weight: f64| {
            let mut matrix = covariance.to_raw();
            matrix.blend(1.0, share, growth.as_slice());
            let base = matrix.factor(Tolerance::STORED, context)?;
            let singular = || Error::Invalid("the covariances would be singular without a row".into());
            base.map(|base| Reduced { base, weight }).ok_or_else(singular)
        };
        let ((pooled_growth, pooled_share), unshrunk) = (growth(None)?, 1.0 - model.applied.shrinkage);
        let (mut own, mut others, mut other_weights) = (Vec::new(), Vec::new(), Vec::new());
        for (class, covariance) in model.components.covariances.distinct().iter().enumerate() {
            let pooling = if is_shared { 1.0 } else { model.applied.pooling[class] };
            let (own_part, pooled_part) = (unshrunk * (1.0 - pooling), unshrunk * pooling);
            let other = match pooled_part {
                0.0 => Reduced { base: covariance.clone(), weight: 0.0 },
                _ => reduced(covariance, pooled_part, &pooled_growth, pooled_part * pooled_share)?,
            };
            if !is_shared {
                let (own_growth, own_share) = growth(Some(class))?;
                own.push(reduced(&other.base, own_part, &own_growth, other.weight + own_part * own_share)?);
            }
            other_weights.push(other.weight);
            others.push(other.base);
        }
        other_weights.resize(count, other_weights[0]);
        let others = Covariances::new(others, is_shared);
        let about = |means: Means| Components::new(means, others.clone(), model.components.weights.clone());
        let is_pooled = !is_shared && other_weights.iter().any(|&weight| weight > 0.0);
        let about_zero =
            is_pooled.then(|| about(Means::exact(Matrix::zeros(model.components.width(), count))));
        // Rows are moved to the median of the means first, so that the means are exact among them.
        let centre = model.components.means.median();
        let means = model.components.means.relative_to(&centre);
        let others = about(Means::exact(means.clone()));
        let mean_distances = others.squared_distances(means.as_slice(), context)?;
        Ok(Self { model, own, others, other_weights, about_zero, mean_distances, centre })
    }

    fn posteriors<O: Real>(
        &self,
        batch: &Batch,
        rows: Range<usize>,
        target: &mut [O],
        context: &Context,
    ) -> Result<()> {
        let (width, count) = (self.model.components.width(), self.model.class_count());
        let mut selection = Selection::default();
        batch.select(context.simd, rows.clone(), &mut selection)?;
        let classes: Vec<usize> = selection.classes.iter().map(|&class| class as usize).collect();
        ensure!(classes.iter().all(|&class| class < count), "y changed during the call");

        let mut points = Matrix::zeros(width, rows.len());
        read_rows(context.simd, batch.rows, rows.clone(), points.as_mut_slice());
        points.as_mut_slice().chunks_mut(width).for_each(|point| add_multiple(point, -1.0, &self.centre));
        let mut scores = self.others.squared_distances(points.as_slice(), context)?;
        let residuals = points - self.others.means().select_columns(&classes);
        let lengths =
            self.about_zero.as_ref().map(|model| model.squared_distances(residuals.as_slice(), context));
        let (lengths, own_lengths) = (lengths.transpose()?, self.own_lengths(&residuals, &classes, context)?);

        for (i, (scores, target)) in
            scores.as_mut_slice().chunks_mut(count).zip(target.chunks_mut(count)).enumerate()
        {
            let class = classes[i];
            let own_length = if self.own.is_empty() { scores[class] } else { own_lengths[i] };
            let length_in = |other: usize| match &lengths {
                Some(lengths) if other != class => lengths[(other, i)],
                _ => own_length,
            };
            self.discriminants(class, length_in, scores).map_err(|cause| {
                Error::Data(vec![
                    Phrase::Class(class),
                    text!(" {cause} without "),
                    Phrase::Row(rows.start + i),
                ])
            })?;
            self.model.calibration().adjust_row(scores);
            softmax(scores, self.model.calibration().temperature);
            target.iter_mut().zip(scores).for_each(|(target, posterior)| *target = O::from_f64(*posterior));
        }
        Ok(())
    }

    /// rᵀB⁻¹r for each row, under its own class's covariance.
    fn own_lengths(&self, residuals: &Matrix, classes: &[usize], context: &Context) -> Result<Vec<f64>> {
        let (mut lengths, mut order) = (vec![0.0; classes.len()], Vec::from_iter(0..classes.len()));
        order.sort_by_key(|&row| classes[row]);
        for rows in order.chunk_by(|&a, &b| classes[a] == classes[b]).filter(|_| !self.own.is_empty()) {
            let whitened =
                self.own[classes[rows[0]]].base.whiten(&residuals.select_columns(rows), context)?;
            for (&row, point) in rows.iter().zip(columns(&whitened)) {
                lengths[row] = dot(point, point);
            }
        }
        Ok(lengths)
    }

    /// Turns the squared distances of a row of `class` into its discriminants. `length_in` gives rᵀB⁻¹r.
    fn discriminants(
        &self,
        class: usize,
        length_in: impl Fn(usize) -> f64,
        scores: &mut [f64],
    ) -> std::result::Result<(), &'static str> {
        let size = self.model.counts[class];
        if size <= 1.0 {
            return Err("would be empty");
        }
        let a = size / (size - 1.0);
        for (other, score) in scores.iter_mut().enumerate() {
            let (base, beta) = match self.own.get(class) {
                Some(own) if other == class => (&own.base, a * own.weight),
                _ => (self.others.covariances.of(other), a * self.other_weights[other]),
            };
            let length = length_in(other);
            let remainder = 1.0 - beta * length;
            if remainder < LEAST_REMAINDER {
                return Err("would have a singular covariance");
            }
            if other == class {
                // The mean moves away from the row, which is then at a·r from it.
                *score = a * a * length / remainder;
            } else {
                // (x − μ)ᵀB⁻¹r for the other mean μ, from the three sides of the triangle.
                let inner = (*score + length - column(&self.mean_distances, class)[other]) / 2.0;
                *score += beta * inner * inner / remainder;
            }
            // The volume of a shared covariance is the same for every class.
            if !self.own.is_empty() {
                *score += base.log_determinant() + if beta > 0.0 { remainder.ln() } else { 0.0 };
            }
            *score -= 2.0 * self.model.components.weights[other].ln();
        }
        Ok(())
    }
}
