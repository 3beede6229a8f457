//! The moments of all classes, and how two sets of them are merged.

use crate::data::batch::Batch;
use crate::linalg::matrix::add_to;
use crate::moments::class::Class;
use crate::moments::distinct::Distinct;
use crate::moments::panel::Panel;
use crate::moments::structure::Structure;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::runtime::limits::MAX_CLASSES;

#[derive(Clone, Debug)]
pub struct Moments {
    pub(crate) structure: Structure,
    pub(crate) width: usize,
    pub(crate) classes: Vec<Class>,
    pub(crate) distinct: Vec<Distinct>,
    /// The scatter of [`Structure::Pooled`].
    pub(crate) pooled: Vec<f64>,
    /// Whether a column differs within any class. Its squares may have underflowed.
    pub(crate) varies: Vec<bool>,
}

impl Moments {
    /// Moments of no rows and no classes.
    pub fn new(structure: Structure, width: usize) -> Self {
        Self {
            structure,
            width,
            classes: Vec::new(),
            distinct: Vec::new(),
            pooled: Vec::new(),
            varies: vec![false; width],
        }
    }

    /// The moments of `batch`, with a place for each of `class_count` classes, even one without rows.
    pub(crate) fn of(
        structure: Structure,
        batch: &Batch,
        class_count: usize,
        context: &Context,
    ) -> Result<Self> {
        let mut moments = Self::ready_for(structure, batch, class_count)?;
        moments.accumulate(batch, context)?;
        Ok(moments)
    }

    /// Moments of no rows, with room for so many classes, which do not count their distinct rows.
    pub(crate) fn without_distinct_rows(
        structure: Structure,
        width: usize,
        class_count: usize,
    ) -> Result<Self> {
        let mut moments = Self::new(structure, width);
        moments.make_room(&[], class_count)?;
        moments.distinct.fill(Distinct::MANY);
        Ok(moments)
    }

    /// Moments of no rows, with room for those of `batch`.
    pub(crate) fn ready_for(structure: Structure, batch: &Batch, class_count: usize) -> Result<Self> {
        let mut moments = Self::new(structure, batch.rows.width());
        moments.make_room(&[], class_count)?;
        batch.check_shapes(class_count).map(|()| moments)
    }

    /// The moments of unlabelled rows, for statistics alone. Distinct rows, which a model needs, are not counted.
    pub fn for_statistics(structure: Structure, batch: &Batch, context: &Context) -> Result<Self> {
        batch.check_shapes(1)?;
        let mut moments = Self::without_distinct_rows(structure, batch.rows.width(), 1)?;
        moments.accumulate(batch, context)?;
        moments.drop_empty_classes();
        moments.require_rows().map(|()| moments)
    }

    pub fn structure(&self) -> Structure {
        self.structure
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn class_count(&self) -> usize {
        self.classes.len()
    }

    /// The sum with `other`, which has the same classes.
    pub(crate) fn plus(&self, other: &Self, context: &Context) -> Result<Self> {
        context.check()?;
        let mut sum = self.clone();
        sum.merge(other, 0.., context).map(|()| sum)
    }

    /// Some of the classes alone. A pooled scatter stays that of all.
    pub(crate) fn select(&self, classes: &[usize]) -> Self {
        Self {
            classes: classes.iter().map(|&class| self.classes[class].clone()).collect(),
            distinct: classes.iter().map(|&class| self.distinct[class].clone()).collect(),
            pooled: self.pooled.clone(),
            varies: self.varies.clone(),
            ..Self::new(self.structure, self.width)
        }
    }

    /// Grows to `class_count` classes. The present ones move to `positions`, which must rise, and the rest are empty.
    pub fn make_room(&mut self, positions: &[usize], class_count: usize) -> Result<()> {
        ensure!(class_count <= MAX_CLASSES, "y has more than {MAX_CLASSES} classes");
        check_positions(positions, self.classes.len(), class_count)?;
        if class_count > self.classes.len() {
            let new_share = 1.0 - self.classes.len() as f64 / class_count as f64;
            self.structure.require_memory(self.width, class_count, new_share)?;
            self.classes = spread(std::mem::take(&mut self.classes), positions, class_count);
            self.distinct = spread(std::mem::take(&mut self.distinct), positions, class_count);
        }
        if self.structure == Structure::Pooled && self.pooled.is_empty() && class_count > 0 {
            self.pooled = vec![0.0; self.structure.length(self.width)];
        }
        Ok(())
    }

    /// Returns the old numbers of the classes that are kept. Also makes each one's mean its origin.
    pub(crate) fn drop_empty_classes(&mut self) -> Vec<usize> {
        let kept: Vec<usize> =
            (0..self.classes.len()).filter(|&class| self.classes[class].rows > 0).collect();
        let mut classes = self.classes.iter();
        self.distinct.retain(|_| classes.next().is_some_and(|class| class.rows > 0));
        self.classes.retain(|class| class.rows > 0);
        self.classes.iter_mut().for_each(Class::settle);
        kept
    }

    /// Chan, Golub and LeVeque's exact merge. The classes of `other` join those at `positions`.
    pub(crate) fn merge(
        &mut self,
        other: &Self,
        positions: impl Iterator<Item = usize>,
        context: &Context,
    ) -> Result<()> {
        let is_pooled = self.structure == Structure::Pooled;
        let (has_matrix, separations) =
            (self.structure.has_matrix(self.width), if is_pooled { other.class_count() } else { 1 });
        let mut panel = Panel::new(context.simd, self.width, separations, has_matrix);
        let mut separation = vec![0.0; self.width];
        add_to(&mut self.pooled, &other.pooled);
        self.varies.iter_mut().zip(&other.varies).for_each(|(ours, theirs)| *ours |= theirs);
        for (from, to) in (0..other.class_count()).zip(positions) {
            let (ours, theirs) = (&mut self.classes[to], &other.classes[from]);
            if let Some(distinct) = other.distinct.get(from) {
                self.distinct[to].merge(distinct, self.width);
            }
            if ours.rows == 0 {
                ours.clone_from(theirs);
            } else if theirs.rows > 0 {
                for (varies, (ours, theirs)) in
                    self.varies.iter_mut().zip(ours.origin.iter().zip(&theirs.origin))
                {
                    *varies |= ours != theirs;
                }
                ours.absorb(theirs, &mut separation);
                if is_pooled || !has_matrix {
                    ours.scatter
                        .iter_mut()
                        .zip(&separation)
                        .for_each(|(square, separation)| *square += separation * separation);
                }
                if has_matrix {
                    panel.push(&separation);
                }
                let scatter = if is_pooled { &mut self.pooled } else { &mut ours.scatter };
                if panel.room() == 0 {
                    panel.flush(scatter, context)?;
                }
            }
        }
        panel.flush(&mut self.pooled, context)
    }
}

pub(crate) fn check_positions(positions: &[usize], count: usize, class_count: usize) -> Result<()> {
    let fits = positions.len() == count && positions.last().is_none_or(|&last| last < class_count);
    ensure!(fits && positions.is_sorted_by(|a, b| a < b), "the classes do not match the moments");
    Ok(())
}

pub(crate) fn spread<T: Clone + Default>(items: Vec<T>, positions: &[usize], count: usize) -> Vec<T> {
    let mut spread = vec![T::default(); count];
    positions.iter().zip(items).for_each(|(&position, item)| spread[position] = item);
    spread
}
