//! Finding the calibration under which held-out rows have the least log loss.
//!
//! For each start of the tail s, the loss is convex in the *sharpness* 1/T and the offsets b, so Newton's method
//! finds its minimum. Σb²/2 is added to the loss, which keeps the offsets of rare classes from following a few rows.

use crate::data::output::Out;
use crate::data::rows::Rows;
use crate::fit::climb::climb;
use crate::fit::folds::HeldOut;
use crate::linalg::cholesky::{Factor, Tolerance};
use crate::linalg::matrix::{Matrix, add_multiple, columns_mut, mirror_upper, product, view};
use crate::models::components::Components;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::limits::require_memory;
use crate::runtime::random::{fair_quota, uniform};
use crate::score::decide::calibration::Calibration;
use crate::score::sinks::scores::Output;
use crate::tuning::VALUES_IN_A_SUMMED_PART;

const TAIL_STARTS: [f64; 7] = [0.25, 1.0, 4.0, 16.0, 64.0, 256.0, 1024.0];
/// Without a tail, scoring is faster. A tail must lower the summed loss by more than chance would.
const LEAST_GAIN_OF_A_TAIL: f64 = 1.0;
const SHARPNESS_RANGE: (f64, f64) = (1e-15, 1e2);
/// Newton's method ends when it expects to gain less than this, for each unit of weight.
const SETTLED_GAIN: f64 = 1e-10;
const MOST_STEPS: usize = 60;
/// More scores or rows than these tell the calibration no better, so a random part of the rows is kept.
const MOST_SCORES: usize = 1 << 21;
const MOST_ROWS: usize = 30_000;
/// But so many rows are kept however many classes there are.
const FEWEST_ROWS: usize = 200;
/// An offset needs so many of the kept rows. Where the classes are too many for that, those of like size share one.
const ROWS_FOR_AN_OFFSET: usize = 20;
const MOST_OFFSETS: usize = 256;
/// The loss gains so many times (e − n)²/n for each class, where n is its rows and e the sum of its posteriors.
const MISS_PENALTY: f64 = 4.0;
/// The sharpness is raised in steps of this factor, to about twice its value at most.
const SHARPENING: f64 = 1.05;
const MOST_SHARPENINGS: usize = 15;
/// No class counts as trailing by more than so many times what the last class of a usual row does.
const WILDEST_TRAIL: f64 = 1e3;

/// The discriminants of held-out rows.
#[derive(Clone)]
pub(crate) struct HeldOutScores {
    /// For each class, the number of its offset. A class without held-out rows has none.
    offset_of: Vec<Option<usize>>,
    offset_count: usize,
    /// For each class, the share of its rows that is kept.
    rates: Vec<f64>,
    /// δ for each row and class: how far its log posterior is below the row's largest.
    trails: Vec<f64>,
    rows: Vec<HeldOutRow>,
    rows_seen: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct HeldOutRow {
    pub class: usize,
    pub weight: f64,
    pub group: u32,
}

/// The loss at some parameters, and its derivatives. The sharpness comes first, and then the offsets.
struct Loss {
    value: f64,
    slopes: Matrix,
    curvatures: Matrix,
}

impl HeldOutScores {
    /// `sizes` are the held-out rows of each class. Offsets can change labels, so they may be left out.
    pub fn new(sizes: &[u64], has_offsets: bool) -> Result<Self> {
        let most_rows = (MOST_SCORES / sizes.len()).clamp(FEWEST_ROWS, MOST_ROWS);
        require_memory(3.0 * (most_rows * sizes.len()) as f64, || {
            format!("calibrating {} classes", sizes.len())
        })?;
        let mut by_size: Vec<usize> = (0..sizes.len()).filter(|&class| sizes[class] > 0).collect();
        by_size.sort_by_key(|&class| sizes[class]);
        let count = by_size.len().min(most_rows / ROWS_FOR_AN_OFFSET).min(MOST_OFFSETS);
        let (mut offset_of, mut rows_of) = (vec![None; sizes.len()], vec![0; count]);
        for (rank, &class) in by_size.iter().enumerate() {
            let number = rank * count / by_size.len();
            offset_of[class] = Some(number);
            rows_of[number] += sizes[class];
        }
        let quota = fair_quota(&rows_of, most_rows as u64) as f64;
        let rate =
            |number: &Option<usize>| number.map_or(1.0, |number| (quota / rows_of[number] as f64).min(1.0));
        let rates = offset_of.iter().map(rate).collect();
        if !has_offsets {
            offset_of.fill(None);
        }
        let offset_count = if has_offsets { count } else { 0 };
        Ok(Self { offset_of, offset_count, rates, trails: Vec::new(), rows: Vec::new(), rows_seen: 0 })
    }

    /// Scores the `held` rows under `components`. Each class's weights are multiplied by its `class_weights`.
    pub fn add(
        &mut self,
        components: &Components,
        (rows, held): (&Rows, &HeldOut),
        class_weights: &[f64],
        context: &Context,
    ) -> Result<()> {
        let count = self.rates.len();
        let mut logs = vec![0.0; rows.height() * count];
        components.scores(Output::LogProbabilities, rows, Out::over(&mut logs), context)?;
        for (row, logs) in logs.chunks(count).enumerate() {
            let (class, group) = (held.classes[row], held.groups[row]);
            let weight = held.weights[row] * class_weights[class];
            self.rows_seen += 1;
            if weight > 0.0 && (self.rates[class] == 1.0 || uniform(0, self.rows_seen) < self.rates[class]) {
                let best = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                self.trails.extend(logs.iter().map(|log| best - log));
                self.rows.push(HeldOutRow { class, weight: weight / self.rates[class], group });
            }
        }
        Ok(())
    }

    /// Each row, with how far each class trails in it.
    pub fn rows(&self) -> impl Iterator<Item = (&HeldOutRow, &[f64])> {
        self.rows.iter().zip(self.trails.chunks(self.rates.len()))
    }

    /// If every row is answered rightly, the loss falls for ever as T does. That says nothing, so nothing changes.
    pub fn best_calibration(mut self, context: &Context) -> Result<Calibration> {
        if self.rows().all(|(row, trails)| trails[row.class] == 0.0) {
            return Ok(Calibration::NONE);
        }
        self.tame();
        let mut parameters = Matrix::zeros(1 + self.offset_count, 1);
        parameters[0] = 1.0;
        let mut best = (f64::INFINITY, f64::INFINITY, parameters.clone());
        for tail_start in TAIL_STARTS {
            let loss = self.minimise(&self.softened(tail_start), &mut parameters, context)?;
            if loss > best.0 {
                break;
            }
            best = (loss, tail_start, parameters.clone());
        }
        if self.minimise(&self.trails, &mut parameters, context)? < best.0 + LEAST_GAIN_OF_A_TAIL {
            (best.1, best.2) = (f64::INFINITY, parameters);
        }
        let (_, tail_start, mut parameters) = best;
        if self.offset_count == 0 {
            parameters[0] = self.sharpness_for_true_shares(parameters[0], tail_start)?;
        }
        let offset = |number: &Option<usize>| number.map_or(0.0, |number| parameters[1 + number]);
        let offsets =
            if self.offset_count > 0 { self.offset_of.iter().map(offset).collect() } else { Vec::new() };
        Ok(Calibration { temperature: parameters[0].recip(), tail_start, offsets })
    }

    fn softened(&self, tail_start: f64) -> Vec<f64> {
        let soften = |trail: &f64| {
            if tail_start.is_finite() { tail_start * (trail / tail_start).ln_1p() } else { *trail }
        };
        self.trails.iter().map(soften).collect()
    }

    /// Without offsets, the `sharpness` of least loss flattens the classes' shares, and so overrates the rare ones.
    ///
    /// It is raised for as long as that mends the shares by more than it adds to the loss.
    fn sharpness_for_true_shares(&self, sharpness: f64, tail_start: f64) -> Result<f64> {
        let (trails, count) = (self.softened(tail_start), self.class_count());
        let attempt = |[step]: [usize; 1]| {
            let sharpness = sharpness * SHARPENING.powi(step as i32);
            let (mut loss, mut terms, mut expected, mut seen) =
                (0.0, vec![0.0; count], vec![0.0; count], vec![0.0; count]);
            for (row, trails) in self.rows.iter().zip(trails.chunks(count)) {
                terms.iter_mut().zip(trails).for_each(|(term, trail)| *term = (-sharpness * trail).exp());
                let total: f64 = terms.iter().sum();
                loss += row.weight * (total.ln() + sharpness * trails[row.class]);
                add_multiple(&mut expected, row.weight / total, &terms);
                seen[row.class] += row.weight;
            }
            let misses = expected.iter().zip(&seen).filter(|(_, seen)| **seen > 0.0);
            let squares = misses.map(|(expected, seen)| (expected - seen).powi(2) / seen);
            Ok((loss + MISS_PENALTY * squares.sum::<f64>(), sharpness))
        };
        Ok(climb([MOST_SHARPENINGS], [0], attempt)?.1)
    }

    /// Bounds what one wild row can add to the loss, and lets weights that are only shares count as rows.
    fn tame(&mut self) {
        let last =
            |trails: &[f64]| trails.iter().copied().filter(|trail| trail.is_finite()).fold(1.0, f64::max);
        let mut lasts: Vec<f64> = self.trails.chunks(self.rates.len()).map(last).collect();
        let most = WILDEST_TRAIL * *lasts.select_nth_unstable_by(self.rows.len() / 2, f64::total_cmp).1;
        self.trails.iter_mut().filter(|trail| trail.is_finite()).for_each(|trail| *trail = trail.min(most));
        let scale = (self.rows.len() as f64 / self.weight()).max(1.0);
        self.rows.iter_mut().for_each(|row| row.weight *= scale);
    }

    pub fn class_count(&self) -> usize {
        self.rates.len()
    }

    pub fn weight(&self) -> f64 {
        self.rows.iter().map(|row| row.weight).sum()
    }

    /// Moves the `parameters` to the least loss for these `trails`, and returns that.
    fn minimise(&self, trails: &[f64], parameters: &mut Matrix, context: &Context) -> Result<f64> {
        let (mut loss, settled) = (self.loss(trails, parameters, context)?, SETTLED_GAIN * self.weight());
        for _ in 0..MOST_STEPS {
            let whitening = Factor::new(&loss.curvatures, Tolerance::USUAL, context)?.whitening;
            let mut step = -(&whitening * whitening.tr_mul(&loss.slopes));
            // The sharpness changes tenfold at most, and stays in its range.
            let sharpness = parameters[0];
            let allowed = step[0].clamp(-0.9 * sharpness, 9.0 * sharpness);
            let allowed = (sharpness + allowed).clamp(SHARPNESS_RANGE.0, SHARPNESS_RANGE.1) - sharpness;
            // The offsets take the step that is best for the one that it is allowed.
            if (allowed - step[0]).abs() > 1e-9 * sharpness {
                let response = &whitening * whitening.row(0).transpose();
                step += response.scale((allowed - step[0]) / response[0]);
                step[0] = allowed;
            }
            loop {
                let expected_gain = -loss.slopes.dot(&step);
                if expected_gain <= settled || expected_gain.is_nan() {
                    return Ok(loss.value);
                }
                let next = self.loss(trails, &(&*parameters + &step), context)?;
                if next.value < loss.value {
                    (*parameters, loss) = (&*parameters + &step, next);
                    break;
                }
                step /= 4.0;
            }
        }
        Ok(loss.value)
    }

    fn loss(&self, trails: &[f64], parameters: &Matrix, context: &Context) -> Result<Loss> {
        let (count, size) = (self.rates.len(), parameters.len());
        let part_rows = VALUES_IN_A_SUMMED_PART.div_ceil(count);
        let parts = self.rows.chunks(part_rows).zip(trails.chunks(part_rows * count));
        let of_part = |(rows, trails), context: &Context| self.loss_of(rows, trails, parameters, context);
        // The penalty on the offsets.
        let mut total =
            Loss { value: 0.0, slopes: parameters.clone(), curvatures: Matrix::identity(size, size) };
        (total.slopes[0], total.curvatures[0]) = (0.0, 0.0);
        total.value = total.slopes.norm_squared() / 2.0;
        for part in context.map(30.0 * trails.len() as f64, parts, of_part)? {
            total.value += part.value;
            total.slopes += part.slopes;
            total.curvatures += part.curvatures;
        }
        Ok(total)
    }

    /// A class's log posterior changes with the sharpness by −δ, and with its offset by 1. The slopes of the loss are
    /// the means of those changes under the posteriors, less the true class's. The curvatures are their covariances.
    fn loss_of(
        &self,
        rows: &[HeldOutRow],
        trails: &[f64],
        parameters: &Matrix,
        context: &Context,
    ) -> Result<Loss> {
        let (count, size) = (self.rates.len(), parameters.len());
        let offsets: Vec<f64> =
            self.offset_of.iter().map(|own| own.map_or(0.0, |own| parameters[1 + own])).collect();
        let mut loss =
            Loss { value: 0.0, slopes: Matrix::zeros(size, 1), curvatures: Matrix::zeros(size, size) };
        let (mut means, mut terms) = (Matrix::zeros(size, rows.len()), vec![0.0; count]);
        for ((&HeldOutRow { class: truth, weight, .. }, trails), means) in
            rows.iter().zip(trails.chunks(count)).zip(columns_mut(&mut means))
        {
            let log_term = |class: usize| offsets[class] - parameters[0] * trails[class];
            terms.iter_mut().enumerate().for_each(|(class, term)| *term = log_term(class).exp());
            let total: f64 = terms.iter().sum();
            loss.value += weight * (total.ln() - log_term(truth));
            for (class, &term) in terms.iter().enumerate().filter(|(_, term)| **term > 0.0) {
                let (share, trail) = (term / total, trails[class]);
                means[0] -= share * trail;
                loss.curvatures[0] += weight * share * trail * trail;
                if let Some(own) = self.offset_of[class] {
                    means[1 + own] += share;
                    loss.curvatures[(0, 1 + own)] -= weight * share * trail;
                }
            }
            loss.slopes.iter_mut().zip(&*means).for_each(|(slope, mean)| *slope += weight * mean);
            (1..size).for_each(|own| loss.curvatures[(own, own)] += weight * means[own]);
            loss.slopes[0] += weight * trails[truth];
            if let Some(own) = self.offset_of[truth] {
                loss.slopes[1 + own] -= weight;
            }
            means.iter_mut().for_each(|mean| *mean *= weight.sqrt());
        }
        loss.curvatures -= product(view(&means), view(&means).transpose(), context)?;
        mirror_upper(&mut loss.curvatures);
        Ok(loss)
    }
}
