//! The moments that labelled rows are expected to have under the likeliest model of them.

use crate::data::batch::Batch;
use crate::estimate::covariance::{Covariances, RawCovariance};
use crate::estimate::family::Family;
use crate::estimate::regularise::{estimate, model_copies};
use crate::estimate::settings::Regularisation;
use crate::linalg::cholesky::Tolerance;
use crate::linalg::matrix::{Matrix, columns, inverse_spreads};
use crate::linalg::means::Means;
use crate::models::components::Components;
use crate::models::incomplete::expected::GapRound;
use crate::models::incomplete::loan::Lack;
use crate::moments::observed::Observed;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::sinks::expectation::Expectation;

/// The rounds end when no mean or covariance moves by more than this, in units of the spreads.
const SETTLED_CHANGE: f64 = 1e-8;
const MOST_ROUNDS: usize = 1000;
/// If the last round still moves one by this much, the caller should know.
const NOTABLE_CHANGE: f64 = 1e-4;

/// Labelled rows that can be passed over many times, wherever they are.
pub trait IncompleteRows {
    fn observe(&self, class_count: usize, context: &Context) -> Result<Observed>;
    /// The expected moments of the rows that have gaps, each under the component of its class.
    fn fill(&self, classes: &Components, structure: Structure, context: &Context) -> Result<Expectation>;
}

impl IncompleteRows for Batch<'_> {
    fn observe(&self, class_count: usize, context: &Context) -> Result<Observed> {
        Observed::of(self, class_count, context)
    }

    fn fill(&self, components: &Components, structure: Structure, context: &Context) -> Result<Expectation> {
        GapRound { batch: self, components, assignment: None, structure }.expect(context)
    }
}

/// The model under which gaps are filled.
#[derive(Clone, Copy)]
pub struct Completion {
    pub family: Family,
    pub regularisation: Regularisation,
}

pub struct Completed {
    pub moments: Moments,
    pub has_converged: bool,
}

impl Completion {
    /// QDA with its default amounts, for a fit that has yet to choose its own.
    pub(crate) fn for_search() -> Self {
        Self { family: Family::Quadratic, regularisation: Regularisation::default() }
    }

    /// The moments of `batch`, given those of its `complete` rows.
    pub(crate) fn moments_of(&self, batch: &Batch, complete: Moments, context: &Context) -> Result<Moments> {
        if batch.rows.uses_gaps() { Ok(self.run(batch, &complete, context)?.moments) } else { Ok(complete) }
    }

    /// [`Self::run`] for `complete` moments whose classes have these `positions` among all.
    pub fn run_from(
        &self,
        rows: &dyn IncompleteRows,
        complete: &Moments,
        positions: &[usize],
        class_count: usize,
        context: &Context,
    ) -> Result<Completed> {
        let mut complete = complete.clone();
        complete.make_room(positions, class_count)?;
        self.run(rows, &complete, context)
    }

    /// `complete` has a place for every class. Each class must have a value in some row.
    fn run(&self, rows: &dyn IncompleteRows, complete: &Moments, context: &Context) -> Result<Completed> {
        let (structure, count) = (complete.structure(), complete.class_count());
        structure.require_memory(complete.width(), count, 2.0 + 2.0 * model_copies(count))?;
        let observed = rows.observe(count, context)?;
        let counts: Vec<Vec<f64>> =
            observed.classes().map(|class| class.iter().map(|own| own.rows).collect()).collect();
        let lacks = Lack::find_all(&counts, structure);
        let (mut classes, mut round) = (start(&observed, context)?, 0);
        loop {
            let mut moments = rows.fill(&classes, structure, context)?.moments;
            let has_gaps = moments.counts().iter().any(|&weight| weight > 0.0);
            moments.merge(complete, 0.., context)?;
            ensure!(moments.drop_empty_classes().len() == count, "X changed during the fit");
            for lack in &lacks {
                lack.loan(&moments, context)?.lend(&mut moments, lack.class, context)?;
            }
            if !has_gaps {
                return Ok(Completed { moments, has_converged: true });
            }
            let likeliest = Regularisation { ddof: 0.0, ..self.regularisation };
            let covariances = estimate(&moments, self.family, &likeliest, context)?.covariances;
            let next = Components::new(moments.means(), covariances, moments.shares());
            let change = if round == 0 { f64::INFINITY } else { largest_change(&classes, &next) };
            (classes, round) = (next, round + 1);
            if change <= SETTLED_CHANGE || round == MOST_ROUNDS {
                return Ok(Completed { moments, has_converged: change <= NOTABLE_CHANGE });
            }
        }
    }
}

/// Independent features, each as it is where it is present. A class that cannot tell goes by all classes.
fn start(observed: &Observed, context: &Context) -> Result<Components> {
    let (totals, count) = (observed.totals(), observed.classes().len());
    let (mut means, mut covariances) = (Vec::new(), Vec::new());
    for class in observed.classes() {
        let features = class.iter().zip(&totals);
        means.extend(features.clone().map(|(own, total)| if own.rows > 0.0 { own.mean } else { total.mean }));
        let variances =
            features.map(|(own, total)| if own.scatter > 0.0 { own.variance() } else { total.variance() });
        covariances.extend(RawCovariance::Variances(variances.collect()).factor(Tolerance::USUAL, context)?);
    }
    ensure!(covariances.len() == count, "X has a spread that is outside 1e-140 to 1e140: rescale it");
    let means = Means::exact(Matrix::from_vec(observed.width, count, means));
    Ok(Components::new(means, Covariances::Separate(covariances), vec![1.0 / count as f64; count]))
}

fn largest_change(before: &Components, after: &Components) -> f64 {
    let moves =
        (&after.means.rounded - &before.means.rounded) + (&after.means.residual - &before.means.residual);
    let mut largest = 0.0f64;
    for (class, moves) in columns(&moves).enumerate() {
        let scales = inverse_spreads(&after.covariances.of(class).variances());
        // A filled value is rounded as the data is, so a large mean settles no finer than that.
        let beyond_rounding =
            |j: usize| moves[j].abs() - f64::EPSILON * after.means.rounded[(j, class)].abs();
        largest = (0..moves.len()).map(|j| beyond_rounding(j) * scales[j]).fold(largest, f64::max);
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
            largest = largest.max((after - before).abs() * scales[i] * scales[j] - rounding);
        }
    }
    largest
}
