//! What to fit, and the one function that fits it. Cross-validation calls the same function for each fold.

use crate::estimate::family::{Family, Form};
use crate::estimate::settings::Regularisation;
use crate::fit::folds::{Folds, Split};
use crate::fit::gaps::completion::Completion;
use crate::fit::gaps::rounds::Completed;
use crate::fit::mda::fit::{MdaChoice, MdaFindings, MdaSettings};
use crate::fit::mixture::fit::MixtureFindings;
use crate::fit::mixture::settings::MixtureSettings;
use crate::fit::rda::{Trial, try_amounts};
use crate::fit::source::Source;
use crate::models::classifier::Classifier;
use crate::models::classifier::decision::Decision;
use crate::models::gaussian::Gaussian;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result};

pub struct Spec {
    pub method: Method,
    pub decision: Decision,
}

pub enum Method {
    /// One Gaussian for each class: QDA, LDA, naive Bayes or the nearest mean.
    Gaussians(Family, Regularisation),
    /// QDA with the amounts that do best over so many folds, or with those that an earlier search has chosen.
    Rda { folds: usize, choice: Option<Regularisation> },
    /// A mixture for each class, after a search or with what an earlier one has chosen.
    Mda { most_components: Option<usize>, folds: usize, seed: u64, choice: Option<MdaChoice> },
    /// One Gaussian for rows without labels.
    Density(Regularisation),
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
    /// See [`Split::groups`].
    pub groups: Option<&'a [u32]>,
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
    Rda { trials: Vec<Trial>, choice: Trial },
    Mda(MdaFindings),
    Mixture(MixtureFindings),
}

impl Method {
    /// Whether the moments of the rows are not enough.
    pub fn needs_rows(&self) -> bool {
        matches!(self, Self::Rda { choice: None, .. } | Self::Mda { .. } | Self::Mixture(_))
    }

    /// The model under which gaps are filled.
    pub(crate) fn completion(&self) -> Completion {
        match *self {
            Self::Gaussians(family, regularisation) => Completion { family, regularisation },
            Self::Rda { .. } | Self::Mda { .. } => Completion::for_search(),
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

pub fn fit(Spec { method, decision }: &Spec, rows: TrainingSet, context: &Context) -> Result<Fitted> {
    let with_gaps = rows.source.filter(|source| source.uses_gaps());
    let completed = with_gaps
        .map(|source| method.completion().run(source, rows.complete, context))
        .transpose()?
        .flatten();
    let moments = completed.as_ref().map_or(rows.complete, |completed| &completed.moments);

    let source = || {
        rows.source
            .ok_or_else(|| Error::Invalid("this fit needs the rows, and not only their moments".into()))
    };
    let batch =
        || source()?.batch().ok_or_else(|| Error::Invalid("this fit needs the rows in memory".into()));
    let qda = |amounts: &Regularisation| {
        Classifier::fit(Family::separate(Form::Full), moments, amounts, decision, context)
    };
    let (model, findings) = match *method {
        Method::Gaussians(family, regularisation) => {
            (Classifier::fit(family, moments, &regularisation, decision, context)?, Findings::Nothing)
        }
        Method::Rda { choice: Some(amounts), .. } => (qda(&amounts)?, Findings::Nothing),
        Method::Rda { folds, choice: None } => {
            let folds =
                Folds::new(batch()?, moments.class_count(), Split { folds, groups: rows.groups }, context)?;
            let trials = try_amounts(&folds, decision, context)?;
            let choice = Trial::best(&trials);
            (qda(&choice.regularisation())?, Findings::Rda { trials, choice })
        }
        Method::Mda { most_components, folds, seed, choice } => {
            let settings =
                MdaSettings { most_components, split: Split { folds, groups: rows.groups }, decision, seed };
            match choice {
                Some(choice) => (settings.refit(choice, batch()?, moments, context)?, Findings::Nothing),
                None => settings
                    .fit(batch()?, moments, context)
                    .map(|(model, found)| (model, Findings::Mda(found)))?,
            }
        }
        Method::Density(regularisation) => (
            Classifier::without_data(Gaussian::fit(moments, &regularisation, context)?.0, None),
            Findings::Nothing,
        ),
        Method::Mixture(ref settings) => {
            let (components, found) = settings.fit(source()?, moments, context)?;
            (Classifier::without_data(components, None), Findings::Mixture(found))
        }
    };
    Ok(Fitted { model, completed, findings })
}
