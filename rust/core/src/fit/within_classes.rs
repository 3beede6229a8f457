//! A round of EM for the mixtures of all classes at once, in one pass over the rows.

use crate::data::batch::Batch;
use crate::fit::sample::RowSample;
use crate::models::components::Components;
use crate::moments::structure::Structure;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::limits::require_memory;
use crate::score::em::expectation::Expectation;
use crate::tuning::HELD_OUT_VALUES;

/// Fewer rows at a time would not pay for setting up the scoring of a class.
const ROWS_GATHERED_FOR_A_CLASS: usize = 100;

/// Rows are gathered by class, so that each is scored by its own mixture alone, through `expect`.
pub(super) fn expect_within_classes(
    batch: &Batch,
    components: &Components,
    structure: Structure,
    expect: impl Fn(&RowSample, &Components, &Context) -> Result<Expectation> + Sync,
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
        let of_class = |(rows, mixture): (RowSample, &Components), context: &Context| {
            (rows.height() > 0).then(|| expect(&rows, mixture, context)).transpose()
        };
        let found = context.map(f64::MAX, gathered.into_iter().zip(&mixtures), of_class)?;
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
