//! The moments that labelled rows are expected to have under the likeliest model of them.

use std::borrow::Cow;

use crate::data::batch::Batch;
use crate::estimate::family::{Family, Form};
use crate::estimate::regularise::model_copies;
use crate::estimate::settings::Regularisation;
use crate::fit::gaps::borrowing::AbsentFeatures;
use crate::fit::gaps::condensed::Condensed;
use crate::fit::gaps::coverage::{Coverage, coverages};
use crate::fit::gaps::relations::Relations;
use crate::fit::gaps::rounds::{Completed, Rounds};
use crate::fit::gaps::working::WorkingClasses;
use crate::fit::source::{Round, Source};
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::Result;

/// The model under which gaps are filled.
#[derive(Clone, Copy)]
pub(crate) struct Completion<'a> {
    pub family: Family,
    pub regularisation: Regularisation<'a>,
}

impl<'r> Completion<'r> {
    /// QDA with its default amounts, for a fit that has yet to choose its own.
    pub(crate) fn for_search(rounding: &'r [f64]) -> Self {
        Self {
            family: Family::separate(Form::Full),
            regularisation: Regularisation { rounding, ..Default::default() },
        }
    }

    /// The moments of `batch`, given those of its `complete` rows.
    pub(crate) fn moments_of<'a>(
        &self,
        batch: &Batch,
        complete: &'a Moments,
        context: &Context,
    ) -> Result<Cow<'a, Moments>> {
        let completed = if batch.rows.uses_gaps() { self.run(batch, complete, context)? } else { None };
        Ok(completed.map_or(Cow::Borrowed(complete), |completed| Cow::Owned(completed.moments)))
    }

    /// `None` if no row has a gap. `complete` has a place for every class, and each class has a value in some row.
    pub(crate) fn run(
        &self,
        rows: &dyn Source,
        complete: &Moments,
        context: &Context,
    ) -> Result<Option<Completed>> {
        let (structure, width) = (complete.structure(), complete.width());
        // Without correlations the first round is final, so condensing would not pay.
        let in_memory = rows.batch().filter(|_| structure != Structure::Diagonal);
        let condensed = in_memory
            .map(|batch| Condensed::of(batch, complete.class_count(), context))
            .transpose()?
            .flatten();
        let observed = match &condensed {
            Some(condensed) => condensed.observe(complete, context)?,
            None => rows.observe(complete.class_count(), context)?,
        };
        let expect = |round: Round| match &condensed {
            Some(condensed) => condensed.expect(round, context),
            None => rows.expect(round, context),
        };
        let coverages = coverages(&observed, structure);
        let has_gaps = |class: usize| {
            let rows = complete.classes[class].rows as f64;
            let is_ignored = |coverage: &Coverage| matches!(coverage, Coverage::Ignored(_));
            observed.class(class).iter().any(|own| own.rows > rows) || coverages[class].iter().any(is_ignored)
        };
        let count = (0..complete.class_count()).filter(|&class| has_gaps(class)).count();
        if count == 0 {
            return Ok(None);
        }
        structure.require_memory(width, count + 1, 4.0 + 2.0 * model_copies(count))?;
        let (classes, absent) = (WorkingClasses::new(complete, has_gaps), AbsentFeatures::new(&coverages));
        let mut rounds = Rounds::new(&classes, &observed, &coverages);
        rounds.keep_to(Relations::of(complete, self.family, context)?, &absent);
        let Completed { moments, unsettled } =
            rounds.converge(self.family, self.regularisation, expect, context)?;
        structure.require_memory(width, complete.class_count(), 1.0)?;
        let mut moments = classes.among_all(moments, complete.clone());
        absent.supply(&mut moments, context)?;
        Ok(Some(Completed { moments, unsettled }))
    }
}
