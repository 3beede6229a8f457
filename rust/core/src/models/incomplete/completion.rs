//! The moments that labelled rows are expected to have under the likeliest model of them.

use crate::data::batch::Batch;
use crate::estimate::family::{Family, Form};
use crate::estimate::regularise::model_copies;
use crate::estimate::settings::Regularisation;
use crate::models::incomplete::borrowing::AbsentFeatures;
use crate::models::incomplete::coverage::{Coverage, coverages};
use crate::models::incomplete::relations::Relations;
use crate::models::incomplete::rounds::{Completed, Rounds};
use crate::models::incomplete::working::WorkingClasses;
use crate::models::mixture::source::Source;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::Result;

/// The model under which gaps are filled.
#[derive(Clone, Copy)]
pub struct Completion {
    pub family: Family,
    pub regularisation: Regularisation,
}

impl Completion {
    /// QDA with its default amounts, for a fit that has yet to choose its own.
    pub(crate) fn for_search() -> Self {
        Self { family: Family::separate(Form::Full), regularisation: Regularisation::default() }
    }

    /// The moments of `batch`, given those of its `complete` rows.
    pub(crate) fn moments_of(&self, batch: &Batch, complete: Moments, context: &Context) -> Result<Moments> {
        if batch.rows.uses_gaps() { Ok(self.run(batch, complete, context)?.moments) } else { Ok(complete) }
    }

    /// [`Self::run`] for `complete` moments whose classes have these `positions` among all.
    pub fn run_from(
        &self,
        rows: &dyn Source,
        complete: &Moments,
        positions: &[usize],
        class_count: usize,
        context: &Context,
    ) -> Result<Completed> {
        complete.structure().require_memory(complete.width(), class_count, 1.0)?;
        let mut complete = complete.clone();
        complete.make_room(positions, class_count)?;
        self.run(rows, complete, context)
    }

    /// `complete` has a place for every class. Each class must have a value in some row.
    fn run(&self, rows: &dyn Source, complete: Moments, context: &Context) -> Result<Completed> {
        let (structure, width) = (complete.structure(), complete.width());
        let observed = rows.observe(complete.class_count(), context)?;
        let coverages = coverages(&observed, structure);
        let has_gaps = |class: usize| {
            let rows = complete.classes[class].rows as f64;
            let is_ignored = |coverage: &Coverage| matches!(coverage, Coverage::Ignored(_));
            observed.class(class).iter().any(|own| own.rows > rows) || coverages[class].iter().any(is_ignored)
        };
        let count = (0..complete.class_count()).filter(|&class| has_gaps(class)).count();
        if count == 0 {
            return Ok(Completed { moments: complete, has_converged: true });
        }
        structure.require_memory(width, count + 1, 4.0 + 2.0 * model_copies(count))?;
        let (classes, absent) = (WorkingClasses::new(&complete, has_gaps), AbsentFeatures::new(&coverages));
        let mut rounds = Rounds::new(&classes, &observed, &coverages);
        rounds.keep_to(Relations::of(&complete, self.family, context)?, &absent);
        let Completed { moments, has_converged } =
            rounds.converge(self.family, self.regularisation, rows, context)?;
        let mut moments = classes.among_all(moments, complete);
        absent.supply(&mut moments, context)?;
        Ok(Completed { moments, has_converged })
    }
}
