//! What a classifier adds to its components in a model file.

use crate::estimate::regularise::Applied;
use crate::models::classifier::Classifier;
use crate::models::components::Components;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::limits::require_memory;
use crate::score::decide::calibration::Calibration;
use crate::store::archive::Archive;

impl Classifier {
    pub fn store(&self, archive: &mut Archive) -> Result<()> {
        self.components.store(archive)?;
        archive.put_vector("model.counts", &self.counts);
        archive.put_vector("model.pooling", &self.applied.pooling);
        archive.put_vector("model.shrinkage", &[self.applied.shrinkage]);
        archive.put("model.has_ridge", &[1], vec![u64::from(self.applied.has_ridge)]);
        let Calibration { temperature, tail_start, offsets } = self.calibration();
        archive.put_vector("model.temperature", &[*temperature]);
        if tail_start.is_finite() {
            archive.put_vector("model.tail_start", &[*tail_start]);
        }
        if !offsets.is_empty() {
            archive.put_vector("model.offsets", offsets);
        }
        if let Some(costs) = &self.costs {
            require_memory(2.0 * costs.len() as f64, || "the costs".into())?;
            archive.put_columns("model.costs", &costs.transpose());
        }
        Ok(())
    }

    /// `None` if the archive holds no classifier.
    pub fn restore(archive: &Archive, context: &Context) -> Result<Option<Self>> {
        let Some(components) = Components::restore(archive, context)? else { return Ok(None) };
        let count = components.class_count();
        let counts = archive.finite("model.counts", &[count])?.to_vec();
        let applied = Applied {
            pooling: archive.finite("model.pooling", &[components.covariances.distinct().len()])?.to_vec(),
            shrinkage: archive.finite("model.shrinkage", &[1])?[0],
            has_ridge: archive.get::<u64>("model.has_ridge", &[1])?[0] != 0,
        };
        let costs = archive.has("model.costs").then(|| archive.columns("model.costs", count, count));
        let costs = costs.transpose()?.map(|costs| costs.transpose());
        let optional = |name: &str, length: usize| {
            archive.has(name).then(|| archive.finite(name, &[length])).transpose()
        };
        let calibration = Calibration {
            temperature: optional("model.temperature", 1)?.map_or(1.0, |values| values[0]),
            tail_start: optional("model.tail_start", 1)?.map_or(f64::INFINITY, |values| values[0]),
            offsets: optional("model.offsets", count)?.unwrap_or_default().to_vec(),
        };
        Self::new(components, counts, applied, costs).with_calibration(calibration).map(Some)
    }
}
