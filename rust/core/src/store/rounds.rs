//! A round of EM and its result, on their way between the workers of one fit.

use crate::models::components::Components;
use crate::models::mixture::source::{Round, RowSource};
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result};
use crate::score::sinks::expectation::{Assignment, Expectation};
use crate::store::archive::Archive;

const STRUCTURES: [Structure; 3] = [Structure::Full, Structure::Pooled, Structure::Diagonal];

impl Expectation {
    pub fn store(&self, archive: &mut Archive) {
        let mut moments = self.moments.clone();
        let present: Vec<u64> =
            moments.drop_empty_classes().into_iter().map(|number| number as u64).collect();
        if !present.is_empty() {
            moments.store(archive);
        }
        let shape = [self.moments.structure() as usize, self.moments.width(), self.moments.class_count()];
        archive.put("round.present", &[present.len()], present);
        archive.put("round.shape", &[3], shape.map(|size| size as u64).to_vec());
        archive.put_vector("round.deviance", &[self.deviance]);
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

impl Round<'_> {
    pub fn store(&self, archive: &mut Archive) {
        self.components.store(archive);
        archive.put("round.structure", &[1], vec![self.structure as u64]);
        if let Assignment::Soft { negligible, temperature } = self.assignment {
            archive.put_vector("round.softness", &[negligible, temperature]);
        }
    }

    /// Does the round that `archive` holds on the rows of `source`.
    pub fn run_stored(archive: &Archive, source: &dyn RowSource, context: &Context) -> Result<Expectation> {
        let components = &Components::restore(archive, context)?
            .ok_or_else(|| Error::Invalid("it holds no components".into()))?;
        let structure = STRUCTURES[archive.get::<u64>("round.structure", &[1])?[0] as usize];
        let assignment =
            match archive.has("round.softness").then(|| archive.get("round.softness", &[2])).transpose()? {
                Some(softness) => Assignment::Soft { negligible: softness[0], temperature: softness[1] },
                None => Assignment::Hard,
            };
        source.expect(Round { components, assignment, structure }, context)
    }
}
