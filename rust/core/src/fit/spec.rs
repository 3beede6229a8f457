//! What to fit, and the one function that fits it. Cross-validation calls the same function for each fold.

use crate::estimate::family::{Family, Form};
use crate::estimate::settings::{Regularisation, rounding_variance};
use crate::fit::class_sample::{ClassSizes, with_rows_in_memory};
use crate::fit::folds::Folds;
use crate::fit::gaps::completion::Completion;
use crate::fit::gaps::rounds::Completed;
use crate::fit::mda::choice::MdaChoice;
use crate::fit::mda::fit::{MDA_STAGES, MdaFindings, MdaSettings};
use crate::fit::mixture::fit::MixtureFindings;
use crate::fit::mixture::settings::MixtureSettings;
use crate::fit::rda::{self, RdaFindings};
use crate::fit::source::Source;
use crate::models::classifier::Classifier;
use crate::models::classifier::decision::Decision;
use crate::models::gaussian::Gaussian;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result, ensure};

#[derive(Clone)]
pub struct Spec {
    pub method: Method,
    pub decision: Decision,
    /// The features that stand for a category each. Being 0 or 1, they get the rounding variance of whole numbers.
    pub indicators: Vec<usize>,
}

#[derive(Clone)]

pub enum Method {
    /// One Gaussian for each class: QDA, LDA, naive Bayes or the nearest mean.
    Gaussians(Family, Regularisation<'static>),
    /// QDA with the amounts that do best over so many folds.
    Rda { folds: usize },
    /// A mixture for each class, after a search or with what an earlier one has chosen.
    Mda { most_components: Option<usize>, folds: usize, seed: u64, refines: bool, choice: Option<MdaChoice> },
    /// One Gaussian for rows without labels.
    Density(Regularisation<'static>),
    /// One mixture for rows without labels.
    Mixture(MixtureSettings),
}

/// The rows to fit to. A first pass over them has found their classes.
#[derive(Clone, Copy)]
pub struct TrainingSet<'a> {
    /// The moments of the rows that have no gaps, with a place for every class.
    pub complete: &'a Moments,
    /// The rows again, for gaps to be filled or if [`Method::needs_rows`]. Their labels number the classes.
    pub source: Option<&'a dyn Source>,
}

pub struct Fitted {
    /// The classes of a mixture are its components.
    pub model: Classifier,
    /// The moments of all the rows, if some had gaps.
    pub completed: Option<Completed>,
    pub findings: Findings,
}

/// What a fit finds besides the model.
pub enum Findings {
    Nothing,
    Rda(RdaFindings),
    Mda(MdaFindings),
    Mixture(MixtureFindings),
}

impl Method {
    /// Whether the moments of the rows are not enough.
    pub fn needs_rows(&self) -> bool {
        matches!(self, Self::Rda { .. } | Self::Mda { .. } | Self::Mixture(_))
    }

    /// What the rounds that a fit reports count up to.
    pub fn most_rounds(&self) -> usize {
        match self {
            Self::Rda { folds } => *folds,
            Self::Mda { .. } => MDA_STAGES,
            Self::Mixture(settings) => settings.most_rounds_in_all(),
            Self::Gaussians(..) | Self::Density(_) => 0,
        }
    }

    /// The model under which gaps are filled.
    pub(crate) fn completion<'a>(&self, rounding: &'a [f64]) -> Completion<'a> {
        match *self {
            Self::Gaussians(family, regularisation) => {
                Completion { family, regularisation: Regularisation { rounding, ..regularisation } }
            }
            Self::Rda { .. } | Self::Mda { .. } => Completion::for_search(rounding),
            Self::Density(regularisation) => {
                Completion { family: Family::shared(Form::Full), regularisation }
            }
            // These moments only give each feature its scale. The rounds of the mixture fill the gaps again.
            Self::Mixture(_) => Completion {
                family: Family::separate(Form::Diagonal),
                regularisation: Regularisation::default(),
            },
        }
    }
}

/// For each of so many features, the rounding variance that it has as one of the `indicators`. Empty without any.
fn known_rounding(indicators: &[usize], width: usize) -> Result<Vec<f64>> {
    let mut rounding = vec![0.0; if indicators.is_empty() { 0 } else { width }];
    for &feature in indicators {
        ensure!(feature < width, "there is no feature {feature} to be an indicator");
        rounding[feature] = rounding_variance(1.0);
    }
    Ok(rounding)
}

pub fn fit(
    Spec { method, decision, indicators }: &Spec,
    rows: TrainingSet,
    context: &Context,
) -> Result<Fitted> {
    let rounding = &known_rounding(indicators, rows.complete.width())?[..];
    let with_gaps = rows.source.filter(|source| source.uses_gaps());
    let completed = with_gaps
        .map(|source| method.completion(rounding).run(source, rows.complete, context))
        .transpose()?
        .flatten();
    let moments = completed.as_ref().map_or(rows.complete, |completed| &completed.moments);

    let source = || {
        rows.source
            .ok_or_else(|| Error::Invalid("this fit needs the rows, and not only their moments".into()))
    };
    let gaussians = |family, amounts| {
        Classifier::fit(family, moments, &Regularisation { rounding, ..amounts }, decision, context)
    };
    let qda = |amounts| gaussians(Family::separate(Form::Full), amounts);
    let (model, findings) = match *method {
        Method::Gaussians(family, regularisation) => (gaussians(family, regularisation)?, Findings::Nothing),
        Method::Rda { folds } => {
            let mut found = with_rows_in_memory(
                source()?,
                || Ok(ClassSizes::of(moments)),
                context,
                |batch| {
                    rda::search(
                        &Folds::new(batch, moments.class_count(), folds, context)?,
                        decision,
                        rounding,
                        context,
                    )
                },
            )?;
            let mut model = qda(found.choice.map(|trial| trial.regularisation()).unwrap_or_default());
            if let (Err(Error::Class { .. }), Some(trial)) = (&model, &mut found.choice) {
                trial.shrinkage = trial.shrinkage.max(rda::SHRINKAGE_IF_SINGULAR);
                model = qda(trial.regularisation());
            }
            (model?, Findings::Rda(found))
        }
        Method::Mda { most_components, folds, seed, refines, choice } => {
            let settings =
                MdaSettings { most_components, folds, refines, decision, known_rounding: rounding, seed };
            match choice {
                Some(choice) => (settings.refit(choice, source()?, moments, context)?, Findings::Nothing),
                None => settings
                    .fit(source()?, moments, context)
                    .map(|(model, found)| (model, Findings::Mda(found)))?,
            }
        }
        Method::Density(regularisation) => (
            Classifier::without_data(Gaussian::fit(moments, &regularisation, context)?.0, None),
            Findings::Nothing,
        ),
        Method::Mixture(ref settings) => {
            let (components, found) = settings.fit(source()?, moments, rounding, context)?;
            (Classifier::without_data(components, None), Findings::Mixture(found))
        }
    };
    Ok(Fitted { model, completed, findings })
}
