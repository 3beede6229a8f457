//! The rounds of EM that fill the gaps of labelled rows.

use crate::estimate::covariance::{Covariances, RawCovariance};
use crate::estimate::family::Family;
use crate::estimate::regularise::{Estimate, estimate};
use crate::estimate::settings::{Amount, Regularisation};
use crate::fit::em::{Step, converge};
use crate::fit::gaps::borrowing::AbsentFeatures;
use crate::fit::gaps::coverage::{Coverage, HeldFeature};
use crate::fit::gaps::expected::Sharing;
use crate::fit::gaps::relations::Relations;
use crate::fit::gaps::working::WorkingClasses;
use crate::fit::source::Round;
use crate::linalg::cholesky::Tolerance;
use crate::linalg::dependents::Dependents;
use crate::linalg::matrix::{Matrix, columns, inverse_spreads};
use crate::linalg::means::Means;
use crate::models::components::Components;
use crate::moments::observed::Observed;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::em::expectation::Expectation;
use std::sync::Arc;

/// The rounds end when no mean or covariance moves by more than this, in units of the spreads.
const SETTLED_CHANGE: f64 = 1e-8;
/// A regularised model is no exact maximum. It has settled when it moves by this share of what one row can do.
const SETTLED_SHARE_OF_A_ROW: f64 = 0.01;
const MOST_ROUNDS: usize = 1000;
/// If the last round still moves one by this much, the caller should know.
const NOTABLE_CHANGE: f64 = 1e-4;

pub struct Completed {
    pub moments: Moments,
    /// The features whose mean or covariance the last round moved most, if it did not converge. They may be the same.
    pub unsettled: Option<[usize; 2]>,
}

/// What stays the same from round to round. Classes are numbered by their places among the working ones.
pub(super) struct Rounds<'a> {
    classes: &'a WorkingClasses,
    observed: &'a Observed,
    coverages: &'a [Vec<Coverage>],
    held: Vec<HeldFeature>,
    /// The features that vary within no class.
    flat: Vec<usize>,
    dependents: Option<Arc<Dependents>>,
    /// The classes whose complete rows cannot keep their covariance from collapsing.
    is_singular: Vec<bool>,
}

impl<'a> Rounds<'a> {
    pub fn new(classes: &'a WorkingClasses, observed: &'a Observed, coverages: &'a [Vec<Coverage>]) -> Self {
        let is_flat = |&j: &usize| coverages.iter().all(|class| class[j] != Coverage::Estimated);
        let flat: Vec<usize> = (0..observed.width).filter(is_flat).collect();
        let (totals, mut held) = (observed.totals(), Vec::new());
        for (place, &class) in classes.with_gaps.iter().enumerate() {
            for (feature, (own, total)) in observed.class(class).iter().zip(&totals).enumerate() {
                let (mean, variance) = match coverages[class][feature] {
                    Coverage::Estimated => continue,
                    Coverage::Constant(value) | Coverage::Ignored(value) => (value, 0.0),
                    // It is borrowed after the last round. Until then it must only not sway the other features.
                    Coverage::Borrowed if own.rows > 0.0 => (own.mean, total.variance()),
                    Coverage::Borrowed => (total.mean, total.variance()),
                };
                held.push(HeldFeature { class: place, feature, mean, variance });
            }
        }
        Self { classes, observed, coverages, held, flat, dependents: None, is_singular: Vec::new() }
    }

    pub fn keep_to(&mut self, Relations { shared, is_singular }: Relations, absent: &AbsentFeatures) {
        self.is_singular = self.classes.with_gaps.iter().map(|&class| is_singular[class]).collect();
        self.dependents = shared;
        let is_related =
            |dependents: &Dependents, j: usize| dependents.has_part(j) || dependents.columns.contains(&j);
        if self
            .dependents
            .as_ref()
            .is_some_and(|all| absent.in_any_class().into_iter().any(|j| is_related(all, j)))
        {
            self.give_up_dependents();
        }
    }

    /// Regularisation must then keep the covariances from collapsing.
    fn give_up_dependents(&mut self) {
        self.dependents = None;
        self.is_singular.fill(true);
    }

    pub fn converge(
        &mut self,
        family: Family,
        regularisation: Regularisation,
        pass: impl Fn(Round) -> Result<Expectation>,
        context: &Context,
    ) -> Result<Completed> {
        let (classes, likeliest) = (self.classes, Regularisation { ddof: 0.0, ..regularisation });
        let (sharing, structure) = (Sharing::ByLabel(&classes.places), classes.complete.structure());
        let start = self.start(context)?;
        let expect = |components: &Components, number| {
            let round = Round { components: components.with_dependents(context)?, sharing, structure };
            let mut moments = pass(round)?.moments;
            let filled_rows: u64 = moments.row_counts().iter().sum();
            moments.merge(&classes.complete, 0.., context)?;
            ensure!(moments.drop_empty_classes().len() == components.count(), "X changed during the fit");
            self.correct(&mut moments, number, context)?;
            Ok((moments, filled_rows as f64))
        };
        let mut last = Completed { moments: Moments::new(structure, 0), unsettled: None };
        converge(start, MOST_ROUNDS, expect, |(moments, filled_rows), previous, number| {
            let Estimate { covariances, applied, dependents } =
                estimate(&moments, family, &likeliest, context)
                    .map_err(|error| error.among(&classes.with_gaps))?;
            let components =
                Components::new(moments.means(), covariances, moments.shares()).knowing(dependents);
            let (change, features) =
                if number == 0 { (f64::INFINITY, [0, 0]) } else { largest_change(&previous, &components) };
            let settled = match !applied.is_nothing() && likeliest.shrinkage == Amount::Default {
                true => SETTLED_CHANGE.max(SETTLED_SHARE_OF_A_ROW / filled_rows.max(10.0)),
                false => SETTLED_CHANGE,
            };
            let has_settled = change <= settled;
            if has_settled || number + 1 == MOST_ROUNDS {
                last = Completed {
                    moments,
                    unsettled: (!has_settled && change > NOTABLE_CHANGE).then_some(features),
                };
            }
            Ok(Step { components, has_settled })
        })?;
        Ok(last)
    }

    /// Puts in the expected `moments` what is known better than EM knows it.
    fn correct(&mut self, moments: &mut Moments, round: usize, context: &Context) -> Result<()> {
        if let Some(dependents) = &self.dependents {
            // The start knows no relation, so its filled values break them.
            if round == 0 || moments.agree_with(dependents, context)? {
                moments.hold(&self.held, &self.flat);
                moments.impose(dependents, context)?;
            } else {
                self.give_up_dependents();
            }
        }
        if self.dependents.is_none() {
            moments.hold(&self.held, &self.flat);
        }
        for (place, &class) in self.classes.with_gaps.iter().enumerate() {
            let own = &mut moments.classes[place];
            // Gaps in a held feature do not count. The others' cannot be in more rows than they are many.
            let features = self.observed.class(class).iter().zip(&self.coverages[class]);
            let with_gaps = features
                .filter(|(seen, coverage)| **coverage == Coverage::Estimated && seen.rows < own.rows as f64);
            let in_gaps: f64 = with_gaps.map(|(seen, _)| own.weight - seen.weight).sum();
            own.incomplete_weight = match self.is_singular[place] {
                true => own.weight,
                false => in_gaps.min(own.weight - self.classes.complete.classes[place].weight).max(0.0),
            };
        }
        Ok(())
    }

    /// Independent features, each as it is where it is present. A class that cannot tell goes by all classes.
    fn start(&self, context: &Context) -> Result<Components> {
        let (totals, count) = (self.observed.totals(), self.classes.complete.class_count());
        let (mut means, mut covariances) = (Vec::new(), Vec::new());
        // No row is filled under the stand-in, so any class will do in its place.
        for &class in self.classes.with_gaps.iter().cycle().take(count) {
            let features = self.observed.class(class).iter().zip(&totals);
            means.extend(
                features.clone().map(|(own, total)| if own.rows > 0.0 { own.mean } else { total.mean }),
            );
            let variances = features
                .map(|(own, total)| if own.scatter > 0.0 { own.variance() } else { total.variance() });
            covariances
                .extend(RawCovariance::Variances(variances.collect()).factor(Tolerance::USUAL, context)?);
        }
        ensure!(covariances.len() == count, "X has a spread that is outside 1e-140 to 1e140: rescale it");
        let means = Means::exact(Matrix::from_vec(self.observed.width, count, means));
        Ok(Components::new(means, Covariances::Separate(covariances), vec![1.0 / count as f64; count]))
    }
}

/// The change, and the features that it is in.
fn largest_change(before: &Components, after: &Components) -> (f64, [usize; 2]) {
    let moves =
        (&after.means.rounded - &before.means.rounded) + (&after.means.residual - &before.means.residual);
    let mut largest = (0.0, [0, 0]);
    let mut note = |change: f64, features| {
        if change > largest.0 {
            largest = (change, features);
        }
    };
    for (class, moves) in columns(&moves).enumerate() {
        let scales = inverse_spreads(&after.covariances.of(class).variances());
        // A filled value is rounded as the data is, so a large mean settles no finer than that.
        let beyond_rounding =
            |j: usize| moves[j].abs() - f64::EPSILON * after.means.rounded[(j, class)].abs();
        (0..moves.len()).for_each(|j| note(beyond_rounding(j) * scales[j], [j, j]));
    }
    for (class, (before, after_one)) in
        before.covariances.distinct().iter().zip(after.covariances.distinct()).enumerate()
    {
        let scales = inverse_spreads(&after_one.variances());
        let rounding = (0..scales.len())
            .map(|j| f64::EPSILON * after.means.rounded[(j, class)].abs() * scales[j])
            .fold(0.0, f64::max);
        let (before, after_one) = (before.to_raw(), after_one.to_raw());
        let is_diagonal = matches!(after_one, RawCovariance::Variances(_));
        for (at, (before, after)) in before.values().iter().zip(after_one.values()).enumerate() {
            let (i, j) = if is_diagonal { (at, at) } else { (at % scales.len(), at / scales.len()) };
            note((after - before).abs() * scales[i] * scales[j] - rounding, [i, j]);
        }
    }
    largest
}
