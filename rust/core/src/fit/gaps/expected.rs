//! The expected moments of the rows that have gaps. Complete rows are summed elsewhere, and far faster.

use std::ops::Range;

use crate::data::batch::{Batch, Classes};
use crate::data::gaps::has_gap;
use crate::data::rows::Rows;
use crate::linalg::matrix::{columns, columns_mut};
use crate::models::components::Components;
use crate::models::components::filling::GapRows;
use crate::moments::distinct::Distinct;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::decide::posterior::softmax;
use crate::score::em::contrast::Contrast;
use crate::score::em::expectation::{Assignment, Expectation};
use crate::tuning::{FILLED_VALUES, MOST_PARTS, PART_ROWS_PER_CLASS, PART_ROWS_PER_MATRIX};

/// Each filled value keeps at least this share of its feature's variance as uncertainty. A column that follows
/// from the others would otherwise be ignored in one round, filled with its mean, and so be used again in the next.
const LEAST_UNCERTAINTY: f64 = 1e-12;

pub(crate) struct GapRound<'a> {
    pub batch: &'a Batch<'a>,
    pub components: &'a Components,
    pub sharing: Sharing<'a>,
    pub structure: Structure,
}

/// How a row is shared among the components.
#[derive(Clone, Copy)]
pub enum Sharing<'a> {
    /// The component of each label. Such a round leaves out the complete rows, whose moments never change.
    ByLabel(&'a [u32]),
    ByScores(Assignment),
    /// By the scores of the components of its own class.
    WithinClass(Assignment),
    /// As a pull on the components of its own class, and a push on those of the others.
    Contrast(&'a Contrast),
}

impl Sharing<'_> {
    /// A label gives a row wholly to one component.
    pub(crate) fn assignment(self) -> Assignment {
        match self {
            Self::ByScores(assignment) | Self::WithinClass(assignment) => assignment,
            Self::ByLabel(_) | Self::Contrast(_) => Assignment::Hard,
        }
    }

    /// The moments of a round keep so many sums for each component.
    fn places_per_component(self) -> usize {
        if let Self::Contrast(_) = self { 2 } else { 1 }
    }
}

/// The rows that wait to be filled.
#[derive(Default)]
struct Waiting {
    rows: GapRows,
    classes: Vec<usize>,
    weights: Vec<f64>,
}

/// Filled rows of several components. They are added together, because each addition visits every component.
#[derive(Default)]
struct Filled {
    values: Vec<f64>,
    components: Vec<u32>,
    weights: Vec<f64>,
}

impl Filled {
    fn add_to(self, moments: &mut Moments, context: &Context) -> Result<()> {
        let batch = Batch {
            rows: &Rows::from_slice(&self.values, moments.width())?,
            classes: Classes::Numbers(&self.components, 0..moments.class_count()),
            weights: Some(&Rows::from_slice(&self.weights, 1)?),
            groups: None,
        };
        moments.accumulate(&batch, context).map(drop)
    }
}

/// The sums of one part of the rows.
struct Sums {
    filled: Expectation,
    /// Only their scatters count: the sums of the conditional covariances.
    uncertainty: Moments,
}

impl GapRound<'_> {
    pub fn expect(&self, context: &Context) -> Result<Expectation> {
        let (height, width, count) = (self.batch.rows.height(), self.components.width(), self.place_count());
        self.batch.rows.require_width(width)?;
        self.batch.check_shapes(match self.sharing {
            Sharing::ByLabel(places) => places.len(),
            Sharing::Contrast(_) => self.components.class_count(),
            _ => 1,
        })?;
        self.structure.require_memory(width, count, 1.0 + 4.0 * context.threads_for(f64::MAX) as f64)?;
        let part_rows = (height / MOST_PARTS).max(PART_ROWS_PER_MATRIX).max(PART_ROWS_PER_CLASS * count);
        let total = context.reduce(
            (height * width) as f64 * (40 + width) as f64,
            height.div_ceil(part_rows),
            || (),
            |(), part, context| {
                self.expect_part(part * part_rows..height.min((part + 1) * part_rows), context)
            },
            |total, part, context| total.add(&part, context),
        )?;
        total.map_or_else(|| self.blank(), Ok)
    }

    fn place_count(&self) -> usize {
        self.sharing.places_per_component() * self.components.count()
    }

    /// Labelled rows count their distinct rows, by which a class is regularised.
    fn blank(&self) -> Result<Expectation> {
        let mut blank = Expectation::of_no_rows(self.structure, self.components.width(), self.place_count())?;
        if let Sharing::ByLabel(_) = self.sharing {
            blank.moments.distinct.fill(Distinct::default());
        }
        Ok(blank)
    }

    fn expect_part(&self, part: Range<usize>, context: &Context) -> Result<Expectation> {
        let (width, mut waiting) = (self.components.width(), Waiting::default());
        let mut sums = Sums { filled: self.blank()?, uncertainty: self.blank()?.moments };
        self.batch.read_part(part.clone(), context, |span, selection, values| {
            for (row, class, weight) in selection.counted() {
                let values = &values[row * width..][..width];
                if has_gap(values) {
                    waiting.rows.push(span.start + row, values);
                    waiting.classes.push(class);
                    waiting.weights.push(weight);
                }
            }
            if waiting.weights.len() >= self.components.gap_rows_at_once() || span.end == part.end {
                self.add(&std::mem::take(&mut waiting), &mut sums, context)?;
            }
            Ok(())
        })?;
        sums.filled.moments.add_scatters(&sums.uncertainty);
        Ok(sums.filled)
    }

    fn add(&self, waiting: &Waiting, sums: &mut Sums, context: &Context) -> Result<()> {
        let (shares, mut filled) =
            (self.shares(waiting, &mut sums.filled.deviance, context)?, Filled::default());
        for (place, members) in shares.into_iter().enumerate().filter(|(_, members)| !members.is_empty()) {
            let component = place / self.sharing.places_per_component();
            let (members, weights): (Vec<usize>, Vec<f64>) = members.into_iter().unzip();
            let (mut points, variances) =
                (waiting.rows.select(&members), self.components.covariances.of(component).variances());
            sums.uncertainty.allocate_class(place);
            self.components.fill_gaps(component, &mut points, context, |uncertainty, rows| {
                let weight: f64 = rows.iter().map(|&row| weights[row]).sum();
                uncertainty.visit_covariances(|i, j, covariance| {
                    let floor = if i == j { LEAST_UNCERTAINTY * variances[i] } else { 0.0 };
                    sums.uncertainty.add_to_entry(place, i, j, weight * (covariance + floor));
                });
            })?;
            filled.values.extend_from_slice(points.as_slice());
            filled.components.resize(filled.components.len() + members.len(), place as u32);
            filled.weights.extend(weights);
            if filled.values.len() >= FILLED_VALUES {
                std::mem::take(&mut filled).add_to(&mut sums.filled.moments, context)?;
            }
        }
        filled.add_to(&mut sums.filled.moments, context)
    }

    /// For each place, the waiting rows that have a share in it, with their weights there.
    fn shares(
        &self,
        waiting: &Waiting,
        deviance: &mut f64,
        context: &Context,
    ) -> Result<Vec<Vec<(usize, f64)>>> {
        let mut shares = vec![Vec::new(); self.place_count()];
        let assignment = match self.sharing {
            Sharing::ByScores(assignment) | Sharing::WithinClass(assignment) => assignment,
            Sharing::Contrast(contrast) => {
                *deviance += self.contrast(contrast, waiting, &mut shares, context)?;
                return Ok(shares);
            }
            Sharing::ByLabel(places) => {
                for (row, (&class, &weight)) in waiting.classes.iter().zip(&waiting.weights).enumerate() {
                    ensure!((places[class] as usize) < shares.len(), "X changed during the fit");
                    shares[places[class] as usize].push((row, weight));
                }
                return Ok(shares);
            }
        };
        let mut scores = self.components.score_gap_rows(&waiting.rows, self.batch.rows, context)?;
        let (in_use, values) =
            (self.components.is_in_use(), waiting.rows.values.chunks(self.components.width()));
        for (row, ((scores, values), &weight)) in
            columns_mut(&mut scores).zip(values).zip(&waiting.weights).enumerate()
        {
            let Assignment::Soft { negligible, temperature } = assignment else {
                let nearest = (0..scores.len()).min_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0);
                shares[nearest].push((row, weight));
                continue;
            };
            // The deviance leaves out the density's constant for all the features, of which this row has fewer.
            let absent =
                values.iter().zip(&in_use).filter(|(value, is_in_use)| value.is_nan() && **is_in_use).count();
            *deviance += weight * (softmax(scores, temperature) - absent as f64 * std::f64::consts::TAU.ln());
            for (members, share) in shares.iter_mut().zip(scores).filter(|(_, share)| **share > negligible) {
                members.push((row, weight * *share));
            }
        }
        Ok(shares)
    }

    /// Adds the pulls and pushes of the waiting rows to `shares`, and returns the sum of their losses.
    fn contrast(
        &self,
        contrast: &Contrast,
        waiting: &Waiting,
        shares: &mut [Vec<(usize, f64)>],
        context: &Context,
    ) -> Result<f64> {
        let (plan, mut loss) = (self.components.discriminants(context)?.plan, 0.0);
        let scores = self.components.unmerged().score_gap_rows(&waiting.rows, self.batch.rows, context)?;
        let (mut of_classes, mut terms) = (Vec::new(), Vec::new());
        for (row, scores) in columns(&scores).enumerate() {
            of_classes.clear();
            for class in 0..plan.lines() {
                scores[plan.members_of(class)].clone_into(&mut terms);
                // A class of prior 0 has only infinite scores, which give NaN.
                of_classes.push(softmax(&mut terms, 1.0).min(f64::INFINITY));
            }
            let (truth, add) = ((waiting.classes[row], waiting.weights[row]), |place: usize, weight| {
                shares[place].push((row, weight))
            });
            loss += contrast.weigh(plan, truth, (&of_classes, |member| scores[member]), &mut terms, add);
        }
        Ok(loss)
    }
}
