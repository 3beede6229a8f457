//! Which training rows count, for whoever tallies something else about them.

use crate::data::batch::{Batch, Selection};
use crate::data::labels::NO_CLASS;
use crate::runtime::context::{Context, cut};
use crate::runtime::error::Result;
use crate::runtime::limits::{MAX_CLASSES, require_memory};
use crate::tuning::SEARCHED_VALUES;

impl Batch<'_> {
    /// For each row, whether it has a label and a weight, and is not skipped for a missing value.
    pub fn counted(&self, context: &Context) -> Result<Vec<bool>> {
        self.check_shapes(MAX_CLASSES)?;
        let height = self.rows.height();
        require_memory(height as f64 / 8.0, || format!("a flag for each of {height} rows"))?;
        let (mut counted, mut selection) = (Vec::with_capacity(height), Selection::default());
        for rows in cut(0..height, (SEARCHED_VALUES / self.rows.width()).max(16)) {
            context.check()?;
            self.select(context.simd, rows, &mut selection)?;
            counted.extend(selection.classes.iter().map(|&class| class != NO_CLASS));
        }
        Ok(counted)
    }
}
