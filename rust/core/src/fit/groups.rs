//! Dealing groups of rows to folds, so that each fold gets a like share of every class.
//!
//! Rows of one group, such as the pixels of one polygon, are so alike that a model which has seen some of them
//! gets the others right too easily. They must be held out together.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashMap;

use crate::data::labels::NO_CLASS;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::runtime::limits::require_memory;

/// A group goes to one of so many folds that have the fewest rows, so that many folds cost no more than few.
const FOLDS_COMPARED: usize = 64;
const GROUPS_BETWEEN_CHECKS: usize = 4096;

/// The rows that count, sorted so that each group's are together, by label.
pub(crate) struct Groups<'a> {
    labels: &'a [u32],
    rows: Vec<u32>,
    /// Where each group's rows lie in those. The largest come first, so that the small ones can even the folds out.
    places: Vec<Range<u32>>,
}

impl<'a> Groups<'a> {
    /// A row whose number among the `groups` is [`NO_CLASS`] is a group by itself.
    pub fn new(labels: &'a [u32], groups: &[u32]) -> Result<Self> {
        ensure!(labels.len() < NO_CLASS as usize, "groups can have at most {NO_CLASS} rows");
        require_memory(2.0 * labels.len() as f64, || format!("the groups of {} rows", labels.len()))?;
        let mut rows = Vec::with_capacity(labels.len());
        rows.extend((0..labels.len() as u32).filter(|&row| labels[row as usize] != NO_CLASS));
        rows.sort_unstable_by_key(|&row| (groups[row as usize], labels[row as usize], row));
        let are_together =
            |&a: &u32, &b: &u32| groups[a as usize] == groups[b as usize] && groups[a as usize] != NO_CLASS;
        let (mut places, mut end) = (Vec::with_capacity(rows.chunk_by(are_together).count()), 0);
        for members in rows.chunk_by(are_together) {
            places.push(end..end + members.len() as u32);
            end += members.len() as u32;
        }
        let mut groups = Self { labels, rows, places: Vec::new() };
        // Among groups of one size, that with the earliest row comes first, however the groups are named.
        let first_row = |place: &Range<u32>| groups.by_label(place).map(|rows| rows[0]).min();
        places.sort_unstable_by_key(|place| (Reverse(place.len()), first_row(place)));
        groups.places = places;
        Ok(groups)
    }

    pub fn count(&self) -> usize {
        self.places.len()
    }

    /// The rows of each label in the group at `place`.
    fn by_label(&self, place: &Range<u32>) -> impl Iterator<Item = &[u32]> {
        let rows = &self.rows[place.start as usize..place.end as usize];
        rows.chunk_by(|&a, &b| self.labels[a as usize] == self.labels[b as usize])
    }

    /// Each row's fold, with `count` for a row that is never held out. `sizes` are the rows of each label.
    pub fn deal(&self, sizes: &[usize], count: usize, context: &Context) -> Result<Vec<u32>> {
        // The rows of each label in each fold, and each fold after its number of rows.
        let mut rows_in = HashMap::<(usize, usize), usize>::default();
        let mut by_size = BTreeSet::from_iter((0..count).map(|fold| (0, fold)));
        let (mut folds, mut members) = (vec![NO_CLASS; self.labels.len()], Vec::new());
        let label_of = |rows: &[u32]| self.labels[rows[0] as usize] as usize;
        for (number, place) in self.places.iter().enumerate() {
            if number.is_multiple_of(GROUPS_BETWEEN_CHECKS) {
                context.check()?;
            }
            members.clear();
            members.extend(self.by_label(place).map(|rows| (label_of(rows), rows.len())));
            // The fold that has the least of the group's classes so far, or else the fewest rows.
            let crowding = |fold: usize| -> f64 {
                let earlier = |label: usize| rows_in.get(&(label, fold)).unwrap_or(&0);
                members
                    .iter()
                    .map(|&(label, rows)| (rows * earlier(label)) as f64 / (sizes[label] as f64).powi(2))
                    .sum()
            };
            let candidates =
                by_size.iter().take(FOLDS_COMPARED).map(|&(size, fold)| (crowding(fold), size, fold));
            let (_, size, fold) = candidates.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
            by_size.remove(&(size, fold));
            by_size.insert((size + place.len(), fold));
            members.iter().for_each(|&(label, rows)| *rows_in.entry((label, fold)).or_default() += rows);
            self.by_label(place).flatten().for_each(|&row| folds[row as usize] = fold as u32);
        }
        // A class that lies in one fold alone would be missing from that fold's training set.
        for place in &self.places {
            let is_whole = |rows: &[u32]| {
                rows_in[&(label_of(rows), folds[rows[0] as usize] as usize)] == sizes[label_of(rows)]
            };
            if self.by_label(place).any(is_whole) {
                self.by_label(place).flatten().for_each(|&row| folds[row as usize] = count as u32);
            }
        }
        ensure!(
            folds.iter().any(|&fold| (fold as usize) < count),
            "no group can be held out, because a class would then have no rows: give each class two groups or more"
        );
        Ok(folds)
    }
}
