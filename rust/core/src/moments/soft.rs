//! Moments to which one row can belong in part, with a weight in each of several classes.

use crate::moments::gatherer::Gatherer;
use crate::moments::panel::join::Segment;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};

pub(crate) struct SoftMoments {
    moments: Moments,
    gatherer: Gatherer,
}

impl SoftMoments {
    pub fn new(structure: Structure, width: usize, height: usize, context: &Context) -> Self {
        Self {
            moments: Moments::new(structure, width),
            gatherer: Gatherer::new(structure, width, height, context),
        }
    }

    /// Makes room for so many classes, unless there is already.
    pub fn prepare(&mut self, class_count: usize) -> Result<()> {
        if self.moments.classes.is_empty() {
            self.moments =
                Moments::without_distinct_rows(self.moments.structure, self.moments.width, class_count)?;
        }
        Ok(())
    }

    /// Adds a segment of rows, which have been checked before, to one class.
    pub fn add(&mut self, class: usize, segment: &Segment, context: &Context) -> Result<()> {
        let Moments { classes, pooled, .. } = &mut self.moments;
        let mut rest = segment.rows;
        while !rest.is_empty() {
            let rows;
            (rows, rest) = rest.split_at(rest.len().min(self.gatherer.panel.room()));
            let is_sound = self.gatherer.join(&Segment { rows, ..*segment }, &mut classes[class], context);
            ensure!(is_sound, "X changed during the fit");
            self.gatherer.flush_if_due(&mut classes[class], pooled, context)?;
        }
        Ok(())
    }

    /// The moments so far. The next rows start new ones.
    pub fn take(&mut self, context: &Context) -> Result<Moments> {
        self.gatherer.panel.flush(&mut self.moments.pooled, context)?;
        let blank = Moments::new(self.moments.structure, self.moments.width);
        Ok(std::mem::replace(&mut self.moments, blank))
    }
}
