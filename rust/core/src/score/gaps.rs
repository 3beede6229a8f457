//! Scoring rows on the features that they have.
//!
//! A tile is first scored as usual, which gives NaN for a row with a gap. That row's scores are then replaced, so
//! the sinks see little difference. A *frequent* pattern of gaps has a plan of its own, on the same kernel. For
//! any other, the absent features are projected out of each whitened row.

use std::borrow::Cow;

use fearless_simd::prelude::*;

use crate::linalg::map::Map;
use crate::linalg::matrix::{Matrix, column, columns, columns_mut};
use crate::linalg::means::Means;
use crate::linalg::patterns::{Patterns, deviations_without_gaps};
use crate::linalg::projection::Projection;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::score::picking::{lanes_where, list_lanes};
use crate::score::plan::Plan;
use crate::score::tile::Tile;
use crate::score::workspace::Workspace;
use crate::simd::dispatch::vectorize;
use crate::simd::vector::{VECTORS, lanes, line, set_line, splat};

/// The components, as rows with gaps need them. Rows and means are measured from the centre of the call's plan.
pub(crate) struct GapModel<'a> {
    /// One for each component, or one that all share, with its ln|Σ|.
    pub whitenings: Vec<(Cow<'a, Map>, f64)>,
    pub means: Means,
    pub in_use: Vec<bool>,
    /// Under a shared covariance, the whitened means. A further one is the reference of [`Terms::Relative`].
    pub whitened_means: Option<Matrix>,
    pub terms: Terms,
    pub frequent: Vec<FrequentPattern>,
}

/// What a score holds besides its squared distance.
pub(crate) enum Terms {
    Nothing,
    /// The marginal's ln|Σ|, and one of these for each component.
    Volume(Vec<f64>),
    /// One of these, less the squared distance from a reference point.
    Relative(Vec<f64>),
}

impl Terms {
    pub fn constant(&self, component: usize, log_determinant: f64) -> f64 {
        match self {
            Self::Nothing => 0.0,
            Self::Volume(penalties) => log_determinant + penalties[component],
            Self::Relative(penalties) => penalties[component],
        }
    }
}

pub(crate) struct FrequentPattern {
    /// Ignored features too.
    pub absent: Vec<usize>,
    pub features_present: usize,
    /// It has a line for each component, and gives no weight to an absent feature.
    pub plan: Plan,
    pub constants: Vec<f64>,
}

/// Makes the model when the first gap turns up, so that complete rows never pay for it.
pub(crate) trait GapSource: Sync {
    fn model(&self, context: &Context) -> Result<&GapModel<'_>>;
}

/// Rows of a tile that lack the same features.
pub(crate) struct GapGroup<'a> {
    pub rows: &'a [u32],
    /// Of those in use.
    pub features_present: usize,
    /// What each component's score holds besides its squared distance.
    pub constants: &'a [f64],
}

/// One thread's means of scoring the rows with gaps, and what it found in the last tile.
pub(crate) struct GapScorer<'a> {
    source: &'a dyn GapSource,
    /// For each strip, a bit for each row that has a gap and no score yet.
    unscored: Vec<u64>,
    gap_counts: Vec<f64>,
    /// The rows of all groups, where each group ends in them, and its features.
    rows: Vec<u32>,
    groups: Vec<(usize, usize)>,
    constants: Vec<f64>,
    /// One for each frequent pattern.
    workspaces: Vec<Option<Workspace<'a>>>,
    projection: Projection,
}

impl<'a> GapScorer<'a> {
    pub fn new(source: &'a dyn GapSource) -> Self {
        Self {
            source,
            unscored: Vec::new(),
            gap_counts: Vec::new(),
            rows: Vec::new(),
            groups: Vec::new(),
            constants: Vec::new(),
            workspaces: Vec::new(),
            projection: Projection::default(),
        }
    }

    pub fn groups(&self) -> impl Iterator<Item = GapGroup<'_>> {
        let count = self.constants.len() / self.groups.len().max(1);
        let mut start = 0;
        self.groups.iter().enumerate().map(move |(number, &(end, features_present))| GapGroup {
            rows: &self.rows[std::mem::replace(&mut start, end)..end],
            features_present,
            constants: &self.constants[number * count..][..count],
        })
    }

    /// Finds the packed rows that have a gap, and returns how many there are.
    pub fn find(&mut self, inputs: &Tile<f64>) -> usize {
        self.rows.clear();
        self.groups.clear();
        self.constants.clear();
        self.gap_counts.resize(inputs.strip_count() * inputs.strip_rows(), 0.0);
        self.unscored.resize(inputs.strip_count(), 0);
        vectorize!(inputs.simd(), simd => self.count_gaps(simd, inputs));
        self.unscored.iter().map(|bits| bits.count_ones() as usize).sum()
    }

    #[inline(always)]
    fn count_gaps<S: Simd>(&mut self, simd: S, inputs: &Tile<f64>) {
        let (strip_rows, zero) = (VECTORS * lanes::<S, f64>(simd), splat(simd, 0.0f64));
        for (strip, target) in self.gap_counts.chunks_exact_mut(strip_rows).enumerate() {
            let mut counts = [zero; VECTORS];
            for values in inputs.strip(strip).chunks_exact(strip_rows) {
                for (count, value) in counts.iter_mut().zip(&line::<S, f64>(simd, values)) {
                    *count = value.is_nan().select(*count + 1.0, *count);
                }
            }
            set_line(counts, target);
            self.unscored[strip] = inputs.lanes_in_use(strip)
                & lanes_where::<S, f64>(
                    simd,
                    target,
                    #[inline(always)]
                    |_, count| count.simd_gt(zero),
                );
        }
    }

    /// Gives the rows that were found their component scores.
    pub fn score(&mut self, workspace: &mut Workspace, context: &Context) -> Result<()> {
        let model = self.source.model(context)?;
        self.workspaces.resize_with(model.frequent.len(), || None);
        for (number, pattern) in model.frequent.iter().enumerate() {
            let start = self.rows.len();
            vectorize!(context.simd, simd => self.list_rows_of(simd, &pattern.absent, &workspace.inputs));
            if self.rows.len() == start {
                continue;
            }
            let own =
                self.workspaces[number].get_or_insert_with(|| Workspace::beside(&pattern.plan, workspace));
            own.inputs.set_to_rows_of(&workspace.inputs, &self.rows[start..]);
            pattern.absent.iter().for_each(|&feature| own.inputs.fill_line(feature, 0.0));
            own.score(&pattern.constants, context)?.scatter(
                0..pattern.constants.len(),
                workspace.component_scores_mut(),
                &self.rows[start..],
            );
            self.groups.push((self.rows.len(), pattern.features_present));
            self.constants.extend_from_slice(&pattern.constants);
        }
        let mut others = Vec::new();
        for (strip, &bits) in self.unscored.iter().enumerate() {
            list_lanes(bits, strip * workspace.inputs.strip_rows(), &mut others);
        }
        if others.is_empty() { Ok(()) } else { self.score_by_projection(model, &others, workspace, context) }
    }

    #[inline(always)]
    fn list_rows_of<S: Simd>(&mut self, simd: S, absent: &[usize], inputs: &Tile<f64>) {
        let strip_rows = VECTORS * lanes::<S, f64>(simd);
        for (strip, unscored) in self.unscored.iter_mut().enumerate().filter(|(_, bits)| **bits != 0) {
            let counts = &self.gap_counts[strip * strip_rows..];
            let mut bits = *unscored
                & lanes_where::<S, f64>(
                    simd,
                    counts,
                    #[inline(always)]
                    |_, count| count.simd_eq(absent.len() as f64),
                );
            for feature in absent {
                let values = &inputs.strip(strip)[feature * strip_rows..];
                bits &= lanes_where::<S, f64>(
                    simd,
                    values,
                    #[inline(always)]
                    |_, value| value.is_nan(),
                );
            }
            *unscored &= !bits;
            list_lanes(bits, strip * strip_rows, &mut self.rows);
        }
    }

    fn score_by_projection(
        &mut self,
        model: &GapModel,
        rows: &[u32],
        workspace: &mut Workspace,
        context: &Context,
    ) -> Result<()> {
        let (width, count) = model.means.rounded.shape();
        let mut points = Matrix::zeros(width, rows.len());
        for (point, &row) in columns_mut(&mut points).zip(rows) {
            point
                .iter_mut()
                .zip(workspace.inputs.row(row as usize))
                .for_each(|(target, value)| *target = value);
        }
        let patterns = Patterns::new(&points, &model.in_use);
        let groups: Vec<(&[usize], &[usize])> = patterns.groups().collect();
        let features_in_use = model.in_use.iter().filter(|&&is_in_use| is_in_use).count();
        let first_constant = self.constants.len();
        self.constants.resize(first_constant + groups.len() * count, 0.0);
        for (absent, members) in &groups {
            self.rows.extend(members.iter().map(|&member| rows[member]));
            self.groups.push((self.rows.len(), features_in_use - absent.len()));
        }
        let mut scores = Matrix::zeros(count, rows.len());
        for (number, (whitening, _)) in model.whitenings.iter().enumerate() {
            context.check()?;
            let deviations = match model.whitened_means {
                Some(_) => points.map(|value| if value.is_nan() { 0.0 } else { value }),
                None => {
                    vectorize!(context.simd, _simd => deviations_without_gaps(&points, &model.means, number))
                }
            };
            let whitened = whitening.apply_to_columns(&deviations, context)?;
            let task = ProjectedRows { model, number, whitened: &whitened, features_in_use };
            for (&group, constants) in groups.iter().zip(self.constants[first_constant..].chunks_mut(count)) {
                vectorize!(context.simd, simd => task.score(simd, &mut self.projection, group, constants, &mut scores));
            }
        }
        for (scores, &row) in columns(&scores).zip(rows) {
            workspace.component_scores_mut().set_row(row as usize, scores);
        }
        Ok(())
    }
}

/// Some rows under the whitening of one `number`.
struct ProjectedRows<'a> {
    model: &'a GapModel<'a>,
    number: usize,
    whitened: &'a Matrix,
    features_in_use: usize,
}

impl ProjectedRows<'_> {
    /// Scores the `rows` that lack the `absent` features, in the components that have this whitening.
    #[inline(always)]
    fn score<S: Simd>(
        &self,
        simd: S,
        projection: &mut Projection,
        (absent, rows): (&[usize], &[usize]),
        constants: &mut [f64],
        scores: &mut Matrix,
    ) {
        let (GapModel { whitened_means, terms, .. }, count) = (self.model, constants.len());
        let (whitening, log_determinant) = &self.model.whitenings[self.number];
        let components = if whitened_means.is_some() { 0..count } else { self.number..self.number + 1 };
        // A row without any feature gets exactly the priors.
        let is_empty = absent.len() == self.features_in_use;
        projection.reset(simd, whitening, if is_empty { &[] } else { absent });
        let log_determinant =
            if is_empty { 0.0 } else { log_determinant + projection.log_determinant_change };
        components
            .clone()
            .for_each(|component| constants[component] = terms.constant(component, log_determinant));
        for &row in rows {
            let whitened = column(self.whitened, row);
            let mean = |number: usize| whitened_means.as_ref().map_or(&[][..], |means| column(means, number));
            let reference = match terms {
                Terms::Relative(_) => projection.squared_distance(simd, whitened, mean(count)),
                _ => 0.0,
            };
            for component in components.clone() {
                let square = projection.squared_distance(simd, whitened, mean(component)) - reference;
                scores[(component, row)] = constants[component] + if is_empty { 0.0 } else { square };
            }
        }
    }
}
