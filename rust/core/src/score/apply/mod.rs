//! Running [`Weights`] over a tile, in passes that fit the caches.
//!
//! Each row's sums run in one fixed order on every path here, so its result does not depend on its
//! neighbours, its place in the input, or how the work is cut.

mod direct;
mod lone_row;
mod strips;

use std::cell::Cell;
use std::ops::Range;

use crate::linalg::map::Shape;
use crate::score::tile::Tile;
use crate::score::weights::{STAGE_BLOCKS, Weights};
use crate::simd::dispatch::vectorize;
use crate::simd::kernel::BLOCK;
use crate::simd::lookahead::Lookahead;
use crate::simd::vector::{Real, VECTORS, lanes};

/// Bytes of a strip that one pass may read, so that they stay in the first-level cache.
const STRETCH_BYTES: usize = 20 << 10;

/// Some blocks of a map, over one stretch of its inputs.
pub(crate) struct Pass<'a, T> {
    blocks: Range<usize>,
    start: usize,
    /// `None` in the last pass, where each block runs to its own end.
    end: Option<usize>,
    /// What the squares start from, if nothing has been added to them yet.
    constant: Option<T>,
    bar: Option<&'a Bar<T>>,
}

/// Where a strip's values are, and how far it is to those of the next.
#[derive(Clone, Copy)]
pub(crate) struct Strip<T> {
    inputs: *const T,
    /// Unfinished sums between passes.
    carry: *mut T,
    /// One line of sums of squares, or a line for each output.
    target: *mut T,
    lengths: [usize; 3],
}

impl<T> Strip<T> {
    #[inline(always)]
    fn skip(self, strips: usize) -> Self {
        Self {
            inputs: self.inputs.wrapping_add(strips * self.lengths[0]),
            carry: self.carry.wrapping_add(strips * self.lengths[1]),
            target: self.target.wrapping_add(strips * self.lengths[2]),
            ..self
        }
    }
}

/// A strip whose sums of squares have all passed their row's height may be left unfinished.
pub(crate) struct Bar<T> {
    pub heights: Vec<T>,
    /// Counts the passes over a strip that were spared.
    pub spared: Cell<usize>,
}

/// Sums of squares: which line of a tile they go to, and what they start from.
pub(crate) struct Squares<'a, T> {
    pub line: usize,
    pub constant: T,
    pub bar: Option<&'a Bar<T>>,
}

impl<T: Real> Weights<T> {
    /// Steps that one strip takes, not counting the short ones in the corners of triangular blocks.
    pub fn steps(&self) -> usize {
        let last_depth = self.common_depth(self.blocks.len().saturating_sub(1));
        self.singles + self.blocks.len() * (self.common_depth(0) + last_depth) / 2
    }

    /// Lines of scratch that [`Self::apply`] needs.
    pub fn carry_lines(&self, strip_rows: usize) -> usize {
        let one_pass = self.blocks.is_empty() || self.inputs * strip_rows * size_of::<T>() <= STRETCH_BYTES;
        if one_pass { 0 } else { BLOCK * STAGE_BLOCKS }
    }

    /// Sets `target` to the map of `inputs` or, with `squares`, one of its lines to that map's squared length.
    pub fn apply(
        &self,
        inputs: &Tile<T>,
        carry: &mut Tile<T>,
        target: &mut Tile<T>,
        squares: Option<Squares<T>>,
        ahead: &mut Lookahead,
    ) {
        let (strip_rows, strips) = (inputs.strip_rows, inputs.strip_count());
        let lengths = [inputs.strip_length(), carry.strip_length(), target.strip_length()];
        let line = squares.as_ref().map_or(0, |squares| squares.line);
        assert!(inputs.lines == self.inputs && carry.lines >= self.carry_lines(strip_rows));
        assert!(if squares.is_some() { line < target.lines } else { target.lines == self.outputs });
        assert!(carry.strip_rows == strip_rows && target.strip_rows == strip_rows);
        assert!(strips * lengths[1] <= carry.values.len() && strips * lengths[2] <= target.values.len());
        target.rows = inputs.rows;
        let first = Strip {
            inputs: inputs.values[..strips * lengths[0]].as_ptr(),
            carry: carry.values.as_mut_ptr(),
            target: target.values[line * strip_rows..].as_mut_ptr(),
            lengths,
        };
        // SAFETY: the assertions give each strip the lines that it needs; a tile has room for whole blocks.
        unsafe {
            match squares {
                Some(squares) => self.run::<true>(inputs, first, Some(squares.constant), squares.bar, ahead),
                None => self.run::<false>(inputs, first, None, None, ahead),
            }
        }
    }

    /// Each loop is dispatched apart, which keeps it small enough for the registers.
    ///
    /// # Safety
    /// Each strip must have a line for each input, the lines of carry, and one line of target or,
    /// unless `SQUARE`, whole blocks of them.
    #[inline(always)]
    unsafe fn run<const SQUARE: bool>(
        &self,
        inputs: &Tile<T>,
        first: Strip<T>,
        mut constant: Option<T>,
        bar: Option<&Bar<T>>,
        ahead: &mut Lookahead,
    ) {
        let (level, strips) = (inputs.simd, inputs.strip_count());
        // A last strip of few rows takes one vector for three.
        let full = strips
            - usize::from(
                strips * inputs.strip_rows - inputs.rows >= (VECTORS - 1) * (inputs.strip_rows / VECTORS),
            );
        let stage_blocks =
            if bar.is_some() { self.blocks.len().div_ceil(4).min(STAGE_BLOCKS) } else { STAGE_BLOCKS };
        let longest = if self.carry_lines(inputs.strip_rows) == 0 {
            usize::MAX
        } else {
            STRETCH_BYTES / (inputs.strip_rows * size_of::<T>())
        };
        // SAFETY: the caller's promise. More than one pass means that there are lines of carry.
        unsafe {
            macro_rules! narrow {
                ($constant:ident, $($width:literal),+) => {
                    match self.inputs {
                        $($width => return vectorize!(level, simd => self.run_narrow::<_, $width>(simd, first, strips, $constant, ahead)),)+
                        _ => {}
                    }
                };
            }
            if SQUARE && let (Shape::Triangular, Some(constant)) = (self.shape, constant) {
                narrow!(constant, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12);
            }
            if self.singles > 0 {
                let constant = constant.take().unwrap_or_default();
                vectorize!(level, simd => self.run_singles::<_, SQUARE>(simd, first, strips, constant, ahead));
            }
            if inputs.rows == 1 {
                return vectorize!(level, simd => self.run_row::<_, SQUARE>(simd, first, VECTORS * lanes::<_, T>(simd), constant));
            }
            let mut blocks = 0..0;
            while blocks.end < self.blocks.len() {
                blocks = blocks.end..self.blocks.len().min(blocks.end + stage_blocks);
                let depth = self.common_depth(blocks.start);
                let passes = if depth <= longest { 1 } else { depth.div_ceil(longest) };
                for number in 0..passes {
                    let start = if number == 0 { 0 } else { number * depth / passes };
                    let end = (number + 1 < passes).then(|| (number + 1) * depth / passes);
                    let pass = Pass {
                        blocks: blocks.clone(),
                        start,
                        end,
                        constant,
                        bar: bar.filter(|_| constant.is_none()),
                    };
                    if passes == 1 {
                        vectorize!(level, simd => self.run_pass::<_, SQUARE, true, VECTORS>(simd, &pass, first, full, ahead));
                    } else {
                        vectorize!(level, simd => self.run_pass::<_, SQUARE, false, VECTORS>(simd, &pass, first, full, ahead));
                    }
                    if full < strips {
                        let pass = Pass { bar: None, ..pass };
                        vectorize!(level, simd => self.run_pass::<_, SQUARE, false, 1>(simd, &pass, first.skip(full), 1, ahead));
                    }
                }
                constant = None;
            }
        }
    }
}
