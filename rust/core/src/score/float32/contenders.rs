//! Scoring in float64 only the components that contend for a row. Pruning in float32 finds out which those are.

use crate::runtime::error::Result;
use crate::runtime::level::SimdLevel;
use crate::score::float32::pruning::{PartialScores, Pruning};
use crate::score::plan::Plan;
use crate::score::plan::workspace::Workspace;
use crate::score::sweep::Place;
use crate::score::tile::Tile;
use crate::score::tile::coordinates::Coordinates;
use crate::score::tile::row_store::RowStore;
use crate::tuning::REPACKED_VALUES;

pub(crate) struct Contenders<'a> {
    /// The float32 rows, the coordinates that they are packed in, and their scores.
    screened: Tile<f32>,
    coordinates: &'a Coordinates<f32>,
    partial: PartialScores<'a>,
    /// The float64 rows, and a workspace for some of them.
    store: RowStore<f64>,
    workspace: Workspace<'a>,
    lines: Vec<usize>,
}

impl<'a> Contenders<'a> {
    pub fn new(pruning: Pruning<'a>, plan: &'a Plan, simd: SimdLevel, tile_rows: usize) -> Self {
        let packed_rows = (REPACKED_VALUES / 2 / plan.width())
            .clamp(1, tile_rows)
            .next_multiple_of(simd.strip_rows::<f64>());
        Self {
            screened: Tile::new(simd, plan.width(), tile_rows),
            coordinates: &pruning.screen.plan.coordinates,
            partial: PartialScores::new(pruning, simd, tile_rows),
            store: RowStore::new(plan.width(), tile_rows),
            workspace: Workspace::with_tile_rows(plan, simd, packed_rows),
            lines: (0..plan.width()).collect(),
        }
    }

    /// Gives the packed rows of `workspace` their component scores. One that does not contend is infinite.
    pub fn score(&mut self, workspace: &mut Workspace, tile: &Place, constants: &[f64]) -> Result<()> {
        let Place { rows, range, context } = tile;
        self.screened.pack(rows, range.clone(), self.coordinates, None);
        self.partial.score(&self.screened, context)?;
        self.partial.lower_cut_offs();
        self.store.fill(&workspace.inputs, &self.lines);
        let scores = workspace.component_scores_mut();
        scores.update(|_| f64::INFINITY);
        for (component, &constant) in constants.iter().enumerate() {
            for rows in self.partial.rows_contended_by(component).chunks(self.workspace.tile_rows()) {
                self.store.pack(rows, self.lines.len(), &mut self.workspace.inputs);
                self.workspace.score_component(component, constant, context)?;
                self.workspace.component_scores().scatter(component..component + 1, scores, rows);
            }
        }
        Ok(())
    }
}
