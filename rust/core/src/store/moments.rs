//! Moments in a model file. `docs/model-files.md` describes the arrays.

use crate::moments::class::Class;
use crate::moments::distinct::Distinct;
use crate::moments::panel::scatter_stride;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::error::{Error, Result, ensure};
use crate::store::archive::Archive;

const STRUCTURES: [(Structure, &str); 3] = [
    (Structure::Full, "moments.class_scatters"),
    (Structure::Pooled, "moments.pooled_scatter"),
    (Structure::Diagonal, "moments.class_squares"),
];
/// The distinct rows of a class that has stopped counting.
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

    fn store<'a>(
        self,
        archive: &mut Archive,
        width: usize,
        classes: usize,
        scatters: impl Iterator<Item = &'a [f64]>,
    ) {
        let mut values = Vec::with_capacity(self.stored_shape(width, classes).iter().product());
        for scatter in scatters {
            self.stored_runs(width).for_each(|run| values.extend_from_slice(&scatter[run]));
        }
        archive.put(STRUCTURES[self as usize].1, &self.stored_shape(width, classes), values);
    }

    fn restore(self, archive: &Archive, width: usize, classes: usize) -> Result<Vec<Vec<f64>>> {
        let shape = self.stored_shape(width, classes);
        let restore = |mut values: &[f64]| {
            let mut scatter = vec![0.0; self.length(width)];
            for run in self.stored_runs(width) {
                scatter[run.clone()].copy_from_slice(&values[..run.len()]);
                values = &values[run.len()..];
            }
            let step = if self == Self::Diagonal { 1 } else { scatter_stride(width) + 1 };
            ensure!(
                scatter.iter().step_by(step).all(|&square| square >= 0.0),
                "it holds a negative variance"
            );
            Ok(scatter)
        };
        archive.finite(STRUCTURES[self as usize].1, &shape)?.chunks(shape[1]).map(restore).collect()
    }
}

impl Moments {
    /// Stores nothing from which a training row could be read, or recognised.
    pub fn store(&self, archive: &mut Archive) -> Result<()> {
        let (width, count) = (self.width, self.classes.len());
        self.structure.require_memory(
            width,
            count,
            if self.structure == Structure::Full { 1.0 } else { 2.0 },
        )?;
        let means = self.means();
        archive.put("moments.means", &[count, width], means.rounded.as_slice().to_vec());
        archive.put("moments.mean_residuals", &[count, width], means.residual.as_slice().to_vec());
        archive.put("moments.weights", &[count], self.counts());
        archive.put("moments.rows", &[count], self.row_counts());
        let classes = || self.classes.iter();
        archive.put(
            "moments.typical_weights",
            &[count],
            classes().map(|class| class.typical_weight).collect(),
        );
        archive.put(
            "moments.incomplete_weights",
            &[count],
            classes().map(|class| class.incomplete_weight).collect(),
        );
        let are_fractional = classes().map(|class| u64::from(class.has_fractional_weights));
        archive.put("moments.has_fractional_weights", &[count], are_fractional.collect());
        archive.put("moments.additions", &[count], classes().map(|class| class.additions).collect());
        archive.put(
            "moments.varies",
            &[width],
            self.varies.iter().map(|&varies| u64::from(varies)).collect(),
        );
        let distinct =
            self.distinct.iter().map(|distinct| distinct.count().map_or(MANY, |count| count as u64));
        archive.put("moments.distinct_rows", &[count], distinct.collect());

        self.structure.of_one_class().store(archive, width, count, classes().map(|class| &class.scatter[..]));
        if self.structure == Structure::Pooled {
            self.structure.store(archive, width, count, [&self.pooled[..]].into_iter().take(count));
        }
        Ok(())
    }

    /// Adds the hashes of the rows to [`Self::store`]'s arrays. They are for another worker of the same fit,
    /// which must recognise copies of these rows, and never for a file.
    pub fn store_hashes(&self, archive: &mut Archive) {
        let sets = || self.distinct.iter().map(|distinct| distinct.hashes.as_ref());
        let counts: Vec<u64> = sets().map(|set| set.map_or(MANY, |set| set.len() as u64)).collect();
        let hashes: Vec<u64> = sets().flatten().flatten().copied().collect();
        archive.put("moments.hash_counts", &[counts.len()], counts);
        archive.put("moments.hashes", &[hashes.len()], hashes);
    }

    /// `None` if the archive holds no moments.
    pub fn restore(archive: &Archive) -> Result<Option<Self>> {
        let Some(&(structure, _)) = STRUCTURES.iter().find(|(_, name)| archive.has(name)) else {
            return Ok(None);
        };
        let varies = archive.vector::<u64>("moments.varies")?;
        let (width, [count]) = (varies.len(), archive.shape("moments.weights")?);
        ensure!(width > 0, "its moments have no features");
        let mut classes = restore_classes(archive, width, count)?;
        structure.require_memory(width, count, count.min(1) as f64)?;
        // Version 1 kept nothing for each class beside a pooled scatter.
        let own_scatters = match structure == Structure::Pooled && archive.version() == 1 {
            true => vec![vec![0.0; scatter_stride(width)]; count],
            false => structure.of_one_class().restore(archive, width, count)?,
        };
        classes.iter_mut().zip(own_scatters).for_each(|(class, scatter)| class.scatter = scatter);
        let pooled = match structure {
            Structure::Pooled => structure.restore(archive, width, count)?.pop().unwrap_or_default(),
            _ => Vec::new(),
        };
        let varies = varies.iter().map(|&varies| varies != 0).collect();
        Ok(Some(Self {
            structure,
            width,
            classes,
            distinct: restore_distinct(archive, count)?,
            pooled,
            varies,
        }))
    }
}

/// The classes without their scatters.
fn restore_classes(archive: &Archive, width: usize, count: usize) -> Result<Vec<Class>> {
    let weights = archive.finite("moments.weights", &[count])?;
    let rows = archive.get::<u64>("moments.rows", &[count])?;
    let (parts, typical_weights, additions): (_, Vec<f64>, Vec<u64>) = if archive.version() == 1 {
        // It says no more than this, so its rows are taken to have had equal weights, and come in full panels.
        let mean_weights = weights.iter().zip(rows).map(|(weight, &rows)| weight / rows as f64);
        let panels = rows.iter().map(|rows| rows.div_ceil(128));
        (["moments.origins", "moments.offsets"], mean_weights.collect(), panels.collect())
    } else {
        let typical_weights = archive.finite("moments.typical_weights", &[count])?;
        let additions = archive.get("moments.additions", &[count])?;
        (["moments.means", "moments.mean_residuals"], typical_weights.to_vec(), additions.to_vec())
    };
    // Earlier versions took no weights for copies, and filled rows for complete ones.
    let (are_fractional, incomplete_weights) = match archive.version() {
        ..=2 => (&vec![1; count][..], &vec![0.0; count][..]),
        _ => (
            archive.get::<u64>("moments.has_fractional_weights", &[count])?,
            archive.finite("moments.incomplete_weights", &[count])?,
        ),
    };
    let (origins, offsets) =
        (archive.finite(parts[0], &[count, width])?, archive.finite(parts[1], &[count, width])?);
    ensure!(!rows.contains(&0) && weights.iter().all(|&weight| weight > 0.0), "its counts are not positive");
    let restore = |number: usize| {
        let padded = |values: &[f64]| {
            let mut vector = values[number * width..][..width].to_vec();
            vector.resize(scatter_stride(width), 0.0);
            vector
        };
        let mut class = Class {
            rows: rows[number],
            weight: weights[number],
            typical_weight: typical_weights[number],
            incomplete_weight: incomplete_weights[number],
            has_fractional_weights: are_fractional[number] != 0,
            additions: additions[number],
            origin: padded(origins),
            offset: padded(offsets),
            ..Class::default()
        };
        class.settle();
        class
    };
    Ok((0..count).map(restore).collect())
}

/// Version 1 has hashes, later files have counts, and moments on their way between workers have both.
fn restore_distinct(archive: &Archive, count: usize) -> Result<Vec<Distinct>> {
    let has_hashes = archive.version() == 1 || archive.has("moments.hashes");
    let (mut hashes, hash_counts) = match has_hashes {
        true => (archive.vector::<u64>("moments.hashes")?, archive.get("moments.hash_counts", &[count])?),
        false => (&[][..], &vec![0; count][..]),
    };
    let totals =
        if archive.version() == 1 { hash_counts } else { archive.get("moments.distinct_rows", &[count])? };
    let restore = |(&total, &hashed): (&u64, &u64)| {
        if total == MANY {
            return Ok(Distinct::MANY);
        }
        let own = hashes.split_off(..hashed as usize).filter(|_| total >= hashed.max(1));
        let own = own.ok_or_else(|| Error::Invalid("its distinct rows do not add up".into()))?;
        Ok(Distinct { hashes: Some(own.iter().copied().collect()), unhashed: (total - hashed) as usize })
    };
    totals.iter().zip(hash_counts).map(restore).collect()
}
