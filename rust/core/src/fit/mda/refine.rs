//! Refining: further rounds of EM that move the components to where the classes meet.
//!
//! Plain EM fits each class alone, and spends components where no other class is near. Here the E-step finds the
//! rows that pull on a component and those that push it, and the M-step is the extended Baum–Welch update of
//! speech recognition. The model stays a mixture for each class.

use std::sync::Arc;

use crate::estimate::covariance::{Covariance, Covariances, RawCovariance, clear_feature};
use crate::fit::em::{Step, converge};
use crate::fit::gaps::expected::Sharing;
use crate::fit::source::{Round, Source};
use crate::linalg::cholesky::Tolerance;
use crate::linalg::matrix::{Matrix, column};
use crate::linalg::means::Means;
use crate::models::components::Components;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::score::em::contrast::Contrast;
use crate::score::em::expectation::Expectation;

/// A component resists with so many times the weight that acts on it, at first.
const FIRST_DAMPING: f64 = 2.0;
/// What that is multiplied by after a round that lowers the loss, and after one that does not and is taken back.
const AFTER_A_GAIN: f64 = 0.7;
const AFTER_A_LOSS: f64 = 3.0;
/// In the first rounds a rounded value stands for its interval, as in the start. Otherwise a component would answer
/// every pull by narrowing in all the flags that it holds constant. Later rounds may narrow it, to learn sharp rules.
const ROUNDS_WITH_ROUNDING: usize = 6;
/// The most that a round adds to the logarithm of a share, so that none overflows however low the damping falls.
const MOST_LOG_GAIN: f64 = 5.0;
/// A component that would still shrink too much after so many doublings of its resistance stays as it is.
const MOST_DOUBLINGS: usize = 20;

/// What stays the same in all rounds. The weights of the rows, times those of their classes, count rows.
#[derive(Clone, Copy)]
pub(super) struct Refiner<'a> {
    pub rows: &'a dyn Source,
    pub contrast: &'a Contrast,
    /// The rounding variance of each feature.
    pub rounding: &'a [f64],
    /// For each class, whether its components stay as they are.
    pub is_frozen: &'a [bool],
}

/// The components of least loss so far.
pub(super) struct Refinement {
    pub best: Arc<Components>,
    found: Expectation,
    damping: f64,
    rounds_done: usize,
}

impl Refiner<'_> {
    pub fn begin(&self, start: Arc<Components>, context: &Context) -> Result<Refinement> {
        Ok(Refinement {
            found: self.expect(&start, context)?,
            best: start,
            damping: FIRST_DAMPING,
            rounds_done: 0,
        })
    }

    /// Goes on from a refinement on other rows.
    pub fn take_over(&self, earlier: Refinement, context: &Context) -> Result<Refinement> {
        Ok(Refinement { found: self.expect(&earlier.best, context)?, ..earlier })
    }

    /// Runs so many more `rounds`.
    pub fn advance(&self, refinement: &mut Refinement, rounds: usize, context: &Context) -> Result<()> {
        let first = Arc::new(self.maximise(refinement, context)?);
        let judge = |found: Expectation, proposed, number: usize| {
            if found.deviance < refinement.found.deviance {
                *refinement = Refinement {
                    best: proposed,
                    found,
                    damping: AFTER_A_GAIN * refinement.damping,
                    ..*refinement
                };
            } else {
                refinement.damping *= AFTER_A_LOSS;
            }
            refinement.rounds_done += 1;
            // Only a further round could judge what the last one would propose.
            let has_settled = number + 1 == rounds;
            let components = if has_settled {
                refinement.best.clone()
            } else {
                self.maximise(refinement, context)?.into()
            };
            Ok(Step { components, has_settled })
        };
        converge(first, rounds, |components, _| self.expect(components, context), judge).map(drop)
    }

    fn expect(&self, components: &Components, context: &Context) -> Result<Expectation> {
        let round =
            Round { components, sharing: Sharing::Contrast(self.contrast), structure: Structure::Full };
        self.rows.expect(round, context)
    }

    /// The components that follow the best so far.
    fn maximise(
        &self,
        Refinement { best, found, damping, rounds_done }: &Refinement,
        context: &Context,
    ) -> Result<Components> {
        let (classes, d) = (0..best.class_count(), best.width() as f64);
        let rounding = if *rounds_done < ROUNDS_WITH_ROUNDING { self.rounding } else { &[] };
        let (forces, ignored) = (Forces::new(&found.moments), best.ignored_features());
        let members: Vec<_> =
            classes.clone().flat_map(|class| best.members(class).map(move |own| (class, own))).collect();
        let step = |&(class, number): &(usize, usize), context: &Context| {
            let force =
                if self.is_frozen[class] { None } else { forces.on(best, number, rounding, &ignored)? };
            let covariance = best.covariances.of(number);
            let moved =
                force.map(|force| force.step(covariance, *damping, d - ignored.len() as f64, context));
            let unmoved = || Move {
                shift: Matrix::zeros(best.width(), 1),
                covariance: covariance.clone(),
                log_gain: 0.0,
            };
            Ok(moved.transpose()?.flatten().unwrap_or_else(unmoved))
        };
        let moves = context.map(members.len() as f64 * d * d * (d / 8.0 + 40.0), members.iter(), step)?;

        let mut means = best.means.clone();
        let mut shares = best.membership.as_ref().map_or(vec![1.0; best.count()], |all| all.shares.clone());
        for (number, Move { shift, log_gain, .. }) in moves.iter().enumerate() {
            means.rounded.column_mut(number).axpy(1.0, &shift.column(0), 1.0);
            shares[number] *= log_gain.exp();
        }
        // The shares move only within their classes, whose priors stay as they are.
        for class in classes.clone() {
            let own = &mut shares[best.members(class)];
            let total: f64 = own.iter().sum();
            own.iter_mut().for_each(|share| *share /= total);
        }
        let covariances = Covariances::Separate(moves.into_iter().map(|own| own.covariance).collect());
        let sizes: Vec<usize> = classes.map(|class| best.members(class).len()).collect();
        let moved = Components::new(means, covariances, shares.clone()).in_classes(
            &sizes,
            shares,
            best.priors().to_vec(),
        );
        Ok(moved.knowing(best.dependents.clone()))
    }
}

/// The moments of a refining round: for each component, those of the rows that pull, and of those that push.
struct Forces<'a> {
    moments: &'a Moments,
    means: Means,
}

/// Sums over the rows that act on one component. A row lies z from its mean, and its weight w is negative for a push.
struct Force {
    /// Σw and Σ|w|.
    net: f64,
    gross: f64,
    /// Σwz and Σwzzᵀ.
    first: Matrix,
    second: Matrix,
}

/// What a round does to one component.
struct Move {
    shift: Matrix,
    covariance: Covariance,
    /// What the logarithm of its share gains.
    log_gain: f64,
}

impl<'a> Forces<'a> {
    fn new(moments: &'a Moments) -> Self {
        Self { moments, means: moments.means() }
    }

    /// `None` if no row acts on the component of this `number`.
    fn on(
        &self,
        components: &Components,
        number: usize,
        rounding: &[f64],
        ignored: &[usize],
    ) -> Result<Option<Force>> {
        let width = components.width();
        let mut force = Force {
            net: 0.0,
            gross: 0.0,
            first: Matrix::zeros(width, 1),
            second: Matrix::zeros(width, width),
        };
        for (place, sign) in [(2 * number, 1.0), (2 * number + 1, -1.0)] {
            let weight = self.moments.classes[place].weight;
            if weight == 0.0 {
                continue;
            }
            let offset = self.means.select(&[place]).relative_to(column(components.means(), number))
                - components.means.residual.column(number);
            let mut squares = self.moments.matrix(Some(place), 0.0)?;
            squares.ger(1.0, &offset.column(0), &offset.column(0), 1.0);
            rounding.iter().enumerate().for_each(|(j, variance)| squares[(j, j)] += variance);
            (force.net, force.gross) = (force.net + sign * weight, force.gross + weight);
            force.first += offset * (sign * weight);
            force.second += squares * (sign * weight);
        }
        for &feature in ignored {
            force.first[feature] = 0.0;
            clear_feature(&mut force.second, feature);
        }
        Ok((force.gross > 0.0).then_some(force))
    }
}

impl Force {
    /// The component resists like D rows of its own, and with more until no variance falls below half.
    fn step(
        &self,
        covariance: &Covariance,
        damping: f64,
        features: f64,
        context: &Context,
    ) -> Result<Option<Move>> {
        let before = covariance.to_matrix()?;
        let mut resistance = damping * (self.gross + features) + (-self.net).max(0.0);
        for _ in 0..MOST_DOUBLINGS {
            let total = self.net + resistance;
            let shift = &self.first / total;
            let mut after = (&self.second + &before * resistance) / total;
            after.ger(-1.0, &shift.column(0), &shift.column(0), 1.0);
            let factor = |matrix| {
                let factored = RawCovariance::Matrix(matrix).factor(Tolerance::USUAL, context)?;
                Ok(factored.filter(|own| own.features_in_use().len() as f64 == features))
            };
            if factor(&after - &before / 2.0)?.is_some()
                && let Some(covariance) = factor(after)?
            {
                return Ok(Some(Move {
                    shift,
                    covariance,
                    log_gain: (self.net / resistance).min(MOST_LOG_GAIN),
                }));
            }
            resistance *= 2.0;
        }
        Ok(None)
    }
}
