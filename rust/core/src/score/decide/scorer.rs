//! Scoring a tile in float64 and finding each row's answer, which most sinks start with.

use crate::runtime::error::Result;
use crate::score::decide::calibration::Calibration;
use crate::score::decide::posterior::Posterior;
use crate::score::decide::risks::{RiskScratch, Risks};
use crate::score::float32::contenders::Contenders;
use crate::score::gaps::{GapGroup, GapScorer, GapSource};
use crate::score::plan::Plan;
use crate::score::plan::workspace::Workspace;
use crate::score::route::Route;
use crate::score::sweep::{Pace, Place};
use crate::score::tile::Tile;

/// All that says how the rows of one call are scored and answered.
#[derive(Clone, Copy)]
pub(crate) struct Scoring<'a> {
    /// The differences between its scores are those of the discriminants.
    pub plan: &'a Plan,
    /// What each score holds besides a squared distance. An affine plan has them in its biases already.
    pub constants: &'a [f64],
    /// The largest score that can be trusted.
    pub limit: f64,
    pub calibration: &'a Calibration,
    /// If answers have costs.
    pub risks: Option<&'a Risks>,
    /// If rows may have gaps.
    pub gaps: Option<&'a dyn GapSource>,
    pub route: Route<'a>,
    /// A component that trails a row's best by more counts for nothing, whether it was pruned or not.
    pub score_margin: Option<f64>,
}

impl<'a> Scoring<'a> {
    pub fn new(plan: &'a Plan, constants: &'a [f64]) -> Self {
        Self {
            plan,
            constants,
            limit: f64::MAX,
            calibration: const { &Calibration::NONE },
            risks: None,
            gaps: None,
            route: Route::Float64,
            score_margin: None,
        }
    }

    /// How a sweep should cut the rows.
    pub fn pace(&self) -> Pace {
        let pace = Pace::new(self.plan.cycles_per_row());
        match self.route {
            Route::PrunedScreen(pruning) => {
                Pace { has_own_tiles: true, ..pace.in_tiles_of(pruning.plan.tile_rows()) }
            }
            Route::PrunedContenders(pruning) => pace.in_tiles_of(pruning.plan.tile_rows()),
            _ => pace,
        }
    }
}

/// One thread's buffers for a [`Scoring`], with the winners and posteriors of its last tile.
pub(crate) struct Scorer<'a> {
    pub scoring: Scoring<'a>,
    pub posterior: Posterior,
    gaps: Option<GapScorer<'a>>,
    contenders: Option<Contenders<'a>>,
    risk_scratch: Option<RiskScratch>,
    missing: Vec<u8>,
}

impl<'a> Scorer<'a> {
    pub fn new(scoring: Scoring<'a>, workspace: &Workspace) -> Self {
        let (simd, tile_rows) = (workspace.simd(), workspace.tile_rows());
        let pruning = match scoring.route {
            Route::PrunedContenders(pruning) => Some(pruning),
            // A doubtful row needs float64 only in the classes that are in doubt. A mixture's would be too many.
            Route::PrunedScreen(pruning) if scoring.plan.members.is_none() => Some(pruning),
            _ => None,
        };
        Self {
            scoring,
            posterior: Posterior::new(tile_rows, scoring.calibration.temperature),
            gaps: scoring.gaps.map(GapScorer::new),
            contenders: pruning.map(|pruning| Contenders::new(pruning, scoring.plan, simd, tile_rows)),
            risk_scratch: scoring.risks.map(|risks| risks.scratch(simd, tile_rows)),
            missing: Vec::new(),
        }
    }

    /// Scores and ranks the packed tile. Returns whether every row's best score can be trusted.
    pub fn try_rank(&mut self, workspace: &mut Workspace, tile: &Place) -> Result<bool> {
        let incomplete = self.gaps.as_mut().map_or(0, |gaps| gaps.find(&workspace.inputs));
        match &mut self.contenders {
            _ if incomplete == workspace.inputs.rows() => {}
            Some(contenders) => contenders.score(workspace, tile, self.scoring.constants)?,
            None => _ = workspace.score(self.scoring.constants, tile.context)?,
        }
        if let Some(gaps) = self.gaps.as_mut().filter(|_| incomplete > 0) {
            gaps.score(workspace, tile.context)?;
        }
        if let Some(score_margin) = self.scoring.score_margin {
            workspace.component_scores_mut().forget_beyond(score_margin);
        }
        workspace.merge_members();
        Ok(self.posterior.rank(&workspace.scores, self.scoring.limit))
    }

    /// Adjusts the ranked `scores`, so that the posteriors made from them are calibrated. They then tell no distances.
    pub fn calibrate(&mut self, scores: &mut Tile<f64>) {
        let calibration = self.scoring.calibration;
        if calibration.is_only_a_temperature() {
            return;
        }
        calibration.adjust(scores, &self.posterior.best);
        if calibration.offsets.is_empty() {
            self.posterior.best.fill(0.0);
        } else {
            self.posterior.rank(scores, f64::MAX);
        }
    }

    /// The rows of the ranked tile that have gaps.
    pub fn gap_groups(&self) -> impl Iterator<Item = GapGroup<'_>> {
        self.gaps.iter().flat_map(GapScorer::groups)
    }

    /// Sets `squares` to each ranked row's squared distance from each class, or from its likeliest component.
    ///
    /// Linear scores give it less the term that they lack, except in rows with gaps.
    pub fn squared_distances(&self, workspace: &Workspace, squares: &mut Tile<f64>) {
        let (Scoring { plan, constants, .. }, scores) = (self.scoring, workspace.component_scores());
        match &plan.members {
            Some(members) => squares.set_to_likeliest_distance(scores, constants, members),
            None => squares.set_to_difference(scores, constants),
        }
        let mut own = Vec::new();
        for GapGroup { rows, constants, .. } in self.gap_groups() {
            for &row in rows {
                own.clear();
                own.extend(scores.row(row as usize));
                for class in 0..plan.lines() {
                    let likeliest =
                        plan.members_of(class).min_by(|&a, &b| own[a].total_cmp(&own[b])).unwrap_or(0);
                    squares.set(row as usize, class, own[likeliest] - constants[likeliest]);
                }
            }
        }
    }

    pub fn is_trusted(&self, row_in_tile: usize) -> bool {
        self.posterior.best[row_in_tile].abs() <= self.scoring.limit
    }

    /// Scores and ranks the packed tile, or says which row cannot be scored, and why.
    pub fn rank(&mut self, workspace: &mut Workspace, tile: &Place) -> Result<()> {
        if self.try_rank(workspace, tile)? {
            return Ok(());
        }
        let row_in_tile = (0..tile.range.len()).find(|&row| !self.is_trusted(row)).unwrap_or(0);
        Err(tile.rows.unscorable(tile.range.start + row_in_tile))
    }

    /// [`Self::rank`] for a sink that passes over rows without data.
    ///
    /// Sets `features` to the number that each row was scored on, out of those `in_use`, or to 0 for such a row.
    /// It is left empty if every row has all.
    pub fn rank_present(
        &mut self,
        workspace: &mut Workspace,
        tile: &Place,
        in_use: usize,
        features: &mut Vec<u32>,
    ) -> Result<()> {
        let Place { rows, range, context } = tile;
        let is_trusted = self.try_rank(workspace, tile)?;
        features.clear();
        for GapGroup { rows, features_present, .. } in self.gap_groups() {
            features.resize(range.len(), in_use as u32);
            rows.iter().for_each(|&row| features[row as usize] = features_present as u32);
        }
        // NaN shows in the scores, so a tile that scored well need not be searched for it.
        if !rows.uses_gaps() && (!is_trusted || rows.hides_missing()) {
            rows.find_missing(context.simd, range.clone(), |_| true, &mut self.missing)?;
            if self.missing.iter().fold(0, |any, missing| any | missing) != 0 {
                features
                    .extend(self.missing.iter().map(|&missing| if missing == 0 { in_use as u32 } else { 0 }));
            }
        }
        if is_trusted {
            return Ok(());
        }
        let unscored = (0..range.len()).find(|&row| features.get(row) != Some(&0) && !self.is_trusted(row));
        unscored.map_or(Ok(()), |row| Err(rows.unscorable(range.start + row)))
    }

    /// ln p(x) for each row of the ranked tile, in a space of so many `dimensions`.
    pub fn log_densities(&mut self, scores: &mut Tile<f64>, dimensions: usize) -> impl Iterator<Item = f64> {
        if scores.lines() > 1 {
            self.posterior.sum::<false>(scores);
            let Posterior { best, total, .. } = &mut self.posterior;
            best[..scores.rows()].iter_mut().zip(total).for_each(|(best, total)| *best -= 2.0 * total.ln());
        }
        let log_tau = std::f64::consts::TAU.ln();
        for GapGroup { rows, features_present, .. } in self.gaps.iter().flat_map(GapScorer::groups) {
            let spared = (dimensions - features_present) as f64 * log_tau;
            rows.iter().for_each(|&row| self.posterior.best[row as usize] -= spared);
        }
        let normaliser = dimensions as f64 * log_tau;
        self.posterior.best[..scores.rows()].iter().map(move |best| -0.5 * (best + normaliser))
    }
    /// The answers for the ranked tile: the likeliest classes or, if there are costs, those of the lowest risk.
    ///
    /// Its `scores` are calibrated and, with costs, become the terms of the posteriors.
    pub fn answers(&mut self, scores: &mut Tile<f64>) -> &[u32] {
        self.calibrate(scores);
        if self.scoring.risks.is_none() {
            return &self.posterior.winner[..scores.rows()];
        }
        self.posterior.sum::<true>(scores);
        self.cheapest_answers(scores).unwrap_or_default()
    }

    /// The answers of the lowest risk, given numbers in proportion to the `posteriors`. `None` without costs.
    pub fn cheapest_answers(&mut self, posteriors: &Tile<f64>) -> Option<&[u32]> {
        Some(&self.scoring.risks?.answer(posteriors, self.risk_scratch.as_mut()?)[..posteriors.rows()])
    }
}
