//! Each row's posteriors under the model fitted without it, by the Sherman–Morrison formula.

use super::Classifier;
use super::compiled::Ranking;
use super::scores::Scorer;
use crate::batch::Selection;
use crate::engine::{Out, PerRow, sweep};
use crate::error::ensure;
use crate::linalg::{Matrix, column};
use crate::{Batch, Context, Error, Moments, Real, Result, Structure};

/// A removal that leaves less than this share of the variance in some direction leaves rounding error.
const LEAST_REMAINDER: f64 = 1e-9;

impl Classifier {
    /// Fills `target`, row-major. `batch` must be the unweighted training rows, and `ddof` that of the fit.
    pub fn leave_one_out<O: Real>(
        &self,
        batch: &Batch,
        ddof: f64,
        target: &mut [O],
        context: &Context,
    ) -> Result<()> {
        let (rows, count) = (batch.rows, self.class_count());
        self.check_rows(rows)?;
        let is_regularised = self.estimate.has_ridge
            || self.shrinkage() > 0.0
            || self.pooling().iter().any(|&amount| amount > 0.0);
        ensure!(
            !is_regularised,
            "leave_one_out has no closed form for a regularised model: use cross-validation"
        );
        self.require_training_rows(batch, context)?;
        let gaps = if self.family.is_shared() { self.squared_gaps(context)? } else { Matrix::zeros(0, 0) };
        let ranking = Ranking { constants: &[], ..self.discriminants(context)? };
        let scratch =
            || (Scorer::new(ranking, context.simd, rows.height()), Selection::default(), Vec::new());
        let out = Out::new(target, rows.height(), count)?;
        sweep(
            ranking.plan,
            rows,
            out,
            context,
            scratch,
            |(scorer, selection, squares), span, mut out, context| {
                for range in scorer.workspace.tiles(span) {
                    batch.select(context.simd, range.clone(), selection)?;
                    scorer.rank(rows, range.clone(), context)?;
                    let scores = &mut scorer.workspace.scores;
                    squares.resize(range.len() * count, 0.0);
                    scores.unpack(squares);
                    for ((row, squares), &class) in
                        range.clone().zip(squares.chunks_mut(count)).zip(&selection.classes)
                    {
                        self.remove_row(row, class as usize, ddof, &gaps, squares)?;
                    }
                    scores.refill(squares)?;
                    scorer.posterior.rank(scores, f64::MAX);
                    scorer.posterior.probabilities(scores);
                    scores.unpack(out.take(range.len()).values);
                }
                Ok(())
            },
        )
    }

    fn require_training_rows(&self, batch: &Batch, context: &Context) -> Result<()> {
        let moments = Moments::of(Structure::Diagonal, batch, self.class_count(), context)?;
        let has_same_means = || {
            let (ours, theirs) = (&self.means.rounded, moments.means().rounded);
            let spreads: Vec<f64> =
                self.covariance(0).variances().iter().map(|variance| variance.sqrt()).collect();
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
        Ok(())
    }

    /// Squared Mahalanobis distances between the means.
    fn squared_gaps(&self, context: &Context) -> Result<Matrix> {
        let count = self.class_count();
        crate::limits::require_memory((count * count) as f64, || format!("a table of {count} classes"))?;
        let means = self.covariance(0).whiten(&self.means.relative_to(&self.means.median()), context)?;
        let square =
            |a, b| column(&means, a).iter().zip(column(&means, b)).map(|(a, b)| (a - b).powi(2)).sum();
        Ok(Matrix::from_fn(count, count, square))
    }

    /// Turns a training row's squared distances into its discriminants under the model without it.
    fn remove_row(
        &self,
        row: usize,
        class: usize,
        ddof: f64,
        gaps: &Matrix,
        scores: &mut [f64],
    ) -> Result<()> {
        let refuse = |cause: &str| Error::Class { class, problem: format!("{cause} without row {row}") };
        let (size, mixture) = (
            *self.counts.get(class).ok_or_else(|| Error::Invalid("y changed during the call".into()))?,
            self.mixture(),
        );
        if size <= 1.0 {
            return Err(refuse("would be empty"));
        }
        let freedom = if self.family.is_shared() {
            self.counts.iter().map(|count| count - ddof).sum()
        } else {
            size - ddof
        };
        let (own, stretch) = (scores[class], size / (size - 1.0));
        let (remainder, rescale) = (1.0 - stretch * own / freedom, (freedom - 1.0) / freedom);
        if remainder < LEAST_REMAINDER || rescale <= 0.0 {
            return Err(refuse("would have a singular covariance"));
        }
        if self.family.is_shared() {
            for (score, gap) in scores.iter_mut().zip(column(gaps, class)) {
                let inner = (*score + own - gap) / 2.0;
                *score = rescale * (*score + stretch * inner * inner / (freedom * remainder));
            }
        }
        scores[class] = rescale * stretch * stretch * own / remainder;
        if !self.family.is_shared() {
            scores[class] += remainder.ln() - mixture.features_in_use as f64 * rescale.ln();
        }
        crate::linalg::add_multiple(scores, 1.0, &mixture.constants);
        Ok(())
    }
}
