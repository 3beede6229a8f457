//! Replacing the gaps in rows by their conditional means.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Par};

use crate::data::batch::Batch;
use crate::data::gaps::has_gap;
use crate::data::output::{Out, PerRow, refuse_overflow};
use crate::data::rows::Rows;
use crate::estimate::covariance::Covariance;
use crate::linalg::marginal::{Marginal, present_features};
use crate::linalg::matrix::{Matrix, add_multiple, column, columns, columns_mut, product, view, view_mut};
use crate::linalg::patterns::{Patterns, deviations_without_gaps};
use crate::linalg::projection::Projection;
use crate::models::components::Components;
use crate::runtime::context::{Context, cut};
use crate::runtime::error::{Error, Result, ensure};
use crate::score::decide::posterior::softmax;
use crate::score::sinks::scores::Output;
use crate::simd::dispatch::vectorize;
use crate::simd::vector::Real;
use crate::tuning::{FILLED_VALUES, WIDTH_WORTH_A_CHECK};

/// Some rows that have gaps, copied out of a call's.
#[derive(Default)]
pub(crate) struct GapRows {
    /// Row-major, with NaN for the gaps.
    pub values: Vec<f64>,
    pub positions: Vec<usize>,
}

impl GapRows {
    pub fn push(&mut self, position: usize, row: &[f64]) {
        self.values.extend_from_slice(row);
        self.positions.push(position);
    }

    /// Some of the rows, each in a column.
    pub fn select(&self, rows: &[usize]) -> Matrix {
        let width = self.values.len() / self.positions.len();
        Matrix::from_vec(
            width,
            rows.len(),
            rows.iter().flat_map(|row| &self.values[row * width..][..width]).copied().collect(),
        )
    }
}

/// How uncertain the filled values of one pattern are.
pub(crate) enum Uncertainty<'a> {
    Projected(&'a Projection),
    /// The covariance of the `absent` features, less the square of what the present ones have `explained`.
    Regressed {
        covariance: &'a Covariance,
        absent: &'a [usize],
        explained: &'a Matrix,
    },
}

impl Uncertainty<'_> {
    /// Visits the conditional covariance of each pair of absent features i ≥ j, unless that is known to be 0.
    pub fn visit_covariances(&self, mut visit: impl FnMut(usize, usize, f64)) {
        match *self {
            Self::Projected(projection) => projection.visit_covariances(visit),
            Self::Regressed { covariance, absent, explained } => {
                let mut left = covariance.marginal(absent).into_matrix();
                matmul(
                    view_mut(&mut left),
                    Accum::Add,
                    view(explained).transpose(),
                    view(explained),
                    -1.0,
                    Par::Seq,
                );
                for (i, left) in columns(&left).enumerate() {
                    (0..=i).for_each(|j| visit(absent[i], absent[j], left[j]));
                }
            }
        }
    }
}

impl Components {
    /// Fills the gaps in the columns of `points` under one component. `visit` gets each pattern, and its columns.
    pub(crate) fn fill_gaps(
        &self,
        component: usize,
        points: &mut Matrix,
        context: &Context,
        mut visit: impl FnMut(Uncertainty, &[usize]),
    ) -> Result<()> {
        let (whitenings, covariance) = (self.whitening_columns(context)?, self.covariances.of(component));
        let whitening = whitenings.get(component).unwrap_or(&whitenings[0]);
        let deviations = deviations_without_gaps(points, &self.means, component);
        let mut whitened = whitening.whiten(&deviations, context)?;
        let (padded, in_use) = (whitened.nrows(), self.is_in_use());
        let (patterns, mut projection) = (Patterns::new(points, &in_use), Projection::default());
        let (mean, residual) =
            (column(&self.means.rounded, component), column(&self.means.residual, component));
        for (absent, rows) in patterns.groups() {
            if absent.len() >= WIDTH_WORTH_A_CHECK {
                context.check()?;
            }
            if self.prefers_marginal(absent.len()) {
                let present = present_features(&in_use, absent);
                let marginal = Marginal::new(&covariance.marginal(&present).into_matrix())?;
                let explained = marginal.whiten(covariance.between(&present, absent));
                let known = marginal.whiten(deviations.select_columns(rows).select_rows(&present));
                let shifts = product(view(&explained).transpose(), view(&known), context)?;
                for (&row, shifts) in rows.iter().zip(columns(&shifts)) {
                    absent
                        .iter()
                        .zip(shifts)
                        .for_each(|(&j, shift)| points[(j, row)] = mean[j] + (residual[j] + shift));
                }
                visit(Uncertainty::Regressed { covariance, absent, explained: &explained }, rows);
                continue;
            }
            vectorize!(context.simd, simd => projection.reset(simd, whitening, absent));
            for &row in rows {
                vectorize!(context.simd, simd => projection.remove_from(simd, &mut whitened.as_mut_slice()[row * padded..][..padded]));
                projection
                    .excesses()
                    .for_each(|(j, excess)| points[(j, row)] = mean[j] + (residual[j] - excess));
            }
            visit(Uncertainty::Projected(&projection), rows);
        }
        // The gaps that are left lie in ignored features.
        for point in columns_mut(points) {
            point
                .iter_mut()
                .zip(mean)
                .for_each(|(value, &mean)| *value = if value.is_nan() { mean } else { *value });
        }
        Ok(())
    }

    /// Whether a row with so many `absent` features is best solved over those that it has.
    pub(super) fn prefers_marginal(&self, absent: usize) -> bool {
        !self.covariances.family().is_diagonal()
            && Marginal::pays(absent, self.overview().features_in_use - absent)
    }

    /// The discriminants of each of `rows`, in a column. They were copied out of `source`.
    pub(crate) fn score_gap_rows(&self, rows: &GapRows, source: &Rows, context: &Context) -> Result<Matrix> {
        let mut scores = Matrix::zeros(self.class_count(), rows.positions.len());
        let copy = source.over_copy(&rows.values)?;
        match self.scores(Output::Discriminants, &copy, Out::over(scores.as_mut_slice()), context) {
            Err(Error::TooFar { row }) => Err(Error::TooFar { row: rows.positions[row] }),
            outcome => outcome.map(|()| scores),
        }
    }

    /// Writes `rows` to `out`, with each gap replaced by its conditional mean under all the components.
    pub fn impute<O: Real>(&self, rows: &Rows, out: Out<O>, context: &Context) -> Result<()> {
        self.check_rows(rows)?;
        if self.dependents.is_some() {
            return self.with_dependents(context)?.impute(rows, out, context);
        }
        ensure!(rows.uses_gaps() && self.membership.is_none(), "only a density can fill the gaps in rows");
        let (height, width) = (rows.height(), self.width());
        let mut out = out.shaped(height, width)?;
        let tasks = cut(0..height, self.gap_rows_at_once()).map(|range| (out.take(range.len()), range));
        let impute = |(out, range): (Out<O>, Range<usize>), context: &Context| {
            let (mut values, mut incomplete) = (Vec::with_capacity(out.len()), GapRows::default());
            Batch::unlabelled(rows).read_part(range.clone(), context, |_, _, read| {
                values.extend_from_slice(read);
                Ok(())
            })?;
            for (position, row) in range.clone().zip(values.chunks(width)).filter(|(_, row)| has_gap(row)) {
                incomplete.push(position, row);
            }
            for (position, filled) in
                incomplete.positions.iter().zip(columns(&self.expected_rows(&incomplete, rows, context)?))
            {
                let row = &mut values[(position - range.start) * width..][..width];
                row.iter_mut()
                    .zip(filled)
                    .filter(|(value, _)| value.is_nan())
                    .for_each(|(value, filled)| *value = *filled);
            }
            refuse_overflow(out.fill(values.into_iter().map(O::from_f64)), range.start, width, |_| false)
        };
        context.map((height * width * self.count()) as f64 * 10.0, tasks, impute).map(drop)
    }

    /// The filled rows of the components, averaged by their posteriors.
    fn expected_rows(&self, rows: &GapRows, source: &Rows, context: &Context) -> Result<Matrix> {
        let mut posteriors = self.score_gap_rows(rows, source, context)?;
        columns_mut(&mut posteriors).for_each(|scores| _ = softmax(scores, 1.0));
        let mut expected = Matrix::zeros(self.width(), rows.positions.len());
        for (component, shares) in posteriors.row_iter().enumerate() {
            let members: Vec<usize> = (0..shares.len()).filter(|&row| shares[row] > 0.0).collect();
            if members.is_empty() {
                continue;
            }
            let mut points = rows.select(&members);
            self.fill_gaps(component, &mut points, context, |_, _| ())?;
            for (&row, point) in members.iter().zip(columns(&points)) {
                add_multiple(&mut expected.as_mut_slice()[row * self.width()..], shares[row], point);
            }
        }
        Ok(expected)
    }

    pub(crate) fn gap_rows_at_once(&self) -> usize {
        (FILLED_VALUES / self.width().max(self.count())).max(64)
    }
}
