//! Scoring in float64 only the components that contend for a row. Pruning in float32 finds out which those are.

use fearless_simd::prelude::*;

use crate::runtime::error::Result;
use crate::runtime::level::SimdLevel;
use crate::score::float32::pruning::{Pruner, Pruning, cost_of};
use crate::score::float32::screen::Screen;
use crate::score::plan::Plan;
use crate::score::plan::workspace::Workspace;
use crate::score::sweep::Place;
use crate::score::tile::Tile;
use crate::score::tile::lowest::lowest;
use crate::score::tile::row_store::RowStore;
use crate::simd::dispatch::vectorize;
use crate::simd::vector::{VECTORS, lanes, set_line};
use crate::tuning::{REPACKED_VALUES, REPACKING_COST};

/// How a call is pruned.
#[derive(Clone, Copy)]
pub(crate) struct Pruned<'a> {
    pub pruning: &'a Pruning,
    /// The plain screen, which packs the rows.
    pub screen: &'a Screen,
    /// A component that trails a row's best by more than this makes no difference to the result.
    pub margin: f64,
}

pub(crate) struct Contenders<'a> {
    pruned: Pruned<'a>,
    pruner: Pruner<'a>,
    screened: Tile<f32>,
    /// The float64 rows, and a workspace for some of them.
    store: RowStore<f64>,
    workspace: Workspace<'a>,
    lines: Vec<usize>,
    rows: Vec<u32>,
}

impl<'a> Contenders<'a> {
    pub fn new(pruned: Pruned<'a>, plan: &'a Plan, simd: SimdLevel, tile_rows: usize) -> Self {
        let packed_rows = (REPACKED_VALUES / 2 / plan.width())
            .clamp(1, tile_rows)
            .next_multiple_of(simd.strip_rows::<f64>());
        Self {
            pruned,
            pruner: Pruner::new(pruned.pruning, pruned.margin, simd, tile_rows),
            screened: Tile::new(simd, plan.width(), tile_rows),
            store: RowStore::new(plan.width(), tile_rows),
            workspace: Workspace::with_tile_rows(plan, simd, packed_rows),
            lines: (0..plan.width()).collect(),
            rows: Vec::new(),
        }
    }

    /// Gives the packed rows of `workspace` their component scores. One that does not contend is infinite.
    pub fn score(&mut self, workspace: &mut Workspace, tile: &Place, constants: &[f64]) -> Result<()> {
        let Place { rows, range, context } = tile;
        self.screened.pack(rows, range.clone(), &self.pruned.screen.plan.coordinates, None);
        self.pruner.score(&self.screened, context)?;
        vectorize!(context.simd, simd => self.lower_cut_offs(simd));
        self.store.fill(&workspace.inputs, &self.lines);
        let scores = workspace.component_scores_mut();
        scores.update(|_| f64::INFINITY);
        for (component, &constant) in constants.iter().enumerate() {
            self.pruner.scores.list_rows_up_to(component, &self.pruner.cut_offs, &mut self.rows);
            for rows in self.rows.chunks(self.workspace.tile_rows()) {
                self.store.pack(rows, self.lines.len(), &mut self.workspace.inputs);
                self.workspace.score_component(component, constant, context)?;
                self.workspace.component_scores().scatter(component..component + 1, scores, rows);
            }
            self.pruner.work +=
                self.rows.len() as f64 * 2.0 * cost_of(&(0..self.lines.len()), REPACKING_COST);
        }
        Ok(())
    }

    /// Bases each cut-off on the row's best score, which its guess may not have had.
    #[inline(always)]
    fn lower_cut_offs<S: Simd>(&mut self, simd: S) {
        let (Pruner { scores, cut_offs, lengths, .. }, strip_rows) =
            (&mut self.pruner, VECTORS * lanes::<S, f32>(simd));
        for strip in 0..scores.strip_count() {
            set_line(
                lowest::<S, f32>(simd, scores.strip(strip), |_, _, _| ()).score,
                &mut cut_offs[strip * strip_rows..],
            );
        }
        self.pruned.pruning.screen.raise_to_cut_offs(simd, cut_offs, lengths, self.pruned.margin as f32);
    }

    /// What all the tiles so far have cost, in float32 multiply-adds.
    pub fn work(&self) -> f64 {
        self.pruner.work
    }
}
