//! The E-step that refines a classifier's components, so that they tell its classes apart.
//!
//! A row *pulls* on the components of its own class, and *pushes* those of the classes that it could be taken for.
//! Both grow with the doubt about the row, so most rows do neither. The weights are the slopes of the loss
//! −ln(p + [`HOPELESS`]), where p is the posterior of the row's own class.

use crate::data::batch::{Batch, Selection};
use crate::data::copy::read_rows;
use crate::data::labels::NO_CLASS;
use crate::data::piece::Piece;
use crate::moments::panel::join::Segment;
use crate::moments::soft::SoftMoments;
use crate::moments::structure::Structure;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::score::decide::scorer::{Scorer, Scoring};
use crate::score::em::expectation::{Expectation, sweep_round};
use crate::score::plan::Plan;
use crate::score::plan::workspace::Workspace;
use crate::score::sweep::{Place, Reducer, Sink, sweep_span};

/// A row whose own class is much less likely than this has almost no say, so that a wrong label does little harm.
const HOPELESS: f64 = 1e-3;
/// A pull or a push below this share of the row's weight is passed over.
const NEGLIGIBLE_SHARE: f64 = 1e-3;
/// A class that trails by these log odds counts for nothing.
const NEGLIGIBLE_LOG_ODDS: f64 = 12.0;

/// How the rows of a refining round are weighed.
#[derive(Clone, Debug)]
pub struct Contrast {
    /// The discriminants are divided by this, so that more rows are in doubt.
    pub temperature: f64,
    /// For each class, what the weights of its rows are multiplied by.
    pub class_weights: Vec<f64>,
}

impl Contrast {
    /// How far a component can trail a row's best, and still be pulled or pushed.
    pub(crate) fn score_margin(&self) -> f64 {
        2.0 * self.temperature * NEGLIGIBLE_LOG_ODDS - 2.0 * NEGLIGIBLE_SHARE.ln()
    }

    /// Calls `add` with each place that a row counts in, and its weight there. Returns the row's loss.
    ///
    /// Component m is pulled in place 2m, and pushed in place 2m + 1. `scores` has the row's discriminant for each
    /// class of `plan`, and `score_of` gives that of a component. `terms` is scratch space.
    #[inline]
    pub(crate) fn weigh(
        &self,
        plan: &Plan,
        (class, weight): (usize, f64),
        (scores, score_of): (&[f64], impl Fn(usize) -> f64),
        terms: &mut Vec<f64>,
        mut add: impl FnMut(usize, f64),
    ) -> f64 {
        let (weight, rate) = (weight * self.class_weights[class], 0.5 / self.temperature);
        if weight == 0.0 {
            return 0.0;
        }
        let best = scores.iter().copied().fold(f64::INFINITY, f64::min);
        terms.clear();
        terms.extend(scores.iter().map(|score| match rate * (score - best) {
            0.0 => 1.0,
            log_odds if log_odds < NEGLIGIBLE_LOG_ODDS => (-log_odds).exp(),
            _ => 0.0,
        }));
        let total: f64 = terms.iter().sum();
        let own = terms[class] / total;
        let say = own / (own + HOPELESS);
        for (other, term) in terms.iter().enumerate() {
            let share = say * if other == class { 1.0 - own } else { term / total };
            if share <= NEGLIGIBLE_SHARE {
                continue;
            }
            // The class's share is split among its components. One that scores worse than this gets a negligible part.
            let worst_score = scores[other] + 2.0 * (share / NEGLIGIBLE_SHARE).ln();
            for member in plan.members_of(other).filter(|&member| score_of(member) < worst_score) {
                let of_class = ((scores[other] - score_of(member)) / 2.0).exp();
                add(
                    2 * member + usize::from(other != class),
                    (weight * share * of_class).max(f64::MIN_POSITIVE),
                );
            }
        }
        // The loss is shifted to be 0 for a row without doubt, which spares most rows the logarithm.
        if own == 1.0 { 0.0 } else { -weight * ((own + HOPELESS) / (1.0 + HOPELESS)).ln() }
    }
}

struct ContrastSink<'a> {
    batch: &'a Batch<'a>,
    contrast: &'a Contrast,
    scorer: Scorer<'a>,
    loss: f64,
    moments: SoftMoments,
    /// The span's first row, and which of its rows count.
    first_row: usize,
    selection: Selection,
    /// For each place, the rows of the span that count there, with their weights.
    places: Vec<Vec<(u32, f64)>>,
    /// The span as float64, where its rows are not contiguous in the input.
    copy: Vec<f64>,
}

/// One refining round over `batch`, whose rows must have been checked. Its deviance is the sum of the losses.
pub(crate) fn expect_contrast(
    scoring: Scoring,
    contrast: &Contrast,
    batch: &Batch,
    context: &Context,
) -> Result<Expectation> {
    let (height, width, places) = (batch.rows.height(), batch.rows.width(), 2 * scoring.plan.outputs());
    batch.check_shapes(scoring.plan.lines())?;
    sweep_round(scoring, Structure::Full, places, batch, context, |workspace| ContrastSink {
        batch,
        contrast,
        scorer: Scorer::new(scoring, workspace),
        loss: 0.0,
        moments: SoftMoments::new(Structure::Full, width, height, context),
        first_row: 0,
        selection: Selection::default(),
        places: vec![Vec::new(); places],
        copy: Vec::new(),
    })
}

impl Sink<()> for ContrastSink<'_> {
    const TAKES_GAPS: bool = true;

    fn take_span(&mut self, workspace: &mut Workspace, span: &Place, (): ()) -> Result<()> {
        self.first_row = span.range.start;
        self.batch.select(span.context.simd, span.range.clone(), &mut self.selection)?;
        sweep_span(self, workspace, span, ())?;
        self.add_to_places(span)
    }

    fn take_tile(&mut self, workspace: &mut Workspace, tile: &Place, (): ()) -> Result<()> {
        let Self { contrast, scorer, selection, places, .. } = self;
        scorer.try_rank(workspace, tile)?;
        let (mut scores, mut terms, components) = (Vec::new(), Vec::new(), workspace.component_scores());
        for (row, in_span) in (0..tile.range.len()).zip(tile.range.start - self.first_row..) {
            let class = selection.classes[in_span];
            if class == NO_CLASS {
                continue;
            }
            if !scorer.is_trusted(row) {
                return Err(tile.rows.unscorable(tile.range.start + row));
            }
            scores.clear();
            scores.extend(workspace.scores.row(row));
            self.loss += contrast.weigh(
                scorer.scoring.plan,
                (class as usize, selection.weights.get(in_span).copied().unwrap_or(1.0)),
                (&scores, components.lookup(row)),
                &mut terms,
                |place, weight| places[place].push((in_span as u32, weight)),
            );
        }
        Ok(())
    }
}

impl ContrastSink<'_> {
    fn add_to_places(&mut self, Place { rows, range, context }: &Place) -> Result<()> {
        self.moments.prepare(self.places.len())?;
        let source = rows.dense(range.clone()).unwrap_or_else(|| {
            self.copy.resize(range.len() * rows.width(), 0.0);
            read_rows(context.simd, rows, range.clone(), &mut self.copy);
            Piece::row_major(&self.copy, rows.width())
        });
        let (mut members, mut weights) = (Vec::new(), vec![0.0; range.len()]);
        for (place, counted) in self.places.iter_mut().enumerate().filter(|(_, counted)| !counted.is_empty())
        {
            context.check()?;
            members.clear();
            for (row, weight) in counted.drain(..) {
                members.push(row);
                weights[row as usize] = weight;
            }
            self.moments.add(place, &Segment { source, rows: &members, weights: &weights }, context)?;
        }
        Ok(())
    }
}

impl Reducer for ContrastSink<'_> {
    type Total = Expectation;

    fn take_total(&mut self, context: &Context) -> Result<Expectation> {
        Ok(Expectation { moments: self.moments.take(context)?, deviance: std::mem::take(&mut self.loss) })
    }

    fn add(total: &mut Expectation, later: Expectation, context: &Context) -> Result<()> {
        total.add(&later, context)
    }
}
