//! Moments in a model file. `docs/model-files.md` describes the arrays.

use super::distinct::Distinct;
use super::{Class, Moments, Structure};
use crate::engine::scatter_stride;
use crate::error::ensure;
use crate::{Archive, Result};

const STRUCTURES: [(Structure, &str); 3] = [
    (Structure::Full, "moments.class_scatters"),
    (Structure::Pooled, "moments.pooled_scatter"),
    (Structure::Diagonal, "moments.class_squares"),
];
/// The hash count of a class that has stopped counting.
const MANY: u64 = u64::MAX;

impl Structure {
    /// Where the stored values of one scatter lie in memory: the rows of its lower triangle, or its diagonal.
    fn stored_runs(self, width: usize) -> impl Iterator<Item = std::ops::Range<usize>> + Clone {
        let (stride, is_diagonal) = (scatter_stride(width), self == Self::Diagonal);
        (0..if is_diagonal { 1 } else { width })
            .map(move |i| if is_diagonal { 0..width } else { i * stride..i * stride + i + 1 })
    }

    fn stored_shape(self, width: usize, classes: usize) -> [usize; 2] {
        let scatters = if self == Self::Pooled { classes.min(1) } else { classes };
        [scatters, self.stored_runs(width).map(|run| run.len()).sum()]
    }
}

impl Moments {
    pub fn store(&self, archive: &mut Archive) {
        let (width, count) = (self.width, self.classes.len());
        let vectors = |part: fn(&Class) -> &[f64]| {
            Vec::from_iter(self.classes.iter().flat_map(|class| &part(class)[..width]).copied())
        };
        archive.put("moments.weights", &[count], self.counts());
        archive.put("moments.rows", &[count], self.classes.iter().map(|class| class.rows).collect());
        archive.put("moments.origins", &[count, width], vectors(|class| &class.origin));
        archive.put("moments.offsets", &[count, width], vectors(|class| &class.offset));
        archive.put(
            "moments.varies",
            &[width],
            self.varies.iter().map(|&varies| u64::from(varies)).collect(),
        );

        let mut values = Vec::new();
        for scatter in self.classes.iter().map(|class| &class.scatter).chain([&self.pooled]) {
            if !scatter.is_empty() && count > 0 {
                self.structure.stored_runs(width).for_each(|run| values.extend_from_slice(&scatter[run]));
            }
        }
        archive.put(
            STRUCTURES[self.structure as usize].1,
            &self.structure.stored_shape(width, count),
            values,
        );

        let mut hashes = Vec::new();
        for set in self.distinct.iter().filter_map(|distinct| distinct.0.as_ref()) {
            let start = hashes.len();
            hashes.extend(set.iter().copied());
            hashes[start..].sort_unstable();
        }
        let counts = self.distinct.iter().map(|distinct| distinct.count().map_or(MANY, |count| count as u64));
        archive.put("moments.hash_counts", &[count], counts.collect());
        archive.put("moments.hashes", &[hashes.len()], hashes);
    }

    /// `None` if the archive holds no moments.
    pub fn restore(archive: &Archive) -> Result<Option<Self>> {
        let Some(&(structure, name)) = STRUCTURES.iter().find(|(_, name)| archive.has(name)) else {
            return Ok(None);
        };
        let varies = archive.vector::<u64>("moments.varies")?;
        let weights = archive.vector::<f64>("moments.weights")?;
        let (width, count) = (varies.len(), weights.len());
        let rows = archive.get::<u64>("moments.rows", &[count])?;
        ensure!(
            width > 0 && !rows.contains(&0) && weights.iter().all(|&weight| weight > 0.0),
            "its counts are not positive"
        );
        let origins = archive.get::<f64>("moments.origins", &[count, width])?;
        let offsets = archive.get::<f64>("moments.offsets", &[count, width])?;
        let shape = structure.stored_shape(width, count);
        let mut scatters = archive.get::<f64>(name, &shape)?.chunks(shape[1]).map(|mut values| {
            let mut scatter = vec![0.0; structure.length(width)];
            for run in structure.stored_runs(width) {
                scatter[run.clone()].copy_from_slice(&values[..run.len()]);
                values = &values[run.len()..];
            }
            scatter
        });
        structure.require_memory(width, count, count.min(1) as f64)?;

        let mut moments = Self::new(structure, width);
        moments.varies = varies.iter().map(|&varies| varies != 0).collect();
        if structure == Structure::Pooled {
            moments.pooled = scatters.next().unwrap_or_default();
        }
        let mut hashes = archive.vector::<u64>("moments.hashes")?;
        for (class, &hash_count) in archive.get::<u64>("moments.hash_counts", &[count])?.iter().enumerate() {
            let padded = |values: &[f64]| {
                let mut vector = values[class * width..][..width].to_vec();
                vector.resize(scatter_stride(width), 0.0);
                vector
            };
            let (origin, offset, scatter) =
                (padded(origins), padded(offsets), scatters.next().unwrap_or_default());
            moments.classes.push(Class {
                weight: weights[class],
                rows: rows[class],
                origin,
                offset,
                scatter,
            });
            ensure!(
                hash_count == MANY || (1..=hashes.len() as u64).contains(&hash_count),
                "its row hashes do not add up"
            );
            let own = (hash_count != MANY).then(|| hashes.split_off(..hash_count as usize)).flatten();
            moments.distinct.push(Distinct(own.map(|own| own.iter().copied().collect())));
        }
        Ok(Some(moments))
    }
}
