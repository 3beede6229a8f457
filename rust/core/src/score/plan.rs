//! A model compiled for the kernel.

use std::convert::identity;

use crate::data::output::{Out, PerRow, refuse_overflow};
use crate::data::rows::Rows;
use crate::linalg::map::{Map, Shape};
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::score::pack::Frame;
use crate::score::sweep::sweep;
use crate::score::weights::Weights;
use crate::score::workspace::Workspace;
use crate::simd::kernel::BLOCK;
use crate::simd::vector::Real;

/// A mean may be folded into the biases while that cancels no more than three digits.
const FOLDING_LIMIT: f64 = 1e3;
/// Weights up to this size stay in the second-level cache from one tile to the next.
const CACHED_WEIGHT_BYTES: usize = 256 << 10;

/// ‖map(x − mean − residual)‖². The residual is what rounding the mean to float64 lost.
#[derive(Clone, Copy)]
pub(crate) struct Distance<'a> {
    pub map: &'a Map,
    pub mean: &'a [f64],
    pub residual: &'a [f64],
}

impl Distance<'_> {
    /// centre − mean, to full precision.
    pub fn towards(&self, centre: &[f64]) -> Vec<f64> {
        (0..centre.len()).map(|j| (centre[j] - self.mean[j]) - self.residual[j]).collect()
    }
}

/// Rows move to `frame`, go through `first` if there is one, and then give one squared length for each
/// of `classes`. Without classes, the outputs of `first` are the scores.
pub(crate) struct Plan<T = f64> {
    pub(crate) frame: Frame<T>,
    pub(crate) first: Option<Weights<T>>,
    pub(crate) classes: Vec<Weights<T>>,
    /// What each class subtracts first, when the classes are too far apart to share a centre.
    pub(crate) means: Vec<Vec<T>>,
}

impl Plan {
    fn centred(centre: &[f64], first: Option<Weights<f64>>, classes: Vec<Weights<f64>>) -> Self {
        Self { frame: Frame::new(centre, vec![1.0; centre.len()]), first, classes, means: Vec::new() }
    }

    /// map(x − centre) + bias.
    pub fn affine(map: &Map, centre: &[f64], bias: &[f64]) -> Self {
        Self::centred(centre, Some(Weights::new(map, bias, identity)), Vec::new())
    }

    /// One squared distance for each class. `centre` should lie among the means.
    pub fn distances(classes: &[Distance], centre: &[f64]) -> Self {
        let is_near = |class: &Distance| {
            let sizes = class.map.sum_terms(&class.towards(centre), |weight, x| (weight * x).abs());
            sizes.iter().all(|&size| size <= FOLDING_LIMIT)
        };
        let about = |class: &Distance, centre| {
            Weights::new(class.map, &class.map.apply(&class.towards(centre)), identity)
        };
        if classes.iter().all(is_near) {
            return Self::centred(centre, None, classes.iter().map(|class| about(class, centre)).collect());
        }
        let weights = classes.iter().map(|class| about(class, class.mean)).collect();
        let means = classes.iter().map(|class| class.mean.to_vec()).collect();
        Self { means, ..Self::centred(&vec![0.0; centre.len()], None, weights) }
    }

    /// ‖map(x − centre) − point‖² for each of `points`.
    pub fn shared_distances<'a>(map: &Map, centre: &[f64], points: impl Iterator<Item = &'a [f64]>) -> Self {
        let negate = Map::diagonal(vec![-1.0; map.outputs()]);
        let classes = points.map(|point| Weights::new(&negate, point, identity)).collect();
        Self::centred(centre, Some(Weights::new(map, &vec![0.0; map.outputs()], identity)), classes)
    }

    /// Writes the outputs of an affine plan for every row, row-major.
    pub fn transform<O: Real>(&self, rows: &Rows, target: &mut [O], context: &Context) -> Result<()> {
        let out = Out::new(target, rows.height(), self.lines())?;
        if let Some(map) = self.first.as_ref().filter(|map| rows.height() == 1 && map.shape == Shape::Dense) {
            return self.transform_row(map, rows, out.values, context);
        }
        let workspace = || Workspace::new(self, context.simd, rows.height());
        sweep(self, rows, out, context, workspace, |workspace, span, mut out, context| {
            rows.require_complete(context.simd, span.clone())?;
            for range in workspace.tiles(span) {
                let target = out.take(range.len()).values;
                workspace.transform(rows, range.clone(), target)?;
                refuse_overflow(target, range.start, self.lines(), |_| false)?;
            }
            Ok(())
        })
    }

    fn transform_row<O: Real>(
        &self,
        map: &Weights<f64>,
        rows: &Rows,
        target: &mut [O],
        context: &Context,
    ) -> Result<()> {
        rows.require_width(self.width())?;
        rows.require_complete(context.simd, 0..1)?;
        let mut row = rows.take(&[0], context)?;
        self.frame.enter(&mut row);
        let outputs = map.map_row(context.simd, &row);
        target.iter_mut().zip(&outputs).for_each(|(target, &value)| *target = O::from_f64(value));
        if !outputs.iter().all(|value| value.is_finite()) {
            return Err(rows.unscorable(0));
        }
        refuse_overflow(target, 0, self.lines(), |_| false)
    }
}

impl<T: Real> Plan<T> {
    /// Scores for each row.
    pub fn lines(&self) -> usize {
        match &self.first {
            Some(first) if self.classes.is_empty() => first.outputs,
            _ => self.classes.len(),
        }
    }

    pub(crate) fn width(&self) -> usize {
        self.frame.width()
    }

    /// Kernel steps for one strip. All classes have one shape.
    pub(crate) fn steps(&self) -> usize {
        let per_class = self.classes.first().map_or(0, Weights::steps);
        self.first.as_ref().map_or(0, Weights::steps) + self.classes.len() * per_class
    }

    /// A rough count, to decide how to cut the work.
    pub fn cycles_per_row(&self) -> f64 {
        (self.steps() / 2 + self.width() + 4 * self.lines() + 4) as f64
    }

    /// A tile spreads the cost of starting each class, and reuses weights, over its rows. It stays in the
    /// second-level cache, unless the weights themselves come from further away.
    pub(crate) fn tile_strips(&self, strip_rows: usize) -> usize {
        let weight_bytes = self.steps() * BLOCK * size_of::<T>();
        let (bytes, most) = match weight_bytes {
            ..=CACHED_WEIGHT_BYTES => (if self.classes.len() > 1 { 96 << 10 } else { 64 << 10 }, 16),
            _ => (weight_bytes.clamp(1 << 19, 1 << 22), 8),
        };
        (bytes / ((self.width() + self.lines()) * strip_rows * size_of::<T>())).clamp(1, most)
    }
}
