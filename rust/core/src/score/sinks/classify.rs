//! Each row's class, its probability and the distance to it, with missing and rejected rows marked.

use crate::data::output::{Out, refuse_overflow};
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::score::ranking::{Decider, Ranker};
use crate::score::sweep::{Place, Sink};
use crate::score::workspace::Workspace;
use crate::simd::dispatch::vectorize;
use crate::simd::vector::Real;

pub const NO_DATA: i16 = -1;
pub const REJECTED: i16 = -2;

/// An integer type that holds a class's number, and the two marks.
pub trait ClassIndex: Copy + Default + Send + From<i16> + TryFrom<u32> {}

impl ClassIndex for i16 {}
impl ClassIndex for i32 {}

/// The index, the probability and the distance of each row.
pub type Classified<'a, I, O> = (Out<'a, I>, Out<'a, O>, Out<'a, O>);

/// What a row that is answered with one class must meet, or be rejected.
#[derive(Clone, Copy)]
pub(crate) struct Acceptance {
    pub largest_distance: f64,
    pub least_probability: f64,
}

pub(crate) struct ClassWriter<'a> {
    decider: Decider<'a>,
    /// One for each class, if any rows are to be rejected.
    acceptance: Option<&'a [Acceptance]>,
    /// Scores the term that linear scores lack.
    from_centre: Option<Workspace<'a>>,
    /// For each row of the tile. `missing` is empty if none is.
    missing: Vec<u8>,
    answers: Vec<u32>,
    probabilities: Vec<f64>,
    distances: Vec<f64>,
}

impl<I: ClassIndex, O: Real> Sink<Classified<'_, I, O>> for ClassWriter<'_> {
    const TAKES_GAPS: bool = true;

    fn take_tile(&mut self, workspace: &mut Workspace, tile: &Place, out: Classified<I, O>) -> Result<()> {
        self.rank(workspace, tile)?;
        self.measure(workspace, tile.context)?;
        let distances = vectorize!(tile.context.simd, _simd => self.write(out));
        // Wider rows may lie beyond float32's range, and must still be answered or rejected.
        refuse_overflow(distances, tile.range.start, 1, |_| !tile.rows.is_float32())
    }
}

impl<'a> ClassWriter<'a> {
    pub fn new(
        decider: Decider<'a>,
        acceptance: Option<&'a [Acceptance]>,
        from_centre: Option<Workspace<'a>>,
    ) -> Self {
        Self {
            decider,
            acceptance,
            from_centre,
            missing: Vec::new(),
            answers: Vec::new(),
            probabilities: Vec::new(),
            distances: Vec::new(),
        }
    }

    /// Ranks the tile and finds its missing rows. Any other row without a score is an error.
    fn rank(&mut self, workspace: &mut Workspace, Place { rows, range, context }: &Place) -> Result<()> {
        let ranker = &mut self.decider.ranker;
        let is_trusted = ranker.try_rank(workspace, context)?;
        self.missing.clear();
        // NaN shows in the scores, so a tile that scored well need not be searched for it.
        if !is_trusted || rows.hides_missing() {
            rows.find_missing(context.simd, range.clone(), |_| true, &mut self.missing)?;
        }
        if is_trusted {
            return Ok(());
        }
        let unscored = (0..range.len()).find(|&row| self.missing[row] == 0 && !ranker.is_trusted(row));
        unscored.map_or(Ok(()), |row| Err(rows.unscorable(range.start + row)))
    }

    /// Sets the answers, and for each the numerator of its probability and its squared distance.
    fn measure(&mut self, workspace: &mut Workspace, context: &Context) -> Result<()> {
        self.answers.clear();
        self.answers.extend_from_slice(self.decider.answers(&mut workspace.scores));
        self.probabilities.resize(self.answers.len(), 0.0);
        let has_costs = self.decider.has_costs();
        let Ranker { ranking, posterior } = &mut self.decider.ranker;
        let answer_of = |row: usize| self.answers[row] as usize;
        if has_costs {
            workspace.scores.pick(answer_of, |row, term| self.probabilities[row] = term);
        } else {
            posterior.sum::<false>(&mut workspace.scores);
            self.probabilities.fill(1.0);
        }
        self.distances.resize(self.answers.len(), 0.0);
        if let Some(squares) = workspace.likeliest_distances(ranking.constants) {
            squares.pick(answer_of, |row, square| self.distances[row] = square);
            return Ok(());
        }
        if has_costs {
            // The costs may pick a class whose term has underflowed, so its score is computed again.
            workspace
                .score(ranking.constants, context)?
                .pick(answer_of, |row, score| posterior.best[row] = score);
        }
        for ((square, score), &answer) in self.distances.iter_mut().zip(&posterior.best).zip(&self.answers) {
            *square = score - ranking.constants[answer as usize];
        }
        if let Some(from_centre) = &mut self.from_centre {
            from_centre.score_rows_of(workspace).pick(|_| 0, |row, square| self.distances[row] += square);
        }
        Ok(())
    }

    /// Returns the distances as they were written.
    #[inline(always)]
    fn write<'o, I: ClassIndex, O: Real>(
        &mut self,
        (index, probability, distance): Classified<'o, I, O>,
    ) -> &'o mut [O] {
        for square in &mut self.distances {
            // Rounding can leave a linear score's square just below 0.
            *square = if *square < 0.0 { 0.0 } else { square.sqrt() };
        }
        let totals = &self.decider.ranker.posterior.total;
        self.probabilities.iter_mut().zip(totals).for_each(|(term, total)| *term /= total);
        let index =
            index.fill(self.answers.iter().map(|&answer| I::try_from(answer).unwrap_or(NO_DATA.into())));
        let probability = probability.fill(self.probabilities.iter().map(|&value| O::from_f64(value)));
        let distance = distance.fill(self.distances.iter().map(|&value| O::from_f64(value)));
        if let Some(acceptance) = self.acceptance {
            for (row, index) in index.iter_mut().enumerate() {
                let Acceptance { largest_distance, least_probability } =
                    acceptance[self.answers[row] as usize];
                let is_rejected =
                    (self.distances[row] > largest_distance) | (self.probabilities[row] < least_probability);
                *index = std::hint::select_unpredictable(is_rejected, REJECTED.into(), *index);
            }
        }
        if self.missing.iter().fold(0, |any, missing| any | missing) != 0 {
            for row in (0..index.len()).filter(|&row| self.missing[row] != 0) {
                index[row] = NO_DATA.into();
                probability[row] = O::from_f64(f64::NAN);
                distance[row] = O::from_f64(f64::NAN);
            }
        }
        distance
    }
}
