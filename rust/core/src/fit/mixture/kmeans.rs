//! k-means, as the start of a mixture.
//!
//! It is a mixture whose components share one covariance, and which gives each row wholly to the nearest mean.
//! So it runs on the same engine, and that covariance says how distances are measured.

use crate::estimate::covariance::{Covariance, Covariances};
use crate::fit::em::{Step, converge};
use crate::fit::sample::RowSample;
use crate::fit::source::{Round, Source};
use crate::linalg::matrix::{Matrix, column};
use crate::linalg::means::Means;
use crate::models::components::Components;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::random::{another_seed, uniform};

/// The means have settled when their squared moves sum to less than this, for each feature.
const SETTLED_MOVE: f64 = 1e-4;

pub(crate) struct KMeans<'a> {
    pub sample: &'a RowSample,
    pub metric: &'a Covariance,
    pub most_rounds: usize,
}

/// Components at these `means`, of equal weight.
pub(crate) fn clusters_at(means: Matrix, metric: &Covariance) -> Components {
    let count = means.ncols();
    Components::new(Means::exact(means), Covariances::Shared(metric.clone()), vec![1.0 / count as f64; count])
}

impl KMeans<'_> {
    /// `count` components, or as many as the sample has distinct rows.
    pub fn run(&self, count: usize, seed: u64, context: &Context) -> Result<Components> {
        let start = clusters_at(self.seeds(count, seed, context)?, self.metric);
        let move_means = |mut moments: Moments, clusters: Components, _| {
            // A cluster that has lost all its rows stays where it is.
            let mut means = clusters.means().clone();
            let present = moments.drop_empty_classes();
            present
                .iter()
                .zip(moments.means().rounded.column_iter())
                .for_each(|(&k, mean)| means.set_column(k, &mean));
            let moves = clusters.covariances.of(0).whiten(&(&means - clusters.means()), context)?;
            let has_settled = moves.norm_squared() <= SETTLED_MOVE * moves.nrows() as f64;
            Ok(Step { components: clusters_at(means, self.metric), has_settled })
        };
        Ok(converge(start, self.most_rounds, |clusters, _| self.assign(clusters, context), move_means)?
            .components)
    }

    /// The tightest clusters of so many runs.
    pub fn best_of(&self, runs: usize, count: usize, seed: u64, context: &Context) -> Result<Components> {
        let run = |number: usize| {
            let clusters = self.run(count, another_seed(seed, number as u64), context)?;
            let within = self.assign(&clusters, context)?.variances(None, 0.0)?;
            let in_units = within
                .iter()
                .zip(self.metric.variances())
                .filter(|(_, unit)| *unit > 0.0)
                .map(|(within, unit)| within / unit);
            Ok((in_units.sum::<f64>(), clusters))
        };
        let keep_tighter = |best: (f64, Components), number| {
            run(number).map(|other| if other.0 < best.0 { other } else { best })
        };
        Ok((1..runs).try_fold(run(0)?, keep_tighter)?.1)
    }

    /// The moments of the rows that are nearest to each mean.
    fn assign(&self, clusters: &Components, context: &Context) -> Result<Moments> {
        Ok(self.sample.expect(Round::nearest(clusters, Structure::Diagonal), context)?.moments)
    }

    /// Greedy k-means++ (Arthur and Vassilvitskii, 2007). A few rows are drawn in proportion to their squared
    /// distance from the seeds so far, and the one that lowers the sum of those most is the next seed.
    fn seeds(&self, count: usize, seed: u64, context: &Context) -> Result<Matrix> {
        let (weights, width) = (&self.sample.weights, self.sample.width());
        let row = |number: usize| &self.sample.values[number * width..][..width];
        let tries = 2 + (count as f64).ln() as usize;
        let mut random = (0..).map(|position| uniform(seed, position));
        let (mut seeds, mut nearest) = (Vec::new(), vec![f64::INFINITY; weights.len()]);
        let mut chances = weights.clone();
        while seeds.len() < count * width {
            let draws = random.by_ref().take(if seeds.is_empty() { 1 } else { tries });
            let Some(candidates) = weighted_choices(&chances, draws) else { break };
            let points = Matrix::from_iterator(
                width,
                candidates.len(),
                candidates.iter().flat_map(|&number| self.sample.row_without_gaps(number)),
            );
            let squares =
                clusters_at(points.clone(), self.metric).squared_distances(&self.sample.values, context)?;
            let potential = |k: usize| {
                (0..weights.len()).map(|i| weights[i] * nearest[i].min(squares[(k, i)])).sum::<f64>()
            };
            let potentials: Vec<f64> = (0..candidates.len()).map(potential).collect();
            let best =
                (0..candidates.len()).min_by(|&a, &b| potentials[a].total_cmp(&potentials[b])).unwrap_or(0);
            let chosen = column(&points, best);
            seeds.extend_from_slice(chosen);
            let is_seed =
                |row: &[f64]| row.iter().zip(chosen).all(|(value, seed)| value == seed || value.is_nan());
            for (i, nearest) in nearest.iter_mut().enumerate() {
                // Rounding can leave a copy of the seed a tiny distance away.
                *nearest = if is_seed(row(i)) { 0.0 } else { nearest.min(squares[(best, i)]) };
                chances[i] = weights[i] * *nearest;
            }
        }
        Ok(Matrix::from_vec(width, seeds.len() / width, seeds))
    }
}

/// For each of the `draws` in [0, 1), a position in proportion to its chance. `None` if all chances are 0.
fn weighted_choices(chances: &[f64], draws: impl Iterator<Item = f64>) -> Option<Vec<usize>> {
    let last = chances.iter().rposition(|&chance| chance > 0.0)?;
    let mut total = 0.0;
    let running_totals: Vec<f64> = chances
        .iter()
        .map(|chance| {
            total += chance;
            total
        })
        .collect();
    Some(draws.map(|draw| running_totals.partition_point(|&sum| sum <= draw * total).min(last)).collect())
}
