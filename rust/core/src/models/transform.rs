//! Affine transforms fitted to moments: standardising, decorrelating and whitening.

use crate::data::output::Out;
use crate::data::rows::Rows;
use crate::estimate::covariance::clear_feature;
use crate::estimate::fill_values::refuse_fill_values;
use crate::estimate::rules::Rules;
use crate::linalg::axes::PrincipalAxes;
use crate::linalg::cholesky::{Factor, Tolerance};
use crate::linalg::map::{Map, Shape};
use crate::linalg::matrix::{Matrix, columns_mut, orientation, orthonormal_basis, product, view};
use crate::linalg::means::Means;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::cached::Cached;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result, ensure};
use crate::runtime::limits::require_memory;
use crate::score::plan::Plan;
use crate::score::plan::description::Description;
use crate::score::route::{Float32Plans, Need, Route};
use crate::score::sinks::mapped::write_mapped;
use crate::score::sinks::mapped_float32::{float32_plan, write_mapped_in_float32};
use crate::simd::vector::Real;

/// Within this range of variances, projecting on the span of the data costs whitening no accuracy.
const PROJECTABLE_RANGE: f64 = 1e-8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Whitening {
    /// On the principal axes, or so many of the first.
    Pca(Option<usize>),
    Zca,
    Cholesky,
}

/// u = forward · (x − mean), and x = inverse · u + mean. A pure rotation leaves the mean out.
pub struct Transform {
    pub(crate) mean: Means,
    pub(crate) is_centred: bool,
    pub(crate) forward: Map,
    pub(crate) inverse: Option<Map>,
    /// Of the features or axes that the outputs come from.
    pub(crate) variances: Vec<f64>,
    pub(crate) rank: usize,
    pub(crate) plans: [Cached<Plan>; 2],
    pub(crate) float32_plan: Cached<Plan<f32>>,
}

fn dense(matrix: Matrix) -> Map {
    Map { shape: Shape::Dense, matrix }
}

fn check_moments(moments: &Moments) -> Result<()> {
    ensure!(moments.class_count() <= 1, "a transform is fitted to the moments of one class");
    moments.total_variances().map(drop)
}

/// Fitting a rotation takes this many times the memory of its moments.
pub const ROTATION_COPIES: f64 = 12.0;

fn covariance_to_rotate(moments: &Moments, ddof: f64) -> Result<Matrix> {
    check_moments(moments)?;
    Structure::Full.require_memory(moments.width(), 1, ROTATION_COPIES)?;
    moments.matrix(None, ddof)
}

/// A covariance as LLᵀ, and the columns that give it its rank.
struct Factored {
    whitening: Matrix,
    colouring: Matrix,
    independent: Vec<usize>,
}

impl Factored {
    fn new(covariance: &Matrix, tolerance: Tolerance, context: &Context) -> Result<Self> {
        let factor = Factor::new(covariance, tolerance, context)?;
        let (colouring, independent) = (factor.colouring(covariance, context)?, factor.independent_columns());
        Ok(Self { whitening: factor.whitening, colouring, independent })
    }

    fn axes(&self, context: &Context) -> Result<PrincipalAxes> {
        PrincipalAxes::new(&self.colouring.select_rows(&self.independent).transpose(), context)
    }
}

impl Transform {
    pub(crate) fn new(
        mean: Means,
        forward: Map,
        inverse: Option<Map>,
        variances: Vec<f64>,
        rank: usize,
    ) -> Self {
        Self {
            mean,
            is_centred: true,
            forward,
            inverse,
            variances,
            rank,
            plans: Default::default(),
            float32_plan: Cached::default(),
        }
    }

    /// Onto the columns of `axes`, with no way back.
    pub(crate) fn projection(mean: Means, axes: Matrix, variances: Vec<f64>) -> Self {
        let rank = axes.ncols();
        Self::new(mean, dense(axes), None, variances, rank)
    }

    /// A constant column is divided by 1.
    pub fn standardise(moments: &Moments, ddof: f64) -> Result<Self> {
        check_moments(moments)?;
        let variances = moments.variances(None, ddof)?;
        let scales: Vec<f64> =
            variances.iter().map(|&variance| if variance > 0.0 { variance.sqrt() } else { 1.0 }).collect();
        let forward = Map::diagonal(scales.iter().map(|scale| scale.recip()).collect());
        Ok(Self::new(moments.means(), forward, Some(Map::diagonal(scales)), variances, moments.width()))
    }

    /// The rotation onto the eigenvectors of the covariance.
    pub fn decorrelate(moments: &Moments, ddof: f64, rules: Rules, context: &Context) -> Result<Self> {
        let PrincipalAxes { mut variances, directions, .. } =
            Factored::new(&covariance_to_rotate(moments, ddof)?, rules.tolerance(moments), context)?
                .axes(context)?;
        let (width, rank) = (moments.width(), variances.len());
        let mut axes = Matrix::identity(width, width);
        if (1..width).contains(&rank) {
            axes = orthonormal_basis(directions.clone(), width, context)?;
            for axis in columns_mut(&mut axes) {
                let sign = orientation(axis);
                axis.iter_mut().for_each(|value| *value *= sign);
            }
        }
        axes.columns_mut(0, rank).copy_from(&directions);
        variances.resize(width, 0.0);
        let inverse = Some(dense(axes.transpose()));
        Ok(Self { is_centred: false, ..Self::new(moments.means(), dense(axes), inverse, variances, rank) })
    }

    /// Whitens (1 − `shrinkage`)·Σ + `shrinkage`·(mean variance)·I.
    ///
    /// Every method is a rotation of L⁻¹, which whitens however the columns are scaled.
    pub fn whiten(
        moments: &Moments,
        method: Whitening,
        shrinkage: f64,
        ddof: f64,
        rules: Rules,
        context: &Context,
    ) -> Result<Self> {
        let mut covariance = covariance_to_rotate(moments, ddof)?;
        rules.ignored_columns(moments)?.into_iter().for_each(|j| clear_feature(&mut covariance, j));
        if rules != Rules::Version1 {
            let in_use: Vec<usize> = (0..moments.width()).filter(|&j| covariance[(j, j)] > 0.0).collect();
            refuse_fill_values(moments, &covariance, &in_use)?;
        }
        let ridge = shrinkage * covariance.diagonal().mean();
        covariance *= 1.0 - shrinkage;
        covariance.set_diagonal(&covariance.diagonal().add_scalar(ridge));
        Self::whitening(moments, &covariance, method, rules, context)
    }

    fn whitening(
        moments: &Moments,
        covariance: &Matrix,
        method: Whitening,
        rules: Rules,
        context: &Context,
    ) -> Result<Self> {
        let factored = Factored::new(covariance, rules.tolerance(moments), context)?;
        let (rank, count) = (factored.independent.len(), moments.counts()[0]);
        ensure!(
            rank > 0,
            "every column of X is constant over its {count} sample(s), so there is nothing to whiten"
        );
        if method == Whitening::Cholesky {
            let forward = Map { shape: Shape::Triangular, matrix: factored.whitening };
            let shape = if rank == moments.width() { Shape::Triangular } else { Shape::Dense };
            return Ok(Self::new(
                moments.means(),
                forward,
                Some(Map { shape, matrix: factored.colouring }),
                Vec::new(),
                rank,
            ));
        }
        let PrincipalAxes { mut variances, directions, loadings, rotation } = factored.axes(context)?;
        let mut forward = product(
            view(&factored.whitening.select_columns(&factored.independent)),
            view(&rotation),
            context,
        )?;
        if rank < moments.width() && variances[rank - 1] > PROJECTABLE_RANGE * variances[0] {
            // L⁻¹ reads only the independent columns; this spreads its weights as the pseudo-inverse does.
            let on_axes = product(view(&directions).transpose(), view(&forward), context)?;
            forward = product(view(&directions), view(&on_axes), context)?;
        }
        let (forward, inverse) = if let Whitening::Pca(components) = method {
            let count = components.unwrap_or(rank);
            ensure!(
                (1..=rank).contains(&count),
                "n_components is {count}, but it must be from 1 to the rank of the data, {rank}"
            );
            variances.truncate(count);
            (forward.columns(0, count).into(), loadings.columns(0, count).transpose())
        } else {
            let back = view(&directions).transpose();
            (
                product(view(&forward), back, context)?,
                product(view(&directions), view(&loadings).transpose(), context)?,
            )
        };
        Ok(Self::new(moments.means(), dense(forward), Some(dense(inverse)), variances, rank))
    }

    pub fn mean(&self) -> &[f64] {
        self.mean.rounded.as_slice()
    }

    /// Column o holds the weights of output o. A standardiser has one row.
    pub fn matrix(&self) -> &Matrix {
        &self.forward.matrix
    }

    /// What each output is multiplied by to undo a standardiser.
    pub fn scales(&self) -> &[f64] {
        self.inverse
            .as_ref()
            .filter(|map| map.shape == Shape::Diagonal)
            .map_or(&[], |map| map.matrix.as_slice())
    }

    pub fn variances(&self) -> &[f64] {
        &self.variances
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    /// Fails unless so many `copies` of its matrix fit in memory.
    pub fn require_memory(&self, copies: f64) -> Result<()> {
        require_memory(copies * self.forward.matrix.len() as f64, || "this transform".into())
    }

    fn compile<P>(&self, compile: impl FnOnce(&Description) -> P) -> P {
        let zeros = vec![0.0; self.forward.inputs()];
        let (centre, residual) = if self.is_centred {
            (self.mean(), self.mean.residual.as_slice())
        } else {
            (&zeros[..], &zeros[..])
        };
        let bias = self.forward.sum_terms(residual, |weight, x| -weight * x);
        compile(&Description::affine(&self.forward, centre, &bias))
    }

    /// Fills `out`, row-major.
    pub fn apply<O: Real>(&self, rows: &Rows, out: Out<O>, context: &Context) -> Result<()> {
        let plan = self.plans[0].try_get(|| self.require_memory(1.0).map(|()| self.compile(Plan::new)))?;
        match Route::choose(self, Need::Outputs, rows, context)? {
            Route::Float32Map(float32_plan) => {
                write_mapped_in_float32(float32_plan, plan, rows, out, context)
            }
            _ => write_mapped(plan, rows, out, context),
        }
    }

    pub fn undo<O: Real>(&self, rows: &Rows, out: Out<O>, context: &Context) -> Result<()> {
        let inverse =
            self.inverse.as_ref().ok_or_else(|| Error::Invalid("this transform has no inverse".into()))?;
        let plan = self.plans[1].try_get(|| {
            self.require_memory(1.0)?;
            let bias = if self.is_centred { self.mean().to_vec() } else { vec![0.0; inverse.outputs()] };
            Ok(Plan::new(&Description::affine(inverse, &vec![0.0; inverse.inputs()], &bias)))
        })?;
        write_mapped(plan, rows, out, context)
    }
}

impl Float32Plans for Transform {
    fn float32_map(&self) -> Result<Option<&Plan<f32>>> {
        // A diagonal map gains nothing from float32, and rows that are not centred would lose digits in it.
        if !self.is_centred || self.forward.shape == Shape::Diagonal {
            return Ok(None);
        }
        let compile = || self.compile(|description| float32_plan(&self.forward, description));
        self.float32_plan.try_get(|| self.require_memory(2.0).map(|()| compile())).map(Some)
    }
}
