//! Looking inside a classifier: boundaries, separability, linear coefficients and Fisher's axes.

use crate::estimate::family::{Family, Form};
use crate::linalg::cholesky::Tolerance;
use crate::linalg::eigen::symmetric_eigen;
use crate::linalg::matrix::{
    Matrix, column, columns, columns_mut, dot, mirror_upper, orientation, orthonormal_basis, product, view,
};
use crate::models::classifier::Classifier;
use crate::models::gaussian::Gaussian;
use crate::models::transform::Transform;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result, ensure};
use crate::runtime::limits::require_memory;

/// g_a − g_b = xᵀSx + 2cᵀx + F.
pub struct Boundary {
    pub quadratic: Matrix,
    pub linear: Vec<f64>,
    pub constant: f64,
    /// The two classes alone. Their log odds are half the function, without its cancellation.
    pub pair: Classifier,
}

impl Classifier {
    fn check_class(&self, class: usize) -> Result<()> {
        ensure!(class < self.class_count(), "there is no class number {class}");
        // Its components are about to be copied.
        let components = &self.components;
        components.require_memory(
            2.0 * components.members(class).len() as f64 / components.covariances.distinct().len() as f64,
        )
    }

    pub fn gaussian(&self, class: usize, context: &Context) -> Result<Gaussian> {
        self.check_class(class)?;
        self.components.select(&[class], vec![1.0]).into_whole(context).map(Gaussian)
    }

    /// The mixture of one class, as a model whose classes are its components.
    pub fn mixture(&self, class: usize, context: &Context) -> Result<Self> {
        self.check_class(class)?;
        Ok(Self::without_data(self.components.mixture_of(class).into_whole(context)?, None))
    }

    pub fn boundary(&self, a: usize, b: usize, context: &Context) -> Result<Boundary> {
        self.check_class(a.max(b))?;
        let (width, total) =
            (self.components.width(), self.components.weights[a] + self.components.weights[b]);
        ensure!(total > 0.0, "two classes of prior 0 have no boundary");
        require_memory(5.0 * (width * width) as f64, || format!("a boundary in {width} features"))?;
        let (first, second) = (self.components.covariances.of(a), self.components.covariances.of(b));
        let mut constant = first.log_determinant()
            - second.log_determinant()
            - 2.0 * (self.components.weights[a] / self.components.weights[b]).ln();
        let means = self.components.means.select(&[a, b]);
        let (quadratic, linear) = if self.components.covariances.shared().is_some() {
            let gap = means.relative_to(column(self.components.means(), a));
            let linear =
                first.solve(&Matrix::from_fn(width, 1, |j, _| gap[(j, 1)] - gap[(j, 0)]), context)?;
            constant -= dot(linear.as_slice(), column(self.components.means(), a))
                + dot(linear.as_slice(), column(self.components.means(), b));
            (Matrix::zeros(width, width), linear)
        } else {
            let identity = Matrix::identity(width, width);
            let mut quadratic = first.solve(&identity, context)? - second.solve(&identity, context)?;
            mirror_upper(&mut quadratic);
            let pull = |class| {
                self.components
                    .covariances
                    .of(class)
                    .solve(&self.components.means.select(&[class]).rounded, context)
            };
            let (towards_a, towards_b) = (pull(a)?, pull(b)?);
            constant += dot(towards_a.as_slice(), column(self.components.means(), a))
                - dot(towards_b.as_slice(), column(self.components.means(), b));
            (quadratic, towards_b - towards_a)
        };
        let pair = self
            .components
            .select(&[a, b], vec![self.components.weights[a] / total, self.components.weights[b] / total]);
        let pair = Self::without_data(pair, None);
        Ok(Boundary { quadratic, linear: linear.as_slice().to_vec(), constant, pair })
    }

    /// Jeffries–Matusita distances between all classes: 2(1 − exp(−Bhattacharyya)).
    pub fn separability(&self, context: &Context) -> Result<Matrix> {
        let (count, width) = (self.class_count(), self.components.width());
        require_memory(2.0 * (count * count) as f64, || format!("a table of {count} classes"))?;
        let mut means = self.components.means.relative_to(&self.components.means.median());
        if self.components.covariances.shared().is_some() {
            means = self.components.covariances.of(0).whiten(&means, context)?;
        }
        let bhattacharyya = |a: usize, b: usize, context: &Context| {
            let gap = Matrix::from_fn(width, 1, |j, _| means[(j, a)] - means[(j, b)]);
            if self.components.covariances.shared().is_some() {
                return Ok(gap.norm_squared() / 8.0);
            }
            let (first, second) = (self.components.covariances.of(a), self.components.covariances.of(b));
            let mut average = first.to_raw();
            average.blend(0.5, 0.5, second.to_raw().values());
            let problem = || Error::Class {
                class: a,
                problem: "has a covariance too near to singular to compare".into(),
            };
            let average = average.factor(Tolerance::STORED, context)?.ok_or_else(problem)?;
            let volumes =
                average.log_determinant() - first.log_determinant().midpoint(second.log_determinant());
            Ok((average.whiten(&gap, context)?.norm_squared() / 8.0 + volumes / 2.0).max(0.0))
        };
        let pair_cycles = if self.components.covariances.family() == Family::separate(Form::Full) {
            width * width * (width / 16 + 12)
        } else {
            20 * width
        };
        let mut table = Matrix::zeros(count, count);
        context.map(
            (count * count) as f64 * pair_cycles as f64,
            columns_mut(&mut table).enumerate().rev(),
            |(b, distances), context| {
                for (a, distance) in distances[..b].iter_mut().enumerate() {
                    context.check()?;
                    *distance = -2.0 * (-bhattacharyya(a, b, context)?).exp_m1();
                }
                Ok(())
            },
        )?;
        mirror_upper(&mut table);
        Ok(table)
    }

    /// For a shared covariance: Σ⁻¹(μ − m) in columns, and the intercepts that make those log posteriors
    /// up to a term for each row. Two classes get one column: the second less the first.
    pub fn coefficients(&self, context: &Context) -> Result<(Matrix, Vec<f64>)> {
        let (average, deviations) = self.components.about_average();
        let weights = self.components.covariances.of(0).solve(&deviations, context)?;
        let intercept = |(class, weights): (usize, &[f64])| {
            self.components.weights[class].ln()
                - dot(weights, column(&deviations, class)) / 2.0
                - dot(weights, average.rounded.as_slice())
        };
        let intercepts: Vec<f64> = columns(&weights).enumerate().map(intercept).collect();
        Ok(match intercepts[..] {
            [first, second] => (
                Matrix::from_fn(self.components.width(), 1, |j, _| weights[(j, 1)] - weights[(j, 0)]),
                vec![second - first],
            ),
            _ => (weights, intercepts),
        })
    }

    /// The projection on at most `most` of Fisher's axes. Its variances are their shares of the
    /// variance between classes.
    pub fn fisher_axes(&self, most: usize, context: &Context) -> Result<Transform> {
        let (covariance, (average, deviations)) =
            (self.components.covariances.of(0), self.components.about_average());
        let in_use = covariance.features_in_use();
        let mut between = covariance.whiten(&deviations, context)?.select_rows(&in_use);
        between
            .column_iter_mut()
            .zip(&self.components.weights)
            .for_each(|(mut mean, prior)| mean *= prior.sqrt());
        // The eigenproblem is solved in the span of the means, which is small when the classes are few.
        let span = orthonormal_basis(between.clone(), in_use.len().min(self.class_count()), context)?;
        let within_span = product(view(&span).transpose(), view(&between), context)?;
        let (variances, turn) =
            symmetric_eigen(product(view(&within_span), view(&within_span).transpose(), context)?, context)?;
        let count = most.min(in_use.len()).min(self.class_count() - 1);
        let mut axes = Matrix::zeros(self.components.width(), count);
        let directions = product(view(&span), view(&turn).subcols(0, count), context)?;
        for (axis, direction) in columns_mut(&mut axes).zip(columns(&directions)) {
            let sign = orientation(direction);
            in_use.iter().zip(direction).for_each(|(&j, value)| axis[j] = sign * value);
        }
        let total: f64 = variances.iter().map(|variance| variance.max(0.0)).sum();
        let shares = variances[..count]
            .iter()
            .map(|&variance| if variance > 0.0 { variance / total } else { 0.0 })
            .collect();
        Ok(Transform::projection(average, covariance.weights_in_units(&axes, context)?, shares))
    }
}
