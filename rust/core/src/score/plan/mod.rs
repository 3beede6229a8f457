//! A description compiled for the kernel, in float64 or float32.

pub mod description;
pub mod workspace;

use std::convert::identity;
use std::ops::Range;

use crate::linalg::map::Map;
use crate::linalg::matrix::{add_multiple, columns};
use crate::score::apply::weights::Weights;
use crate::score::plan::description::{Description, Distance, Formula, Metric};
use crate::score::tile::coordinates::Coordinates;
use crate::simd::kernel::BLOCK;
use crate::simd::vector::Real;
use crate::tuning::{
    CACHED_WEIGHT_BYTES, MOST_STRIPS_WITH_CACHED_WEIGHTS, MOST_STRIPS_WITH_DISTANT_WEIGHTS,
    TILE_BYTES_FOR_ONE_SCORE, TILE_BYTES_FOR_SEVERAL_SCORES, TILE_BYTES_WITH_DISTANT_WEIGHTS,
};

/// A mean may be folded into the biases while that cancels no more than three digits.
const FOLDING_LIMIT: f64 = 1e3;

pub(crate) struct Plan<T = f64> {
    /// Rows are moved to these as they are packed into a tile.
    pub(super) coordinates: Coordinates<T>,
    pub(super) maps: Maps<T>,
    /// The components of each class, if a class can have several.
    pub(super) members: Option<Vec<Range<usize>>>,
    /// Kernel steps for one strip.
    steps: usize,
}

/// What is done to a packed tile.
pub(crate) enum Maps<T> {
    /// The scores are the outputs of one map.
    Affine(Weights<T>),
    /// Each score is the squared length of one map's outputs.
    Distances(Vec<Weights<T>>),
    /// The same for components that are too far apart to share a centre. Each subtracts its own mean first.
    DistancesFromOwnMeans { means: Vec<Vec<T>>, components: Vec<Weights<T>> },
    /// The same for components that all start from the outputs of one map. The squared length of a
    /// component's correction, if it has one, is taken off its score.
    SharedDistances { shared: Weights<T>, components: Vec<Weights<T>>, corrections: Vec<Option<Weights<T>>> },
}

impl<T> Maps<T> {
    /// The maps whose squared lengths are the scores. An affine plan has none.
    pub fn components(&self) -> &[Weights<T>] {
        match self {
            Self::Affine(_) => &[],
            Self::Distances(components)
            | Self::DistancesFromOwnMeans { components, .. }
            | Self::SharedDistances { components, .. } => components,
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Weights<T>> {
        let first = match self {
            Self::Affine(first) | Self::SharedDistances { shared: first, .. } => Some(first),
            _ => None,
        };
        first.into_iter().chain(self.components()).chain(self.corrections().iter().flatten())
    }

    /// One for each component, or none.
    pub fn corrections(&self) -> &[Option<Weights<T>>] {
        if let Self::SharedDistances { corrections, .. } = self { corrections } else { &[] }
    }
}

impl Plan {
    /// The point from which packed rows are measured.
    pub fn centre(&self) -> Vec<f64> {
        self.coordinates.centre()
    }

    /// The components of one class.
    pub fn members_of(&self, class: usize) -> Range<usize> {
        self.members.as_ref().map_or(class..class + 1, |members| members[class].clone())
    }

    pub fn new(description: &Description) -> Self {
        let centre = description.centre;
        let unscaled = vec![1.0; centre.len()];
        let is_far =
            |component: &Distance| component.bias_terms(centre).iter().any(|&size| size > FOLDING_LIMIT);
        match &description.scores {
            Formula::Distances(components) if components.iter().any(is_far) => {
                let about_own_mean =
                    |each: &Distance| Weights::new(each.map, &each.bias_about(each.mean), identity);
                let maps = Maps::DistancesFromOwnMeans {
                    means: components.iter().map(|component| component.mean.to_vec()).collect(),
                    components: components.iter().map(about_own_mean).collect(),
                };
                Self::of(description, Coordinates::new(&vec![0.0; centre.len()], unscaled), maps)
            }
            _ => Self::about(description, centre, unscaled, identity),
        }
    }
}

impl<T: Real> Plan<T> {
    /// The plan for rows that are packed as (x − `centre`) · `scale`. Each scale is a power of two, or 0.
    pub fn about(
        description: &Description,
        centre: &[f64],
        scale: Vec<f64>,
        round: impl Fn(f64) -> T,
    ) -> Self {
        let is_unscaled = scale.iter().all(|&scale| scale == 1.0);
        let weights = |map: &Map, bias: &[f64]| match is_unscaled {
            true => Weights::new(map, bias, &round),
            false => Weights::new(&map.for_scaled_inputs(&scale), bias, &round),
        };
        let shift: Vec<f64> =
            centre.iter().zip(description.centre).map(|(ours, theirs)| ours - theirs).collect();
        let shifted = |map: &Map, bias: &[f64]| {
            let mut bias = bias.to_vec();
            if shift.iter().any(|&shift| shift != 0.0) {
                add_multiple(&mut bias, 1.0, &map.apply(&shift));
            }
            weights(map, &bias)
        };
        let maps = match &description.scores {
            Formula::Affine { map, bias } => Maps::Affine(shifted(map, bias)),
            Formula::Distances(components) => Maps::Distances(
                components.iter().map(|each| weights(each.map, &each.bias_about(centre))).collect(),
            ),
            Formula::SharedDistances { map, points, metrics } => {
                let about = |map: &Map, point: &[f64]| {
                    Weights::new(map, &map.sum_terms(point, |weight, x| -weight * x), &round)
                };
                let unscaled = Map::diagonal(vec![1.0; map.outputs()]);
                let scales_of = |number: usize| metrics.get(number).map_or(&unscaled, |metric| metric.scales);
                let correct =
                    |(metric, point): (&Metric, &[f64])| metric.correction.map(|map| about(map, point));
                Maps::SharedDistances {
                    shared: shifted(map, &vec![0.0; map.outputs()]),
                    components: columns(points)
                        .enumerate()
                        .map(|(number, point)| about(scales_of(number), point))
                        .collect(),
                    corrections: metrics.iter().zip(columns(points)).map(correct).collect(),
                }
            }
        };
        Self::of(description, Coordinates::new(centre, scale), maps)
    }

    fn of(description: &Description, coordinates: Coordinates<T>, maps: Maps<T>) -> Self {
        Self {
            steps: maps.all().map(Weights::steps).sum(),
            coordinates,
            maps,
            members: description.members.map(<[_]>::to_vec),
        }
    }

    /// Scores for each row: one for each class.
    pub fn lines(&self) -> usize {
        self.members.as_ref().map_or(self.outputs(), Vec::len)
    }

    /// What the maps give for each row, before the components of a class are merged.
    pub fn outputs(&self) -> usize {
        match &self.maps {
            Maps::Affine(map) => map.outputs(),
            maps => maps.components().len(),
        }
    }

    pub fn width(&self) -> usize {
        self.coordinates.width()
    }

    pub fn steps(&self) -> usize {
        self.steps
    }

    /// A rough count, to decide how to cut the work.
    pub fn cycles_per_row(&self) -> f64 {
        (self.steps / 2 + self.width() + 4 * self.outputs() + 4) as f64
    }

    /// A tile spreads the cost of starting each component, and of fetching its weights, over many rows.
    pub fn strips_in_a_tile(&self, strip_rows: usize) -> usize {
        let weight_bytes = self.steps * BLOCK * size_of::<T>();
        let (tile_bytes, most_strips) = if weight_bytes > CACHED_WEIGHT_BYTES {
            let (least, most) = TILE_BYTES_WITH_DISTANT_WEIGHTS;
            (weight_bytes.clamp(least, most), MOST_STRIPS_WITH_DISTANT_WEIGHTS)
        } else if self.maps.components().len() > 1 {
            (TILE_BYTES_FOR_SEVERAL_SCORES, MOST_STRIPS_WITH_CACHED_WEIGHTS)
        } else {
            (TILE_BYTES_FOR_ONE_SCORE, MOST_STRIPS_WITH_CACHED_WEIGHTS)
        };
        let strip_bytes = (self.width() + self.outputs()) * strip_rows * size_of::<T>();
        (tile_bytes / strip_bytes).clamp(1, most_strips)
    }
}
