//! Reading the points (x, t) of a regression: a quick survey, then one pass for every degree.

use std::ops::Range;

use crate::data::batch::{Batch, Selection};
use crate::data::copy::read_rows;
use crate::data::labels::NO_CLASS;
use crate::data::rows::Rows;
use crate::polynomial::extended::{Basis, Points, PowerSums};
use crate::runtime::context::{Context, cut};
use crate::runtime::error::{Result, ensure};
use crate::runtime::level::SimdLevel;
use crate::runtime::limits::MAX_MAGNITUDE;
use crate::tuning::{SPAN_POINTS, TASK_POINTS};

#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub x: &'a Rows<'a>,
    pub t: &'a Rows<'a>,
    pub weights: Option<&'a Rows<'a>>,
}

/// The points of one span that have a positive weight.
#[derive(Default)]
pub(crate) struct SpanOfPoints {
    pub x: Points,
    pub t: Points,
    pub weights: Points,
    selection: Selection,
}

/// Reads one column, refusing what is missing or too large in a row that `counts`.
pub(crate) fn read(
    simd: SimdLevel,
    source: &Rows,
    rows: Range<usize>,
    counts: impl Fn(usize) -> bool,
    points: &mut Points,
) -> Result<()> {
    points.set(rows.len(), |values| read_rows(simd, source, rows.clone(), values));
    if source.hides_missing()
        || !points.values().iter().fold(true, |all, value| all & (value.abs() <= MAX_MAGNITUDE))
    {
        let mut counted = rows.enumerate().filter(|(i, _)| counts(*i));
        counted.find_map(|(_, row)| source.fault(row, MAX_MAGNITUDE)).map_or(Ok(()), Err)?;
    }
    Ok(())
}

/// The lowest value, the highest, and the sum.
#[derive(Clone, Copy)]
struct Extent(f64, f64, f64);

impl Extent {
    const EMPTY: Self = Self(f64::INFINITY, f64::NEG_INFINITY, 0.0);

    fn join(self, other: Self) -> Self {
        Self(
            if other.0 < self.0 { other.0 } else { self.0 },
            if other.1 > self.1 { other.1 } else { self.1 },
            self.2 + other.2,
        )
    }

    fn of(values: &[f64]) -> Self {
        let (groups, rest) = values.as_chunks::<4>();
        let mut lanes = [Self::EMPTY; 4];
        for group in groups.iter().map(|group| &group[..]).chain([rest]) {
            lanes
                .iter_mut()
                .zip(group)
                .for_each(|(lane, &value)| *lane = lane.join(Self(value, value, value)));
        }
        lanes.into_iter().fold(Self::EMPTY, Self::join)
    }

    /// Centres on the mean, and scales into [−1, 1].
    fn basis(self, count: usize) -> Basis {
        let centre = (self.2 / count as f64).clamp(self.0, self.1);
        let reach = (self.1 - centre).max(centre - self.0);
        Basis {
            centre,
            scale: if reach > 0.0 { 2f64.powi((-reach.log2().ceil() as i32).min(1000)) } else { 1.0 },
        }
    }
}

pub(crate) struct Survey {
    pub x: Basis,
    pub t: Basis,
    pub largest_target: f64,
    /// Counted up to the number asked for.
    pub distinct_x: usize,
    /// The points of positive weight.
    pub points: usize,
    pub has_whole_weights: bool,
}

/// What a survey has seen of some of the points.
struct Seen {
    x: Extent,
    t: Extent,
    points: usize,
    distinct_x: Vec<f64>,
    has_whole_weights: bool,
}

impl Sample<'_> {
    /// Folds the spans of each task's points into one result, on all threads.
    pub(crate) fn fold<R: Send>(
        &self,
        point_cycles: f64,
        start: impl Fn() -> R + Sync,
        add: impl Fn(&mut R, &mut SpanOfPoints) + Sync,
        context: &Context,
    ) -> Result<Vec<R>> {
        self.x.require_width(1)?;
        self.t.require_column_for(self.x)?;
        let batch = Batch { weights: self.weights, ..Batch::unlabelled(self.x) };
        batch.check_shapes(1)?;
        let height = self.x.height();
        context.map_with(
            point_cycles * height as f64,
            cut(0..height, TASK_POINTS),
            SpanOfPoints::default,
            |span, task, context| {
                let mut result = start();
                for rows in cut(task, SPAN_POINTS) {
                    if self.read(&batch, context.simd, rows, span)? {
                        add(&mut result, span);
                    }
                }
                Ok(result)
            },
        )
    }

    /// Returns whether any point counts.
    fn read(
        &self,
        batch: &Batch,
        simd: SimdLevel,
        rows: Range<usize>,
        span: &mut SpanOfPoints,
    ) -> Result<bool> {
        batch.select(simd, rows.clone(), &mut span.selection)?;
        let Selection { classes, weights, .. } = &span.selection;
        read(simd, self.x, rows.clone(), |i| classes[i] != NO_CLASS, &mut span.x)?;
        read(simd, self.t, rows.clone(), |i| classes[i] != NO_CLASS, &mut span.t)?;
        span.weights.set(rows.len(), |values| {
            if weights.is_empty() { values.fill(1.0) } else { values.copy_from_slice(weights) }
        });
        if weights.contains(&0.0) {
            if weights.iter().all(|&weight| weight == 0.0) {
                return Ok(false);
            }
            for points in [&mut span.x, &mut span.t, &mut span.weights] {
                let kept: Vec<f64> = points
                    .values()
                    .iter()
                    .zip(weights)
                    .filter(|(_, weight)| **weight > 0.0)
                    .map(|(value, _)| *value)
                    .collect();
                points.set(kept.len(), |values| values.copy_from_slice(&kept));
            }
        }
        span.weights.clear_padding();
        Ok(true)
    }

    pub(crate) fn survey(&self, most_distinct: usize, context: &Context) -> Result<Survey> {
        let note = |distinct: &mut Vec<f64>, values: &[f64]| {
            for value in values {
                if distinct.len() == most_distinct {
                    break;
                } else if !distinct.contains(value) {
                    distinct.push(*value);
                }
            }
        };
        let start = || Seen {
            x: Extent::EMPTY,
            t: Extent::EMPTY,
            points: 0,
            distinct_x: Vec::new(),
            has_whole_weights: true,
        };
        let add = |seen: &mut Seen, span: &mut SpanOfPoints| {
            seen.x = seen.x.join(Extent::of(span.x.values()));
            seen.t = seen.t.join(Extent::of(span.t.values()));
            seen.points += span.x.values().len();
            note(&mut seen.distinct_x, span.x.values());
            seen.has_whole_weights =
                seen.has_whole_weights && span.selection.weights.iter().all(|weight| weight.fract() == 0.0);
        };
        let mut all = start();
        for part in self.fold(6.0, start, add, context)? {
            all.x = all.x.join(part.x);
            all.t = all.t.join(part.t);
            all.points += part.points;
            note(&mut all.distinct_x, &part.distinct_x);
            all.has_whole_weights &= part.has_whole_weights;
        }
        ensure!(all.points > 0, "x has no points to fit (0 samples, or each is of weight zero)");
        Ok(Survey {
            x: all.x.basis(all.points),
            t: all.t.basis(all.points),
            largest_target: all.t.1.max(-all.t.0),
            distinct_x: all.distinct_x.len(),
            points: all.points,
            has_whole_weights: all.has_whole_weights,
        })
    }

    pub(crate) fn power_sums(&self, survey: &Survey, degree: usize, context: &Context) -> Result<PowerSums> {
        let add = |sums: &mut PowerSums, span: &mut SpanOfPoints| {
            sums.add_span(context.simd, (survey.x, &span.x), (survey.t, &span.t), &span.weights)
        };
        let mut total = PowerSums::zeros(degree);
        self.fold(10.0 + 4.0 * degree as f64, || PowerSums::zeros(degree), add, context)?
            .into_iter()
            .for_each(|part| total.merge(part));
        Ok(total)
    }
}
