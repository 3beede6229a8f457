//! The weight with which each row of a span counts in each component of a mixture.

use fearless_simd::prelude::*;

use crate::data::batch::{Batch, Selection};
use crate::data::labels::NO_CLASS;
use crate::runtime::error::Result;
use crate::runtime::level::SimdLevel;
use crate::score::sweep::Place;
use crate::score::tile::Tile;
use crate::simd::dispatch::vectorize;
use crate::simd::vector::{VECTORS, lanes, line, set_line, splat};

pub(crate) struct Responsibilities {
    /// A line for each component. Lanes past the last row hold 0.
    pub weights: Tile<f64>,
    /// The rows' own weights, in whole strips. It is 0 for a row that does not count.
    pub row_weights: Vec<f64>,
    selection: Selection,
}

impl Responsibilities {
    /// For spans of up to `most_rows`.
    pub fn new(simd: SimdLevel, components: usize, most_rows: usize) -> Self {
        Self {
            weights: Tile::new(simd, components, most_rows),
            row_weights: Vec::new(),
            selection: Selection::default(),
        }
    }

    pub fn begin_span(&mut self, batch: &Batch, span: &Place) -> Result<()> {
        batch.select(span.context.simd, span.range.clone(), &mut self.selection)?;
        let Selection { classes, weights, .. } = &self.selection;
        let weight_of = |(row, &class): (usize, &u32)| {
            if class == NO_CLASS { 0.0 } else { weights.get(row).copied().unwrap_or(1.0) }
        };
        self.row_weights.clear();
        self.row_weights.extend(classes.iter().enumerate().map(weight_of));
        self.row_weights.resize(classes.len().next_multiple_of(self.weights.strip_rows()), 0.0);
        self.weights.set_rows(classes.len());
        Ok(())
    }

    /// Gives each row from `start` on wholly to its winner.
    pub fn give_to_winners(&mut self, start: usize, winners: &[u32]) {
        let strip_rows = self.weights.strip_rows();
        for (strip, winners) in (start / strip_rows..).zip(winners.chunks(strip_rows)) {
            let (target, weights) = (self.weights.strip_mut(strip), &self.row_weights[strip * strip_rows..]);
            target.fill(0.0);
            for (lane, (&winner, &weight)) in winners.iter().zip(weights).enumerate() {
                target[winner as usize * strip_rows + lane] = weight;
            }
        }
    }

    /// Shares each row from `start` on in proportion to its `terms`, whose sums are the `totals`.
    pub fn share(&mut self, start: usize, terms: &Tile<f64>, totals: &[f64], negligible: f64) {
        vectorize!(terms.simd(), simd => self.share_strips(simd, start, terms, totals, negligible));
    }

    #[inline(always)]
    fn share_strips<S: Simd>(
        &mut self,
        simd: S,
        start: usize,
        terms: &Tile<f64>,
        totals: &[f64],
        negligible: f64,
    ) {
        let (strip_rows, zero) = (VECTORS * lanes::<S, f64>(simd), splat(simd, 0.0f64));
        for strip in 0..terms.strip_count() {
            let totals = line::<S, f64>(simd, &totals[strip * strip_rows..]);
            let mut weights = line::<S, f64>(simd, &self.row_weights[start + strip * strip_rows..]);
            weights.iter_mut().zip(&totals).for_each(|(weight, &total)| *weight /= total);
            let targets = self.weights.strip_mut(start / strip_rows + strip).chunks_exact_mut(strip_rows);
            for (target, terms) in targets.zip(terms.strip(strip).chunks_exact(strip_rows)) {
                let mut shares = line::<S, f64>(simd, terms);
                for (v, share) in shares.iter_mut().enumerate() {
                    // The NaN of a row that does not count fails this test too.
                    *share = share.simd_gt(totals[v] * negligible).select(*share * weights[v], zero);
                }
                set_line(shares, target);
            }
        }
    }

    /// How many rows have a share in `component`.
    pub fn member_count(&self, component: usize) -> f64 {
        vectorize!(self.weights.simd(), simd => self.count_lanes(simd, component))
    }

    #[inline(always)]
    fn count_lanes<S: Simd>(&self, simd: S, component: usize) -> f64 {
        let (strip_rows, zero, one) =
            (VECTORS * lanes::<S, f64>(simd), splat(simd, 0.0f64), splat(simd, 1.0f64));
        let mut counts = [zero; VECTORS];
        for strip in 0..self.weights.strip_count() {
            let weights = line::<S, f64>(simd, &self.weights.strip(strip)[component * strip_rows..]);
            counts
                .iter_mut()
                .zip(&weights)
                .for_each(|(count, weight)| *count += weight.simd_gt(zero).select(one, zero));
        }
        (counts[0] + counts[1] + counts[2]).as_slice().iter().sum()
    }

    /// Lists the rows that have a share in `component`, and gives every row's weight in it.
    pub fn list_members(&self, component: usize, members: &mut Vec<u32>, weights: &mut Vec<f64>) {
        let strip_rows = self.weights.strip_rows();
        members.resize(self.row_weights.len(), 0);
        weights.resize(self.row_weights.len(), 0.0);
        let mut count = 0;
        for (strip, target) in weights.chunks_exact_mut(strip_rows).enumerate() {
            let own = &self.weights.strip(strip)[component * strip_rows..][..strip_rows];
            for (row, (target, &weight)) in (strip * strip_rows..).zip(target.iter_mut().zip(own)) {
                // Every row is written, and the next overwrites it unless it counts. That needs no branch.
                (*target, members[count]) = (weight, row as u32);
                count += usize::from(weight > 0.0);
            }
        }
        members.truncate(count);
    }
}
