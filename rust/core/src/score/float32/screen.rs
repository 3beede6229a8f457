//! Finding winners in float32, at twice the rate, and knowing when float32 cannot tell.
//!
//! A screen is a float32 plan together with a bound on its error. A row's winner is certain if it leads the
//! runner-up by more than that bound. `docs/proofs.md` derives it.

use fearless_simd::prelude::*;

use crate::linalg::map::Map;
use crate::score::plan::Plan;
use crate::score::plan::description::{Description, Formula};
use crate::simd::vector::{Real, Vector, lanes, load, splat, store};

/// Stands for the infinite constant of a class that never wins. A winner must score well below it.
const NEVER: f64 = 1e30;
/// Weights and biases up to this size cannot overflow float32 on a row whose length does not.
const LARGEST_WEIGHT: f64 = 1e15;
/// Smaller weights become 0, because subnormal numbers are slow. [`FLOOR`] covers them.
const SMALLEST_WEIGHT: f64 = 1e-30;
/// Added to the norms in the bound. It covers underflow, and float64 scoring about a slightly other centre.
const FLOOR: f64 = 1e-15;
/// Up to here the bound's second-order terms stay under [`MARGIN`].
const MOST_FEATURES: usize = 50_000;
/// Covers those terms, the rounding of the bound itself, and the error of float64 scoring.
const MARGIN: f64 = 1.02;

/// Covers the rounding of a cut-off, and leaves a row room to be certain.
const CUT_OFF_EXCESS: f32 = 1.0005;

pub(crate) struct Screen {
    pub plan: Plan<f32>,
    pub constants: Vec<f32>,
    /// Relative error of a sum of d terms.
    gamma: f32,
    /// The squared error of the mapped row is at most `gain` · ‖x‖² + `offset`.
    gain: f32,
    offset: f32,
    /// What float64 loses to the size of its constants.
    slack: f32,
}

fn round(value: f64) -> f32 {
    if value.abs() < SMALLEST_WEIGHT { 0.0 } else { value.min(NEVER) as f32 }
}

fn length(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum::<f64>().sqrt()
}

/// Powers of two that bring each column near unit spread; 0 for a column without any.
pub(crate) fn scales(spreads: &[f64]) -> Vec<f64> {
    spreads
        .iter()
        .map(|&spread| if spread > 0.0 { 2f64.powi(-spread.log2().round() as i32) } else { 0.0 })
        .collect()
}

/// The nearest centre that lets float32 rows be packed without widening them, unless that is far off.
pub(crate) fn rounded(centre: &[f64], scale: &[f64]) -> Vec<f64> {
    let round = |(&centre, &scale): (&f64, &f64)| {
        if scale > 0.0 && (centre * scale).abs() < 1e5 {
            f64::from((centre * scale) as f32) / scale
        } else {
            centre
        }
    };
    centre.iter().zip(scale).map(round).collect()
}

/// At least ‖|W|‖₂: the root of the largest row sum times the largest column sum, or the Frobenius norm.
fn absolute_norm(map: &Map) -> f64 {
    let (mut by_input, mut largest_output, mut squares) = (vec![0.0; map.inputs()], 0.0f64, 0.0);
    for (inputs, weights) in (0..map.outputs()).map(|output| map.terms(output)) {
        by_input[inputs].iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight.abs());
        largest_output = largest_output.max(weights.iter().map(|weight| weight.abs()).sum());
        squares += length(weights).powi(2);
    }
    (largest_output * by_input.into_iter().fold(0.0, f64::max)).min(squares).sqrt()
}

impl Screen {
    /// `None` if float32 cannot hold the model. `spreads` are those of the columns over all rows.
    ///
    /// A class that never wins has an infinite constant or, in an affine description, no weights and an
    /// infinite bias.
    pub fn new(description: &Description, constants: &[f64], spreads: &[f64]) -> Option<Self> {
        let scale = scales(spreads);
        let centre = &rounded(description.centre, &scale);
        // The largest norm of a map, and of a bias.
        let (mut gain, mut offset) = (0.0f64, 0.0f64);
        let constants = match &description.scores {
            Formula::Affine { map, bias } => {
                let shift: Vec<f64> =
                    centre.iter().zip(description.centre).map(|(ours, exact)| ours - exact).collect();
                let (scaled, changes) = (map.for_scaled_inputs(&scale), map.apply(&shift));
                for output in (0..map.outputs()).filter(|&output| bias[output].is_finite()) {
                    gain = gain.max(length(scaled.terms(output).1));
                    offset = offset.max((bias[output] + changes[output]).abs());
                }
                &[]
            }
            Formula::Distances(components) => {
                for component in components {
                    gain = gain.max(absolute_norm(&component.map.for_scaled_inputs(&scale)));
                    // The bias is itself a float64 sum, which may have cancelled.
                    offset = offset.max(
                        length(&component.bias_about(centre)) + 1e-8 * length(&component.bias_terms(centre)),
                    );
                }
                constants
            }
            // These subtract squares, or are for means so far apart that float32 could decide nothing.
            Formula::SharedDistances { .. } => return None,
        };
        Self::with_bound(Plan::about(description, centre, scale, round), constants, gain, offset)
    }

    fn with_bound(plan: Plan<f32>, constants: &[f64], gain: f64, offset: f64) -> Option<Self> {
        let terms = MARGIN * (plan.width() + 4) as f64;
        let gamma = terms * f32::ROUNDOFF;
        let least = constants.iter().copied().fold(f64::INFINITY, f64::min);
        let largest =
            constants.iter().filter(|c| c.is_finite()).fold(0.0f64, |largest, c| largest.max(c.abs()));
        (plan.width() <= MOST_FEATURES && gain <= LARGEST_WEIGHT && offset <= LARGEST_WEIGHT).then(|| Self {
            plan,
            constants: constants.iter().map(|constant| (constant - least).min(NEVER) as f32).collect(),
            gamma: gamma as f32,
            gain: (2.0 * (gamma * gain + FLOOR).powi(2)) as f32,
            offset: (2.0 * (gamma * offset + FLOOR * (1.0 + terms * terms * gain)).powi(2)) as f32,
            slack: (terms * f64::ROUNDOFF * largest + FLOOR) as f32,
        })
    }

    /// Widens the bound for scores that may differ from those of the float64 plan by this `share` of their size.
    pub fn allow_for(mut self, share: f64) -> Self {
        self.gamma += share as f32;
        self
    }

    /// The most by which a squared distance's `score` can be wrong, for rows of this squared `length`.
    #[inline(always)]
    pub fn error<S: Simd>(&self, score: Vector<S, f32>, length: Vector<S, f32>) -> Vector<S, f32> {
        let error_squared = length.mul_add(self.gain, self.offset);
        (error_squared * score).sqrt() * 2.0 + error_squared + score.mul_add(self.gamma, self.slack)
    }

    /// Raises each of the `scores` to a cut-off. Whatever lies above that is certain to trail it by over `margin`.
    ///
    /// A row with NaN gets NaN, and one that float32 cannot hold gets infinity.
    #[inline(always)]
    pub fn raise_to_cut_offs<S: Simd>(&self, simd: S, scores: &mut [f32], lengths: &[f32], margin: f32) {
        for at in (0..scores.len()).step_by(lanes::<S, f32>(simd)) {
            let (score, length) = (load::<S, f32>(simd, scores, at), load::<S, f32>(simd, lengths, at));
            let error_squared = length.mul_add(self.gain, self.offset);
            let wanted = score + self.error::<S>(score, length) + (margin + self.slack);
            let root = ((wanted + error_squared * 2.0).sqrt() + error_squared.sqrt())
                * (CUT_OFF_EXCESS / (1.0 - self.gamma));
            let cut_off =
                (root * root).simd_lt((NEVER / 10.0) as f32).select(root * root, splat(simd, f32::INFINITY));
            store(length.is_nan().select(length, cut_off), scores, at);
        }
    }

    /// Where `best` is certain to beat `second` by `lead` in float64 too, for rows of this squared `length`.
    #[inline(always)]
    pub fn is_sure<S: Simd>(
        &self,
        [best, second]: [Vector<S, f32>; 2],
        lead: f32,
        length: Vector<S, f32>,
    ) -> <Vector<S, f32> as SimdBase<S>>::Mask {
        // Both sides of the bound are squared, which spares the square roots.
        let error_squared = length.mul_add(self.gain, self.offset);
        let (mut room, mut needed) = ((second - best).mul_add(0.5, -0.5 * lead), error_squared);
        if !self.constants.is_empty() {
            room -= second.mul_add(self.gamma, self.slack) + error_squared;
            needed *= second * 4.0;
        }
        // A value that is not finite makes `needed` infinite or NaN, and the comparison false.
        (room * room.abs()).simd_gt(needed) & best.simd_lt((NEVER / 10.0) as f32)
    }
}
