//! One pass over the rows: each block is sorted by class, and each class's rows go through a panel.
//!
//! Threads share the work in one of three ways, chosen from the shape alone so that the result does not
//! depend on their number: stretches of rows with moments of their own, classes, or bands of one matrix.

use std::ops::Range;
use std::sync::Mutex;

use super::distinct::{Distinct, hash_row};
use super::{Class, Moments, Structure};
use crate::batch::Selection;
use crate::engine::{Lookahead, Member, Panel, Segment, gather_rows, read_rows, scatter_stride};
use crate::labels::NO_CLASS;
use crate::limits::MAX_MAGNITUDE;
use crate::parallel::{blocks, lock};
use crate::rows::Piece;
use crate::{Batch, Context, Error, Result, Rows};

/// Larger moments are too costly to give each thread its own.
const LARGEST_PRIVATE_MOMENTS: f64 = (1 << 20) as f64;
/// Values in a block that has to be copied before its rows can be gathered.
const LARGEST_BLOCK: usize = 1 << 21;
/// Values that are copied for one round of hashing.
const HASHED_VALUES: usize = 512;
/// From here on one matrix is enough work for all threads.
const WIDTH_WORTH_BANDS: usize = 768;

/// What every thread of one pass reads.
struct Pass<'a> {
    batch: &'a Batch<'a>,
    structure: Structure,
    width: usize,
    row_cycles: f64,
    distinct: Vec<Mutex<&'a mut Distinct>>,
}

/// One block of rows, sorted by class.
#[derive(Default)]
struct Block {
    selection: Selection,
    order: Vec<u32>,
    /// Each class that has rows, and its stretch of `order`.
    groups: Vec<(usize, Range<usize>)>,
    cursors: Vec<u32>,
    /// The rows as float64, where they are not contiguous in the input.
    copy: Vec<f64>,
}

struct Gatherer {
    panel: Panel,
    /// A few rows as float64, and the hashes of a segment's.
    rows: Vec<f64>,
    hashes: Vec<u64>,
    /// Whether a class's rows are spread over more memory than the caches hold.
    is_scattered: bool,
}

impl Moments {
    /// After an error the moments are half updated.
    pub(super) fn accumulate(&mut self, batch: &Batch, context: &Context) -> Result<()> {
        let mut distinct = std::mem::take(&mut self.distinct);
        let per_feature =
            if self.structure == Structure::Diagonal { 1.5 } else { 1.5 + self.width as f64 / 16.0 };
        let pass = Pass {
            batch,
            structure: self.structure,
            width: self.width,
            row_cycles: 12.0 + per_feature * self.width as f64,
            distinct: distinct.iter_mut().map(Mutex::new).collect(),
        };
        let result = pass.run(self, context);
        self.distinct = distinct;
        match result {
            // Some row is bad. Which comes first, and why, takes a second look.
            Err(fault @ Error::BadValue { .. }) => batch.validate(context).and(Err(fault)),
            result => result,
        }
    }
}

impl Pass<'_> {
    fn run(&self, moments: &mut Moments, context: &Context) -> Result<()> {
        let (height, class_count) = (self.batch.rows.height(), moments.classes.len());
        let (matrices, rows_per_class) = match self.structure {
            Structure::Full => (class_count, 96),
            Structure::Pooled => (1, 32),
            Structure::Diagonal => (0, 32),
        };
        let most_rows = (LARGEST_BLOCK / self.width).clamp(1, 1 << 16);
        let block_rows = (rows_per_class * class_count)
            .max((1 << 13) / self.width)
            .next_multiple_of(if self.width < 512 { 128 } else { 512 })
            .min(most_rows);
        // Long enough for its merge to be a small part of its cost, and short enough for threads to share.
        let rows_for = |cycles: f64| (cycles / self.row_cycles) as usize;
        let shortest = (height / 8).min(rows_for(4e6)).max(rows_for(1e5));
        let shortest = shortest.max(1024 * matrices).max(64 * class_count).max(1);
        // A power of two divides evenly among the usual numbers of threads.
        let stretches = 1 << (height / shortest).clamp(1, 128).ilog2();
        let size = self.structure.floats(self.width, class_count);
        let scratch = || (Block::default(), self.gatherer(context));
        let enough_stretches = if matrices > 1 && size > LARGEST_PRIVATE_MOMENTS / 8.0 { 8 } else { 2 };
        if size > LARGEST_PRIVATE_MOMENTS || stretches < enough_stretches {
            let by_class = matrices > 1 && (self.width < WIDTH_WORTH_BANDS || matrices >= 16);
            let is_copied = self.batch.rows.dense(0..height).is_none();
            let block_rows = if !by_class {
                block_rows
            } else if is_copied {
                (512 * class_count).max(block_rows).min(most_rows)
            } else {
                1 << 16
            };
            return self.add_rows(moments, 0..height, block_rows, by_class, &mut scratch(), context);
        }
        context.fold(
            self.row_cycles * height as f64,
            stretches,
            scratch,
            |scratch, stretch, context| {
                let mut part = Moments::new(self.structure, self.width);
                part.make_room(&[], class_count)?;
                part.distinct.clear();
                let boundary = |stretch: usize| height.min(stretch * height.div_ceil(stretches));
                let rows = boundary(stretch)..boundary(stretch + 1);
                self.add_rows(&mut part, rows, block_rows, false, scratch, context).map(|()| part)
            },
            |_, part, context| moments.merge(&part, 0.., context),
        )
    }

    fn gatherer(&self, context: &Context) -> Gatherer {
        let panel = Panel::new(context.simd, self.width, self.batch.rows.height(), self.has_matrix());
        Gatherer { panel, rows: Vec::new(), hashes: Vec::new(), is_scattered: false }
    }

    fn has_matrix(&self) -> bool {
        self.structure.has_matrix(self.width)
    }

    fn add_rows(
        &self,
        moments: &mut Moments,
        rows: Range<usize>,
        block_rows: usize,
        by_class: bool,
        (block, gatherer): &mut (Block, Gatherer),
        context: &Context,
    ) -> Result<()> {
        let Moments { classes, pooled, varies, .. } = moments;
        let steps = gatherer.panel.steps_per_row(self.has_matrix());
        for rows in blocks(rows, block_rows) {
            context.check()?;
            self.batch.select(context.simd, rows.clone(), &mut block.selection)?;
            block.sort(classes.len());
            if block.groups.is_empty() {
                continue;
            }
            let dense = self.batch.rows.dense(rows.clone());
            let source = dense
                .map_or_else(|| copy_rows(self.batch.rows, rows.clone(), &mut block.copy, context), Ok)?;
            let segment = |group: &Range<usize>| Segment {
                source: &source,
                rows: &block.order[group.clone()],
                weights: &block.selection.weights,
            };
            if by_class {
                let mut rest = classes.iter_mut().enumerate();
                let mut tasks: Vec<_> = (block.groups.iter())
                    .filter_map(|(number, group)| {
                        Some((rest.find(|(other, _)| other == number)?, segment(group)))
                    })
                    .collect();
                tasks.sort_by_key(|(_, segment)| std::cmp::Reverse(segment.rows.len()));
                let cycles = self.row_cycles * (block.order.len() + 16 * tasks.len()) as f64;
                let varies = Mutex::new(&mut *varies);
                context.map_with(
                    cycles,
                    tasks.into_iter(),
                    || Gatherer { is_scattered: true, ..self.gatherer(context) },
                    |gatherer, (class, segment), context| {
                        self.add_class(class, &segment, &mut [], gatherer, context)?;
                        gatherer.note_variation(&mut lock(&varies));
                        Ok(())
                    },
                )?;
            } else {
                gatherer.panel.ahead = Lookahead::after(self.batch.rows, rows.clone(), steps * rows.len());
                for (number, group) in &block.groups {
                    self.add_class(
                        (*number, &mut classes[*number]),
                        &segment(group),
                        pooled,
                        gatherer,
                        context,
                    )?;
                }
            }
        }
        gatherer.note_variation(varies);
        gatherer.panel.flush(pooled, context)
    }

    /// Pooled moments may leave rows in the panel, for the next class to fill up.
    fn add_class(
        &self,
        (number, class): (usize, &mut Class),
        segment: &Segment,
        pooled: &mut [f64],
        gatherer: &mut Gatherer,
        context: &Context,
    ) -> Result<()> {
        let is_pooled = self.structure == Structure::Pooled;
        let mut is_sound = true;
        if class.rows == 0 {
            class.offset = vec![0.0; scatter_stride(self.width)];
            class.origin = class.offset.clone();
            gather_rows(context.simd, segment.source, &segment.rows[..1], &mut class.origin);
            is_sound = class.origin.iter().all(|value| value.abs() <= MAX_MAGNITUDE);
            class.scatter = vec![0.0; if is_pooled { 0 } else { self.structure.length(self.width) }];
        }
        class.rows = class.rows.saturating_add(segment.rows.len() as u64);
        let mut is_counting = true;
        let mut rest = segment.rows;
        while !rest.is_empty() {
            let rows;
            (rows, rest) = rest.split_at(rest.len().min(gatherer.panel.room()));
            let segment = Segment { rows, ..*segment };
            let scatter = if is_pooled { &mut *pooled } else { &mut class.scatter[..] };
            let squares = (!self.has_matrix()).then_some(&mut *scatter);
            let member = Member {
                origin: &class.origin,
                offset: &mut class.offset,
                weight: &mut class.weight,
                squares,
            };
            is_sound &= gatherer.panel.join(&segment, member);
            if !is_sound {
                return Err(self.batch.rows.bad_value("a value that cannot be accumulated".into(), 0, 0));
            }
            is_counting = is_counting && self.count_distinct(number, &segment, gatherer, context);
            if gatherer.is_scattered {
                gatherer.panel.expect(segment.source, rest);
            }
            if !is_pooled || gatherer.panel.room() == 0 {
                gatherer.panel.flush(scatter, context)?;
                if !rest.is_empty() && self.width >= 64 {
                    context.check()?;
                }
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
        for rows in segment.rows.chunks(HASHED_VALUES.div_ceil(self.width)) {
            gatherer.rows.resize(rows.len() * self.width, 0.0);
            gather_rows(context.simd, segment.source, rows, &mut gatherer.rows);
            gatherer.hashes.extend(gatherer.rows.chunks(self.width).map(hash_row));
        }
        lock(&self.distinct[class]).extend(gatherer.hashes.drain(..), self.width);
        true
    }
}

impl Gatherer {
    fn note_variation(&self, varies: &mut [bool]) {
        varies.iter_mut().zip(&self.panel.reach).for_each(|(varies, &reach)| *varies |= reach > 0.0);
    }
}

impl Block {
    /// A counting sort, which keeps each class's rows in order.
    fn sort(&mut self, class_count: usize) {
        let classes = &self.selection.classes[..];
        self.groups.clear();
        self.order.clear();
        if classes.iter().fold(true, |same, &class| same & (class == classes[0])) {
            if classes[0] != NO_CLASS {
                self.order.extend(0..classes.len() as u32);
                self.groups.push((classes[0] as usize, 0..classes.len()));
            }
            return;
        }
        // Rows that are left out go last, as one more class.
        let slot = |class: u32| (class as usize).min(class_count);
        self.cursors.clear();
        self.cursors.resize(class_count + 1, 0);
        let cursors = &mut self.cursors[..=class_count];
        classes.iter().for_each(|&class| cursors[slot(class)] += 1);
        let mut start = 0;
        for (class, cursor) in cursors.iter_mut().enumerate() {
            let count = std::mem::replace(cursor, start);
            if count > 0 && class < class_count {
                self.groups.push((class, start as usize..(start + count) as usize));
            }
            start += count;
        }
        self.order.resize(classes.len(), 0);
        let order = &mut self.order[..];
        for (row, &class) in classes.iter().enumerate() {
            let cursor = &mut cursors[slot(class)];
            order[*cursor as usize] = row as u32;
            *cursor += 1;
        }
    }
}

fn copy_rows(source: &Rows, rows: Range<usize>, copy: &mut Vec<f64>, context: &Context) -> Result<Piece> {
    let width = source.width();
    copy.resize(rows.len() * width, 0.0);
    let part_rows = ((1 << 16) / width).max(32);
    context.map(
        copy.len() as f64,
        blocks(rows, part_rows).zip(copy.chunks_mut(part_rows * width)),
        |(rows, copy), _| {
            read_rows(context.simd, source, rows, copy);
            Ok(())
        },
    )?;
    Ok(Piece::of_slice(copy, width))
}
