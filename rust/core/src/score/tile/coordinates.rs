//! The coordinates in which a tile holds its rows.

use crate::simd::vector::Real;

/// (x − centre) · scale, each scale a power of two or 0.
///
/// That is one multiply-add, rounded once, so centring costs nothing and loses nothing.
pub(crate) struct Coordinates<T> {
    pub(super) scale: Vec<f64>,
    pub(super) shift: Vec<f64>,
    /// The same two in the tile's type, if that holds them exactly.
    pub(super) native: Option<[Vec<T>; 2]>,
}

impl<T: Real> Coordinates<T> {
    pub fn new(centre: &[f64], scale: Vec<f64>) -> Self {
        let shift: Vec<f64> = centre.iter().zip(&scale).map(|(centre, scale)| -centre * scale).collect();
        let is_exact = scale.iter().chain(&shift).all(|&value| T::from_f64(value).into() == value);
        let native = is_exact
            .then(|| [&scale, &shift].map(|values| values.iter().map(|&value| T::from_f64(value)).collect()));
        Self { scale, shift, native }
    }

    /// Moves one row to these coordinates.
    pub fn enter(&self, row: &mut [f64]) {
        for ((value, scale), shift) in row.iter_mut().zip(&self.scale).zip(&self.shift) {
            *value = *value * scale + shift;
        }
    }

    /// The centre, if the scales are 1.
    pub fn centre(&self) -> Vec<f64> {
        self.shift.iter().map(|shift| -shift).collect()
    }

    pub fn width(&self) -> usize {
        self.scale.len()
    }
}
