//! The multiply-add loops: one register block, and the affine maps built on it.
//!
//! Each row has a lane to itself and its sums run in a fixed order, so its result does not depend on
//! its neighbours, its place in the input, or how the work is cut.

use std::ops::Range;

use super::simd::*;
use super::tile::Tile;
use super::weights::{BLOCK, STAGE_BLOCKS, Shape, Weights};
use crate::rows::Piece;

/// Bytes of a strip that one pass may read, so that they stay in the first-level cache.
const STRETCH_BYTES: usize = 20 << 10;

/// Fetches the next rows a little at every step of the kernel, so that memory and arithmetic overlap.
#[derive(Clone, Copy)]
pub(crate) struct Lookahead {
    next: usize,
    step: usize,
}

impl Lookahead {
    pub fn none() -> Self {
        static CACHED: u8 = 0;
        Self { next: (&raw const CACHED).addr(), step: 0 }
    }

    /// Covers what follows `piece` in memory, as much as it holds, in about `steps` steps.
    pub fn after(piece: Option<Piece>, steps: usize) -> Self {
        let Some(piece) = piece else { return Self::none() };
        let row_bytes = piece.width * piece.dtype.size;
        let bytes = piece.height * row_bytes;
        if piece.row_stride != row_bytes as isize || 4 * bytes < steps {
            return Self::none();
        }
        Self { next: piece.at(piece.height, 0).addr(), step: bytes.div_ceil(steps.max(1)).min(CACHE_LINE) }
    }

    #[inline(always)]
    pub(super) fn advance(&mut self) {
        prefetch(std::ptr::without_provenance(self.next));
        self.next = self.next.wrapping_add(self.step);
    }
}

pub(super) type Block<S, T, const N: usize> = [[Vector<S, T>; N]; BLOCK];

/// # Safety
/// `at` must be valid for reading `N` vectors.
#[inline(always)]
pub(super) unsafe fn load_line<S: Simd, T: Real, const N: usize>(simd: S, at: *const T) -> [Vector<S, T>; N] {
    let mut line = [splat(simd, T::default()); N];
    for (v, vector) in line.iter_mut().enumerate() {
        // SAFETY: the caller's promise.
        *vector = unsafe { load_raw(simd, at.add(v * lanes::<S, T>(simd))) };
    }
    line
}

/// # Safety
/// `at` must be valid for writing `N` vectors.
#[inline(always)]
pub(super) unsafe fn store_line<S: Simd, T: Real, const N: usize>(line: [Vector<S, T>; N], at: *mut T) {
    for (v, vector) in line.into_iter().enumerate() {
        // SAFETY: the caller's promise.
        unsafe { store_raw(vector, at.add(v * Vector::<S, T>::LEN)) };
    }
}

/// sums[o] += scalars[o] · vectors, for the outputs from `first` on.
///
/// # Safety
/// `scalars` must be valid for [`BLOCK`] values and `vectors` for `N` vectors.
#[inline(always)]
unsafe fn step<S: Simd, T: Real, const N: usize>(
    simd: S,
    sums: &mut Block<S, T, N>,
    first: usize,
    scalars: *const T,
    vectors: *const T,
) {
    // SAFETY: the caller's promise.
    unsafe {
        let line = load_line::<S, T, N>(simd, vectors);
        for (output, sums) in sums.iter_mut().enumerate().skip(first) {
            let weight = splat(simd, *scalars.add(output));
            for (sum, x) in sums.iter_mut().zip(line) {
                *sum = x.mul_add(weight, *sum);
            }
        }
    }
}

/// Takes `depth` steps, each operand moving on by its stride. Scoring and fitting spend their time here.
///
/// # Safety
/// Both operands must be valid for [`step`] at each of the `depth` positions.
#[inline(always)]
pub(super) unsafe fn multiply<S: Simd, T: Real, const N: usize>(
    simd: S,
    sums: &mut Block<S, T, N>,
    depth: usize,
    (scalars, scalar_stride): (*const T, usize),
    (vectors, vector_stride): (*const T, usize),
    ahead: &mut Lookahead,
) {
    for i in 0..depth {
        ahead.advance();
        // SAFETY: the caller's promise.
        unsafe {
            step::<S, T, N>(simd, sums, 0, scalars.add(i * scalar_stride), vectors.add(i * vector_stride))
        };
    }
}

/// Some blocks of a map, over one stretch of its inputs.
#[derive(Clone)]
struct Pass {
    blocks: Range<usize>,
    start: usize,
    /// `None` in the last pass, where each block runs to its own end.
    end: Option<usize>,
}

/// Where one strip's values are.
#[derive(Clone, Copy)]
struct Strip<T> {
    inputs: *const T,
    /// Unfinished sums between passes.
    carry: *mut T,
    /// One line of sums of squares, or a line for each output.
    target: *mut T,
}

impl<T: Real> Weights<T> {
    /// Steps that one strip takes, for pacing a [`Lookahead`].
    pub fn steps(&self) -> usize {
        if self.shape == Shape::Diagonal {
            self.outputs
        } else {
            self.values.len() / BLOCK - self.blocks.len()
        }
    }

    /// Lines of scratch that [`Self::project`] and [`Self::add_squares`] need.
    pub fn carry_lines(&self, strip_rows: usize) -> usize {
        let one_pass = self.blocks.is_empty() || self.inputs * strip_rows * size_of::<T>() <= STRETCH_BYTES;
        if one_pass { 0 } else { BLOCK * STAGE_BLOCKS }
    }

    /// Sets `target` to the map of `inputs`.
    pub fn project(
        &self,
        inputs: &Tile<T>,
        carry: &mut Tile<T>,
        target: &mut Tile<T>,
        ahead: &mut Lookahead,
    ) {
        assert!(
            target.lines == self.outputs
                && target.strip_length() >= (self.singles + BLOCK * self.blocks.len()) * target.strip_rows
        );
        target.rows = inputs.rows;
        vectorize!(inputs.simd, simd => self.run::<_, false>(simd, inputs, carry, target, 0, None, ahead));
    }

    /// Sets `line` of `target` to `constant` plus the squared length of the map of `inputs`.
    ///
    /// A strip whose sums have all passed their `bar`, one for each row, may be left unfinished.
    pub fn add_squares(
        &self,
        inputs: &Tile<T>,
        carry: &mut Tile<T>,
        (target, line, constant): (&mut Tile<T>, usize, T),
        bar: Option<&[T]>,
        ahead: &mut Lookahead,
    ) {
        target.rows = inputs.rows;
        vectorize!(inputs.simd, simd => {
            let strip_rows = VECTORS * lanes::<_, T>(simd);
            for strip in 0..inputs.strip_count() {
                target.strip_mut(strip)[line * strip_rows..][..strip_rows].fill(constant);
            }
            self.run::<_, true>(simd, inputs, carry, target, line, bar, ahead);
        });
    }

    #[inline(always)]
    #[allow(clippy::too_many_arguments)]
    fn run<S: Simd, const SQUARE: bool>(
        &self,
        simd: S,
        inputs: &Tile<T>,
        carry: &mut Tile<T>,
        target: &mut Tile<T>,
        line: usize,
        bar: Option<&[T]>,
        lookahead: &mut Lookahead,
    ) {
        let strip_rows = VECTORS * lanes::<S, T>(simd);
        let strips = inputs.rows.div_ceil(strip_rows);
        let lengths = [inputs.strip_length(), carry.strip_length(), target.strip_length()];
        assert!(
            inputs.lines == self.inputs && line < target.lines && carry.lines >= self.carry_lines(strip_rows)
        );
        assert!([inputs.strip_rows, carry.strip_rows, target.strip_rows] == [strip_rows; 3]);
        assert!(strips * lengths[0] <= inputs.values.len() && strips * lengths[1] <= carry.values.len());
        assert!(strips * lengths[2] <= target.values.len());
        let starts = (inputs.values.as_ptr(), carry.values.as_mut_ptr(), target.values.as_mut_ptr());
        let strip_at = |strip: usize| Strip {
            inputs: starts.0.wrapping_add(strip * lengths[0]),
            carry: starts.1.wrapping_add(strip * lengths[1]),
            target: starts.2.wrapping_add(strip * lengths[2] + line * strip_rows),
        };
        // A copy, so that it lives in registers.
        let mut ahead = *lookahead;
        if self.singles > 0 {
            for strip in 0..strips {
                // SAFETY: the assertions above, and `project`'s, give each strip the lines that it needs.
                unsafe { self.run_singles::<S, SQUARE>(simd, strip_at(strip), &mut ahead) };
            }
        }
        let stage_blocks =
            if bar.is_some() { self.blocks.len().div_ceil(4).min(STAGE_BLOCKS) } else { STAGE_BLOCKS };
        let longest_stretch = STRETCH_BYTES / (strip_rows * size_of::<T>());
        let mut first_block = 0;
        while first_block < self.blocks.len() {
            let blocks = first_block..self.blocks.len().min(first_block + stage_blocks);
            let depth = self.common_depth(first_block);
            let passes = depth.div_ceil(longest_stretch);
            let stretch = if passes == 1 { depth } else { depth / passes };
            for pass in 0..passes {
                let end = (pass + 1 < passes).then_some((pass + 1) * stretch);
                let pass = Pass { blocks: blocks.clone(), start: pass * stretch, end };
                for strip in 0..strips {
                    // SAFETY: as for the singles. More than one pass means that `carry` has its lines.
                    unsafe {
                        if let Some(bar) = bar
                            && has_passed(simd, strip_at(strip).target, &bar[strip * strip_rows..])
                        {
                            continue;
                        }
                        if inputs.rows - strip * strip_rows > lanes::<S, T>(simd) {
                            self.run_blocks::<S, SQUARE, VECTORS>(simd, &pass, strip_at(strip), &mut ahead);
                        } else {
                            self.run_blocks::<S, SQUARE, 1>(simd, &pass, strip_at(strip), &mut ahead);
                        }
                    }
                }
            }
            first_block = blocks.end;
        }
        *lookahead = ahead;
    }

    /// # Safety
    /// `strip` must have a line for each input and, unless `SQUARE`, for each output.
    #[inline(always)]
    unsafe fn run_singles<S: Simd, const SQUARE: bool>(
        &self,
        simd: S,
        strip: Strip<T>,
        ahead: &mut Lookahead,
    ) {
        let strip_rows = VECTORS * lanes::<S, T>(simd);
        // SAFETY: the caller's promise; `values` holds a bias and the weights of each single output.
        unsafe {
            let mut values = self.values.as_ptr();
            let mut squares = load_line::<S, T, VECTORS>(simd, strip.target);
            let mut finish = |output: usize, inputs: Range<usize>| {
                let mut sums = [splat(simd, *values); VECTORS];
                for input in inputs {
                    values = values.add(1);
                    let line = load_line::<S, T, VECTORS>(simd, strip.inputs.add(input * strip_rows));
                    for (sum, x) in sums.iter_mut().zip(line) {
                        *sum = x.mul_add(splat(simd, *values), *sum);
                    }
                }
                values = values.add(1);
                if SQUARE {
                    add_squared(&mut squares, sums);
                } else {
                    store_line::<S, T, VECTORS>(sums, strip.target.add(output * strip_rows));
                }
            };
            for output in 0..self.singles {
                ahead.advance();
                finish(output, if self.shape == Shape::Diagonal { output } else { 0 }..output + 1);
            }
            if SQUARE {
                store_line::<S, T, VECTORS>(squares, strip.target);
            }
        }
    }

    /// # Safety
    /// As [`Self::run_singles`], with outputs rounded up to whole blocks, and a line of carry for each
    /// output of the pass unless it is the only one.
    #[inline(always)]
    unsafe fn run_blocks<S: Simd, const SQUARE: bool, const N: usize>(
        &self,
        simd: S,
        pass: &Pass,
        strip: Strip<T>,
        ahead: &mut Lookahead,
    ) {
        let strip_rows = VECTORS * lanes::<S, T>(simd);
        // SAFETY: the caller's promise; a block holds its biases and weights for every input that it reads.
        unsafe {
            for block in pass.blocks.clone() {
                let biases = self.values.as_ptr().add(*self.blocks.get_unchecked(block));
                let at =
                    |input: usize| (biases.add(BLOCK * (input + 1)), strip.inputs.add(input * strip_rows));
                let carry = strip.carry.wrapping_add((block - pass.blocks.start) * BLOCK * strip_rows);
                let mut sums = [[splat(simd, T::default()); N]; BLOCK];
                for (output, sums) in sums.iter_mut().enumerate() {
                    *sums = match pass.start {
                        0 => [splat(simd, *biases.add(output)); N],
                        _ => load_line::<S, T, N>(simd, carry.add(output * strip_rows)),
                    };
                }
                let end = pass.end.unwrap_or(self.common_depth(block));
                let (weights, inputs) = at(pass.start);
                multiply::<S, T, N>(
                    simd,
                    &mut sums,
                    end - pass.start,
                    (weights, BLOCK),
                    (inputs, strip_rows),
                    ahead,
                );
                let mut target = carry;
                if pass.end.is_none() {
                    if self.shape == Shape::Triangular {
                        step::<S, T, N>(simd, &mut sums, 1, at(end).0, at(end).1);
                        step::<S, T, N>(simd, &mut sums, 2, at(end + 1).0, at(end + 1).1);
                        step::<S, T, N>(simd, &mut sums, 3, at(end + 2).0, at(end + 2).1);
                    }
                    if SQUARE {
                        let mut squares = load_line::<S, T, N>(simd, strip.target);
                        for sums in sums {
                            add_squared(&mut squares, sums);
                        }
                        store_line::<S, T, N>(squares, strip.target);
                        continue;
                    }
                    target = strip.target.add((self.singles + BLOCK * block) * strip_rows);
                }
                for (output, sums) in sums.into_iter().enumerate() {
                    store_line::<S, T, N>(sums, target.add(output * strip_rows));
                }
            }
        }
    }
}

#[inline(always)]
pub(super) fn add_squared<S: Simd, V: SimdFloat<S>, const N: usize>(squares: &mut [V; N], values: [V; N]) {
    for (square, value) in squares.iter_mut().zip(values) {
        *square = value.mul_add(value, *square);
    }
}

/// # Safety
/// `sums` must be valid for one line of a strip.
#[inline(always)]
unsafe fn has_passed<S: Simd, T: Real>(simd: S, sums: *const T, bar: &[T]) -> bool {
    // SAFETY: the caller's promise.
    let [a, b, c] = unsafe { load_line::<S, T, VECTORS>(simd, sums) };
    let lanes = lanes::<S, T>(simd);
    (a.simd_gt(load(simd, bar, 0))
        & b.simd_gt(load(simd, bar, lanes))
        & c.simd_gt(load(simd, bar, 2 * lanes)))
    .all_true()
}
