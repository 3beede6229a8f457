//! Labels of any fixed-size type, read where they lie and turned into class numbers.
//!
//! Only their bytes matter here. The caller gets the distinct items and says which class each is.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};
use twox_hash::XxHash3_64;

use crate::data::array::Chunks;
use crate::data::element::Element;
use crate::data::output::Out;
use crate::data::piece::Piece;
use crate::runtime::context::{Context, cut};
use crate::runtime::error::{Result, ensure};
use crate::runtime::limits::{MAX_CLASSES, require_memory};
use crate::tuning::{LABEL_CACHE_BITS, LABELS_IN_A_TASK};

/// The class of a row that is left out.
pub const NO_CLASS: u32 = u32::MAX;

/// A direct-mapped table in front of the hash map: most labels cost one multiplication and one comparison.
#[derive(Clone)]
struct Cache(Box<[(u64, u32); 1 << LABEL_CACHE_BITS]>);

impl Cache {
    fn new() -> Self {
        // An empty slot holds a key that belongs to another slot.
        let mut slots = Box::new([(0, NO_CLASS); 1 << LABEL_CACHE_BITS]);
        slots[Self::slot(0)].0 = 1;
        Self(slots)
    }

    #[inline(always)]
    fn slot(key: u64) -> usize {
        (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - LABEL_CACHE_BITS)) as usize
    }
}

pub struct Labels<'a> {
    items: Chunks<'a>,
    /// The first row and the key of each distinct item, in order of appearance.
    distinct: Vec<(usize, u64)>,
    classes: HashMap<u64, u32>,
    cache: Cache,
}

impl<'a> Labels<'a> {
    /// Finds the distinct items. It stops early once there are more than [`MAX_CLASSES`].
    pub fn scan(items: Chunks<'a>, context: &Context) -> Result<Self> {
        let height = items.height();
        let (mut distinct, mut classes) = (Vec::new(), HashMap::new());
        for round in cut(0..height, 64 * LABELS_IN_A_TASK) {
            let found = context.map(3.0 * round.len() as f64, cut(round, LABELS_IN_A_TASK), |rows, _| {
                Ok(first_rows(&items, rows))
            })?;
            for (row, key) in found.into_iter().flatten() {
                if distinct.len() <= MAX_CLASSES && classes.insert(key, NO_CLASS).is_none() {
                    distinct.push((row, key));
                }
            }
            if distinct.len() > MAX_CLASSES {
                break;
            }
        }
        Ok(Self { items, distinct, classes, cache: Cache::new() })
    }

    pub fn height(&self) -> usize {
        self.items.height()
    }

    /// The row in which each distinct item first appears.
    pub fn first_rows(&self) -> Vec<usize> {
        self.distinct.iter().map(|(row, _)| *row).collect()
    }

    /// Gives each distinct item its class, or [`NO_CLASS`].
    pub fn assign(&mut self, classes: &[u32]) {
        for (&(_, key), &class) in self.distinct.iter().zip(classes) {
            self.classes.insert(key, class);
            self.cache.0[Cache::slot(key)] = (key, class);
        }
    }

    /// One more than the highest class assigned.
    pub(crate) fn class_count(&self) -> usize {
        self.classes.values().map(|class| class.wrapping_add(1)).max().unwrap_or(0) as usize
    }

    pub(crate) fn read(&self, rows: Range<usize>, classes: &mut [u32]) {
        let cache = &*self.cache.0;
        for_each_key(&self.items, rows, |row, key| {
            let (cached, class) = cache[Cache::slot(key)];
            classes[row] = if cached == key { class } else { self.look_up(key) };
        });
    }

    /// Every row's class.
    pub fn numbers(&self) -> Result<Vec<u32>> {
        require_memory(self.height() as f64 / 2.0, || "numbering the labels".into())?;
        let mut numbers = vec![0; self.height()];
        self.read(0..self.height(), &mut numbers);
        Ok(numbers)
    }

    #[cold]
    fn look_up(&self, key: u64) -> u32 {
        self.classes.get(&key).copied().unwrap_or(NO_CLASS)
    }

    /// How often each class here meets each class of `other`, row-major.
    pub fn count_pairs(&self, other: &Labels, shape: (usize, usize), context: &Context) -> Result<Vec<u64>> {
        ensure!(self.height() == other.height(), "got {} and {} labels", self.height(), other.height());
        ensure!(
            self.class_count() <= shape.0 && other.class_count() <= shape.1,
            "a class is outside the table"
        );
        require_memory(shape.0 as f64 * shape.1 as f64, || format!("a table of {} classes", shape.0))?;
        let mut counts = vec![0; shape.0 * shape.1];
        let (mut ours, mut theirs) = ([0; 2048], [0; 2048]);
        for rows in cut(0..self.height(), ours.len()) {
            context.check()?;
            self.read(rows.clone(), &mut ours);
            other.read(rows.clone(), &mut theirs);
            for (&a, &b) in ours[..rows.len()].iter().zip(&theirs) {
                if a != NO_CLASS && b != NO_CLASS {
                    counts[a as usize * shape.1 + b as usize] += 1;
                }
            }
        }
        Ok(counts)
    }
}

/// A key for each string of an Arrow column: string i is `bytes[offsets[i]..offsets[i + 1]]`.
pub fn text_keys<O: Copy + Sync + Into<i64>>(
    offsets: &[O],
    bytes: &[u8],
    keys: Out<u64>,
    context: &Context,
) -> Result<()> {
    let keys = keys.zeroed();
    ensure!(offsets.len() == keys.len() + 1, "there must be one key for each string");
    let cycles = 20.0 * keys.len() as f64;
    context
        .map(cycles, keys.chunks_mut(LABELS_IN_A_TASK).enumerate(), |(task, keys), _| {
            for (key, ends) in keys.iter_mut().zip(offsets[task * LABELS_IN_A_TASK..].windows(2)) {
                *key = XxHash3_64::oneshot(
                    bytes.get(ends[0].into() as usize..ends[1].into() as usize).unwrap_or_default(),
                );
            }
            Ok(())
        })
        .map(drop)
}

fn first_rows(items: &Chunks, rows: Range<usize>) -> Vec<(usize, u64)> {
    let (mut cache, mut seen) = (Cache::new(), HashMap::new());
    for_each_key(items, rows.clone(), |row, key| {
        let slot = &mut cache.0[Cache::slot(key)].0;
        if *slot != key {
            *slot = key;
            seen.entry(key).or_insert(rows.start + row);
        }
    });
    let mut found: Vec<_> = seen.into_iter().map(|(key, row)| (row, key)).collect();
    found.sort_unstable();
    found
}

/// An item's key is its bytes or, for a longer item, their 64-bit hash.
#[inline(always)]
fn for_each_key(items: &Chunks, rows: Range<usize>, mut visit: impl FnMut(usize, u64)) {
    #[inline(always)]
    fn walk(piece: &Piece, visit: &mut impl FnMut(usize, u64), key: impl Fn(*const u8) -> u64) {
        for row in 0..piece.height() {
            visit(piece.first_row() + row, key(piece.at(row, 0)));
        }
    }
    items.pieces(rows, 0, |piece| {
        // SAFETY: `walk` passes addresses of items in the piece, and each arm reads one item's size.
        unsafe {
            match piece.dtype().size {
                1 => walk(&piece, &mut visit, |at| u8::read(at).into()),
                2 => walk(&piece, &mut visit, |at| u16::read(at).into()),
                4 => walk(&piece, &mut visit, |at| u32::read(at).into()),
                8 => walk(&piece, &mut visit, |at| u64::read(at)),
                size => {
                    walk(&piece, &mut visit, |at| XxHash3_64::oneshot(std::slice::from_raw_parts(at, size)))
                }
            }
        }
    });
}
