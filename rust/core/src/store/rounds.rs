//! The question of a round of EM, and its answers, on their way between the workers of one fit.

use crate::data::batch::Batch;
use crate::fit::gaps::expected::Sharing;
use crate::fit::source::{Round, Source};
use crate::models::components::Components;
use crate::moments::observed::{Observed, ObservedFeature};
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::score::em::contrast::Contrast;
use crate::score::em::expectation::{Assignment, Expectation};
use crate::store::archive::Archive;

const STRUCTURES: [Structure; 3] = [Structure::Full, Structure::Pooled, Structure::Diagonal];

impl Expectation {
    fn store(self, archive: &mut Archive) -> Result<()> {
        let Self { mut moments, deviance } = self;
        let shape = [moments.structure() as usize, moments.width(), moments.class_count()];
        let present: Vec<u64> =
            moments.drop_empty_classes().into_iter().map(|number| number as u64).collect();
        if !present.is_empty() {
            moments.store(archive)?;
            moments.store_hashes(archive);
        }

        archive.put("round.present", &[present.len()], present);
        archive.put("round.shape", &[3], shape.map(|size| size as u64).to_vec());
        archive.put_vector("round.deviance", &[deviance]);
        Ok(())
    }

    pub fn restore(archive: &Archive) -> Result<Self> {
        let shape = archive.get::<u64>("round.shape", &[3])?;
        let [structure, width, count] = [0, 1, 2].map(|axis| shape[axis] as usize);
        let mut moments =
            Moments::restore(archive)?.unwrap_or_else(|| Moments::new(STRUCTURES[structure], width));
        let present: Vec<usize> =
            archive.vector::<u64>("round.present")?.iter().map(|&number| number as usize).collect();
        moments.make_room(&present, count)?;
        Ok(Self { moments, deviance: archive.get("round.deviance", &[1])?[0] })
    }
}

impl Observed {
    fn store(&self, archive: &mut Archive) {
        let values =
            self.features.iter().flat_map(|own| [own.rows, own.weight, own.mean, own.scatter]).collect();
        archive.put("observed", &[self.classes().len(), self.width, 4], values);
    }

    pub fn restore(archive: &Archive) -> Result<Self> {
        let shape = archive.shape::<3>("observed")?;
        let feature =
            |&[rows, weight, mean, scatter]: &[f64; 4]| ObservedFeature { rows, weight, mean, scatter };
        Ok(Self {
            width: shape[1],
            features: archive.get("observed", &shape)?.as_chunks().0.iter().map(feature).collect(),
        })
    }
}

impl Assignment {
    fn store(self, name: &str, archive: &mut Archive) {
        match self {
            Self::Hard => archive.put_vector(name, &[]),
            Self::Soft { negligible, temperature } => archive.put_vector(name, &[negligible, temperature]),
        }
    }

    fn restore(name: &str, archive: &Archive) -> Result<Self> {
        Ok(match *archive.vector(name)? {
            [negligible, temperature] => Self::Soft { negligible, temperature },
            _ => Self::Hard,
        })
    }
}

/// What a pass over one block of rows is to find.
pub enum Question<'a> {
    Round(Round<'a>),
    Observe { class_count: usize },
}

impl Question<'_> {
    pub fn store(&self, archive: &mut Archive) -> Result<()> {
        let Round { components, sharing, structure } = match *self {
            Self::Round(round) => round,
            Self::Observe { class_count } => {
                archive.put("round.class_count", &[1], vec![class_count as u64]);
                return Ok(());
            }
        };
        match sharing {
            Sharing::ByLabel(places) => archive.put(
                "round.places",
                &[places.len()],
                places.iter().map(|&place| u64::from(place)).collect(),
            ),
            Sharing::ByScores(assignment) => assignment.store("round.by_scores", archive),
            Sharing::WithinClass(assignment) => assignment.store("round.within_class", archive),
            Sharing::Contrast(Contrast { temperature, class_weights }) => {
                archive.put_vector("round.temperature", &[*temperature]);
                archive.put_vector("round.class_weights", class_weights);
            }
        }
        archive.put("round.structure", &[1], vec![structure as u64]);
        components.store(archive)
    }

    /// Puts in `answer` what the rows of `batch` say to the stored `question`.
    pub fn answer(question: &Archive, batch: &Batch, answer: &mut Archive, context: &Context) -> Result<()> {
        let Some(components) = &Components::restore(question, context)? else {
            let class_count = question.get::<u64>("round.class_count", &[1])?[0] as usize;
            return batch.observe(class_count, context).map(|observed| observed.store(answer));
        };
        let structure = STRUCTURES[question.get::<u64>("round.structure", &[1])?[0] as usize];
        let (places, contrast): (Vec<u32>, Contrast);
        let sharing = if question.has("round.by_scores") {
            Sharing::ByScores(Assignment::restore("round.by_scores", question)?)
        } else if question.has("round.within_class") {
            Sharing::WithinClass(Assignment::restore("round.within_class", question)?)
        } else if question.has("round.temperature") {
            contrast = Contrast {
                temperature: question.get("round.temperature", &[1])?[0],
                class_weights: question.get("round.class_weights", &[components.class_count()])?.to_vec(),
            };
            Sharing::Contrast(&contrast)
        } else {
            places = question.vector::<u64>("round.places")?.iter().map(|&place| place as u32).collect();
            Sharing::ByLabel(&places)
        };
        batch.expect(Round { components, sharing, structure }, context)?.store(answer)
    }

    /// Puts in `total` the sum of the answers of two blocks.
    pub fn add_answers(
        first: &Archive,
        second: &Archive,
        total: &mut Archive,
        context: &Context,
    ) -> Result<()> {
        if first.has("observed") {
            let mut sum = Observed::restore(first)?;
            sum.add(&Observed::restore(second)?);
            sum.store(total);
        } else {
            let mut sum = Expectation::restore(first)?;
            sum.add(&Expectation::restore(second)?, context)?;
            sum.store(total)?;
        }
        Ok(())
    }
}
