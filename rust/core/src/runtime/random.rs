//! Random numbers that depend on a seed and a position alone, so on neither threads nor machines.

use twox_hash::XxHash3_64;

/// A number in [0, 1).
pub(crate) fn uniform(seed: u64, position: u64) -> f64 {
    (another_seed(seed, position) >> 11) as f64 / (1u64 << 53) as f64
}

/// A seed that has nothing to do with `seed`, or with those of other positions.
pub(crate) fn another_seed(seed: u64, position: u64) -> u64 {
    XxHash3_64::oneshot_with_seed(seed, &position.to_le_bytes())
}

/// So many rows out of `height`, which depend on those two numbers alone.
pub(crate) fn some_rows(height: usize, count: usize) -> Vec<usize> {
    (0..count as u64).map(|number| (another_seed(0, number) % height as u64) as usize).collect()
}

/// The most rows that each class may keep, if all together are to have about `total`.
pub(crate) fn fair_quota(rows: &[u64], total: u64) -> u64 {
    let mut sorted = rows.to_vec();
    sorted.sort_unstable();
    let mut left = total;
    for (smaller, &own) in sorted.iter().enumerate() {
        let even_share = left / (sorted.len() - smaller) as u64;
        if own > even_share {
            return even_share;
        }
        left -= own;
    }
    u64::MAX
}
