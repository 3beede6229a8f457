//! The E-step of EM, and the sums that its M-step needs, in one pass.
//!
//! Each row's scores become its *responsibilities*: its shares in the components. The row is then added to each
//! component's moments with that share as its weight. Only one span's responsibilities exist at a time.

use crate::data::batch::Batch;
use crate::data::copy::read_rows;
use crate::data::piece::Piece;
use crate::linalg::matrix::Matrix;
use crate::moments::panel::join::Segment;
use crate::moments::soft::SoftMoments;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::decide::calibration::Calibration;
use crate::score::decide::posterior::Posterior;
use crate::score::decide::scorer::{Scorer, Scoring};
use crate::score::em::responsibilities::Responsibilities;
use crate::score::em::tile_moments::TileMoments;
use crate::score::plan::workspace::Workspace;
use crate::score::sweep::{Place, Reducer, Sink, sweep_and_reduce, sweep_span};
use crate::score::tile::Tile;
use crate::score::tile::coordinates::Coordinates;
use crate::tuning::{
    FEWEST_ROUND_PARTS, MOST_PARTS, PART_ROWS_PER_CLASS, PART_ROWS_PER_MATRIX, SHORTEST_ROUND_PART_CYCLES,
    SPAN_GRAIN,
};

/// How a row is shared among the components.
#[derive(Clone, Copy, Debug)]
pub enum Assignment {
    /// All of it goes to the best, as in k-means.
    Hard,
    /// By the posteriors. A share up to `negligible` is passed over, which spares most of the work.
    ///
    /// The scores are divided by the `temperature`. It is 1 in plain EM, and above that components overlap more.
    Soft { negligible: f64, temperature: f64 },
}

impl Assignment {
    pub(crate) fn temperature(self) -> f64 {
        match self {
            Self::Hard => 1.0,
            Self::Soft { temperature, .. } => temperature,
        }
    }
}

/// What one round of EM learns from some rows. Those of two sets of rows add.
#[derive(Clone)]
pub struct Expectation {
    /// One class for each component. A component that got no row has none.
    pub(crate) moments: Moments,
    /// Σw·(−2 ln p(x)), less the normal density's constant. Only a soft assignment at temperature 1 has it.
    /// A refining round has its loss here.
    pub(crate) deviance: f64,
}

impl Expectation {
    pub(crate) fn of_no_rows(structure: Structure, width: usize, count: usize) -> Result<Self> {
        Ok(Self { moments: Moments::without_distinct_rows(structure, width, count)?, deviance: 0.0 })
    }

    pub fn add(&mut self, other: &Self, context: &Context) -> Result<()> {
        let shape = |moments: &Moments| (moments.structure(), moments.width(), moments.class_count());
        ensure!(shape(&self.moments) == shape(&other.moments), "cannot add rounds of different mixtures");
        self.deviance += other.deviance;
        self.moments.merge(&other.moments, 0.., context)
    }
}

struct ExpectationSink<'a> {
    batch: &'a Batch<'a>,
    assignment: Assignment,
    scorer: Scorer<'a>,
    deviance: f64,
    /// The span's first row.
    first_row: usize,
    responsibilities: Responsibilities,
    /// The two ways to sum: over all rows of the span, or over those that are picked out for a component.
    all_rows: TileMoments<'a>,
    picked_rows: SoftMoments,
    /// The span's rows for the first way, once a component needs them.
    packed: Option<Tile<f64>>,
    /// One component's rows and weights for the second.
    members: Vec<u32>,
    weights: Vec<f64>,
    /// The span as float64, where its rows are not contiguous in the input.
    copy: Vec<f64>,
}

/// One round over `batch`, whose rows must have been checked. `scoring` has a line for each component,
/// and `means` a column.
pub(crate) fn expect(
    scoring: Scoring,
    means: &Matrix,
    assignment: Assignment,
    structure: Structure,
    batch: &Batch,
    context: &Context,
) -> Result<Expectation> {
    let (height, width, count) = (batch.rows.height(), batch.rows.width(), scoring.plan.lines());
    batch.check_shapes(1)?;
    let calibration = &Calibration::at(assignment.temperature());
    let new_sink = |workspace: &Workspace| ExpectationSink {
        batch,
        assignment,
        scorer: Scorer::new(Scoring { calibration, ..scoring }, workspace),
        deviance: 0.0,
        first_row: 0,
        responsibilities: Responsibilities::new(context.simd, count, scoring.pace().span_rows().min(height)),
        all_rows: TileMoments::new(structure, means),
        picked_rows: SoftMoments::new(structure, width, height, context),
        packed: None,
        members: Vec::new(),
        weights: Vec::new(),
        copy: Vec::new(),
    };
    sweep_round(scoring, structure, count, batch, context, new_sink)
}

/// The sweep of a round, whose sinks sum moments of `count` classes.
pub(super) fn sweep_round<S: Reducer<Total = Expectation>>(
    scoring: Scoring,
    structure: Structure,
    count: usize,
    batch: &Batch,
    context: &Context,
    new_sink: impl Fn(&Workspace) -> S + Sync,
) -> Result<Expectation> {
    let (height, width) = (batch.rows.height(), batch.rows.width());
    // The total, and the parts that the threads hold.
    structure.require_memory(width, count, 1.0 + 3.0 * context.threads_for(f64::MAX) as f64)?;
    let fewest_rows = (SHORTEST_ROUND_PART_CYCLES / scoring.plan.cycles_per_row()) as usize;
    let part_rows = (height / MOST_PARTS)
        .max(fewest_rows)
        .max(PART_ROWS_PER_MATRIX)
        .max((PART_ROWS_PER_CLASS * count.max(width)).min(height.div_ceil(FEWEST_ROUND_PARTS)))
        .next_multiple_of(scoring.pace().tile_rows.unwrap_or(SPAN_GRAIN));
    let total = sweep_and_reduce(scoring.plan, scoring.pace(), batch.rows, part_rows, context, new_sink)?;
    total.map_or_else(|| Expectation::of_no_rows(structure, width, count), Ok)
}

impl Sink<()> for ExpectationSink<'_> {
    const TAKES_GAPS: bool = true;

    fn take_span(&mut self, workspace: &mut Workspace, span: &Place, (): ()) -> Result<()> {
        self.first_row = span.range.start;
        self.responsibilities.begin_span(self.batch, span)?;
        sweep_span(self, workspace, span, ())?;
        self.add_to_components(span)
    }

    fn take_tile(&mut self, workspace: &mut Workspace, tile: &Place, (): ()) -> Result<()> {
        let (start, height) = (tile.range.start - self.first_row, tile.range.len());
        let weights = &self.responsibilities.row_weights[start..][..height];
        if !self.scorer.try_rank(workspace, tile)?
            && let Some(row) = (0..height).find(|&row| weights[row] > 0.0 && !self.scorer.is_trusted(row))
        {
            return Err(tile.rows.unscorable(tile.range.start + row));
        }
        let posterior = &mut self.scorer.posterior;
        let Assignment::Soft { negligible, .. } = self.assignment else {
            self.responsibilities.give_to_winners(start, &posterior.winner[..height]);
            return Ok(());
        };
        posterior.sum::<true>(&mut workspace.scores);
        self.deviance += deviance(weights, posterior);
        self.responsibilities.share(start, &workspace.scores, &posterior.total, negligible);
        Ok(())
    }
}

/// Σw·(best − 2 ln total).
fn deviance(weights: &[f64], Posterior { best, total, .. }: &Posterior) -> f64 {
    // Rows of one weight share a logarithm. No total exceeds the number of components, so no product overflows.
    const ROWS: usize = 16;
    let of_rows = |((weights, best), totals): ((&[f64], &[f64]), &[f64])| {
        let (best, totals) = (&best[..weights.len()], &totals[..weights.len()]);
        if weights[0] > 0.0 && weights.iter().fold(true, |all, &weight| all & (weight == weights[0])) {
            return weights[0] * (best.iter().sum::<f64>() - 2.0 * totals.iter().product::<f64>().ln());
        }
        let counted = (0..weights.len()).filter(|&row| weights[row] > 0.0);
        counted.map(|row| weights[row] * (best[row] - 2.0 * totals[row].ln())).sum()
    };
    weights.chunks(ROWS).zip(best.chunks(ROWS)).zip(total.chunks(ROWS)).map(of_rows).sum()
}

impl ExpectationSink<'_> {
    fn add_to_components(&mut self, Place { rows, range, context }: &Place) -> Result<()> {
        let (shares, width) = (&self.responsibilities, rows.width());
        self.picked_rows.prepare(shares.weights.lines())?;
        let (mut is_packed, mut is_copied) = (false, false);
        for component in 0..shares.weights.lines() {
            context.check()?;
            let member_count = shares.member_count(component);
            if member_count == 0.0 {
                continue;
            }
            if self.all_rows.pays(member_count, range.len(), context.simd) {
                let packed = self
                    .packed
                    .get_or_insert_with(|| Tile::new(context.simd, width, shares.weights.most_rows()));
                if !std::mem::replace(&mut is_packed, true) {
                    packed.pack(
                        rows,
                        range.clone(),
                        &Coordinates::new(&vec![0.0; width], vec![1.0; width]),
                        None,
                    );
                }
                if self.all_rows.try_add(component, packed, &shares.weights) {
                    continue;
                }
            }
            let dense = rows.dense(range.clone());
            if dense.is_none() && !std::mem::replace(&mut is_copied, true) {
                self.copy.resize(range.len() * width, 0.0);
                read_rows(context.simd, rows, range.clone(), &mut self.copy);
            }
            let source = dense.unwrap_or_else(|| Piece::row_major(&self.copy, width));
            shares.list_members(component, &mut self.members, &mut self.weights);
            self.picked_rows.add(
                component,
                &Segment { source, rows: &self.members, weights: &self.weights },
                context,
            )?;
        }
        Ok(())
    }
}

impl Reducer for ExpectationSink<'_> {
    type Total = Expectation;

    fn take_total(&mut self, context: &Context) -> Result<Expectation> {
        let mut moments = self.picked_rows.take(context)?;
        if let Some(others) = self.all_rows.take()? {
            moments.merge(&others, 0.., context)?;
        }
        Ok(Expectation { moments, deviance: std::mem::take(&mut self.deviance) })
    }

    fn add(total: &mut Expectation, later: Expectation, context: &Context) -> Result<()> {
        total.add(&later, context)
    }
}
