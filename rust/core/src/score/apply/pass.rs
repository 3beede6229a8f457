//! What the loops over a tile's strips are told: which blocks and inputs of a map to run, and where the strips lie.

use std::cell::Cell;
use std::ops::Range;

/// Sums of squares: which line of a tile they go to, and what they start from.
pub(crate) struct Squares<'a, T> {
    pub line: usize,
    pub constant: T,
    pub thresholds: Option<&'a DropThresholds<T>>,
}

/// A strip whose sums of squares have all passed their row's threshold is left unfinished.
pub(crate) struct DropThresholds<T> {
    pub by_row: Vec<T>,
    /// Counts the passes over a strip that were spared.
    pub spared: Cell<usize>,
}

/// Some blocks of a map, over some of its inputs.
#[derive(Clone)]
pub(super) struct Pass<'a, T> {
    pub blocks: Range<usize>,
    pub first_input: usize,
    /// `None` in the last pass, where each block runs to its own end.
    pub end_input: Option<usize>,
    /// What the squares start from, if nothing has been added to them yet.
    pub constant: Option<T>,
    pub thresholds: Option<&'a DropThresholds<T>>,
}

/// The addresses of one strip in each of the three tiles that a pass uses.
#[derive(Clone, Copy)]
pub(super) struct Cursor<T> {
    pub inputs: *const T,
    /// Unfinished sums between passes.
    pub carry: *mut T,
    /// One line of sums of squares, or a line for each output.
    pub target: *mut T,
    /// How far it is from one strip to the next, in each of the three.
    pub strides: [usize; 3],
}

impl<T> Cursor<T> {
    #[inline(always)]
    pub fn skip(self, strips: usize) -> Self {
        Self {
            inputs: self.inputs.wrapping_add(strips * self.strides[0]),
            carry: self.carry.wrapping_add(strips * self.strides[1]),
            target: self.target.wrapping_add(strips * self.strides[2]),
            ..self
        }
    }
}
