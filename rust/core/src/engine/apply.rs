//! Running [`Weights`] over a tile, in passes that fit the caches.
//!
//! Each row's sums run in one fixed order on every path here, so its result does not depend on its
//! neighbours, its place in the input, or how the work is cut.

use std::cell::Cell;
use std::ops::Range;

use super::kernel::{add_block_squared, add_squared, load_line, store_line, sum_block, sum_single};
use super::lookahead::Lookahead;
use super::simd::*;
use super::tile::Tile;
use super::weights::{BLOCK, STAGE_BLOCKS, Shape, Weights};

/// Bytes of a strip that one pass may read, so that they stay in the first-level cache.
const STRETCH_BYTES: usize = 20 << 10;
/// Blocks that advance together on a lone row, to hide the latency of their sums.
const BLOCKS_ABREAST: usize = 6;

/// Some blocks of a map, over one stretch of its inputs.
struct Pass<'a, T> {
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
struct Strip<T> {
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
pub(super) struct Bar<T> {
    pub heights: Vec<T>,
    /// Counts the passes over a strip that were spared.
    pub spared: Cell<usize>,
}

/// Sums of squares: which line of a tile they go to, and what they start from.
pub(super) struct Squares<'a, T> {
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
                return vectorize!(level, simd => self.run_row::<_, SQUARE>(simd, first, constant));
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

    /// # Safety
    /// As for [`Self::run`], for `strips` strips.
    #[inline(always)]
    unsafe fn run_singles<S: Simd, const SQUARE: bool>(
        &self,
        simd: S,
        first: Strip<T>,
        strips: usize,
        constant: T,
        lookahead: &mut Lookahead,
    ) {
        let (strip_rows, mut ahead) = (VECTORS * lanes::<S, T>(simd), *lookahead);
        for strip in (0..strips).map(|strip| first.skip(strip)) {
            let (mut values, mut squares) = (self.values.as_ptr(), [splat(simd, constant); VECTORS]);
            // SAFETY: the caller's promise; `values` holds a bias and the weights of each single output.
            unsafe {
                for output in 0..self.singles {
                    ahead.advance();
                    let inputs = if self.shape == Shape::Diagonal { output } else { 0 }..output + 1;
                    let sums = sum_single(simd, &mut values, strip.inputs, inputs);
                    if SQUARE {
                        add_squared(&mut squares, sums);
                    } else {
                        store_line::<S, T, VECTORS>(sums, strip.target.add(output * strip_rows));
                    }
                }
                if SQUARE {
                    store_line::<S, T, VECTORS>(squares, strip.target);
                }
            }
        }
        *lookahead = ahead;
    }

    /// With `WHOLE`, the pass is known to be the only one.
    ///
    /// # Safety
    /// As for [`Self::run`], for `strips` strips.
    #[inline(always)]
    unsafe fn run_pass<S: Simd, const SQUARE: bool, const WHOLE: bool, const N: usize>(
        &self,
        simd: S,
        pass: &Pass<T>,
        first: Strip<T>,
        strips: usize,
        lookahead: &mut Lookahead,
    ) {
        let strip_rows = VECTORS * lanes::<S, T>(simd);
        let (start, end) = if WHOLE { (0, None) } else { (pass.start, pass.end) };
        let (values, offsets, is_triangular) =
            (self.values.as_ptr(), &self.blocks[pass.blocks.clone()], self.shape == Shape::Triangular);
        let (first_depth, first_output) =
            (self.common_depth(pass.blocks.start), self.singles + BLOCK * pass.blocks.start);
        // A copy, so that it lives in registers.
        let mut ahead = *lookahead;
        for number in 0..strips {
            let strip = first.skip(number);
            // SAFETY: the caller's promise; a block holds its biases and weights for every input that it reads.
            unsafe {
                if SQUARE && let Some(constant) = pass.constant {
                    store_line::<S, T, N>([splat(simd, constant); N], strip.target);
                }
                if SQUARE
                    && let Some(bar) = pass.bar
                    && has_passed(simd, strip.target, &bar.heights[number * strip_rows..])
                {
                    bar.spared.set(bar.spared.get() + 1);
                    continue;
                }
                for (block, &offset) in offsets.iter().enumerate() {
                    let carry = strip.carry.wrapping_add(block * BLOCK * strip_rows);
                    let inputs =
                        start..end.unwrap_or(first_depth + if is_triangular { BLOCK * block } else { 0 });
                    let sums = sum_block::<S, T, N>(
                        simd,
                        values.add(offset),
                        strip.inputs,
                        carry,
                        inputs,
                        is_triangular && end.is_none(),
                        &mut ahead,
                    );
                    if SQUARE && end.is_none() {
                        add_block_squared::<S, T, N>(simd, &sums, strip.target);
                        continue;
                    }
                    let target = if end.is_some() {
                        carry
                    } else {
                        strip.target.add((first_output + BLOCK * block) * strip_rows)
                    };
                    for (output, &sums) in sums.iter().enumerate() {
                        store_line::<S, T, N>(sums, target.add(output * strip_rows));
                    }
                }
            }
        }
        *lookahead = ahead;
    }

    /// All the squares of a triangular map of `WIDTH` ≤ 12 inputs. Its loops are too short to be worth their branches.
    ///
    /// # Safety
    /// As for [`Self::run`], for `strips` strips.
    #[inline(always)]
    unsafe fn run_narrow<S: Simd, const WIDTH: usize>(
        &self,
        simd: S,
        first: Strip<T>,
        strips: usize,
        constant: T,
        lookahead: &mut Lookahead,
    ) {
        let (mut ahead, singles, offsets) = (*lookahead, WIDTH % BLOCK, &self.blocks[..WIDTH / BLOCK]);
        let weights = self.values.as_ptr();
        for strip in (0..strips).map(|strip| first.skip(strip)) {
            let (mut values, mut squares) = (weights, [splat(simd, constant); VECTORS]);
            // SAFETY: the caller's promise; `values` walks through the single outputs, and the blocks follow.
            unsafe {
                for output in 0..singles {
                    ahead.advance();
                    add_squared(&mut squares, sum_single(simd, &mut values, strip.inputs, 0..output + 1));
                }
                store_line::<S, T, VECTORS>(squares, strip.target);
                macro_rules! add_blocks {
                    ($($block:literal),+) => {$(
                        if let Some(&offset) = offsets.get($block) {
                            let (block, inputs) = (weights.add(offset), 0..singles + BLOCK * $block + 1);
                            let sums = sum_block::<S, T, VECTORS>(simd, block, strip.inputs, strip.carry, inputs, true, &mut ahead);
                            add_block_squared::<S, T, VECTORS>(simd, &sums, strip.target);
                        }
                    )+};
                }
                add_blocks!(0, 1, 2);
            }
        }
        *lookahead = ahead;
    }

    /// For a lone row the lanes hold outputs, not rows. The weights and the order of the sums are the same.
    ///
    /// # Safety
    /// As for [`Self::run`], for one strip.
    #[inline(always)]
    unsafe fn run_row<S: Simd, const SQUARE: bool>(&self, simd: S, strip: Strip<T>, constant: Option<T>) {
        let strip_rows = VECTORS * lanes::<S, T>(simd);
        let extra = if self.shape == Shape::Triangular { BLOCK - 1 } else { 0 };
        // SAFETY: the caller's promise; a triangular block holds zeros for the inputs that only some outputs read.
        unsafe {
            let mut square = T::Quad::<S>::splat(simd, constant.unwrap_or(*strip.target));
            for (group, offsets) in self.blocks.chunks(BLOCKS_ABREAST).enumerate() {
                let first = group * BLOCKS_ABREAST;
                // A short group repeats its last block.
                let starts: [_; BLOCKS_ABREAST] =
                    std::array::from_fn(|i| self.values.as_ptr().add(offsets[i.min(offsets.len() - 1)]));
                let mut sums = [square; BLOCKS_ABREAST];
                for (sum, start) in sums.iter_mut().zip(&starts) {
                    *sum = load_raw(simd, *start);
                }
                let shared = self.common_depth(first) + extra;
                for input in 0..shared {
                    let x = T::Quad::<S>::splat(simd, *strip.inputs.add(input * strip_rows));
                    for (sum, start) in sums.iter_mut().zip(&starts) {
                        *sum =
                            x.mul_add(load_raw::<S, T::Quad<S>>(simd, start.add(BLOCK * (input + 1))), *sum);
                    }
                }
                for (i, (&sum, start)) in sums.iter().zip(&starts).enumerate().take(offsets.len()) {
                    let mut sum = sum;
                    for input in shared..self.common_depth(first + i) + extra {
                        let x = T::Quad::<S>::splat(simd, *strip.inputs.add(input * strip_rows));
                        sum = x.mul_add(load_raw::<S, T::Quad<S>>(simd, start.add(BLOCK * (input + 1))), sum);
                    }
                    for output in 0..BLOCK {
                        if SQUARE {
                            let value = T::Quad::<S>::splat(simd, sum[output]);
                            square = value.mul_add(value, square);
                        } else {
                            *strip.target.add((self.singles + BLOCK * (first + i) + output) * strip_rows) =
                                sum[output];
                        }
                    }
                }
            }
            if SQUARE {
                *strip.target = square[0];
            }
        }
    }
}

/// # Safety
/// `sums` must be valid for one line of a strip.
#[inline(always)]
unsafe fn has_passed<S: Simd, T: Real>(simd: S, sums: *const T, bar: &[T]) -> bool {
    // SAFETY: the caller's promise.
    let ([a, b, c], [x, y, z]) = (unsafe { load_line::<S, T, VECTORS>(simd, sums) }, line::<S, T>(simd, bar));
    (a.simd_gt(x) & b.simd_gt(y) & c.simd_gt(z)).all_true()
}
