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

/// What is written for each answer.
#[derive(Clone, Copy)]
pub(crate) struct LabelTable<'a> {
    /// One item of `size` bytes for each class.
    pub items: &'a [u8],
    pub size: usize,
    /// The number of a further item, for a row without data. If there is none, such a row is refused or, where gaps
    /// are used, answered by the priors.
    pub no_data: Option<u32>,
}

pub(crate) struct LabelWriter<'a> {
    labels: LabelTable<'a>,
    exact: Float64Answers<'a>,
    screening: Option<(Screener<'a>, Workspace<'a, f32>)>,
    back_off: usize,
    answers: Vec<u32>,
}

impl<'a> LabelWriter<'a> {
    /// For a call of `height` rows. The screen is sure of a winner only with this `lead`.
    pub fn new(
        labels: LabelTable<'a>,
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
        let exact = Float64Answers {
            scorer: Scorer::new(scoring, workspace),
            no_data: labels.no_data,
            features: Vec::new(),
            marked: Vec::new(),
        };
        Self { labels, exact, screening, back_off: 0, answers: Vec::new() }
    }

    /// Fills `answers` by screening. Returns false if the span should go to float64 instead.
    fn screen(&mut self, float64: &mut Workspace, span: &Place) -> Result<bool> {
        self.back_off = self.back_off.saturating_sub(1);
        let Some((screener, workspace)) = self.screening.as_mut().filter(|_| self.back_off == 0) else {
            return Ok(false);
        };
        self.answers.resize(span.range.len(), 0);
        screener.doubtful.clear();
        match self.labels.no_data {
            Some(no_data) => screener.screen_present(workspace, span, no_data, &mut self.answers)?,
            None => sweep_span(screener, workspace, span, Out::over(&mut self.answers))?,
        }
        if ROWS_PER_DOUBT * screener.doubtful.len() > span.range.len() {
            self.back_off = SPANS_OF_BACK_OFF;
            return Ok(false);
        }
        #[cfg(test)]
        SCREENED_ROWS.set(SCREENED_ROWS.get() + span.range.len() - screener.doubtful.len());
        for rows in screener.doubtful.chunks(RESCORED_VALUES.div_ceil(span.rows.width())) {
            let answers = self.exact.of_rows(float64, span, rows)?;
            rows.iter().zip(answers).for_each(|(row, answer)| self.answers[row - span.range.start] = answer);
        }
        Ok(true)
    }
}

impl Sink<Out<'_, u8>> for LabelWriter<'_> {
    const TAKES_GAPS: bool = true;

    fn take_span(&mut self, workspace: &mut Workspace, span: &Place, out: Out<u8>) -> Result<()> {
        if self.labels.no_data.is_none() {
            span.rows.require_complete(span.context.simd, span.range.clone())?;
        }
        if !self.screen(workspace, span)? {
            return sweep_span(self, workspace, span, out);
        }
        write_labels(&self.answers, self.labels, out);
        Ok(())
    }

    fn take_tile(&mut self, workspace: &mut Workspace, tile: &Place, out: Out<u8>) -> Result<()> {
        write_labels(self.exact.of_tile(workspace, tile)?, self.labels, out);
        Ok(())
    }
}

/// Answers the rows that the screen does not.
struct Float64Answers<'a> {
    scorer: Scorer<'a>,
    no_data: Option<u32>,
    /// For each row of a tile: the features that it was scored on, and its answer or `no_data`.
    features: Vec<u32>,
    marked: Vec<u32>,
}

impl Float64Answers<'_> {
    fn of_tile(&mut self, workspace: &mut Workspace, tile: &Place) -> Result<&[u32]> {
        let Some(no_data) = self.no_data else {
            self.scorer.rank(workspace, tile)?;
            return Ok(self.scorer.answers(&mut workspace.scores));
        };
        self.scorer.rank_present(workspace, tile, tile.rows.width(), &mut self.features)?;
        self.scorer.answers(&mut workspace.scores).clone_into(&mut self.marked);
        for (answer, &features) in self.marked.iter_mut().zip(&self.features) {
            *answer = if features == 0 { no_data } else { *answer };
        }
        Ok(&self.marked)
    }

    /// The answers for some scattered `rows` of the call.
    fn of_rows(&mut self, workspace: &mut Workspace, span: &Place, rows: &[usize]) -> Result<Vec<u32>> {
        let mut answers = vec![0; rows.len()];
        span.rows.with_copy_of(rows, span.context, |copy| {
            let copy = Place { rows: copy, range: 0..rows.len(), context: span.context };
            sweep_span(self, workspace, &copy, Out::over(&mut answers))
        })?;
        Ok(answers)
    }
}

impl Sink<Out<'_, u32>> for Float64Answers<'_> {
    fn take_tile(&mut self, workspace: &mut Workspace, tile: &Place, out: Out<u32>) -> Result<()> {
        out.fill(self.of_tile(workspace, tile)?.iter().copied());
        Ok(())
    }
}

fn write_labels(answers: &[u32], LabelTable { items: labels, size, .. }: LabelTable, out: Out<u8>) {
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
    // Every answer has a label. Saying so with `min` spares the loop a branch.
    let Some(last) = labels.len().checked_sub(1) else { return };
    out.fill_groups(answers.iter().map(|&answer| labels[last.min(answer as usize)]));
}
