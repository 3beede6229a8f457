//! Counting a class's distinct rows. Copies and weights add no rank, so they must not count as rows.

use foldhash::HashSet;
use twox_hash::XxHash3_64;

/// Counting stops once a class has more distinct rows than this for each feature.
const ROWS_PER_FEATURE: usize = 10;

/// XXH3-64, seed 0, of the row's little-endian float64 values, with 0 given for −0. Model files store these.
pub(super) fn hash_row(row: &[f64]) -> u64 {
    XxHash3_64::oneshot(bytemuck::cast_slice(row))
}

/// The hashes of a class's rows, or `None` once there are too many to matter.
#[derive(Clone, Debug)]
pub(super) struct Distinct(pub Option<HashSet<u64>>);

impl Default for Distinct {
    fn default() -> Self {
        Self(Some(HashSet::default()))
    }
}

impl Distinct {
    pub fn count(&self) -> Option<usize> {
        self.0.as_ref().map(HashSet::len)
    }

    pub fn extend(&mut self, hashes: impl IntoIterator<Item = u64>, width: usize) {
        if let Some(set) = &mut self.0 {
            set.extend(hashes);
        }
        self.0.take_if(|set| set.len() > ROWS_PER_FEATURE * width);
    }

    pub fn merge(&mut self, other: &Self, width: usize) {
        match &other.0 {
            Some(hashes) => self.extend(hashes.iter().copied(), width),
            None => self.0 = None,
        }
    }
}
