//! Each row's label. Rows are screened in float32, and those left in doubt are scored again in float64.

use crate::data::output::Out;
use crate::runtime::error::Result;
use crate::score::decide::scorer::{Scorer, Scoring};
use crate::score::float32::screener::Screener;
use crate::score::plan::workspace::Workspace;
use crate::score::route::Route;
use crate::score::sweep::{Place, Sink, sweep_span};
use crate::tuning::{RESCORED_VALUES, ROWS_PER_DOUBT, SPANS_OF_BACK_OFF};

#[cfg(test)]
thread_local! {
    /// Rows that float32 has decided on this thread. No result shows it, so the tests look here.
    pub(crate) static SCREENED_ROWS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

pub(crate) struct LabelWriter<'a> {
    /// One item of `label_size` bytes for each class.
    labels: &'a [u8],
    label_size: usize,
    scorer: Scorer<'a>,
    screening: Option<(Screener<'a>, Workspace<'a, f32>)>,
    back_off: usize,
    answers: Vec<u32>,
}

impl<'a> LabelWriter<'a> {
    /// For a call of `height` rows. The screen is sure of a winner only with this `lead`.
    pub fn new(
        labels: &'a [u8],
        label_size: usize,
        scoring: Scoring<'a>,
        lead: f64,
        height: usize,
        workspace: &Workspace,
    ) -> Self {
        let screening = match scoring.route {
            Route::Screen(screen) => Some(Screener::new(screen, lead, None, workspace.simd(), height)),
            Route::PrunedScreen(pruning) => {
                Some(Screener::new(pruning.screen, lead, Some(pruning), workspace.simd(), height))
            }
            _ => None,
        };
        Self {
            labels,
            label_size,
            scorer: Scorer::new(scoring, workspace),
            screening,
            back_off: 0,
            answers: Vec::new(),
        }
    }

    /// Fills `answers` by screening. Returns false if the span should go to float64 instead.
    fn screen(&mut self, exact: &mut Workspace, span: &Place) -> Result<bool> {
        self.back_off = self.back_off.saturating_sub(1);
        let Some((screener, workspace)) = self.screening.as_mut().filter(|_| self.back_off == 0) else {
            return Ok(false);
        };
        self.answers.resize(span.range.len(), 0);
        screener.doubtful.clear();
        sweep_span(screener, workspace, span, Out::over(&mut self.answers))?;
        if ROWS_PER_DOUBT * screener.doubtful.len() > span.range.len() {
            self.back_off = SPANS_OF_BACK_OFF;
            return Ok(false);
        }
        #[cfg(test)]
        SCREENED_ROWS.set(SCREENED_ROWS.get() + span.range.len() - screener.doubtful.len());
        for rows in screener.doubtful.chunks(RESCORED_VALUES.div_ceil(span.rows.width())) {
            let answers = answer_exactly(&mut self.scorer, exact, span, rows)?;
            rows.iter().zip(answers).for_each(|(row, answer)| self.answers[row - span.range.start] = answer);
        }
        Ok(true)
    }
}

impl Sink<Out<'_, u8>> for LabelWriter<'_> {
    fn take_span(&mut self, workspace: &mut Workspace, span: &Place, out: Out<u8>) -> Result<()> {
        if !self.screen(workspace, span)? {
            return sweep_span(self, workspace, span, out);
        }
        write_labels(&self.answers, self.labels, self.label_size, out);
        Ok(())
    }

    fn take_tile(&mut self, workspace: &mut Workspace, tile: &Place, out: Out<u8>) -> Result<()> {
        self.scorer.rank(workspace, tile)?;
        write_labels(self.scorer.answers(&mut workspace.scores), self.labels, self.label_size, out);
        Ok(())
    }
}

/// A scorer is the simplest sink: it writes the number of each row's answer.
impl Sink<Out<'_, u32>> for Scorer<'_> {
    fn take_tile(&mut self, workspace: &mut Workspace, tile: &Place, out: Out<u32>) -> Result<()> {
        self.rank(workspace, tile)?;
        out.fill(self.answers(&mut workspace.scores).iter().copied());
        Ok(())
    }
}

/// The float64 answers for some scattered `rows` of the call.
fn answer_exactly(
    scorer: &mut Scorer,
    workspace: &mut Workspace,
    span: &Place,
    rows: &[usize],
) -> Result<Vec<u32>> {
    let mut answers = vec![0; rows.len()];
    span.rows.with_copy_of(rows, span.context, |copy| {
        let copy = Place { rows: copy, range: 0..rows.len(), context: span.context };
        sweep_span(scorer, workspace, &copy, Out::over(&mut answers))
    })?;
    Ok(answers)
}

fn write_labels(answers: &[u32], labels: &[u8], size: usize, out: Out<u8>) {
    match size {
        1 => write_short_labels::<1>(answers, labels, out),
        2 => write_short_labels::<2>(answers, labels, out),
        4 => write_short_labels::<4>(answers, labels, out),
        8 => write_short_labels::<8>(answers, labels, out),
        _ => {
            for (target, &answer) in out.zeroed().chunks_exact_mut(size).zip(answers) {
                target.copy_from_slice(&labels[answer as usize * size..][..size]);
            }
        }
    }
}

fn write_short_labels<const SIZE: usize>(answers: &[u32], labels: &[u8], out: Out<u8>) {
    let labels = labels.as_chunks::<SIZE>().0;
    // Every answer is a class. Saying so with `min` spares the loop a branch.
    let Some(last) = labels.len().checked_sub(1) else { return };
    out.fill_groups(answers.iter().map(|&answer| labels[last.min(answer as usize)]));
}
