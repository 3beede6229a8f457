//! Finding the best point of a grid of settings without trying them all.

use std::collections::BTreeSet;

use crate::runtime::error::Result;

/// Moves from `start` to a neighbouring point for as long as that lowers the loss.
///
/// The grid has so many `steps` along each axis. `attempt` gives a point's loss and anything else that it has found,
/// and that of the last point is returned. No point is tried twice.
pub(crate) fn climb<const AXES: usize, Found>(
    steps: [usize; AXES],
    start: [usize; AXES],
    mut attempt: impl FnMut([usize; AXES]) -> Result<(f64, Found)>,
) -> Result<(f64, Found)> {
    let (mut place, mut best, mut tried) = (start, attempt(start)?, BTreeSet::from([start]));
    loop {
        let before = place;
        for (axis, direction) in (0..AXES).flat_map(|axis| [(axis, -1), (axis, 1)]) {
            loop {
                let mut point = place;
                point[axis] = point[axis].wrapping_add_signed(direction);
                if point[axis] >= steps[axis] || !tried.insert(point) {
                    break;
                }
                match attempt(point)? {
                    found if found.0 < best.0 => (place, best) = (point, found),
                    _ => break,
                }
            }
        }
        if place == before {
            return Ok(best);
        }
    }
}
