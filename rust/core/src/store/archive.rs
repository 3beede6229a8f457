//! Model files: named arrays and a description, as safetensors with a version and a checksum.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use twox_hash::XxHash3_64;

use crate::linalg::matrix::Matrix;
use crate::runtime::error::{Error, Result, ensure};
use crate::runtime::limits::require_memory;

pub const FORMAT_VERSION: u64 = 3;
/// The only key: safetensors writes several in random order, and equal models should give equal files.
const METADATA_KEY: &str = "hajipata";
/// What precedes the checksum's 16 hexadecimal digits in the file.
const CHECKSUM_MARK: &[u8] = br#"\"checksum\":\""#;
const BLANK_CHECKSUM: &str = "0000000000000000";

const _: () = assert!(cfg!(target_endian = "little"), "safetensors is little-endian");

pub trait Stored: bytemuck::Pod {
    const DTYPE: Dtype;
}

impl Stored for f64 {
    const DTYPE: Dtype = Dtype::F64;
}

impl Stored for u64 {
    const DTYPE: Dtype = Dtype::U64;
}

struct Tensor {
    dtype: Dtype,
    shape: Vec<usize>,
    words: Vec<u64>,
}

pub struct Archive {
    version: u64,
    arrays: BTreeMap<String, Tensor>,
}

impl Default for Archive {
    fn default() -> Self {
        Self { version: FORMAT_VERSION, arrays: BTreeMap::new() }
    }
}

impl Archive {
    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn put<T: Stored>(&mut self, name: &str, shape: &[usize], values: Vec<T>) {
        let words = bytemuck::try_cast_vec(values)
            .unwrap_or_else(|(_, values)| bytemuck::pod_collect_to_vec(&values));
        self.arrays.insert(name.into(), Tensor { dtype: T::DTYPE, shape: shape.into(), words });
    }

    pub(crate) fn put_vector(&mut self, name: &str, values: &[f64]) {
        self.put(name, &[values.len()], values.to_vec());
    }

    /// The matrix's columns become the array's rows.
    pub(crate) fn put_columns(&mut self, name: &str, matrix: &Matrix) {
        self.put(name, &[matrix.ncols(), matrix.nrows()], matrix.as_slice().to_vec());
    }

    pub fn has(&self, name: &str) -> bool {
        self.arrays.contains_key(name)
    }

    pub(crate) fn shape<const RANK: usize>(&self, name: &str) -> Result<[usize; RANK]> {
        let shape = self.arrays.get(name).and_then(|tensor| tensor.shape[..].try_into().ok());
        shape.ok_or_else(|| Error::Invalid(format!("it lacks the {RANK}-dimensional array {name}")))
    }

    pub(crate) fn get<T: Stored>(&self, name: &str, shape: &[usize]) -> Result<&[T]> {
        let tensor = self.arrays.get(name).filter(|tensor| tensor.dtype == T::DTYPE && tensor.shape == shape);
        let tensor =
            tensor.ok_or_else(|| Error::Invalid(format!("it lacks the array {name} of shape {shape:?}")))?;
        Ok(bytemuck::cast_slice(&tensor.words))
    }

    pub(crate) fn finite(&self, name: &str, shape: &[usize]) -> Result<&[f64]> {
        let values = self.get::<f64>(name, shape)?;
        ensure!(values.iter().all(|value| value.is_finite()), "its array {name} holds NaN or infinity");
        Ok(values)
    }

    pub fn vector<T: Stored>(&self, name: &str) -> Result<&[T]> {
        self.get(name, &self.shape::<1>(name)?)
    }

    /// The inverse of [`Self::put_columns`], for a matrix of finite numbers.
    pub(crate) fn columns(&self, name: &str, rows: usize, columns: usize) -> Result<Matrix> {
        let values = self.finite(name, &[columns, rows])?;
        ensure!(!values.is_empty(), "its array {name} is empty");
        Ok(Matrix::from_column_slice(rows, columns, values))
    }

    /// The file's bytes. `description` is a JSON value.
    pub fn encode(&self, description: &str) -> Result<Vec<u8>> {
        let header = format!(
            r#"{{"format_version":{FORMAT_VERSION},"checksum":"{BLANK_CHECKSUM}","object":{description}}}"#
        );
        let words: usize = self.arrays.values().map(|tensor| tensor.words.len()).sum();
        require_memory((words + description.len()) as f64, || "this model's file".into())?;
        let views = self.arrays.iter().map(|(name, tensor)| {
            TensorView::new(tensor.dtype, tensor.shape.clone(), bytemuck::cast_slice(&tensor.words))
                .map(|view| (name, view))
        });
        let mut bytes = (views.collect::<std::result::Result<Vec<_>, _>>())
            .and_then(|views| {
                safetensors::serialize(views, Some(HashMap::from([(METADATA_KEY.into(), header)])))
            })
            .map_err(|cause| Error::Invalid(format!("cannot encode the model: {cause}")))?;
        let digits = checksum_place(&bytes)?;
        let checksum = checksum(&bytes, digits.clone());
        bytes[digits].copy_from_slice(checksum.as_bytes());
        Ok(bytes)
    }

    /// The arrays, and the JSON header whose `object` is the description.
    pub fn decode(bytes: &[u8]) -> Result<(Self, String)> {
        let unreadable =
            |cause| Error::Invalid(format!("it is damaged, cut short or not a model file ({cause})"));
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(unreadable)?;
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY));
        let header = header
            .ok_or_else(|| Error::Invalid("it is a safetensors file, but not a hajipata_rs model".into()))?;
        // Only the start is parsed: the rest may hold what a newer format or Python's JSON allows.
        let version = header
            .split_once("\"format_version\":")
            .and_then(|(_, rest)| rest.split([',', '}']).next()?.trim().parse().ok());
        let version: u64 =
            version.ok_or_else(|| Error::Invalid("it is damaged: it has no format version".into()))?;
        ensure!(
            version <= FORMAT_VERSION,
            "it has the newer format version {version}, and this release reads up to {FORMAT_VERSION}: upgrade hajipata_rs"
        );
        let digits = checksum_place(bytes)?;
        ensure!(
            checksum(bytes, digits.clone()).as_bytes() == &bytes[digits],
            "it is damaged: its checksum does not match"
        );
        require_memory(bytes.len() as f64 / 2.0, || "this model".into())?;
        let mut archive = Self { version, ..Self::default() };
        for (name, view) in SafeTensors::deserialize(bytes).map_err(unreadable)?.iter() {
            ensure!(matches!(view.dtype(), Dtype::F64 | Dtype::U64), "its array {name} has an unknown type");
            let words = bytemuck::pod_collect_to_vec(view.data());
            archive
                .arrays
                .insert(name.into(), Tensor { dtype: view.dtype(), shape: view.shape().into(), words });
        }
        Ok((archive, header.clone()))
    }
}

fn checksum_place(bytes: &[u8]) -> Result<Range<usize>> {
    let start = bytes.windows(CHECKSUM_MARK.len()).position(|window| window == CHECKSUM_MARK);
    let place =
        start.map(|start| start + CHECKSUM_MARK.len()).map(|start| start..start + BLANK_CHECKSUM.len());
    place
        .filter(|place| place.end <= bytes.len())
        .ok_or_else(|| Error::Invalid("it is damaged: it has no checksum".into()))
}

/// XXH3-64 of the whole file, with the checksum's own digits read as zeros.
fn checksum(bytes: &[u8], digits: Range<usize>) -> String {
    let mut hasher = XxHash3_64::new();
    for part in [&bytes[..digits.start], BLANK_CHECKSUM.as_bytes(), &bytes[digits.end..]] {
        std::hash::Hasher::write(&mut hasher, part);
    }
    format!("{:016x}", std::hash::Hasher::finish(&hasher))
}
