//! The kernels against scalar loops, at every SIMD level. The Python tests cover the rest from outside.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::data::batch::Batch;
use crate::data::rows::Rows;
use crate::linalg::map::{Map, Shape};
use crate::linalg::matrix::{Matrix, dot};
use crate::moments::sums::{Moments, Structure};
use crate::polynomial::sample::Sample;
use crate::polynomial::solve::Fits;
use crate::runtime::context::Context;
use crate::runtime::level::SimdLevel;
use crate::score::plan::{Distance, Plan};
use crate::score::screen::Screen;
use crate::score::screen::screener::Screener;
use crate::score::workspace::Workspace;
use crate::simd::dispatch::vectorize;
use crate::simd::exp::exp_of_negative;
use crate::simd::vector::splat;

fn contexts() -> impl Iterator<Item = Context<'static>> {
    SimdLevel::available().into_iter().map(|level| Context::new(level, 3, None))
}

/// Numbers in (−1, 1) that depend on `seed` alone.
fn noise(count: usize, seed: u64) -> Vec<f64> {
    let hash = |i: usize| twox_hash::XxHash3_64::oneshot_with_seed(seed, &i.to_le_bytes());
    (0..count).map(|i| hash(i) as i64 as f64 / i64::MAX as f64).collect()
}

fn random_map(shape: Shape, inputs: usize, dense_outputs: usize, seed: u64) -> Map {
    let rows = if shape == Shape::Diagonal { 1 } else { inputs };
    let outputs = if shape == Shape::Dense { dense_outputs } else { inputs };
    Map { shape, matrix: Matrix::from_vec(rows, outputs, noise(rows * outputs, seed)) }
}

fn assert_close(actual: &[f64], expected: &[f64]) {
    assert_eq!(actual.len(), expected.len());
    for (at, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!(
            (actual - expected).abs() <= 1e-10 * (1.0 + expected.abs()),
            "{actual} is not {expected}, at {at}"
        );
    }
}

fn shapes() -> impl Strategy<Value = Shape> {
    prop::sample::select(&[Shape::Dense, Shape::Triangular, Shape::Diagonal][..])
}

/// Mostly narrow, and sometimes wide enough for several stages and passes.
fn widths() -> impl Strategy<Value = usize> {
    prop_oneof![4 => 1..40usize, 1 => 200..470usize]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn affine_plans_match_a_loop(shape in shapes(), width in widths(), outputs in 1..90usize, height in 1..120usize, seed: u64) {
        let (map, values, centre) = (random_map(shape, width, outputs, seed), noise(height * width, !seed), noise(width, 1));
        let bias = noise(map.outputs(), 2);
        let mapped = |row: &[f64]| {
            let centred: Vec<f64> = row.iter().zip(&centre).map(|(x, centre)| x - centre).collect();
            map.apply(&centred).into_iter().zip(&bias).map(|(value, bias)| value + bias)
        };
        let expected: Vec<f64> = values.chunks(width).flat_map(mapped).collect();
        for context in contexts() {
            let mut actual = vec![0.0; expected.len()];
            Plan::affine(&map, &centre, &bias).transform(&Rows::from_slice(&values, width)?, &mut actual, &context)?;
            assert_close(&actual, &expected);
        }
    }

    #[test]
    fn distances_and_screened_winners_match_a_loop(is_full: bool, is_far: bool, width in widths(), height in 1..120usize, seed: u64) {
        let shape = if is_full { Shape::Triangular } else { Shape::Diagonal };
        let maps = [0, 1, 2].map(|class| random_map(shape, width, 0, seed ^ class));
        let means = [noise(width, 3), noise(width, 4), vec![if is_far { 1e6 } else { 0.0 }; width]];
        let (zeros, constants, values) = (vec![0.0; width], [0.5, -0.25, 0.0], noise(height * width, !seed));
        let classes = [0, 1, 2].map(|class| Distance { map: &maps[class], mean: &means[class], residual: &zeros });
        let score = |row: &[f64], class: usize| {
            let mapped = maps[class].apply(&classes[class].towards(row));
            constants[class] + dot(&mapped, &mapped)
        };
        let expected: Vec<f64> = values.chunks(width).flat_map(|row| [0, 1, 2].map(|class| score(row, class))).collect();
        let (rows, plan) = (Rows::from_slice(&values, width)?, Plan::distances(&classes, &zeros));
        let screen = Screen::quadratic(&classes, &constants, &zeros, &vec![0.3; width]).expect("the weights are small");
        for context in contexts() {
            let (mut workspace, mut actual) = (Workspace::new(&plan, context.simd, height), vec![0.0; expected.len()]);
            for range in workspace.tiles(0..height) {
                workspace.score(&rows, range.clone(), &constants, &context)?.unpack(&mut actual[3 * range.start..3 * range.end]);
            }
            assert_close(&actual, &expected);
            let (mut winners, mut doubtful) = (vec![0; height], Vec::new());
            Screener::new(&screen, context.simd, height).run(&rows, 0..height, &mut winners, &mut doubtful, &context)?;
            prop_assert!(is_far || doubtful.len() <= 1 + height / 4);
            for (row, scores) in expected.chunks(3).enumerate().filter(|(row, _)| !doubtful.contains(row)) {
                prop_assert!(scores.iter().all(|&score| score >= scores[winners[row] as usize]));
            }
        }
    }

    #[test]
    fn moments_match_two_passes(width in 1..70usize, height in 1..700usize, seed: u64) {
        let values = noise(height * width, seed);
        let mut centred = Matrix::from_column_slice(width, height, &values);
        let mean = centred.column_mean();
        centred.column_iter_mut().for_each(|mut row| row -= &mean);
        let (expected, rows) = (&centred * centred.transpose() / height as f64, Rows::from_slice(&values, width)?);
        for context in contexts() {
            let [full, diagonal] = [Structure::Full, Structure::Diagonal].map(|kept| Moments::of(kept, &Batch::unlabelled(&rows), 1, &context));
            assert_close(full.as_ref().map_err(Clone::clone)?.means().rounded.as_slice(), mean.as_slice());
            assert_close(full?.covariance(0.0)?.as_slice(), expected.as_slice());
            assert_close(&diagonal?.variances(None, 0.0)?, expected.diagonal().as_slice());
        }
    }

    #[test]
    fn power_sums_recover_a_polynomial(degree in 0..6usize, count in 20..2500usize, seed: u64) {
        let (coefficients, x) = (noise(degree + 1, seed), noise(count, !seed));
        let t: Vec<f64> = x.iter().map(|x| coefficients.iter().rev().fold(0.0, |sum, term| sum * x + term)).collect();
        let sample = Sample { x: &Rows::from_slice(&x, 1)?, t: &Rows::from_slice(&t, 1)?, weights: None };
        for context in contexts() {
            let (polynomial, mut curve) = (Fits::new(&sample, degree, &context)?.polynomial(degree)?, vec![0.0; count]);
            polynomial.predict(sample.x, &mut curve, &context)?;
            assert_close(polynomial.coefficients(), &coefficients);
            assert_close(&curve, &t);
        }
    }
}

#[test]
fn exp_is_within_three_units_in_the_last_place() {
    for level in SimdLevel::available() {
        let exp = |x: f64| vectorize!(level, simd => exp_of_negative(simd, [splat(simd, x)])[0][0]);
        assert_eq!([0.0, -710.0, f64::NEG_INFINITY].map(exp), [1.0, 0.0, 0.0]);
        for x in noise(100_000, 0).into_iter().map(|x| -708.0 * x.abs().powi(3)) {
            assert!(exp(x).to_bits().abs_diff(x.exp().to_bits()) <= 3, "exp({x}) at {}", level.name());
        }
    }
}
