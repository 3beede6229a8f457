//! Scoring rows on the features that they have.
//!
//! A tile is first scored as usual, which gives NaN for a row with a gap. That row's scores are then replaced, so
//! the sinks see little difference. A *frequent* pattern of gaps has a plan of its own, on the same kernel. The
//! *rare* ones are scored row by row. So are the rows in which a total stands in for a part that is absent.

pub mod rare_patterns;

use fearless_simd::prelude::*;

use crate::linalg::dependents::Dependents;
use crate::linalg::matrix::{Matrix, columns, columns_mut};
use crate::linalg::patterns::Patterns;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::score::gaps::rare_patterns::{Group, RarePatternModel};
use crate::score::plan::Plan;
use crate::score::plan::workspace::Workspace;
use crate::score::tile::Tile;
use crate::score::tile::picking::{lanes_where, list_lanes};
use crate::simd::dispatch::vectorize;
use crate::simd::vector::{VECTORS, lanes, line, set_line, splat};

pub(crate) struct FrequentPattern {
    /// Ignored features too.
    pub absent: Vec<usize>,
    /// The features in use that are left. They are the inputs of the plan, which has a line for each component.
    pub present: Vec<usize>,
    pub plan: Plan,
    pub constants: Vec<f64>,
}

/// Makes each of its parts when a row first needs it, so that complete rows never pay for them.
///
/// Rows and means are measured from the centre of the call's plan.
pub(crate) trait GapSource: Sync {
    fn frequent_patterns(&self, context: &Context) -> Result<&[FrequentPattern]>;
    fn rare_patterns(&self, context: &Context) -> Result<&RarePatternModel<'_>>;
    /// The ignored features that follow from others, and the spread of each feature.
    fn dependents(&self) -> Option<(&Dependents, &[f64])>;
    /// The model in which those are in use.
    fn with_dependents(&self, context: &Context) -> Result<&RarePatternModel<'_>>;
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
        self.score_by_dependents(workspace, context)?;
        let frequent = self.source.frequent_patterns(context)?;
        self.workspaces.resize_with(frequent.len(), || None);
        for (number, pattern) in frequent.iter().enumerate() {
            let start = self.rows.len();
            vectorize!(context.simd, simd => self.list_rows_of(simd, &pattern.absent, &workspace.inputs));
            if self.rows.len() == start {
                continue;
            }
            let own =
                self.workspaces[number].get_or_insert_with(|| Workspace::beside(&pattern.plan, workspace));
            own.inputs.set_to_part_of(&workspace.inputs, &pattern.present, &self.rows[start..]);
            own.score(&pattern.constants, context)?.scatter(
                0..pattern.constants.len(),
                workspace.component_scores_mut(),
                &self.rows[start..],
            );
            self.groups.push((self.rows.len(), pattern.present.len()));
            self.constants.extend_from_slice(&pattern.constants);
        }
        let mut others = Vec::new();
        for (strip, &bits) in self.unscored.iter().enumerate() {
            list_lanes(bits, strip * workspace.inputs.strip_rows(), &mut others);
        }
        if others.is_empty() {
            return Ok(());
        }
        let points = points_of(&workspace.inputs, &others);
        self.score_row_by_row(self.source.rare_patterns(context)?, &points, &others, workspace, context)
    }

    /// Scores the rows in which a dependent feature tells something of an absent one.
    fn score_by_dependents(&mut self, workspace: &mut Workspace, context: &Context) -> Result<()> {
        let Some((dependents, spreads)) = self.source.dependents() else { return Ok(()) };
        let (inputs, strip_rows) = (&workspace.inputs, workspace.inputs.strip_rows());
        let parts: Vec<usize> = (0..inputs.lines()).filter(|&j| dependents.has_part(j)).collect();
        let mut rows = Vec::new();
        for (strip, &unscored) in self.unscored.iter().enumerate() {
            let lacking = vectorize!(context.simd, simd => {
                parts.iter().fold(0, |lanes, &part| lanes | lanes_without(simd, inputs, strip, part))
            });
            list_lanes(unscored & lacking, strip * strip_rows, &mut rows);
        }
        let mut points = points_of(inputs, &rows);
        let helped: Vec<usize> = (columns_mut(&mut points).enumerate())
            .filter_map(|(number, point)| dependents.keep_informative(point, spreads).then_some(number))
            .collect();
        if helped.is_empty() {
            return Ok(());
        }
        let rows: Vec<u32> = helped.iter().map(|&number| rows[number]).collect();
        rows.iter()
            .for_each(|&row| self.unscored[row as usize / strip_rows] &= !(1 << (row as usize % strip_rows)));
        let model = self.source.with_dependents(context)?;
        self.score_row_by_row(model, &points.select_columns(&helped), &rows, workspace, context)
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
            for &feature in absent {
                bits &= lanes_without(simd, inputs, strip, feature);
            }
            *unscored &= !bits;
            list_lanes(bits, strip * strip_rows, &mut self.rows);
        }
    }

    /// Scores some `rows` of the tile, whose values are the columns of `points`.
    fn score_row_by_row(
        &mut self,
        model: &RarePatternModel,
        points: &Matrix,
        rows: &[u32],
        workspace: &mut Workspace,
        context: &Context,
    ) -> Result<()> {
        let patterns = Patterns::new(points, &model.in_use);
        let groups: Vec<Group> = patterns.groups().collect();
        for (absent, members) in &groups {
            self.rows.extend(members.iter().map(|&member| rows[member]));
            self.groups.push((self.rows.len(), model.features_in_use - absent.len()));
        }
        let (scores, constants) = model.score(points, &groups, context)?;
        self.constants.extend_from_slice(constants.as_slice());
        for (scores, &row) in columns(&scores).zip(rows) {
            workspace.component_scores_mut().set_row(row as usize, scores);
        }
        Ok(())
    }
}

/// A bit for each row of a strip that lacks the `feature`.
#[inline(always)]
fn lanes_without<S: Simd>(simd: S, inputs: &Tile<f64>, strip: usize, feature: usize) -> u64 {
    let values = &inputs.strip(strip)[feature * inputs.strip_rows()..];
    lanes_where::<S, f64>(
        simd,
        values,
        #[inline(always)]
        |_, value| value.is_nan(),
    )
}

/// Some `rows` of a tile, each in a column.
fn points_of(inputs: &Tile<f64>, rows: &[u32]) -> Matrix {
    let mut points = Matrix::zeros(inputs.lines(), rows.len());
    for (point, &row) in columns_mut(&mut points).zip(rows) {
        point.iter_mut().zip(inputs.row(row as usize)).for_each(|(target, value)| *target = value);
    }
    points
}
