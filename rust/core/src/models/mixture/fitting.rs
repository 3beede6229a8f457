//! What all the starts and sizes of one mixture's fit share: the rows, a sample of them, and the M-step.

use std::cell::Cell;

use crate::estimate::mixture::Guard;
use crate::estimate::regularise::model_copies;
use crate::estimate::rules::Rules;
use crate::models::components::Components;
use crate::models::mixture::maximise::{Maximiser, Starved};
use crate::models::mixture::sample::{Draw, RowSample};
use crate::models::mixture::settings::{MOST_AUTOMATIC_COMPONENTS, MixtureSettings};
use crate::models::mixture::source::{NEGLIGIBLE_SHARE, SampledSource};
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::runtime::limits::require_memory;
use crate::score::sinks::expectation::Assignment;

pub(super) const PLAIN_EM: Assignment = Assignment::Soft { negligible: NEGLIGIBLE_SHARE, temperature: 1.0 };
/// The default floor under a feature's variance, as a share of its variance within the first clusters.
const FLOOR_SHARE: f64 = 1e-6;
/// Clusters with less than this share of a feature's variance within them are taken to be flat in it.
const FLAT_SHARE: f64 = 1e-20;
/// k-means runs on about so many values of the data, but on no fewer rows than this for each component.
const SAMPLED_VALUES: usize = 1 << 19;
const SAMPLED_ROWS_PER_COMPONENT: usize = 200;

/// Gets the rounds done, out of [`MixtureSettings::most_rounds_in_all`]. A fit that ends early skips the rest.
pub type Report<'a> = dyn Fn(usize) -> Result<()> + 'a;

pub(super) struct Fitting<'a> {
    pub settings: &'a MixtureSettings,
    pub source: &'a dyn SampledSource,
    /// The sum of the rows' weights.
    pub weight: f64,
    /// Each feature's variance over all rows, or 0 if it holds no information.
    pub variances: Vec<f64>,
    pub sample: RowSample,
    pub report: &'a Report<'a>,
    /// The starts that have run their course.
    pub starts_done: Cell<usize>,
}

impl<'a> Fitting<'a> {
    pub fn new(
        settings: &'a MixtureSettings,
        source: &'a dyn SampledSource,
        totals: &Moments,
        report: &'a Report<'a>,
        context: &Context,
    ) -> Result<Self> {
        let (width, most_components) = (totals.width(), settings.count.unwrap_or(MOST_AUTOMATIC_COMPONENTS));
        let mut variances = totals.total_variances()?;
        let (weight, rows) = (totals.counts()[0], totals.row_counts()[0]);
        ensure!(
            settings.count.is_none_or(|count| count as u64 <= rows),
            "n_components is {most_components}, but X has only {rows} sample(s)"
        );
        settings.kind.structure().require_memory(
            width,
            most_components,
            2.0 * model_copies(most_components),
        )?;
        Rules::Current.ignored_columns(totals)?.into_iter().for_each(|j| variances[j] = 0.0);
        ensure!(
            settings.added_variance.is_some() || variances.iter().any(|&variance| variance > 0.0),
            "every column of X is constant over its {rows} sample(s), so there is nothing to fit"
        );
        let wanted = (SAMPLED_VALUES / width).max(SAMPLED_ROWS_PER_COMPONENT * most_components) as f64;
        let rate = if wanted >= rows as f64 { f64::INFINITY } else { wanted / weight };
        require_memory(wanted.min(rows as f64) * (width + 32) as f64, || "the sample for k-means".into())?;
        let sample = match settings.start.is_whole() {
            true => RowSample::default(),
            false => source.sample(Draw { rate, distinct: most_components, seed: settings.seed }, context)?,
        };
        Ok(Self { settings, source, weight, variances, sample, report, starts_done: Cell::new(0) })
    }

    /// The M-step. The first one sets the default floor, which all later rounds and starts keep, so that their
    /// likelihoods can be compared.
    pub fn maximise(
        &self,
        moments: Moments,
        previous: &Components,
        guard: &mut Option<Guard>,
        context: &Context,
    ) -> Result<Components> {
        let guard = match guard {
            Some(guard) => guard.clone(),
            None => guard.insert(Guard::Floor(self.floors(&moments)?)).clone(),
        };
        Maximiser { kind: self.settings.kind, guard, starved: Starved::Kept }
            .maximise(moments, previous, context)
    }

    /// The variance within the clusters sets the floor, because clusters may be far narrower than the data.
    fn floors(&self, clusters: &Moments) -> Result<Vec<f64>> {
        let floor = |(within, &total): (f64, &f64)| match total {
            0.0 => 0.0,
            _ if within < FLAT_SHARE * total => FLOOR_SHARE * total,
            _ => FLOOR_SHARE * within,
        };
        Ok(clusters.variances(None, 0.0)?.into_iter().zip(&self.variances).map(floor).collect())
    }
}
