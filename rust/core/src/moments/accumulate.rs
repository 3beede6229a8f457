//! Reading the rows once: each span is sorted by class, and each class's rows go through a panel.
//!
//! How threads share the work is chosen from the shape alone, so the result does not depend on their number.

use std::ops::Range;
use std::sync::Mutex;

use crate::data::batch::Batch;
use crate::data::copy::gather_rows;
use crate::moments::class::Class;
use crate::moments::distinct::{Distinct, hash_row};
use crate::moments::gatherer::Gatherer;
use crate::moments::left_out::LeftOut;
use crate::moments::panel::join::Segment;
use crate::moments::sorted_span::SortedSpan;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::{Context, cut};
use crate::runtime::error::{Error, Result};
use crate::runtime::sync::lock;
use crate::simd::lookahead::Lookahead;
use crate::tuning::{
    FEWEST_CLASS_TASKS, FEWEST_SORTED_VALUES, HASHED_VALUES, LARGEST_PRIVATE_MOMENTS, LONG_PART_CYCLES,
    MATRICES_WORTH_A_TASK_EACH, MOST_PARTS, MOST_SORTED_ROWS, MOST_SORTED_VALUES, PANEL_ROWS,
    PART_ROWS_PER_CLASS, PART_ROWS_PER_MATRIX, PARTS_WANTED, SMALLEST_TASK_CYCLES, SORTED_ROWS_PER_CLASS,
    SORTED_ROWS_PER_MATRIX, SORTED_ROWS_PER_TASK, WIDE_PANEL_ROWS, WIDTH_BEYOND_CACHE, WIDTH_WORTH_A_CHECK,
    WIDTH_WORTH_SLABS,
};

/// What every thread of one accumulation reads.
struct Accumulation<'a> {
    batch: &'a Batch<'a>,
    structure: Structure,
    width: usize,
    row_cycles: f64,
    distinct: Vec<Mutex<&'a mut Distinct>>,
    left_out: Mutex<LeftOut>,
}

impl Moments {
    /// Adds the rows that have no gap. After an error the moments are half updated.
    pub(crate) fn accumulate(&mut self, batch: &Batch, context: &Context) -> Result<LeftOut> {
        batch.with_complete_rows(|batch| self.accumulate_complete(batch, context))
    }

    fn accumulate_complete(&mut self, batch: &Batch, context: &Context) -> Result<LeftOut> {
        let mut distinct = std::mem::take(&mut self.distinct);
        let per_feature =
            if self.structure == Structure::Diagonal { 1.5 } else { 1.5 + self.width as f64 / 16.0 };
        let accumulation = Accumulation {
            batch,
            structure: self.structure,
            width: self.width,
            row_cycles: 12.0 + per_feature * self.width as f64,
            distinct: distinct.iter_mut().map(Mutex::new).collect(),
            left_out: Mutex::new(LeftOut::new(self.classes.len())),
        };
        let result = accumulation
            .run(self, context)
            .map(|()| std::mem::replace(&mut *lock(&accumulation.left_out), LeftOut::new(0)));
        self.distinct = distinct;
        match result {
            // Some row is bad. Which comes first, and why, takes a second look.
            Err(fault @ Error::BadValue { .. }) => batch.read_checked(context, |_, _, _| ()).and(Err(fault)),
            result => result,
        }
    }
}

/// How threads share an accumulation.
enum Sharing {
    /// So many parts of rows, each with moments of its own.
    Parts(usize),
    /// The classes of each span.
    Classes,
    /// The slabs of each matrix, as a panel is flushed.
    Slabs,
}

impl Accumulation<'_> {
    fn sharing(&self, class_count: usize) -> Sharing {
        let matrices = match self.structure {
            Structure::Full => class_count,
            Structure::Pooled => 1,
            Structure::Diagonal => 0,
        };
        let (height, size) = (self.batch.rows.height(), self.structure.floats(self.width, class_count));
        // A part is long enough for its merge to cost little, and short enough for threads to share.
        let rows_for = |cycles: f64| (cycles / self.row_cycles) as usize;
        let shortest =
            (height / PARTS_WANTED).min(rows_for(LONG_PART_CYCLES)).max(rows_for(SMALLEST_TASK_CYCLES));
        let shortest =
            shortest.max(PART_ROWS_PER_MATRIX * matrices).max(PART_ROWS_PER_CLASS * class_count).max(1);
        // A power of two divides evenly among the usual numbers of threads.
        let parts = 1 << (height / shortest).clamp(1, MOST_PARTS).ilog2();
        // Several large matrices are better shared by class, unless there are rows for many parts.
        let has_large_matrices = matrices > 1 && size > LARGEST_PRIVATE_MOMENTS / 8.0;
        if size <= LARGEST_PRIVATE_MOMENTS && parts >= if has_large_matrices { PARTS_WANTED } else { 2 } {
            Sharing::Parts(parts)
        } else if matrices > 1 && (self.width < WIDTH_WORTH_SLABS || matrices >= MATRICES_WORTH_A_TASK_EACH) {
            Sharing::Classes
        } else {
            Sharing::Slabs
        }
    }

    /// Enough rows for each class to have a good part of a panel, but few enough to stay in a cache.
    fn span_rows(&self, class_count: usize, sharing: &Sharing) -> usize {
        let rows_per_class = match (sharing, self.structure) {
            (Sharing::Classes, _) if self.batch.rows.dense(0..self.batch.rows.height()).is_some() => {
                return MOST_SORTED_ROWS;
            }
            (Sharing::Classes, _) => SORTED_ROWS_PER_TASK,
            (_, Structure::Full) => SORTED_ROWS_PER_MATRIX,
            _ => SORTED_ROWS_PER_CLASS,
        };
        let rows = (rows_per_class * class_count).max(FEWEST_SORTED_VALUES / self.width);
        let rows =
            rows.next_multiple_of(if self.width < WIDTH_BEYOND_CACHE { PANEL_ROWS } else { WIDE_PANEL_ROWS });
        rows.min((MOST_SORTED_VALUES / self.width).clamp(1, MOST_SORTED_ROWS))
    }

    fn run(&self, moments: &mut Moments, context: &Context) -> Result<()> {
        let (height, class_count) = (self.batch.rows.height(), moments.classes.len());
        let (sharing, scratch) =
            (self.sharing(class_count), || (SortedSpan::default(), self.gatherer(context)));
        let Sharing::Parts(parts) = sharing else {
            return self.add_rows(moments, 0..height, &sharing, &mut scratch(), context);
        };
        let boundary = |part: usize| height.min(part * height.div_ceil(parts));
        let total = context.reduce(
            self.row_cycles * height as f64,
            parts,
            scratch,
            |scratch, number, context| {
                let mut part = Moments::new(self.structure, self.width);
                part.make_room(&[], class_count)?;
                part.distinct.clear();
                let rows = boundary(number)..boundary(number + 1);
                self.add_rows(&mut part, rows, &sharing, scratch, context).map(|()| part)
            },
            |total, part, context| total.merge(&part, 0.., context),
        )?;
        total.map_or(Ok(()), |total| moments.merge(&total, 0.., context))
    }

    fn gatherer(&self, context: &Context) -> Gatherer {
        Gatherer::new(self.structure, self.width, self.batch.rows.height(), context)
    }

    fn add_rows(
        &self,
        moments: &mut Moments,
        rows: Range<usize>,
        sharing: &Sharing,
        (sorted, gatherer): &mut (SortedSpan, Gatherer),
        context: &Context,
    ) -> Result<()> {
        let (steps, class_count) = (gatherer.panel.steps_per_row(), moments.classes.len());
        for rows in cut(rows, self.span_rows(class_count, sharing)) {
            context.check()?;
            let segments = sorted.read(self.batch, rows.clone(), class_count, &self.left_out, context)?;
            if let Sharing::Classes = sharing {
                self.add_classes_apart(moments, &segments, context)?;
                continue;
            }
            gatherer.panel.ahead = Lookahead::after(self.batch.rows, rows.clone(), steps * rows.len());
            for (number, segment) in &segments {
                self.add_class(
                    (*number, &mut moments.classes[*number]),
                    segment,
                    &mut moments.pooled,
                    false,
                    gatherer,
                    context,
                )?;
            }
        }
        gatherer.note_variation(&mut moments.varies);
        gatherer.panel.flush(&mut moments.pooled, context)
    }

    /// Each class is a task, the largest first. A class with a large share of the rows is cut into several, each
    /// after the first with sums of its own.
    fn add_classes_apart(
        &self,
        moments: &mut Moments,
        segments: &[(usize, Segment)],
        context: &Context,
    ) -> Result<()> {
        let rows: usize = segments.iter().map(|(_, segment)| segment.rows.len() + 16).sum();
        let most_rows = (rows / FEWEST_CLASS_TASKS).max(PART_ROWS_PER_MATRIX);
        let (mut firsts, mut others) = (Vec::new(), Vec::new());
        for (number, segment) in segments {
            let size = segment.rows.len().div_ceil(segment.rows.len().div_ceil(most_rows));
            let mut pieces = segment.rows.chunks(size).map(|rows| (*number, Segment { rows, ..*segment }));
            firsts.extend(pieces.next());
            others.extend(pieces);
        }
        let mut further = Moments::new(self.structure, self.width);
        further.make_room(&[], others.len())?;
        further.distinct.clear();
        let mut classes = moments.classes.iter_mut().enumerate();
        let own_sums =
            firsts.iter().filter_map(|task| Some((classes.find(|(number, _)| *number == task.0)?.1, task)));
        let mut tasks: Vec<_> = own_sums.chain(further.classes.iter_mut().zip(&others)).collect();
        tasks.sort_by_key(|(_, (_, segment))| std::cmp::Reverse(segment.rows.len()));
        let (varies, gatherer) = (Mutex::new(&mut moments.varies), || self.gatherer(context));
        let add = |gatherer: &mut Gatherer,
                   (class, (number, segment)): (_, &(usize, Segment)),
                   context: &Context| {
            self.add_class((*number, class), segment, &mut [], true, gatherer, context)?;
            gatherer.note_variation(&mut lock(&varies));
            Ok(())
        };
        context.map_with(self.row_cycles * rows as f64, tasks.into_iter(), gatherer, add)?;
        moments.merge(&further, others.iter().map(|(number, _)| *number), context)
    }

    /// With `is_scattered`, the rows lie over more memory than the caches hold, and are fetched ahead one by one.
    fn add_class(
        &self,
        (number, class): (usize, &mut Class),
        segment: &Segment,
        pooled: &mut [f64],
        is_scattered: bool,
        gatherer: &mut Gatherer,
        context: &Context,
    ) -> Result<()> {
        let mut is_counting = true;
        let mut rest = segment.rows;
        while !rest.is_empty() {
            let rows;
            (rows, rest) = rest.split_at(rest.len().min(gatherer.panel.room()));
            let segment = Segment { rows, ..*segment };
            if !gatherer.join(&segment, class, context) {
                return Err(self.batch.rows.bad_value(
                    "a value that cannot be accumulated".into(),
                    0,
                    0,
                    None,
                ));
            }
            is_counting = is_counting && self.count_distinct(number, &segment, gatherer, context);
            if is_scattered {
                gatherer.panel.expect(&segment.source, rest);
            }
            if gatherer.flush_if_due(class, pooled, context)?
                && !rest.is_empty()
                && self.width >= WIDTH_WORTH_A_CHECK
            {
                context.check()?;
            }
        }
        Ok(())
    }

    /// Returns whether the class was still counting.
    fn count_distinct(
        &self,
        class: usize,
        segment: &Segment,
        gatherer: &mut Gatherer,
        context: &Context,
    ) -> bool {
        if lock(&self.distinct[class]).count().is_none() {
            return false;
        }
        let mut hashes = Vec::with_capacity(segment.rows.len());
        for rows in segment.rows.chunks(HASHED_VALUES.div_ceil(self.width)) {
            gatherer.rows.resize(rows.len() * self.width, 0.0);
            gather_rows(context.simd, &segment.source, rows, &mut gatherer.rows);
            hashes.extend(gatherer.rows.chunks(self.width).map(hash_row));
        }
        lock(&self.distinct[class]).extend(hashes, self.width);
        true
    }
}
