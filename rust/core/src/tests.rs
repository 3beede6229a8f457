//! The kernels against scalar loops, at every SIMD level. The Python tests cover the rest from outside.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::data::array::{Array, Chunks};
use crate::data::batch::Batch;
use crate::data::copy::read_rows;
use crate::data::element::Dtype;
use crate::data::output::Out;
use crate::data::rows::{Missing, Rows};
use crate::estimate::covariance::RawCovariance;
use crate::estimate::family::{Family, Form};
use crate::linalg::map::{Map, Shape};
use crate::linalg::matrix::{Matrix, dot};
use crate::linalg::means::Means;
use crate::models::classifier::Classifier;
use crate::models::classifier::decision::Decision;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::polynomial::sample::Sample;
use crate::polynomial::solve::Fits;
use crate::runtime::context::Context;
use crate::runtime::level::SimdLevel;
use crate::score::decide::classified::{Classified, NO_DATA};
use crate::score::decide::scorer::{Scorer, Scoring};
use crate::score::float32::pruning::Pruning;
use crate::score::float32::screen::Screen;
use crate::score::float32::screener::Screener;
use crate::score::plan::Plan;
use crate::score::plan::description::{Description, Distance};
use crate::score::plan::workspace::Workspace;
use crate::score::route::{Need, Route};
use crate::score::sinks::mapped::write_mapped;
use crate::score::sinks::scores::{Output, Scores};
use crate::score::sweep::{Place, sweep, sweep_span};
use crate::simd::dispatch::vectorize;
use crate::simd::exp::{ROUGH_EXP_ERROR, exp_of_negative, rough_exp};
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

fn discriminants(plan: &Plan, constants: &[f64], rows: &Rows, context: &Context) -> Vec<f64> {
    let (scoring, mut values) = (Scoring::new(plan, constants), vec![0.0; rows.height() * plan.lines()]);
    let out = Out::over(&mut values).shaped(rows.height(), plan.lines()).expect("it has that shape");
    let new_sink = |workspace: &Workspace| Scores {
        features: Vec::new(),
        output: Output::Discriminants,
        scorer: Scorer::new(scoring, workspace),
        dimensions: rows.width(),
        priors: &[],
    };
    sweep(plan, scoring.pace(), rows, out, context, new_sink).expect("the rows are finite");
    values
}

/// The winners by the screen, and the rows that it leaves in doubt.
fn screened(
    screen: &Screen,
    pruning: Option<Pruning>,
    rows: &Rows,
    context: &Context,
) -> (Vec<u32>, Vec<usize>) {
    let (mut screener, mut workspace) = Screener::new(screen, 0.0, pruning, context.simd, rows.height());
    let (span, mut winners) = (Place { rows, range: 0..rows.height(), context }, vec![0; rows.height()]);
    sweep_span(&mut screener, &mut workspace, &span, Out::over(&mut winners)).expect("nothing interrupts it");
    (winners, screener.doubtful)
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
            let plan = Plan::new(&Description::affine(&map, &centre, &bias));
            write_mapped(&plan, &Rows::from_slice(&values, width)?, Out::over(&mut actual), &context)?;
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
        let (rows, description) = (Rows::from_slice(&values, width)?, Description::distances(classes.to_vec(), &zeros));
        let plan = Plan::new(&description);
        let screen = Screen::new(&description, &constants, &vec![0.3; width]).expect("the weights are small");
        for context in contexts() {
            assert_close(&discriminants(&plan, &constants, &rows, &context), &expected);
            let (winners, doubtful) = screened(&screen, None, &rows, &context);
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
            polynomial.predict(sample.x, Out::over(&mut curve), &context)?;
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

/// Two near classes of unit spread and four distant ones, in so many features that pruning is tried.
///
/// Classes 0 and 1 differ only in the last feature, so no partial sum can tell them apart.
fn near_and_far_classes() -> Classifier {
    let means = Matrix::from_fn(WIDE, 6, |feature, class| match class {
        0 | 1 => f64::from(class == 1 && feature == WIDE - 1),
        _ => 3.0 * class as f64,
    });
    let covariances = vec![RawCovariance::Matrix(Matrix::identity(WIDE, WIDE)); 6];
    let context = Context::new(SimdLevel::Portable, 1, None);
    Classifier::from_parameters(
        Family::separate(Form::Full),
        Means::exact(means),
        covariances,
        &Decision::default(),
        &context,
    )
    .expect("the identity is regular")
}

const WIDE: usize = 48;

fn chosen_pruning<'a>(
    model: &'a Classifier,
    need: Need,
    rows: &Rows,
    context: &Context,
) -> Option<Pruning<'a>> {
    match Route::choose(model.components(), need, rows, context).expect("nothing interrupts it") {
        Route::PrunedScreen(pruning) | Route::PrunedContenders(pruning) => Some(pruning),
        _ => None,
    }
}

#[test]
fn pruning_is_chosen_for_distant_classes_and_leaves_few_rows_in_doubt() {
    let (model, values) = (near_and_far_classes(), noise(5000 * WIDE, 5));
    let rows = Rows::from_slice(&values, WIDE).unwrap();
    for context in contexts() {
        let pruning = chosen_pruning(&model, Need::Winner { lead: 0.0 }, &rows, &context).expect("it pays");
        let (_, doubtful) = screened(pruning.screen, Some(pruning), &rows, &context);
        assert!(doubtful.len() < 500, "{} rows were left to float64", doubtful.len());
        assert!(chosen_pruning(&model, Need::BestScores { margin: 1e6 }, &rows, &context).is_none());
    }
}

#[test]
fn pruning_never_decides_a_near_tie_wrongly() {
    let (model, mut values) = (near_and_far_classes(), noise(5000 * WIDE, 6));
    // The last feature puts the rows on either side of the boundary at 0.5, by every order of magnitude.
    for (row, (values, side)) in values.chunks_mut(WIDE).zip(noise(5000, 7)).enumerate() {
        values[WIDE - 1] = 0.5 + side.signum() * 10f64.powi(-(row as i32 % 12));
    }
    let expected: Vec<u32> = values.chunks(WIDE).map(|row| u32::from(row[WIDE - 1] > 0.5)).collect();
    let rows = Rows::from_slice(&values, WIDE).unwrap();
    for context in contexts() {
        let pruning = chosen_pruning(&model, Need::Winner { lead: 0.0 }, &rows, &context).expect("it pays");
        let (winners, doubtful) = screened(pruning.screen, Some(pruning), &rows, &context);
        assert!((1..5000).contains(&doubtful.len()));
        assert!((0..5000).all(|row| doubtful.contains(&row) || winners[row] == expected[row]));
        assert_eq!(model.answers(&rows, &context).unwrap(), expected);
    }
}

#[test]
fn the_rough_exp_keeps_its_bound() {
    for level in SimdLevel::available() {
        for x in noise(20_000, 0).into_iter().map(|x| -80.0 * (x * x) as f32) {
            let rough = vectorize!(level, simd => rough_exp(simd, splat(simd, x))[0]);
            assert!((rough / x.exp() - 1.0).abs() < ROUGH_EXP_ERROR, "exp({x}) at {}", level.name());
        }
    }
}

#[test]
fn predict_screens_its_rows() {
    let (model, values) = (near_and_far_classes(), noise(500 * WIDE, 8));
    for context in contexts() {
        let before = crate::score::sinks::labels::SCREENED_ROWS.get();
        let on_this_thread = Context::new(context.simd, 1, None);
        model.answers(&Rows::from_slice(&values, WIDE).unwrap(), &on_this_thread).unwrap();
        assert!(crate::score::sinks::labels::SCREENED_ROWS.get() - before > 400);
    }
}

#[test]
fn rows_without_data_do_not_stop_the_screening() {
    let (model, mut values) = (near_and_far_classes(), noise(500 * WIDE, 8));
    values[..300 * WIDE].fill(f64::NAN);
    for (context, missing) in
        contexts().flat_map(|context| [(context, Missing::Skip), (context, Missing::Use)])
    {
        let (before, mut index) = (crate::score::sinks::labels::SCREENED_ROWS.get(), vec![0i16; 500]);
        let [probability, distance, posteriors] = [(); 3].map(|()| Out::<f32>::over(&mut []));
        let out = Classified { index: Out::over(&mut index), probability, distance, posteriors };
        let rows = Rows::from_slice(&values, WIDE).unwrap().with_missing(missing);
        model.classify(&rows, &Default::default(), None, out, &Context::new(context.simd, 1, None)).unwrap();
        assert!(crate::score::sinks::labels::SCREENED_ROWS.get() - before > 400);
        assert_eq!(index[..300], [NO_DATA; 300]);
    }
}

#[test]
fn swapped_bytes_read_as_native_ones_in_either_layout() {
    let (height, width) = (37, 9);
    let values = noise(height * width, 9);
    let swapped: Vec<u64> = values.iter().map(|value| value.to_bits().swap_bytes()).collect();
    let dtype = Dtype { swapped: true, ..Dtype::FLOAT64 };
    for (row_stride, column_stride) in [(width, 1), (1, height)] {
        let (rows, columns) = ((height, 8 * row_stride as isize), (width, 8 * column_stride as isize));
        // SAFETY: the axes stay inside `swapped`, which outlives the view.
        let array = unsafe { Array::new(swapped.as_ptr().cast(), dtype, [rows].into_iter(), columns) };
        let rows = Rows::new("X", vec![Chunks::new([array])]).unwrap();
        let expected: Vec<f64> = (0..height * width)
            .map(|at| values[at / width * row_stride + at % width * column_stride])
            .collect();
        for context in contexts() {
            let mut actual = vec![0.0; expected.len()];
            read_rows(context.simd, &rows, 0..height, &mut actual);
            assert_eq!(actual, expected);
        }
    }
}
