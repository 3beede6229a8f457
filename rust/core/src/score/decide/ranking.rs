//! Scoring a tile in float64 and finding each row's answer, which most sinks start with.

use crate::data::output::Out;
use crate::runtime::error::Result;
use crate::score::decide::calibration::Calibration;
use crate::score::decide::posterior::Posterior;
use crate::score::decide::risks::{RiskScratch, Risks};
use crate::score::float32::contenders::{Contenders, Pruned};
use crate::score::gaps::{GapGroup, GapScorer, GapSource};
use crate::score::plan::Plan;
use crate::score::plan::workspace::Workspace;
use crate::score::sweep::{Pace, Place, Sink};
use crate::score::tile::Tile;

/// Scores whose differences are those of the discriminants.
#[derive(Clone, Copy)]
pub(crate) struct Ranking<'a> {
    pub plan: &'a Plan,
    /// What each score holds besides a squared distance. An affine plan has them in its biases already.
    pub constants: &'a [f64],
    /// The largest score that can be trusted.
    pub limit: f64,
    pub calibration: &'a Calibration,
    /// If rows may have gaps.
    pub gaps: Option<&'a dyn GapSource>,
    /// If only the components that contend for a row are to be scored.
    pub pruned: Option<Pruned<'a>>,
    /// A component that trails a row's best by more counts for nothing, whether it was pruned or not.
    pub score_margin: Option<f64>,
}

impl<'a> Ranking<'a> {
    pub fn new(plan: &'a Plan, constants: &'a [f64]) -> Self {
        Self {
            plan,
            constants,
            limit: f64::MAX,
            calibration: const { &Calibration::NONE },
            gaps: None,
            pruned: None,
            score_margin: None,
        }
    }

    /// How a sweep should cut the rows.
    pub fn pace(&self) -> Pace {
        let pace = Pace::new(self.plan.cycles_per_row());
        self.pruned.map_or(pace, |pruned| pace.in_tiles_of(pruned.pruning.tile_rows()))
    }
}

/// One thread's winners and posteriors under a [`Ranking`].
pub(crate) struct Ranker<'a> {
    pub ranking: Ranking<'a>,
    pub posterior: Posterior,
    gaps: Option<GapScorer<'a>>,
    contenders: Option<Contenders<'a>>,
    missing: Vec<u8>,
}

impl<'a> Ranker<'a> {
    pub fn new(ranking: Ranking<'a>, workspace: &Workspace) -> Self {
        let posterior = Posterior::new(workspace.tile_rows(), ranking.calibration.temperature);
        let contenders = ranking
            .pruned
            .map(|pruned| Contenders::new(pruned, ranking.plan, workspace.simd(), workspace.tile_rows()));
        Self { ranking, posterior, gaps: ranking.gaps.map(GapScorer::new), contenders, missing: Vec::new() }
    }

    /// Scores and ranks the packed tile. Returns whether every row's best score can be trusted.
    pub fn try_rank(&mut self, workspace: &mut Workspace, tile: &Place) -> Result<bool> {
        let incomplete = self.gaps.as_mut().map_or(0, |gaps| gaps.find(&workspace.inputs));
        match &mut self.contenders {
            _ if incomplete == workspace.inputs.rows() => {}
            Some(contenders) => contenders.score(workspace, tile, self.ranking.constants)?,
            None => _ = workspace.score(self.ranking.constants, tile.context)?,
        }
        if let Some(gaps) = self.gaps.as_mut().filter(|_| incomplete > 0) {
            gaps.score(workspace, tile.context)?;
        }
        if let Some(score_margin) = self.ranking.score_margin {
            workspace.component_scores_mut().forget_beyond(score_margin);
        }
        workspace.merge_members();
        Ok(self.posterior.rank(&workspace.scores, self.ranking.limit))
    }

    /// Adjusts the ranked `scores`, so that the posteriors made from them are calibrated. They then tell no distances.
    pub fn calibrate(&mut self, scores: &mut Tile<f64>) {
        let calibration = self.ranking.calibration;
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
        let (Ranking { plan, constants, .. }, scores) = (self.ranking, workspace.component_scores());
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
        self.posterior.best[row_in_tile].abs() <= self.ranking.limit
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
}

/// A ranker that also answers: with the likeliest class or, if there are costs, the lowest risk.
pub(crate) struct Decider<'a> {
    pub ranker: Ranker<'a>,
    risks: Option<(&'a Risks, RiskScratch)>,
}

impl<'a> Decider<'a> {
    pub fn new(ranking: Ranking<'a>, risks: Option<&'a Risks>, workspace: &Workspace) -> Self {
        let risks = risks.map(|risks| (risks, risks.scratch(workspace.simd(), workspace.tile_rows())));
        Self { ranker: Ranker::new(ranking, workspace), risks }
    }

    pub fn has_costs(&self) -> bool {
        self.risks.is_some()
    }

    /// The answers for the ranked tile. Its `scores` are calibrated and, with costs, become the terms of the posteriors.
    pub fn answers(&mut self, scores: &mut Tile<f64>) -> &[u32] {
        self.ranker.calibrate(scores);
        let answers = match &mut self.risks {
            Some((risks, scratch)) => {
                self.ranker.posterior.sum::<true>(scores);
                risks.answer(scores, scratch)
            }
            None => &self.ranker.posterior.winner,
        };
        &answers[..scores.rows()]
    }
}

/// A decider is the simplest sink: it writes the number of each row's answer.
impl Sink<Out<'_, u32>> for Decider<'_> {
    fn take_tile(&mut self, workspace: &mut Workspace, tile: &Place, out: Out<u32>) -> Result<()> {
        self.ranker.rank(workspace, tile)?;
        out.fill(self.answers(&mut workspace.scores).iter().copied());
        Ok(())
    }
}
