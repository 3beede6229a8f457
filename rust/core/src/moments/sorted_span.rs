//! One span of training rows, sorted by class and made contiguous.

use std::ops::Range;
use std::sync::Mutex;

use crate::data::batch::{Batch, Selection};
use crate::data::copy::read_rows;
use crate::data::labels::NO_CLASS;
use crate::data::piece::Piece;
use crate::data::rows::Rows;
use crate::moments::left_out::LeftOut;
use crate::moments::panel::join::Segment;
use crate::runtime::context::{Context, cut};
use crate::runtime::error::Result;
use crate::runtime::sync::lock;
use crate::tuning::{ROWS_ABREAST, VALUES_IN_A_COPY_TASK};

#[derive(Default)]
pub(crate) struct SortedSpan {
    selection: Selection,
    /// The positions of the rows, class by class.
    order: Vec<u32>,
    /// Each class that has rows, and its place in `order`.
    groups: Vec<(usize, Range<usize>)>,
    /// Where each class starts in `order`, and each row's place within its class.
    starts: Vec<u32>,
    ranks: Vec<u32>,
    /// The rows as float64, where they are not contiguous in the input.
    copy: Vec<f64>,
}

impl SortedSpan {
    /// Each class that has any of `rows`, with those rows.
    pub fn read<'a>(
        &'a mut self,
        batch: &Batch<'a>,
        rows: Range<usize>,
        class_count: usize,
        left_out: &Mutex<LeftOut>,
        context: &Context,
    ) -> Result<Vec<(usize, Segment<'a>)>> {
        batch.select(context.simd, rows.clone(), &mut self.selection)?;
        if !self.selection.skipped.is_empty() {
            lock(left_out).count(batch.rows, rows.clone(), &self.selection.skipped);
        }
        self.sort(class_count);
        if self.groups.is_empty() {
            return Ok(Vec::new());
        }
        let source = match batch.rows.dense(rows.clone()) {
            Some(source) => source,
            None => {
                self.copy_rows(batch.rows, rows, context)?;
                Piece::row_major(&self.copy, batch.rows.width())
            }
        };
        let segment = |group: &Range<usize>| Segment {
            source,
            rows: &self.order[group.clone()],
            weights: &self.selection.weights,
        };
        Ok(self.groups.iter().map(|(class, group)| (*class, segment(group))).collect())
    }

    /// A counting sort, which keeps each class's rows in order.
    fn sort(&mut self, class_count: usize) {
        let classes = &self.selection.classes[..];
        self.groups.clear();
        if classes.iter().fold(true, |same, &class| same & (class == classes[0])) {
            if classes[0] != NO_CLASS {
                self.order.clear();
                self.order.extend(0..classes.len() as u32);
                self.groups.push((classes[0] as usize, 0..classes.len()));
            }
            return;
        }
        // Rows that are left out go last, as one more class.
        let slot = |class: u32| (class as usize).min(class_count);
        self.starts.clear();
        self.starts.resize(class_count + 1, 0);
        self.ranks.resize(classes.len(), 0);
        self.order.resize(classes.len(), 0);
        let (counts, order) = (&mut self.starts[..=class_count], &mut self.order[..]);
        for (rank, &class) in self.ranks.iter_mut().zip(classes) {
            *rank = counts[slot(class)];
            counts[slot(class)] = *rank + 1;
        }
        let (starts, mut start) = (counts, 0);
        for (class, entry) in starts.iter_mut().enumerate() {
            let count = std::mem::replace(entry, start);
            if count > 0 && class < class_count {
                self.groups.push((class, start as usize..(start + count) as usize));
            }
            start += count;
        }
        let place = |class: u32, rank: u32| (starts[slot(class)] + rank) as usize;
        let (whole_classes, whole_ranks) =
            (classes.as_chunks::<ROWS_ABREAST>().0, self.ranks.as_chunks::<ROWS_ABREAST>().0);
        for (first, (classes, ranks)) in
            (0..).step_by(ROWS_ABREAST).zip(whole_classes.iter().zip(whole_ranks))
        {
            let places: [usize; ROWS_ABREAST] = std::array::from_fn(|i| place(classes[i], ranks[i]));
            (0..ROWS_ABREAST).for_each(|i| order[places[i]] = first + i as u32);
        }
        for row in whole_classes.len() * ROWS_ABREAST..classes.len() {
            order[place(classes[row], self.ranks[row])] = row as u32;
        }
    }

    fn copy_rows(&mut self, source: &Rows, rows: Range<usize>, context: &Context) -> Result<()> {
        let width = source.width();
        self.copy.resize(rows.len() * width, 0.0);
        let (cycles, task_rows) = (self.copy.len() as f64, (VALUES_IN_A_COPY_TASK / width).max(32));
        let tasks = cut(rows, task_rows).zip(self.copy.chunks_mut(task_rows * width));
        context
            .map(cycles, tasks, |(rows, copy), _| {
                read_rows(context.simd, source, rows, copy);
                Ok(())
            })
            .map(drop)
    }
}
