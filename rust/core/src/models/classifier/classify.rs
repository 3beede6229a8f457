//! Label, probability and distance in one pass, with missing and rejected rows.

use std::ops::Range;

use crate::data::output::{Out, PerRow, refuse_overflow};
use crate::data::rows::Rows;
use crate::linalg::distributions::chi_squared_bound;
use crate::models::classifier::Classifier;
use crate::models::classifier::predict::Answerer;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::sweep::sweep;
use crate::score::workspace::Workspace;
use crate::simd::dispatch::vectorize;
use crate::simd::vector::Real;

pub const NO_DATA: i16 = -1;
pub const REJECTED: i16 = -2;

/// When to reject a row: one value for each answered class, or none.
#[derive(Clone, Debug, Default)]
pub struct Thresholds {
    pub min_p_value: Option<Vec<f64>>,
    pub max_distance: Option<Vec<f64>>,
    pub min_probability: Option<Vec<f64>>,
}

/// One entry for each row.
pub struct Classified<'a, I, O> {
    pub index: &'a mut [I],
    pub probability: &'a mut [O],
    pub distance: &'a mut [O],
}

struct Scratch<'a> {
    answerer: Answerer<'a>,
    /// For the term that linear scores lack.
    from_centre: Option<Workspace<'a>>,
    missing: Vec<u8>,
    answers: Vec<u32>,
    probabilities: Vec<f64>,
    distances: Vec<f64>,
}

impl Scratch<'_> {
    fn measure(
        &mut self,
        rows: &Rows,
        range: Range<usize>,
        skip_missing: bool,
        context: &Context,
    ) -> Result<()> {
        let scorer = &mut self.answerer.scorer;
        let is_trusted = scorer.try_rank(rows, range.clone(), context)?;
        self.missing.clear();
        if !is_trusted || rows.hides_missing() {
            rows.find_missing(context.simd, range.clone(), skip_missing, |_| true, &mut self.missing)?;
        }
        if !is_trusted
            && let Some(i) = (0..range.len()).find(|&i| self.missing[i] == 0 && !scorer.is_trusted(i))
        {
            return Err(rows.unscorable(range.start + i));
        }
        self.answers.resize(range.len(), 0);
        self.distances.resize(range.len(), 0.0);
        self.probabilities.resize(range.len(), 0.0);
        self.answerer.answer(&mut self.answers);

        let has_costs = self.answerer.has_costs();
        let (scorer, answers) = (&mut self.answerer.scorer, &self.answers[..]);
        let constants = scorer.ranking.constants;
        if has_costs {
            scorer.workspace.scores.pick(|i| answers[i] as usize, |i, term| self.probabilities[i] = term);
            // The costs may pick a class whose term has underflowed, so its score is computed again.
            let scores = scorer.workspace.score(rows, range.clone(), constants, context)?;
            scores.pick(|i| answers[i] as usize, |i, score| scorer.posterior.best[i] = score);
        } else {
            scorer.posterior.sum::<false>(&mut scorer.workspace.scores);
            self.probabilities.fill(1.0);
        }
        for ((distance, score), &answer) in self.distances.iter_mut().zip(&scorer.posterior.best).zip(answers)
        {
            *distance = score - constants[answer as usize];
        }
        if let Some(workspace) = &mut self.from_centre {
            workspace.score_packed(&scorer.workspace).pick(|_| 0, |i, square| self.distances[i] += square);
        }
        vectorize!(context.simd, _simd => {
            self.distances.iter_mut().for_each(|square| *square = if *square < 0.0 { 0.0 } else { square.sqrt() });
            self.probabilities.iter_mut().zip(&scorer.posterior.total).for_each(|(term, total)| *term /= total);
        });
        Ok(())
    }
}

impl Classifier {
    /// The largest distance and the smallest probability accepted for each class, if any is limited.
    fn bounds(&self, thresholds: &Thresholds) -> Result<Option<Vec<(f64, f64)>>> {
        let given = [&thresholds.min_p_value, &thresholds.max_distance, &thresholds.min_probability];
        ensure!(
            given.into_iter().flatten().all(|values| values.len() == self.class_count()),
            "give one threshold for each class"
        );
        let mut last = (0.0, f64::INFINITY);
        let bound = |class: usize| {
            let [p_value, distance, probability] =
                given.map(|values| values.as_ref().map(|values| values[class]));
            if let Some(p_value) = p_value.filter(|&p_value| p_value != last.0) {
                last = (p_value, chi_squared_bound(p_value, self.mixture().features_in_use).sqrt());
            }
            (last.1.min(distance.unwrap_or(f64::INFINITY)), probability.unwrap_or(0.0))
        };
        Ok(given.iter().any(|values| values.is_some()).then(|| (0..self.class_count()).map(bound).collect()))
    }

    pub fn classify<I, O>(
        &self,
        rows: &Rows,
        skip_missing: bool,
        thresholds: &Thresholds,
        target: Classified<I, O>,
        context: &Context,
    ) -> Result<()>
    where
        I: Copy + Send + From<i16> + TryFrom<u32>,
        O: Real,
    {
        self.check_rows(rows)?;
        let (height, bounds) = (rows.height(), self.bounds(thresholds)?);
        ensure!(
            I::try_from(self.class_count() as u32 - 1).is_ok(),
            "the index type is too small for the classes"
        );
        let (ranking, risks) = (self.ranking(context)?, self.risks());
        let from_centre = self.linear(context)?.map(|linear| self.distance_from_centre(linear));
        let out = (
            Out::new(target.index, height, 1)?,
            Out::new(target.probability, height, 1)?,
            Out::new(target.distance, height, 1)?,
        );
        let scratch = || {
            let answerer = Answerer::new(ranking, risks, context.simd, height);
            let from_centre = from_centre.map(|plan| Workspace::beside(plan, &answerer.scorer.workspace));
            Scratch {
                answerer,
                from_centre,
                missing: vec![],
                answers: vec![],
                probabilities: vec![],
                distances: vec![],
            }
        };
        let costliest = from_centre
            .filter(|plan| plan.cycles_per_row() > ranking.plan.cycles_per_row())
            .unwrap_or(ranking.plan);
        sweep(costliest, rows, out, context, scratch, |scratch, span, mut out, context| {
            for range in scratch.answerer.scorer.workspace.tiles(span) {
                scratch.measure(rows, range.clone(), skip_missing, context)?;
                let (index, probability, distance) = out.take(range.len());
                let (index, probability, distance) = (index.values, probability.values, distance.values);
                vectorize!(context.simd, _simd => {
                    index.iter_mut().zip(&scratch.answers).for_each(|(index, &answer)| *index = I::try_from(answer).unwrap_or(NO_DATA.into()));
                    probability.iter_mut().zip(&scratch.probabilities).for_each(|(target, &value)| *target = O::from_f64(value));
                    distance.iter_mut().zip(&scratch.distances).for_each(|(target, &value)| *target = O::from_f64(value));
                });
                if let Some(bounds) = &bounds {
                    for (i, index) in index.iter_mut().enumerate() {
                        let (farthest, least) = bounds[scratch.answers[i] as usize];
                        let is_rejected =
                            (scratch.distances[i] > farthest) | (scratch.probabilities[i] < least);
                        *index = std::hint::select_unpredictable(is_rejected, REJECTED.into(), *index);
                    }
                }
                if scratch.missing.iter().fold(0, |any, missing| any | missing) != 0 {
                    for i in (0..range.len()).filter(|&i| scratch.missing[i] != 0) {
                        (index[i], probability[i], distance[i]) =
                            (NO_DATA.into(), O::from_f64(f64::NAN), O::from_f64(f64::NAN));
                    }
                }
                // Wider rows may lie beyond float32's range, and must still be answered or rejected.
                refuse_overflow(distance, range.start, 1, |_| !rows.is_float32())?;
            }
            Ok(())
        })
    }
}
