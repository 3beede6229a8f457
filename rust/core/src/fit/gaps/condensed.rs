//! Rows with gaps, condensed so that the rounds need not read them again.
//!
//! Filling a gap is linear in the row, so the rows of one class and one pattern enter a round only through their mean
//! and their covariance. Each frequent pattern is summed once. A few *stand-ins* with just those moments then take
//! the place of its rows.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::data::batch::{Batch, Classes};
use crate::data::gaps::has_gap;
use crate::data::labels::NO_CLASS;
use crate::data::rows::Rows;
use crate::fit::gaps::expected::Sharing;
use crate::fit::sample::RowSample;
use crate::fit::source::{Round, Source};
use crate::linalg::cholesky::{Factor, Tolerance};
use crate::moments::observed::{Observed, ObservedFeature};
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::limits::MAX_MAGNITUDE;
use crate::score::em::expectation::Expectation;
use crate::tuning::{CONDENSED_PARTS, FEWEST_CONDENSED_ROWS, MOST_CONDENSED_VALUES};

/// A pattern is frequent in a part of the data if it has so many rows there for each feature. Its stand-ins are at
/// most two for each feature, so they are at most half as many as its rows.
const FREQUENT_ROWS_PER_FEATURE: usize = 4;

/// The number of a class, and then a bit for each feature that is absent.
type Pattern = Vec<u64>;

fn is_absent(pattern: &[u64], feature: usize) -> bool {
    pattern[1 + feature / 64] >> (feature % 64) & 1 == 1
}

/// The rows with gaps in some part of the data.
#[derive(Default)]
struct Summed {
    /// In these moments, a gap is 0.
    frequent: BTreeMap<Pattern, Moments>,
    rare: RowSample,
}

pub(super) struct Condensed {
    summed: Summed,
    stand_ins: RowSample,
    /// For each class, the rows that its stand-ins stand for. Only their counts matter.
    counts: Moments,
}

impl Condensed {
    /// `None` if that would not pay, or if the rare patterns have too many rows to keep.
    pub fn of(batch: &Batch, class_count: usize, context: &Context) -> Result<Option<Self>> {
        let (height, width) = (batch.rows.height(), batch.rows.width());
        batch.check_shapes(class_count)?;
        if height < FEWEST_CONDENSED_ROWS.max(FREQUENT_ROWS_PER_FEATURE * width) {
            return Ok(None);
        }
        // A part is long enough to tell the frequent patterns of every class, unless its copy would be too large.
        let part_rows =
            (height.div_ceil(CONDENSED_PARTS).max(8 * FREQUENT_ROWS_PER_FEATURE * width * class_count))
                .min(MOST_CONDENSED_VALUES.div_ceil(width));
        let parts = height.div_ceil(part_rows);
        let of_part = |(): &mut (), part: usize, context: &Context| {
            let summed = Summed::of(batch, part * height / parts..(part + 1) * height / parts, context)?;
            Ok((summed.size() <= MOST_CONDENSED_VALUES / parts).then_some(summed))
        };
        let add = |total: &mut Option<Summed>, later: Option<Summed>, context: &Context| match (
            total.as_mut(),
            later,
        ) {
            (Some(total), Some(later)) => total.add(later, context),
            _ => {
                *total = None;
                Ok(())
            }
        };
        let cycles = (height * width) as f64 * (6.0 + width as f64 / 16.0);
        let Some(summed) = context.reduce(cycles, parts, || (), of_part, add)?.flatten() else {
            return Ok(None);
        };
        let (mut stand_ins, mut counts) = (RowSample::default(), Moments::new(Structure::Full, width));
        counts.make_room(&[], class_count)?;
        for (pattern, moments) in &summed.frequent {
            add_stand_ins(pattern, moments, &mut stand_ins, context)?;
            counts.merge(moments, std::iter::once(pattern[0] as usize), context)?;
        }
        let has_sound_weights = stand_ins.weights.iter().all(|&weight| weight <= MAX_MAGNITUDE);
        Ok(has_sound_weights.then_some(Self { summed, stand_ins, counts }))
    }

    /// What each class has of each feature, given the moments of its `complete` rows.
    pub fn observe(&self, complete: &Moments, context: &Context) -> Result<Observed> {
        let (width, class_count) = (complete.width(), complete.class_count());
        let mut observed = match self.summed.rare.height() {
            0 => Observed { width, features: vec![ObservedFeature::default(); width * class_count] },
            _ => self.summed.rare.observe(class_count, context)?,
        };
        for class in 0..class_count {
            observed.add_moments(class, complete, class, |_| true)?;
        }
        for (pattern, moments) in &self.summed.frequent {
            observed.add_moments(pattern[0] as usize, moments, 0, |feature| !is_absent(pattern, feature))?;
        }
        Ok(observed)
    }

    /// What the `round`, which must share the rows by their labels, would find in all the rows.
    pub fn expect(&self, round: Round, context: &Context) -> Result<Expectation> {
        let (components, rare) = (round.components, &self.summed.rare);
        let (Sharing::ByLabel(places), true) = (round.sharing, self.stand_ins.height() > 0) else {
            return match rare.height() {
                0 => Expectation::of_no_rows(round.structure, components.width(), components.count()),
                _ => rare.expect(round, context),
            };
        };
        let mut found = self.stand_ins.expect(round, context)?;
        // Regularisation goes by the counts of rows, so those must be the real ones and not the stand-ins'.
        for (class, &place) in places.iter().enumerate().filter(|(_, place)| **place != NO_CLASS) {
            let (ours, real) = (&mut found.moments.classes[place as usize], &self.counts.classes[class]);
            (ours.rows, ours.weight, ours.typical_weight) = (real.rows, real.weight, real.typical_weight);
            (ours.has_fractional_weights, ours.additions) = (real.has_fractional_weights, real.additions);
            found.moments.distinct[place as usize].clone_from(&self.counts.distinct[class]);
        }
        if rare.height() > 0 {
            found.add(&rare.expect(round, context)?, context)?;
        }
        Ok(found)
    }
}

impl Summed {
    fn of(batch: &Batch, part: std::ops::Range<usize>, context: &Context) -> Result<Self> {
        let width = batch.rows.width();
        let (mut values, mut weights, mut numbers) = (Vec::new(), Vec::new(), Vec::new());
        // Each pattern's number, and how many rows have it.
        let mut patterns = HashMap::<Pattern, (u32, usize)>::default();
        let mut pattern = vec![0; 1 + width.div_ceil(64)];
        batch.read_part(part, context, |_, selection, read| {
            for (row, class, weight) in selection.counted() {
                let row = &read[row * width..][..width];
                if !has_gap(row) {
                    continue;
                }
                pattern[0] = class as u64;
                for (bits, row) in pattern[1..].iter_mut().zip(row.chunks(64)) {
                    *bits = row.iter().rev().fold(0, |bits, value| bits << 1 | u64::from(value.is_nan()));
                }
                let next = patterns.len() as u32;
                let (number, rows) = match patterns.get_mut(&pattern) {
                    Some(known) => known,
                    None => patterns.entry(pattern.clone()).or_insert((next, 0)),
                };
                *rows += 1;
                numbers.push(*number);
                weights.push(weight);
                values.extend_from_slice(row);
            }
            Ok(())
        })?;

        let (mut frequent, mut places, mut classes) =
            (Vec::new(), vec![NO_CLASS; patterns.len()], vec![0; patterns.len()]);
        for (pattern, (number, rows)) in patterns {
            classes[number as usize] = pattern[0] as u32;
            frequent.extend((rows >= FREQUENT_ROWS_PER_FEATURE * width).then_some((pattern, number)));
        }
        frequent.sort_unstable();
        frequent.iter().zip(0..).for_each(|((_, number), place)| places[*number as usize] = place);
        let mut summed = Self::default();
        for ((row, number), &weight) in values.chunks(width).zip(&mut numbers).zip(&weights) {
            if places[*number as usize] == NO_CLASS {
                summed.rare.push(row, weight);
                summed.rare.classes.push(classes[*number as usize]);
            }
            *number = places[*number as usize];
        }
        values.iter_mut().for_each(|value| *value = if value.is_nan() { 0.0 } else { *value });
        if !frequent.is_empty() {
            let (rows, weights) = (&Rows::from_slice(&values, width)?, &Rows::from_slice(&weights, 1)?);
            let classes = Classes::Numbers(&numbers, 0..frequent.len());
            let rows = Batch { rows, classes, weights: batch.weights.and(Some(weights)), groups: None };
            let moments = Moments::of(Structure::Full, &rows, frequent.len(), context)?;
            summed.frequent.extend(
                frequent
                    .into_iter()
                    .enumerate()
                    .map(|(place, (pattern, _))| (pattern, moments.select(&[place]))),
            );
        }
        Ok(summed)
    }

    /// How many numbers its rare rows take.
    fn size(&self) -> usize {
        self.rare.values.len()
    }

    fn add(&mut self, later: Self, context: &Context) -> Result<()> {
        for (pattern, moments) in later.frequent {
            match self.frequent.get_mut(&pattern) {
                Some(total) => total.merge(&moments, 0.., context)?,
                None => _ = self.frequent.insert(pattern, moments),
            }
        }
        self.rare.append(later.rare);
        Ok(())
    }
}

/// Adds two rows along each axis of the Cholesky factor, which together have the mean and the covariance of `moments`.
fn add_stand_ins(
    pattern: &[u64],
    moments: &Moments,
    stand_ins: &mut RowSample,
    context: &Context,
) -> Result<()> {
    let (covariance, mean) = (moments.matrix(Some(0), 0.0)?, moments.means());
    let factor = Factor::new(&covariance, Tolerance::STORED, context)?;
    let (colouring, axes) = (factor.colouring(&covariance, context)?, factor.independent_columns());
    // Each axis has only its share of the weight, so its two rows lie further out to give the whole variance.
    let reach = (axes.len() as f64).sqrt();
    let mut steps = Vec::from_iter(axes.iter().flat_map(|&axis| [(axis, reach), (axis, -reach)]));
    if steps.is_empty() {
        steps.push((0, 0.0));
    }
    for &(axis, length) in &steps {
        let value = |j: usize| match is_absent(pattern, j) {
            true => f64::NAN,
            false => mean.rounded[j] + (mean.residual[j] + length * colouring[(axis, j)]),
        };
        stand_ins.push(
            &Vec::from_iter((0..moments.width()).map(value)),
            moments.classes[0].weight / steps.len() as f64,
        );
        stand_ins.classes.push(pattern[0] as u32);
    }
    Ok(())
}
