//! A model compiled for the kernel, and the buffers in which one thread runs it.

use std::convert::identity;
use std::ops::Range;

use super::apply::{Bar, Squares};
use super::lookahead::Lookahead;
use super::pack::Frame;
use super::simd::{Real, vectorize};
use super::sweep::{Out, PerRow, sweep};
use super::tile::Tile;
use super::weights::{BLOCK, Map, Weights};
use crate::{Context, Error, Result, Rows, SimdLevel};

/// A mean may be folded into the biases while that cancels no more than three digits.
const FOLDING_LIMIT: f64 = 1e3;
/// Weights up to this size stay in the second-level cache from one tile to the next.
const CACHED_WEIGHT_BYTES: usize = 256 << 10;
/// Steps of one class between checks for an interruption: a few milliseconds.
const STEPS_WORTH_A_CHECK: usize = 1 << 16;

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
    pub(super) frame: Frame<T>,
    pub(super) first: Option<Weights<T>>,
    pub(super) classes: Vec<Weights<T>>,
    /// What each class subtracts first, when the classes are too far apart to share a centre.
    pub(super) means: Vec<Vec<T>>,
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
        let workspace = || Workspace::new(self, context.simd, rows.height());
        sweep(self, rows, out, context, workspace, |workspace, span, mut out, context| {
            rows.require_complete(context.simd, span.clone())?;
            for range in workspace.tiles(span) {
                workspace.transform(rows, range.clone(), out.take(range.len()).values)?;
            }
            Ok(())
        })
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

    pub(super) fn width(&self) -> usize {
        self.frame.width()
    }

    /// Kernel steps for one strip. All classes have one shape.
    fn steps(&self) -> usize {
        let per_class = self.classes.first().map_or(0, Weights::steps);
        self.first.as_ref().map_or(0, Weights::steps) + self.classes.len() * per_class
    }

    /// A rough count, to decide how to cut the work.
    pub fn cycles_per_row(&self) -> f64 {
        (self.steps() / 2 + self.width() + 4 * self.lines() + 4) as f64
    }

    /// A tile spreads the cost of starting each class, and reuses weights, over its rows. It stays in the
    /// second-level cache, unless the weights themselves come from further away.
    fn tile_strips(&self, strip_rows: usize) -> usize {
        let weight_bytes = self.steps() * BLOCK * size_of::<T>();
        let (bytes, most) = match weight_bytes {
            ..=CACHED_WEIGHT_BYTES => (if self.classes.len() > 1 { 96 << 10 } else { 64 << 10 }, 16),
            _ => (weight_bytes.clamp(1 << 19, 1 << 22), 8),
        };
        (bytes / ((self.width() + self.lines()) * strip_rows * size_of::<T>())).clamp(1, most)
    }
}

pub(crate) struct Workspace<'a, T = f64> {
    plan: &'a Plan<T>,
    tile_rows: usize,
    pub(super) inputs: Tile<T>,
    carry: Tile<T>,
    /// The inputs of the classes, where those are not the packed rows.
    between: Tile<T>,
    pub scores: Tile<T>,
    ahead: Lookahead,
}

impl<'a, T: Real> Workspace<'a, T> {
    /// `height` only spares a call on few rows the large buffers.
    pub fn new(plan: &'a Plan<T>, simd: SimdLevel, height: usize) -> Self {
        let strip_rows = simd.strip_rows::<T>();
        let tile_rows =
            (plan.tile_strips(strip_rows) * strip_rows).min(height.max(1).next_multiple_of(strip_rows));
        Self::with_tile_rows(plan, simd, tile_rows)
    }

    /// A workspace for [`Self::score_packed`] on the tiles of `other`.
    pub fn beside(plan: &'a Plan<T>, other: &Workspace<T>) -> Self {
        Self::with_tile_rows(plan, other.inputs.simd, other.tile_rows)
    }

    fn with_tile_rows(plan: &'a Plan<T>, simd: SimdLevel, tile_rows: usize) -> Self {
        let strip_rows = simd.strip_rows::<T>();
        let maps = plan.first.iter().chain(plan.classes.first());
        let carry_lines = maps.map(|weights| weights.carry_lines(strip_rows)).max().unwrap_or(0);
        let is_staged = !plan.means.is_empty() || (plan.first.is_some() && !plan.classes.is_empty());
        let tile = |lines| Tile::new(simd, lines, tile_rows);
        Self {
            plan,
            tile_rows,
            inputs: tile(plan.width()),
            carry: tile(carry_lines),
            between: tile(if is_staged { plan.classes[0].inputs } else { 0 }),
            scores: tile(plan.lines()),
            ahead: Lookahead::idle(),
        }
    }

    pub fn tile_rows(&self) -> usize {
        self.tile_rows
    }

    pub fn tiles(&self, span: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<T> {
        crate::parallel::blocks(span, self.tile_rows)
    }

    /// Scores one tile of rows. Each class's squared distance starts from its constant, or 0 without any.
    pub fn score(
        &mut self,
        rows: &Rows,
        range: Range<usize>,
        constants: &[T],
        context: &Context,
    ) -> Result<&mut Tile<T>> {
        self.start(rows, range);
        for class in 0..self.plan.classes.len() {
            self.score_class(class, constants.get(class).copied().unwrap_or_default(), None, context)?;
        }
        Ok(&mut self.scores)
    }

    /// Scores the rows that `other` has packed. The plan must be one squared distance, in the same frame.
    pub fn score_packed(&mut self, other: &Workspace<T>) -> &Tile<T> {
        let squares = Some(Squares { line: 0, constant: T::default(), bar: None });
        self.plan.classes[0].apply(
            &other.inputs,
            &mut self.carry,
            &mut self.scores,
            squares,
            &mut self.ahead,
        );
        &self.scores
    }

    /// Packs the rows and runs the plan's first map.
    pub(super) fn start(&mut self, rows: &Rows, range: Range<usize>) {
        self.pack(rows, range);
        self.run_first();
    }

    fn pack(&mut self, rows: &Rows, range: Range<usize>) {
        self.inputs.pack(rows, range.clone(), &self.plan.frame);
        self.ahead = Lookahead::after(rows, range, self.plan.steps() * self.inputs.strip_count());
    }

    fn run_first(&mut self) {
        if let Some(first) = &self.plan.first {
            let target = if self.plan.classes.is_empty() { &mut self.scores } else { &mut self.between };
            first.apply(&self.inputs, &mut self.carry, target, None, &mut self.ahead);
        }
    }

    #[inline]
    pub(super) fn score_class(
        &mut self,
        class: usize,
        constant: T,
        bar: Option<&Bar<T>>,
        context: &Context,
    ) -> Result<()> {
        let weights = &self.plan.classes[class];
        if weights.steps() >= STEPS_WORTH_A_CHECK {
            context.check()?;
        }
        if let Some(mean) = self.plan.means.get(class) {
            subtract(&self.inputs, mean, &mut self.between);
        }
        let inputs = if self.between.lines > 0 { &self.between } else { &self.inputs };
        weights.apply(
            inputs,
            &mut self.carry,
            &mut self.scores,
            Some(Squares { line: class, constant, bar }),
            &mut self.ahead,
        );
        Ok(())
    }
}

impl Workspace<'_> {
    /// Writes the outputs of an affine plan for one tile of rows.
    fn transform<O: Real>(&mut self, rows: &Rows, range: Range<usize>, target: &mut [O]) -> Result<()> {
        self.pack(rows, range.clone());
        let direct = self.plan.first.as_ref().filter(|map| map.can_write_rows(&self.inputs));
        if direct.is_some_and(|map| map.write_rows(&self.inputs, target, self.ahead)) {
            return Ok(());
        }
        self.run_first();
        if let Some(row) = self.scores.first_row_not_finite() {
            return Err(rows.unscorable(range.start + row));
        }
        self.scores.unpack(target);
        Ok(())
    }
}

fn subtract<T: Real>(inputs: &Tile<T>, mean: &[T], target: &mut Tile<T>) {
    target.rows = inputs.rows;
    vectorize!(inputs.simd, simd => {
        let strip_rows = super::simd::VECTORS * super::simd::lanes::<_, T>(simd);
        for strip in 0..inputs.strip_count() {
            let lines = inputs.strip(strip).chunks_exact(strip_rows).zip(mean);
            for ((line, &mean), target) in lines.zip(target.strip_mut(strip).chunks_exact_mut(strip_rows)) {
                target.iter_mut().zip(line).for_each(|(target, &x)| *target = x - mean);
            }
        }
    });
}

impl Rows<'_> {
    /// Refuses the missing values that would pass through the arithmetic unnoticed.
    pub(crate) fn require_complete(&self, simd: SimdLevel, rows: Range<usize>) -> Result<()> {
        if self.hides_missing() {
            self.find_missing(simd, rows, false, |_| true, &mut Vec::new())
        } else {
            Ok(())
        }
    }

    /// Why `row` has no finite score.
    pub(crate) fn unscorable(&self, row: usize) -> Error {
        self.fault(row, false, f64::MAX).unwrap_or(Error::TooFar { row })
    }
}
