//! A transform in a model file.

use crate::linalg::map::{Map, Shape};
use crate::linalg::means::Means;
use crate::models::transform::Transform;
use crate::runtime::error::{Error, Result};
use crate::store::archive::Archive;

const SHAPES: [Shape; 3] = [Shape::Dense, Shape::Triangular, Shape::Diagonal];

impl Transform {
    pub fn store(&self, archive: &mut Archive) -> Result<()> {
        self.require_memory(2.0)?;
        archive.put_columns("transform.mean", &self.mean.rounded);
        archive.put_columns("transform.mean_residual", &self.mean.residual);
        archive.put_vector("transform.variances", &self.variances);
        let inverse = self.inverse.as_ref().unwrap_or(&self.forward);
        archive.put_columns("transform.forward", &self.forward.matrix);
        archive.put_columns("transform.inverse", &inverse.matrix);
        let layout =
            vec![self.forward.shape as u64, inverse.shape as u64, self.is_centred.into(), self.rank as u64];
        archive.put("transform.layout", &[4], layout);
        Ok(())
    }

    /// `None` if the archive holds no transform.
    pub fn restore(archive: &Archive) -> Result<Option<Self>> {
        if !archive.has("transform.layout") {
            return Ok(None);
        }
        let layout = archive.get::<u64>("transform.layout", &[4])?;
        let ([_, width], [outputs, _]) =
            (archive.shape("transform.mean")?, archive.shape("transform.forward")?);
        let map = |name: &str, code: u64, inputs: usize, outputs: usize| {
            let shape =
                SHAPES.get(code as usize).filter(|&&shape| shape == Shape::Dense || inputs == outputs);
            let shape =
                *shape.ok_or_else(|| Error::Invalid(format!("its array {name} has an impossible layout")))?;
            Ok(Map {
                shape,
                matrix: archive.columns(name, if shape == Shape::Diagonal { 1 } else { inputs }, outputs)?,
            })
        };
        let mean = Means {
            rounded: archive.columns("transform.mean", width, 1)?,
            residual: archive.columns("transform.mean_residual", width, 1)?,
        };
        let (forward, inverse) = (
            map("transform.forward", layout[0], width, outputs)?,
            map("transform.inverse", layout[1], outputs, width)?,
        );
        let variances =
            archive.finite("transform.variances", &archive.shape::<1>("transform.variances")?)?.to_vec();

        Ok(Some(Self {
            is_centred: layout[2] != 0,
            ..Self::new(mean, forward, Some(inverse), variances, layout[3] as usize)
        }))
    }
}
