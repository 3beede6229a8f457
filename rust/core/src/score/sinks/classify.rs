//! Each row's class, its probability and the distance to it.

use crate::runtime::error::Result;
use crate::score::decide::acceptance::Acceptances;
use crate::score::decide::classified::{ClassIndex, Classified, ClassifiedRows};
use crate::score::decide::scorer::{Scorer, Scoring};
use crate::score::gaps::GapGroup;
use crate::score::plan::Plan;
use crate::score::plan::workspace::Workspace;
use crate::score::sweep::{Place, Sink};
use crate::score::tile::Tile;
use crate::simd::dispatch::vectorize;
use crate::simd::vector::Real;

pub(crate) struct ClassWriter<'a> {
    scorer: Scorer<'a>,
    features_in_use: usize,
    acceptances: Option<&'a Acceptances<'a>>,
    /// Scores the term that linear scores lack.
    from_centre: Option<Workspace<'a>>,
    /// The squared distances from all classes, where the winner's score does not tell that of the answer.
    squares: Option<Tile<f64>>,
    classified: ClassifiedRows,
}

impl<I: ClassIndex, O: Real> Sink<Classified<'_, I, O>> for ClassWriter<'_> {
    const TAKES_GAPS: bool = true;

    fn take_tile(&mut self, workspace: &mut Workspace, tile: &Place, out: Classified<I, O>) -> Result<()> {
        self.scorer.rank_present(workspace, tile, self.features_in_use, &mut self.classified.features)?;
        if let Some(squares) = &mut self.squares {
            self.scorer.squared_distances(workspace, squares);
        }
        self.answer(&mut workspace.scores, out.wants_posteriors());
        self.measure(workspace);
        self.classified.write(self.acceptances, &workspace.scores, tile, out)
    }
}

impl<'a> ClassWriter<'a> {
    pub fn new(
        scoring: Scoring<'a>,
        features_in_use: usize,
        acceptances: Option<&'a Acceptances>,
        from_centre: Option<&'a Plan>,
        workspace: &Workspace,
    ) -> Self {
        let Scoring { plan, calibration, risks, .. } = scoring;
        let needs_squares = risks.is_some() || plan.members.is_some() || !calibration.is_only_a_temperature();
        Self {
            scorer: Scorer::new(scoring, workspace),
            features_in_use,
            acceptances,
            from_centre: from_centre.map(|plan| Workspace::beside(plan, workspace)),
            squares: needs_squares.then(|| Tile::new(workspace.simd(), plan.lines(), workspace.tile_rows())),
            classified: ClassifiedRows::default(),
        }
    }

    /// Sets the answers and their probabilities. With `keeps_posteriors`, the scores become those of all classes.
    fn answer(&mut self, scores: &mut Tile<f64>, keeps_posteriors: bool) {
        let ClassifiedRows { answers, probabilities, .. } = &mut self.classified;
        self.scorer.answers(scores).clone_into(answers);
        probabilities.clear();
        probabilities.resize(answers.len(), 1.0);
        let has_terms = self.scorer.scoring.risks.is_some();
        let posterior = &mut self.scorer.posterior;
        match (has_terms, keeps_posteriors) {
            (true, _) => scores.pick_lines(0, answers, probabilities),
            (false, true) => posterior.sum::<true>(scores),
            (false, false) => posterior.sum::<false>(scores),
        }
        vectorize!(scores.simd(), _simd => probabilities.iter_mut().zip(&posterior.total).for_each(|(term, total)| *term /= total));
        if keeps_posteriors {
            posterior.normalise(scores);
        }
    }

    /// Sets each row's squared distance from its answer.
    fn measure(&mut self, workspace: &Workspace) {
        let (scorer, ClassifiedRows { answers, squares, .. }) = (&self.scorer, &mut self.classified);
        squares.resize(answers.len(), 0.0);
        let less_constant =
            |row: usize, constants: &[f64]| scorer.posterior.best[row] - constants[answers[row] as usize];
        match &self.squares {
            Some(all) => all.pick_lines(0, answers, squares),
            None => {
                let (best, constants) = (&scorer.posterior.best, scorer.scoring.constants);
                for ((square, best), &answer) in squares.iter_mut().zip(best).zip(&*answers) {
                    *square = best - constants[answer as usize];
                }
                for GapGroup { rows, constants, .. } in scorer.gap_groups() {
                    rows.iter()
                        .for_each(|&row| squares[row as usize] = less_constant(row as usize, constants));
                }
            }
        }
        if let Some(from_centre) = &mut self.from_centre {
            let lacking = from_centre.score_rows_of(workspace);
            vectorize!(workspace.simd(), _simd => {
                for (strip, squares) in squares.chunks_mut(lacking.strip_rows()).enumerate() {
                    // A row with gaps has NaN here, and its square is whole already.
                    let add = |(square, lacking): (&mut f64, &f64)| *square += if lacking.is_nan() { 0.0 } else { *lacking };
                    squares.iter_mut().zip(lacking.strip(strip)).for_each(add);
                }
            });
        }
    }
}
