//! Counting a class's distinct rows. Copies and weights add no rank, so they must not count as rows.

use foldhash::HashSet;
use twox_hash::XxHash3_64;

/// Counting stops once a class has more distinct rows than this for each feature.
const ROWS_PER_FEATURE: usize = 10;

/// XXH3-64, seed 0, of the row's little-endian float64 values, with 0 given for −0.
///
/// Files of format version 1 hold these, so the hash cannot change.
pub(crate) fn hash_row(row: &[f64]) -> u64 {
    XxHash3_64::oneshot(bytemuck::cast_slice(row))
}

#[derive(Clone, Debug)]
pub(crate) struct Distinct {
    /// The hashes of a class's rows, or `None` once there are too many to matter.
    pub hashes: Option<HashSet<u64>>,
    /// Distinct rows that a file counted. It keeps no hashes, so later copies of those rows count as new.
    pub unhashed: usize,
}

impl Default for Distinct {
    fn default() -> Self {
        Self { hashes: Some(HashSet::default()), unhashed: 0 }
    }
}

impl Distinct {
    pub const MANY: Self = Self { hashes: None, unhashed: 0 };

    pub fn count(&self) -> Option<usize> {
        self.hashes.as_ref().map(|hashes| hashes.len().saturating_add(self.unhashed))
    }

    pub fn extend(&mut self, hashes: impl IntoIterator<Item = u64>, width: usize) {
        if let Some(set) = &mut self.hashes {
            set.extend(hashes);
        }
        if self.count().is_some_and(|count| count > ROWS_PER_FEATURE * width) {
            *self = Self::MANY;
        }
    }

    pub fn merge(&mut self, other: &Self, width: usize) {
        self.unhashed = self.unhashed.saturating_add(other.unhashed);
        match &other.hashes {
            Some(hashes) => self.extend(hashes.iter().copied(), width),
            None => *self = Self::MANY,
        }
    }
}
