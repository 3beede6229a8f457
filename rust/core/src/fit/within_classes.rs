//! A round of EM for the mixtures of all classes at once, in one pass over the rows.

use crate::data::batch::Batch;
use crate::fit::gaps::expected::Sharing;
use crate::fit::sample::RowSample;
use crate::fit::source::{Round, Source};
use crate::models::components::Components;
use crate::moments::structure::Structure;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::limits::require_memory;
use crate::score::em::expectation::{Assignment, Expectation};
use crate::tuning::HELD_OUT_VALUES;

/// Fewer rows at a time would not pay for setting up the scoring of a class.
const ROWS_GATHERED_FOR_A_CLASS: usize = 100;

/// Rows are gathered by class, so that each is scored by its own mixture alone.
pub(super) fn expect_within_classes(
    batch: &Batch,
    components: &Components,
    assignment: Assignment,
    structure: Structure,
    context: &Context,
) -> Result<Expectation> {
    let (width, class_count) = (components.width(), components.class_count());
    batch.rows.require_width(width)?;
    batch.check_shapes(class_count)?;
    let most_values = HELD_OUT_VALUES.max(ROWS_GATHERED_FOR_A_CLASS * class_count * width);
    require_memory(4.0 * most_values as f64, || "the rows of a round".into())?;
    let mixtures: Vec<Components> = (0..class_count).map(|class| components.mixture_of(class)).collect();
    let mut total = Expectation::of_no_rows(structure, width, components.count())?;
    let mut add = |gathered: Vec<RowSample>| {
        let expect = |(rows, components): (RowSample, &Components), context: &Context| {
            let round = Round { components, sharing: Sharing::ByScores(assignment), structure };
            (rows.height() > 0).then(|| rows.expect(round, context)).transpose()
        };
        let found = context.map(f64::MAX, gathered.into_iter().zip(&mixtures), expect)?;
        found.iter().enumerate().try_for_each(|(class, found)| match found {
            Some(found) => total.moments.merge(&found.moments, components.members(class), context),
            None => Ok(()),
        })
    };
    let none = || vec![RowSample::default(); class_count];
    let (mut gathered, mut value_count) = (none(), 0);
    batch.read_part(0..batch.rows.height(), context, |_, selection, values| {
        for (row, class, weight) in selection.counted() {
            gathered[class].push(&values[row * width..][..width], weight);
            value_count += width;
        }
        if value_count < most_values {
            return Ok(());
        }
        value_count = 0;
        add(std::mem::replace(&mut gathered, none()))
    })?;
    add(gathered)?;
    Ok(total)
}
