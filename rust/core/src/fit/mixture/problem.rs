//! What all the starts and sizes of one mixture's fit share: the rows, a sample of them, and the guard.

use crate::estimate::columns::could_be_flags;
use crate::estimate::mixture::{AutomaticGuard, Guard};
use crate::estimate::rules::Rules;
use crate::fit::mixture::maximise::{Maximiser, Starved};
use crate::fit::mixture::settings::{MOST_AUTOMATIC_COMPONENTS, MixtureSettings};
use crate::fit::mixture::spacing::Spacing;
use crate::fit::mixture::stage::Stage;
use crate::fit::sample::{Draw, RowSample};
use crate::fit::source::Source;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::runtime::limits::require_memory;

/// The default floor under a feature's variance, as a share of its local variance.
const FLOOR_SHARE: f64 = 1e-6;
/// A local variance below this share of the total one is rounding noise.
const FLAT_SHARE: f64 = 1e-20;
/// Most rounds run on about so many values of the data, but on no fewer rows than this for each component.
const SAMPLED_VALUES: usize = 1 << 19;
pub(super) const SAMPLED_ROWS_PER_COMPONENT: usize = 200;

pub(super) struct Problem<'a> {
    pub settings: &'a MixtureSettings,
    source: &'a dyn Source,
    /// The sum of the rows' weights.
    pub weight: f64,
    /// Each feature's variance over all rows, and within its clusters. Both are 0 if it holds no information.
    pub variances: Vec<f64>,
    pub local_variances: Vec<f64>,
    /// It is empty if nothing needs it.
    pub sample: RowSample,
    /// Whether the sample has only some of the rows.
    pub is_sampled: bool,
    guard: Guard,
}

impl<'a> Problem<'a> {
    /// `totals` are the moments of all the rows of `source`, as one class. `known_rounding` is that of indicators.
    pub fn new(
        settings: &'a MixtureSettings,
        source: &'a dyn Source,
        totals: &Moments,
        known_rounding: &[f64],
        context: &Context,
    ) -> Result<Self> {
        let (width, most_components) = (totals.width(), settings.count.unwrap_or(MOST_AUTOMATIC_COMPONENTS));
        let mut variances = totals.total_variances()?;
        let (weight, rows) = (totals.counts()[0], totals.row_counts()[0]);
        ensure!(
            settings.count.is_none_or(|count| count as u64 <= rows),
            "n_components is {most_components}, but X has only {rows} sample(s)"
        );
        settings.require_memory(width, settings.count.unwrap_or(1))?;
        Rules::Current.ignored_columns(totals)?.into_iter().for_each(|j| variances[j] = 0.0);
        let features = variances.iter().filter(|&&variance| variance > 0.0).count();
        ensure!(
            settings.added_variance.is_some() || features > 0,
            "every column of X is constant over its {rows} sample(s), so there is nothing to fit"
        );
        let wanted = (SAMPLED_VALUES / width).max(SAMPLED_ROWS_PER_COMPONENT * most_components) as f64;
        let is_sampled = wanted < rows as f64;
        let (mut sample, mut spacings) = (RowSample::default(), vec![Spacing::default(); width]);
        if settings.start.means.is_none() || settings.added_variance.is_none() {
            require_memory(wanted.min(rows as f64) * (3 * width + 32) as f64, || {
                "a sample of the rows".into()
            })?;
            let rate = if is_sampled { wanted / weight } else { f64::INFINITY };
            sample = source.sample(
                &Draw { rates: vec![rate], distinct: most_components, seed: settings.seed },
                context,
            )?;
            ensure!(sample.height() > 0, "X changed during the fit");
            spacings = Spacing::of_features(
                &sample,
                !is_sampled && !totals.classes[0].has_fractional_weights,
                context,
            )?;
        }
        for (spacing, &known) in spacings.iter_mut().zip(known_rounding) {
            spacing.rounding_variance = spacing.rounding_variance.max(known);
        }
        let local = |(spacing, &total): (&Spacing, &f64)| match spacing.local_variance {
            local if local > FLAT_SHARE * total => local.min(total),
            _ => total,
        };
        let local_variances: Vec<f64> = spacings.iter().zip(&variances).map(local).collect();
        // Copies of a measured row tell no more than the row does, but those of flags are all the data there is.
        let telling_rows = totals.telling_rows()[0];
        let telling_rows =
            if could_be_flags(telling_rows, features) { telling_rows.max(rows as f64) } else { telling_rows };
        let rounding =
            |(spacing, &total): (&Spacing, &f64)| if total > 0.0 { spacing.rounding_variance } else { 0.0 };
        let added = |amount| Guard::Added { amount, rounding: known_rounding.to_vec() };
        let guard = settings.added_variance.map(added).unwrap_or_else(|| {
            Guard::Automatic(AutomaticGuard {
                rounding: spacings.iter().zip(&variances).map(rounding).collect(),
                floors: local_variances.iter().map(|variance| FLOOR_SHARE * variance).collect(),
                rows_per_weight: telling_rows / weight,
                complete_share: totals.complete_shares()[0],
            })
        });
        Ok(Self { settings, source, weight, variances, local_variances, sample, is_sampled, guard })
    }

    pub fn on_all_rows(&self) -> Stage<'_> {
        self.stage(self.source, self.weight, self.guard.clone())
    }

    /// Where a `sample` has fewer rows than it stands for, its components are as small as they are in it.
    pub fn on_sample<'b>(&self, sample: &'b RowSample) -> Stage<'b> {
        let (weight, mut guard) = (sample.weights.iter().sum(), self.guard.clone());
        if let Guard::Automatic(guard) = &mut guard
            && (self.is_sampled || sample.height() < self.sample.height())
        {
            guard.rows_per_weight = guard.rows_per_weight.min(sample.height() as f64 / weight);
        }
        self.stage(sample, weight, guard)
    }

    fn stage<'b>(&self, rows: &'b dyn Source, weight: f64, guard: Guard) -> Stage<'b> {
        Stage {
            rows,
            weight,
            maximiser: Maximiser { family: self.settings.family, guard, starved: Starved::Kept },
        }
    }
}
