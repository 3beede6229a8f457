//! What `classify` finds for some rows, and writing that with missing and rejected rows marked.

use crate::data::output::{Out, PerRow, refuse_overflow};
use crate::runtime::error::{Result, ensure};
use crate::score::decide::acceptance::Acceptances;
use crate::score::sweep::Place;
use crate::score::tile::Tile;
use crate::simd::dispatch::vectorize;
use crate::simd::vector::Real;

pub const NO_DATA: i16 = -1;
pub const REJECTED: i16 = -2;

/// An integer type that holds a class's number, and the two marks.
pub trait ClassIndex: bytemuck::Pod + Default + Send + From<i16> + TryFrom<u32> {}
impl ClassIndex for i16 {}
impl ClassIndex for i32 {}

/// The results of `classify`.
pub struct Classified<'a, I, O> {
    pub index: Out<'a, I>,
    /// The two *measures*. Both are empty unless they are wanted.
    pub probability: Out<'a, O>,
    pub distance: Out<'a, O>,
    /// Those of all classes. It is empty unless they are wanted.
    pub posteriors: Out<'a, O>,
}

impl<I: ClassIndex, O: Real> Classified<'_, I, O> {
    pub(crate) fn shaped(self, height: usize, class_count: usize) -> Result<Self> {
        ensure!(I::try_from(class_count as u32 - 1).is_ok(), "the index type is too small for the classes");
        let measures = usize::from(self.wants_measures());
        let posteriors = if self.wants_posteriors() { class_count } else { 0 };
        Ok(Self {
            index: self.index.shaped(height, 1)?,
            probability: self.probability.shaped(height, measures)?,
            distance: self.distance.shaped(height, measures)?,
            posteriors: self.posteriors.shaped(height, posteriors)?,
        })
    }

    pub(crate) fn wants_measures(&self) -> bool {
        self.probability.len() > 0
    }

    pub(crate) fn wants_posteriors(&self) -> bool {
        self.posteriors.len() > 0
    }
}

impl<I: Send, O: Send> PerRow for Classified<'_, I, O> {
    fn take(&mut self, rows: usize) -> Self {
        Self {
            index: self.index.take(rows),
            probability: self.probability.take(rows),
            distance: self.distance.take(rows),
            posteriors: self.posteriors.take(rows),
        }
    }
}

/// One entry for each row.
#[derive(Default)]
pub(crate) struct ClassifiedRows {
    pub answers: Vec<u32>,
    pub probabilities: Vec<f64>,
    /// The squared distances from the answered classes.
    pub squares: Vec<f64>,
    /// The features that each row was scored on, which are 0 for no data. Empty if every row has all.
    pub features: Vec<u32>,
}

impl ClassifiedRows {
    /// `posteriors` are read only if they are wanted. `tile` has the same rows as `out`.
    pub fn write<I: ClassIndex, O: Real>(
        &mut self,
        acceptances: Option<&Acceptances>,
        posteriors: &Tile<f64>,
        tile: &Place,
        out: Classified<I, O>,
    ) -> Result<()> {
        let posteriors = if out.wants_posteriors() { posteriors.unpack(out.posteriors) } else { &mut [] };
        let (index, probability, distance) = vectorize!(tile.context.simd, _simd => self.write_answers(out.index, out.probability, out.distance));
        if let Some(acceptances) = acceptances {
            let mut features = acceptances.features_in_use();
            let mut by_class = acceptances.of(features);
            for (row, index) in index.iter_mut().enumerate() {
                if let Some(&own) = self.features.get(row).filter(|&&own| own as usize != features) {
                    (features, by_class) = (own as usize, acceptances.of(own as usize));
                }
                let is_rejected =
                    by_class[self.answers[row] as usize].rejects(self.squares[row], self.probabilities[row]);
                *index = std::hint::select_unpredictable(is_rejected, REJECTED.into(), *index);
            }
        }
        if self.features.iter().fold(false, |any, &features| any | (features == 0)) {
            let (width, nothing) = (posteriors.len() / index.len(), O::from_f64(f64::NAN));
            for row in (0..index.len()).filter(|&row| self.features[row] == 0) {
                index[row] = NO_DATA.into();
                if !probability.is_empty() {
                    (probability[row], distance[row]) = (nothing, nothing);
                }
                posteriors[row * width..][..width].fill(nothing);
            }
        }
        // Wider rows may lie beyond float32's range, and must still be answered or rejected.
        refuse_overflow(distance, tile.range.start, 1, |_| !tile.rows.is_float32())
    }

    /// Also replaces the squares by their roots.
    #[inline(always)]
    fn write_answers<'o, I: ClassIndex, O: Real>(
        &mut self,
        index: Out<'o, I>,
        probability: Out<'o, O>,
        distance: Out<'o, O>,
    ) -> (&'o mut [I], &'o mut [O], &'o mut [O]) {
        for square in &mut self.squares {
            // Rounding can leave a linear score's square just below 0.
            *square = if *square < 0.0 { 0.0 } else { square.sqrt() };
        }
        (
            index.fill(self.answers.iter().map(|&answer| I::try_from(answer).unwrap_or(NO_DATA.into()))),
            probability.fill(self.probabilities.iter().map(|&value| O::from_f64(value))),
            distance.fill(self.squares.iter().map(|&value| O::from_f64(value))),
        )
    }
}
