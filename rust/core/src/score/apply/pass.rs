//! What the loops over a tile's strips are told: which blocks and inputs of a map to run, and where the strips lie.

use std::ops::Range;

/// Some blocks of a map, over some of its inputs.
#[derive(Clone)]
pub(super) struct Pass<T> {
    pub blocks: Range<usize>,
    pub first_input: usize,
    /// `None` in the last pass, where each block runs to its own end.
    pub end_input: Option<usize>,
    /// What the squares start from, if nothing has been added to them yet.
    pub constant: Option<T>,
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
