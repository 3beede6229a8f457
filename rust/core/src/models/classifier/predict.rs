//! Labels: screened in float32 where that can be proved right, and always those of float64.

use std::ops::Range;

use crate::data::output::Out;
use crate::data::rows::Rows;
use crate::models::classifier::Classifier;
use crate::models::classifier::compiled::Ranking;
use crate::models::classifier::scores::Scorer;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result, ensure};
use crate::runtime::level::SimdLevel;
use crate::score::screen::screener::Screener;
use crate::score::sink::{RiskScratch, Risks};
use crate::score::sweep::sweep;

/// Fewer rows fill a float64 strip at most, and gain nothing from screening.
const ROWS_WORTH_SCREENING: usize = 13;
/// Spans left to float64 after one in which screening failed too often to pay.
const SPANS_TO_REST: usize = 30;
/// Values that are copied for one round of re-scoring.
const RESCORED_VALUES: usize = 1 << 17;

/// Answers in float64: the lowest discriminant, or the lowest risk.
pub(crate) struct Answerer<'a> {
    pub scorer: Scorer<'a>,
    risks: Option<(&'a Risks, RiskScratch)>,
}

impl<'a> Answerer<'a> {
    pub fn new(ranking: Ranking<'a>, risks: Option<&'a Risks>, simd: SimdLevel, height: usize) -> Self {
        let scorer = Scorer::new(ranking, simd, height);
        Self { risks: risks.map(|risks| (risks, risks.scratch(simd, scorer.workspace.tile_rows()))), scorer }
    }

    pub fn has_costs(&self) -> bool {
        self.risks.is_some()
    }

    /// The answers for the ranked tile. With costs, its scores become the terms of the posteriors.
    pub fn answer(&mut self, answers: &mut [u32]) {
        let Scorer { workspace, posterior, .. } = &mut self.scorer;
        let chosen = match &mut self.risks {
            Some((risks, scratch)) => {
                posterior.sum::<true>(&mut workspace.scores);
                risks.answer(&workspace.scores, scratch)
            }
            None => &posterior.winner,
        };
        answers.copy_from_slice(&chosen[..answers.len()]);
    }

    fn run(&mut self, rows: &Rows, span: Range<usize>, answers: &mut [u32], context: &Context) -> Result<()> {
        for range in self.scorer.workspace.tiles(span.clone()) {
            self.scorer.rank(rows, range.clone(), context)?;
            self.answer(&mut answers[range.start - span.start..][..range.len()]);
        }
        Ok(())
    }
}

struct Labeller<'a> {
    screener: Option<Screener<'a>>,
    spans_to_rest: usize,
    answerer: Answerer<'a>,
    answers: Vec<u32>,
    doubtful: Vec<usize>,
}

impl Labeller<'_> {
    fn run(&mut self, rows: &Rows, span: Range<usize>, context: &Context) -> Result<&[u32]> {
        self.answers.resize(span.len(), 0);
        self.doubtful.clear();
        self.spans_to_rest = self.spans_to_rest.saturating_sub(1);
        if let Some(screener) = self.screener.as_mut().filter(|_| self.spans_to_rest == 0) {
            screener.run(rows, span.clone(), &mut self.answers, &mut self.doubtful, context)?;
            if 3 * self.doubtful.len() <= span.len() {
                return self.rescore(rows, span.start, context).map(|()| &self.answers[..]);
            }
            self.spans_to_rest = SPANS_TO_REST;
        }
        self.answerer.run(rows, span, &mut self.answers, context).map(|()| &self.answers[..])
    }

    fn rescore(&mut self, rows: &Rows, first_row: usize, context: &Context) -> Result<()> {
        let width = rows.width();
        for positions in self.doubtful.chunks(RESCORED_VALUES.div_ceil(width)) {
            let numbers: Vec<usize> = positions.iter().map(|position| first_row + position).collect();
            let (values, mut answers) = (rows.take(&numbers, context)?, vec![0; positions.len()]);
            match self.answerer.run(
                &Rows::from_slice(&values, width)?,
                0..positions.len(),
                &mut answers,
                context,
            ) {
                Err(Error::BadValue { row, .. } | Error::TooFar { row }) => {
                    return Err(rows.unscorable(numbers[row]));
                }
                result => result?,
            }
            positions.iter().zip(answers).for_each(|(&position, answer)| self.answers[position] = answer);
        }
        Ok(())
    }
}

impl Classifier {
    /// Writes each row's label to `target`. `labels` holds one item of bytes for each class.
    pub fn predict(&self, rows: &Rows, labels: &[u8], target: &mut [u8], context: &Context) -> Result<()> {
        self.check_rows(rows)?;
        let (size, height) = (labels.len() / self.class_count(), rows.height());
        ensure!(
            size > 0 && size * self.class_count() == labels.len(),
            "there must be one label for each class"
        );
        let (ranking, risks) = (self.ranking(context)?, self.risks());
        let screen = if height >= ROWS_WORTH_SCREENING { self.screen(context)? } else { None };
        let labeller = || Labeller {
            screener: screen.map(|screen| Screener::new(screen, context.simd, height)),
            spans_to_rest: 0,
            answerer: Answerer::new(ranking, risks, context.simd, height),
            answers: Vec::new(),
            doubtful: Vec::new(),
        };
        sweep(
            ranking.plan,
            rows,
            Out::new(target, height, size)?,
            context,
            labeller,
            |labeller, span, out, context| {
                rows.require_complete(context.simd, span.clone())?;
                let answers = labeller.run(rows, span, context)?;
                match size {
                    1 => write_labels::<1>(answers, labels, out.values),
                    2 => write_labels::<2>(answers, labels, out.values),
                    4 => write_labels::<4>(answers, labels, out.values),
                    8 => write_labels::<8>(answers, labels, out.values),
                    _ => (out.values.chunks_exact_mut(size).zip(answers)).for_each(|(target, &answer)| {
                        target.copy_from_slice(&labels[answer as usize * size..][..size])
                    }),
                }
                Ok(())
            },
        )
    }
}

fn write_labels<const SIZE: usize>(answers: &[u32], labels: &[u8], target: &mut [u8]) {
    let (labels, target) = (labels.as_chunks::<SIZE>().0, target.as_chunks_mut::<SIZE>().0);
    // Every answer is a class. Saying so with `min` spares the loop a branch.
    let Some(last) = labels.len().checked_sub(1) else { return };
    target.iter_mut().zip(answers).for_each(|(target, &answer)| *target = labels[last.min(answer as usize)]);
}
