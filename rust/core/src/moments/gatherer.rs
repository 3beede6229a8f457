//! One thread's means of adding rows to a class: a panel, and the bookkeeping around it.

use crate::data::copy::gather_rows;
use crate::moments::class::Class;
use crate::moments::panel::Panel;
use crate::moments::panel::join::{ClassSums, Segment};
use crate::moments::structure::Structure;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::limits::MAX_MAGNITUDE;

pub(crate) struct Gatherer {
    pub panel: Panel,
    structure: Structure,
    /// A few rows as float64.
    pub rows: Vec<f64>,
}

impl Gatherer {
    /// `height` only spares few rows a large panel.
    pub fn new(structure: Structure, width: usize, height: usize, context: &Context) -> Self {
        Self {
            panel: Panel::new(context.simd, width, height, structure.has_matrix(width)),
            structure,
            rows: Vec::new(),
        }
    }

    /// Adds a segment, which must fit the panel, to the count and the mean of `class`. Its outer products wait in
    /// the panel for [`Self::flush_if_due`]. Returns whether every value was finite and in range.
    pub fn join(&mut self, segment: &Segment, class: &mut Class, context: &Context) -> bool {
        let width = segment.source.width();
        if class.rows == 0 {
            class.allocate(self.structure, width);
        }
        let is_origin_sound = self.weigh(segment, class, context);
        let has_own_matrix = self.structure == Structure::Full && self.structure.has_matrix(width);
        let sums = ClassSums {
            origin: &class.origin,
            offset: &mut class.offset,
            weight: &mut class.weight,
            squares: (!has_own_matrix).then_some(&mut class.scatter[..]),
        };
        is_origin_sound && self.panel.join(segment, sums)
    }

    /// Pooled moments leave rows in the panel, for the next class to fill up. Returns whether it flushed.
    pub fn flush_if_due(&mut self, class: &mut Class, pooled: &mut [f64], context: &Context) -> Result<bool> {
        match self.structure {
            Structure::Pooled if self.panel.room() > 0 => return Ok(false),
            Structure::Pooled => self.panel.flush(pooled, context)?,
            _ => self.panel.flush(&mut class.scatter, context)?,
        }
        Ok(true)
    }

    /// Counts a segment that is about to join `class`, and takes a new origin from it if one is due.
    ///
    /// Returns whether the origin is finite and in range.
    fn weigh(&mut self, segment: &Segment, class: &mut Class, context: &Context) -> bool {
        let (mut heaviest_row, mut heaviest) = (segment.rows[0], 1.0);
        let (mut weight, mut typical_weight) = (segment.rows.len() as f64, 1.0);
        if !segment.weights.is_empty() {
            let weights = segment.rows.iter().map(|&row| (row, segment.weights[row as usize]));
            (heaviest, weight) = (0.0, 0.0);
            for (row, own) in weights.clone() {
                weight += own;
                if own > heaviest {
                    (heaviest_row, heaviest) = (row, own);
                }
            }
            class.has_fractional_weights =
                class.has_fractional_weights || weights.clone().any(|(_, own)| own.fract() != 0.0);
            let per_weight = weight.max(f64::MIN_POSITIVE).recip();
            typical_weight = weights.map(|(_, own)| own * (own * per_weight)).sum();
        }
        class.count(segment.rows.len() as u64, weight, typical_weight);
        if !class.prefers_origin_of(heaviest) {
            return true;
        }
        self.rows.resize(segment.source.width(), 0.0);
        gather_rows(context.simd, &segment.source, &[heaviest_row], &mut self.rows);
        if class.weight > 0.0 {
            for ((max_deviation, old), new) in
                self.panel.max_deviation.iter_mut().zip(&class.origin).zip(&self.rows)
            {
                *max_deviation = max_deviation.max((old - new).abs());
            }
        }
        class.move_origin(&self.rows, heaviest);
        self.rows.iter().all(|value| value.abs() <= MAX_MAGNITUDE)
    }

    pub fn note_variation(&self, varies: &mut [bool]) {
        varies
            .iter_mut()
            .zip(&self.panel.max_deviation)
            .for_each(|(varies, &max_deviation)| *varies |= max_deviation > 0.0);
    }
}
