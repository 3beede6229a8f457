//! Scoring rows whose patterns of gaps are too rare for plans of their own. There are three methods.
//!
//! With the precision Q = Σ⁻¹, absent features u, z = x − μ with any values in u, and v = (Qz)ᵤ, the marginal has
//! D² = zᵀQz − vᵀQᵤᵤ⁻¹v and ln|Σ| + ln|Qᵤᵤ|. That cancels digits unless Σ is well conditioned. Any other model
//! projects the gaps out of its whitened rows, which takes 1.4 to 2.1 times as long. Both cost the cube of the absent
//! features, so for a row that lacks most, the covariance of the others is factored instead.

use fearless_simd::prelude::*;

use crate::linalg::marginal::{Marginal, present_features};
use crate::linalg::matrix::{
    Matrix, add_multiple, column, columns, columns_mut, dot, log_product, product, view,
};
use crate::linalg::means::Means;
use crate::linalg::patterns::deviations_without_gaps;
use crate::linalg::projection::{Columns, Projection, subtract, vector_dot};
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::simd::dispatch::vectorize;
use crate::simd::memory::Aligned;

/// What a score holds besides its squared distance.
pub(crate) enum Terms {
    Nothing,
    /// The marginal's ln|Σ|, and one of these for each component.
    Volume(Vec<f64>),
    /// One of these, less the squared distance from a reference point.
    Relative(Vec<f64>),
}

impl Terms {
    pub fn constant(&self, component: usize, log_determinant: f64) -> f64 {
        match self {
            Self::Nothing => 0.0,
            Self::Volume(penalties) => log_determinant + penalties[component],
            Self::Relative(penalties) => penalties[component],
        }
    }
}

/// The features that some rows lack, and those rows.
pub(crate) type Group<'a> = (&'a [usize], &'a [usize]);

/// One matrix for each component, or one that all share.
pub(crate) enum Inverses<'a> {
    Precisions(&'a [Matrix]),
    Whitenings(&'a [Columns]),
}

/// The means under a shared covariance. After the last may come the reference of [`Terms::Relative`].
pub(crate) struct SharedMeans {
    /// A column for each, and the same whitened or multiplied by the precision.
    plain: Matrix,
    mapped: Matrix,
    /// The transpose of that, and each mean's squared distance from 0.
    by_feature: Matrix,
    squares: Vec<f64>,
}

impl SharedMeans {
    pub fn new(plain: Matrix, inverses: &Inverses, context: &Context) -> Result<Self> {
        let mapped = inverses.apply(0, &plain, context)?;
        let squares = columns(&plain)
            .zip(columns(&mapped))
            .map(|(mean, mapped)| dot(mean, &mapped[..mean.len()]))
            .collect();
        Ok(Self { by_feature: mapped.transpose(), plain, mapped, squares })
    }
}

impl Inverses<'_> {
    fn apply(&self, number: usize, points: &Matrix, context: &Context) -> Result<Matrix> {
        match self {
            Self::Precisions(precisions) => product(view(&precisions[number]), view(points), context),
            Self::Whitenings(whitenings) => whitenings[number].whiten(points, context),
        }
    }
}

/// Gives the covariance of this number, over these features.
pub(crate) type CovarianceOf<'a> = Box<dyn Fn(usize, &[usize]) -> Matrix + Send + Sync + 'a>;

pub(crate) struct RarePatternModel<'a> {
    pub covariance_of: CovarianceOf<'a>,
    pub fewest_absent_for_marginal: usize,
    pub inverses: Inverses<'a>,
    /// ln|Σ| for each of those.
    pub log_determinants: Vec<f64>,
    pub means: Means,
    pub shared_means: Option<SharedMeans>,
    pub in_use: Vec<bool>,
    pub features_in_use: usize,
    pub terms: Terms,
}

/// One of the methods over the absent features, for some rows under one covariance.
trait Marginals {
    /// Prepares for rows that lack the `absent` features. Returns what that adds to ln|Σ|.
    fn leave_out<S: Simd>(&mut self, simd: S, absent: &[usize]) -> f64;
    /// Sets the squared distance of a `row` from its own mean, or from each of the shared means.
    fn measure<S: Simd>(&mut self, simd: S, absent: &[usize], row: usize, squares: &mut [f64]);
}

impl RarePatternModel<'_> {
    /// A column of scores for each of the `points`, and a column of constants for each of their `groups`.
    ///
    /// The groups come in ascending order of their gaps.
    pub fn score(&self, points: &Matrix, groups: &[Group], context: &Context) -> Result<(Matrix, Matrix)> {
        let count = self.means.rounded.ncols();
        let mut results = (Matrix::zeros(count, points.ncols()), Matrix::zeros(count, groups.len()));
        let with_few_gaps =
            groups.partition_point(|(absent, _)| absent.len() < self.fewest_absent_for_marginal);
        if with_few_gaps > 0 {
            self.score_by_absent(points, &groups[..with_few_gaps], &mut results, context)?;
        }
        for (number, group) in groups.iter().enumerate().skip(with_few_gaps) {
            context.check()?;
            self.score_by_present(points, (number, group), &mut results)?;
        }
        Ok(results)
    }

    /// Scores the `group` of this number.
    fn score_by_present(
        &self,
        points: &Matrix,
        (group, &(absent, rows)): (usize, &Group),
        (scores, constants): &mut (Matrix, Matrix),
    ) -> Result<()> {
        let (present, count) = (present_features(&self.in_use, absent), scores.nrows());
        if present.is_empty() {
            // A row without any feature gets exactly the priors.
            (0..count)
                .for_each(|component| constants[(component, group)] = self.terms.constant(component, 0.0));
            rows.iter().for_each(|&row| scores.set_column(row, &constants.column(group)));
            return Ok(());
        }
        let points = Matrix::from_fn(present.len(), rows.len(), |j, i| points[(present[j], rows[i])]);
        for number in 0..self.log_determinants.len() {
            let marginal = Marginal::new(&(self.covariance_of)(number, &present))?;
            let (components, means) = match &self.shared_means {
                Some(shared) => (0..count, Means::exact(shared.plain.select_rows(&present))),
                None => (number..number + 1, self.means.select(&[number]).of_features(&present)),
            };
            let squares_from = |mean: usize| {
                let whitened = marginal.whiten(deviations_without_gaps(&points, &means, mean));
                Vec::from_iter(columns(&whitened).map(|point| dot(point, point)))
            };
            let has_reference = means.rounded.ncols() > components.len();
            let references =
                if has_reference { squares_from(components.len()) } else { vec![0.0; rows.len()] };
            let log_determinant = marginal.log_determinant();
            for (mean, component) in components.enumerate() {
                let constant = self.terms.constant(component, log_determinant);
                constants[(component, group)] = constant;
                for ((&row, square), reference) in rows.iter().zip(squares_from(mean)).zip(&references) {
                    scores[(component, row)] = constant + (square - reference);
                }
            }
        }
        Ok(())
    }

    fn score_by_absent(
        &self,
        points: &Matrix,
        groups: &[Group],
        results: &mut (Matrix, Matrix),
        context: &Context,
    ) -> Result<()> {
        let shared = self.shared_means.as_ref();
        for number in 0..self.log_determinants.len() {
            context.check()?;
            let deviations = &match shared {
                Some(_) => points.map(|value| if value.is_nan() { 0.0 } else { value }),
                None => {
                    vectorize!(context.simd, _simd => deviations_without_gaps(points, &self.means, number))
                }
            };
            let mapped = &self.inverses.apply(number, deviations, context)?;
            match self.inverses {
                Inverses::Precisions(precisions) => {
                    let crossed = shared
                        .map(|means| product(view(&means.by_feature), view(deviations), context))
                        .transpose()?;
                    let shared = shared.zip(crossed.as_ref());
                    let mut method = ByPrecision {
                        precision: &precisions[number],
                        deviations,
                        mapped,
                        shared,
                        factor: Vec::new(),
                        parts: Vec::new(),
                    };
                    vectorize!(context.simd, simd => self.score_groups(simd, number, &mut method, groups, results));
                }
                Inverses::Whitenings(whitenings) => {
                    let (projection, rest) = (Projection::default(), Aligned::zeros(mapped.nrows()));
                    let mut method = ByProjection {
                        whitening: &whitenings[number],
                        whitened: mapped,
                        shared,
                        projection,
                        rest,
                    };
                    vectorize!(context.simd, simd => self.score_groups(simd, number, &mut method, groups, results));
                }
            }
        }
        Ok(())
    }

    /// Scores the components that have the covariance of this `number`.
    #[inline(always)]
    fn score_groups<S: Simd>(
        &self,
        simd: S,
        number: usize,
        method: &mut impl Marginals,
        groups: &[Group],
        (scores, constants): &mut (Matrix, Matrix),
    ) {
        let count = scores.nrows();
        let components = if self.shared_means.is_some() { 0..count } else { number..number + 1 };
        let mut squares = vec![0.0; self.shared_means.as_ref().map_or(1, |means| means.squares.len())];
        for (&(absent, rows), constants) in groups.iter().zip(columns_mut(constants)) {
            let log_determinant = self.log_determinants[number] + method.leave_out(simd, absent);
            components
                .clone()
                .for_each(|component| constants[component] = self.terms.constant(component, log_determinant));
            for &row in rows {
                method.measure(simd, absent, row, &mut squares);
                let (reference, scores) = (
                    squares.get(components.len()).copied().unwrap_or(0.0),
                    &mut scores.as_mut_slice()[row * count..],
                );
                for (component, square) in components.clone().zip(&squares) {
                    scores[component] = constants[component] + (square - reference);
                }
            }
        }
    }
}

struct ByProjection<'a> {
    whitening: &'a Columns,
    whitened: &'a Matrix,
    shared: Option<&'a SharedMeans>,
    projection: Projection,
    rest: Aligned<f64>,
}

impl Marginals for ByProjection<'_> {
    #[inline(always)]
    fn leave_out<S: Simd>(&mut self, simd: S, absent: &[usize]) -> f64 {
        self.projection.reset(simd, self.whitening, absent)
    }

    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S, _: &[usize], row: usize, squares: &mut [f64]) {
        for (number, square) in squares.iter_mut().enumerate() {
            let mean = self.shared.map_or(&[][..], |means| column(&means.mapped, number));
            subtract(simd, column(self.whitened, row), mean, &mut self.rest);
            *square = self.projection.remove_from(simd, &mut self.rest);
        }
    }
}

struct ByPrecision<'a> {
    precision: &'a Matrix,
    /// z and Qz for each row.
    deviations: &'a Matrix,
    mapped: &'a Matrix,
    /// Also μᵀQz for each mean and row.
    shared: Option<(&'a SharedMeans, &'a Matrix)>,
    /// Qᵤᵤ = LDLᵀ. Row i has L before the diagonal and 1/D on it. Column i has LD above it.
    factor: Vec<f64>,
    /// L⁻¹v, with a run of values for each absent feature.
    parts: Vec<f64>,
}

impl Marginals for ByPrecision<'_> {
    #[inline(always)]
    fn leave_out<S: Simd>(&mut self, _: S, absent: &[usize]) -> f64 {
        let size = absent.len();
        self.factor.resize(size * size, 0.0);
        self.parts.resize(size * self.shared.map_or(1, |(means, _)| means.squares.len()), 0.0);
        let factor = &mut self.factor[..];
        for (i, &feature) in absent.iter().enumerate() {
            let precisions = column(self.precision, feature);
            let mut pivot = precisions[feature];
            for j in 0..i {
                let scaled = (0..j).fold(precisions[absent[j]], |rest, k| {
                    rest - factor[j * size + k] * factor[k * size + i]
                });
                (factor[j * size + i], factor[i * size + j]) = (scaled, scaled * factor[j * size + j]);
                pivot -= scaled * factor[i * size + j];
            }
            factor[i * size + i] = pivot.recip();
        }
        -log_product((0..size).map(|i| factor[i * size + i]))
    }

    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S, absent: &[usize], row: usize, squares: &mut [f64]) {
        let (size, mapped) = (absent.len(), column(self.mapped, row));
        let mut whole = vector_dot(simd, column(self.deviations, row), mapped);
        let Some((means, crossed)) = self.shared else {
            for (i, &feature) in absent.iter().enumerate() {
                self.parts[i] =
                    (0..i).fold(mapped[feature], |rest, j| rest - self.factor[i * size + j] * self.parts[j]);
                whole -= self.parts[i] * self.parts[i] * self.factor[i * size + i];
            }
            return squares[0] = if whole < 0.0 { 0.0 } else { whole };
        };
        let count = squares.len();
        for ((square, crossed), own) in squares.iter_mut().zip(column(crossed, row)).zip(&means.squares) {
            *square = whole - 2.0 * crossed + own;
        }
        for (i, &feature) in absent.iter().enumerate() {
            let (earlier, parts) = self.parts[..(i + 1) * count].split_at_mut(i * count);
            parts
                .iter_mut()
                .zip(column(&means.by_feature, feature))
                .for_each(|(part, mean)| *part = mapped[feature] - mean);
            (0..i).for_each(|j| add_multiple(parts, -self.factor[i * size + j], &earlier[j * count..]));
            let reciprocal = self.factor[i * size + i];
            squares.iter_mut().zip(&*parts).for_each(|(square, part)| *square -= part * part * reciprocal);
        }
        squares.iter_mut().for_each(|square| *square = if *square < 0.0 { 0.0 } else { *square });
    }
}
