//! Classifying an image with context: each pixel's posteriors are averaged over the window around it.
//!
//! The image is cut into *patches*, each about one tile wide. A thread works down a patch with its margins, and keeps
//! only the scan lines that its window covers. Each sum runs down and then across the whole window, so a pixel's
//! result does not depend on how the image is cut, here or by the caller.

use std::collections::VecDeque;
use std::ops::Range;

use fearless_simd::prelude::*;

use crate::data::output::PerRow;
use crate::data::rows::Rows;
use crate::runtime::context::{Context, cut};
use crate::runtime::error::{Result, ensure};
use crate::runtime::level::SimdLevel;
use crate::runtime::limits::require_memory;
use crate::score::decide::acceptance::Acceptances;
use crate::score::decide::classified::{ClassIndex, Classified, ClassifiedRows};
use crate::score::decide::scorer::{Scorer, Scoring};
use crate::score::plan::workspace::Workspace;
use crate::score::sweep::Place;
use crate::score::tile::Tile;
use crate::score::tile::lowest::write_numbers;
use crate::simd::dispatch::vectorize;
use crate::simd::vector::{Line, Real, VECTORS, lanes, line, set_line, splat};
use crate::tuning::{SMOOTHED_PATCH_HEIGHT, SMOOTHED_PATCH_WIDTH};

/// The rows of a call, as the pixels of an image in reading order.
#[derive(Clone, Copy)]
pub struct Smoothing {
    /// Pixels in a scan line.
    pub image_width: usize,
    /// The window reaches so many pixels to each side.
    pub radius: usize,
}

pub(crate) struct SmoothedCall<'a> {
    pub smoothing: Smoothing,
    /// It must give the discriminants themselves.
    pub scoring: Scoring<'a>,
    pub acceptances: Option<&'a Acceptances<'a>>,
    pub features_in_use: usize,
    pub rows: &'a Rows<'a>,
}

/// Some scan lines, and some pixels of each.
struct Patch {
    lines: Range<usize>,
    pixels: Range<usize>,
}

impl SmoothedCall<'_> {
    pub fn run<I: ClassIndex, O: Real>(&self, mut out: Classified<I, O>, context: &Context) -> Result<()> {
        let (Smoothing { image_width, radius }, plan) = (self.smoothing, self.scoring.plan);
        if self.rows.height() == 0 {
            return Ok(());
        }
        ensure!(
            self.rows.height().is_multiple_of(image_width),
            "the rows are no image of width {image_width}"
        );
        let height = self.rows.height() / image_width;
        let radius = radius.min(height.max(image_width));
        // A patch scores its margins again, so it is kept large beside them.
        let patch_width = SMOOTHED_PATCH_WIDTH.saturating_sub(2 * radius).max(8 * radius).min(image_width);
        let (patch_height, tile_rows) =
            (SMOOTHED_PATCH_HEIGHT.max(16 * radius), image_width.min(patch_width + 2 * radius));
        let cycles =
            self.rows.height() as f64 * (plan.cycles_per_row() + (plan.lines() * (1 + radius)) as f64);
        let kept_pixels = context.threads_for(cycles) * height.min(2 * radius + 1) * tile_rows;
        require_memory(kept_pixels as f64 * (2 * plan.lines() + 8) as f64, || {
            "smoothing with so large a window".into()
        })?;
        let mut patches = Vec::new();
        for lines in cut(0..height, height.div_ceil(height.div_ceil(patch_height))) {
            let first = patches.len();
            patches.extend(
                cut(0..image_width, patch_width)
                    .map(|pixels| (Patch { lines: lines.clone(), pixels }, Vec::new())),
            );
            for _ in lines {
                patches[first..].iter_mut().for_each(|(patch, outs)| outs.push(out.take(patch.pixels.len())));
            }
        }
        let new_smoother = || Smoother::new(self, radius, tile_rows, context.simd);
        context
            .map_with(cycles, patches.into_iter(), new_smoother, |smoother, (patch, outs), context| {
                smoother.run(patch, outs, context)
            })
            .map(drop)
    }
}

/// Each pixel's own values, in the part of a scan line that a patch needs.
struct ScanLine {
    /// They are 0 for a pixel without data.
    posteriors: Tile<f64>,
    squares: Tile<f64>,
    /// As in [`ClassifiedRows`], but never empty.
    features: Vec<u32>,
}

/// One thread's buffers.
struct Smoother<'a> {
    call: &'a SmoothedCall<'a>,
    radius: usize,
    workspace: Workspace<'a>,
    scorer: Scorer<'a>,
    window: VecDeque<ScanLine>,
    spare_lines: Vec<ScanLine>,
    /// The sums down the window: a run of `stride` values for each class, and one that counts the pixels with data.
    /// Each has zeros where the window reaches beyond the image.
    sums: Vec<f64>,
    stride: usize,
    averages: Tile<f64>,
    classified: ClassifiedRows,
}

impl<'a> Smoother<'a> {
    fn new(call: &'a SmoothedCall, radius: usize, tile_rows: usize, simd: SimdLevel) -> Self {
        let tile_rows = tile_rows.next_multiple_of(simd.strip_rows::<f64>());
        let workspace = Workspace::with_tile_rows(call.scoring.plan, simd, tile_rows);
        Self {
            call,
            radius,
            scorer: Scorer::new(call.scoring, &workspace),
            workspace,
            window: VecDeque::new(),
            spare_lines: Vec::new(),
            sums: Vec::new(),
            stride: tile_rows + 2 * radius,
            averages: Tile::new(simd, call.scoring.plan.lines(), tile_rows),
            classified: ClassifiedRows::default(),
        }
    }

    /// `outs` has the places of the patch's results, line by line.
    fn run<I: ClassIndex, O: Real>(
        &mut self,
        patch: Patch,
        outs: Vec<Classified<I, O>>,
        context: &Context,
    ) -> Result<()> {
        let (rows, width, radius) = (self.call.rows, self.call.smoothing.image_width, self.radius);
        let read = patch.pixels.start.saturating_sub(radius)..width.min(patch.pixels.end + radius);
        let place = |line: usize, pixels: &Range<usize>| Place {
            rows,
            range: line * width + pixels.start..line * width + pixels.end,
            context,
        };
        let (mut top, margin) = (patch.lines.start.saturating_sub(radius), patch.pixels.start - read.start);
        self.spare_lines.extend(self.window.drain(..));
        self.sums.clear();
        self.sums.resize((self.averages.lines() + 1) * self.stride, 0.0);
        for (line, out) in patch.lines.clone().zip(outs) {
            if line - top > radius {
                self.spare_lines.extend(self.window.pop_front());
                top += 1;
            }
            for next in top + self.window.len()..(rows.height() / width).min(line + radius + 1) {
                self.read(&place(next, &read), (next + 1) * width + read.start)?;
            }
            vectorize!(context.simd, simd => {
                self.sum_down(simd, radius - margin);
                self.sum_across(simd, patch.pixels.len());
            });
            self.answer(line - top, margin);
            self.classified.write(self.call.acceptances, &self.averages, &place(line, &patch.pixels), out)?;
            context.count_rows(patch.pixels.len());
            context.check()?;
        }
        Ok(())
    }

    /// Adds a scan line to the window. The next will start at the row `next_row`.
    fn read(&mut self, tile: &Place, next_row: usize) -> Result<()> {
        let (workspace, in_use) = (&mut self.workspace, self.call.features_in_use);
        let new_tile = || Tile::new(workspace.simd(), workspace.scores.lines(), workspace.tile_rows());
        let mut line = self.spare_lines.pop().unwrap_or_else(|| ScanLine {
            posteriors: new_tile(),
            squares: new_tile(),
            features: Vec::new(),
        });
        workspace.pack(tile.rows, tile.range.clone());
        tile.rows.prefetch(next_row..next_row + tile.range.len());
        self.scorer.rank_present(workspace, tile, in_use, &mut line.features)?;
        self.scorer.squared_distances(workspace, &mut line.squares);
        self.scorer.calibrate(&mut workspace.scores);
        self.scorer.posterior.probabilities(&mut workspace.scores);
        std::mem::swap(&mut workspace.scores, &mut line.posteriors);
        line.posteriors.clear_rows(&line.features);
        line.features.resize(tile.range.len(), in_use as u32);
        self.window.push_back(line);
        Ok(())
    }

    /// Writes the sums of the window's lines, from the place `first` of each run on.
    #[inline(always)]
    fn sum_down<S: Simd>(&mut self, simd: S, first: usize) {
        let (strip_rows, count) = (VECTORS * lanes::<S, f64>(simd), self.averages.lines());
        let pixels = self.window[0].features.len();
        for (class, run) in self.sums.chunks_exact_mut(self.stride).enumerate().take(count) {
            for strip in 0..pixels.div_ceil(strip_rows) {
                let mut sums = [splat(simd, 0.0f64); VECTORS];
                for own in &self.window {
                    let values = line::<S, f64>(simd, &own.posteriors.strip(strip)[class * strip_rows..]);
                    sums.iter_mut().zip(&values).for_each(|(sum, &value)| *sum += value);
                }
                set_line(sums, &mut run[first + strip * strip_rows..]);
            }
            // The last strip's stale lanes must not pass for pixels.
            run[first + pixels..first + pixels.next_multiple_of(strip_rows)].fill(0.0);
        }
        let counts = &mut self.sums[count * self.stride + first..][..pixels];
        counts.fill(0.0);
        for own in &self.window {
            counts
                .iter_mut()
                .zip(&own.features)
                .for_each(|(count, &features)| *count += if features > 0 { 1.0 } else { 0.0 });
        }
    }

    /// Sets the averages of so many `pixels`, and answers with the largest.
    #[inline(always)]
    fn sum_across<S: Simd>(&mut self, simd: S, pixels: usize) {
        let (strip_rows, count) = (VECTORS * lanes::<S, f64>(simd), self.averages.lines());
        let ClassifiedRows { answers, probabilities, .. } = &mut self.classified;
        self.averages.set_rows(pixels);
        answers.resize(pixels.next_multiple_of(strip_rows), 0);
        probabilities.resize(answers.len(), 0.0);
        for strip in 0..self.averages.strip_count() {
            let window = |run: usize| {
                &self.sums[run * self.stride + strip * strip_rows..][..strip_rows + 2 * self.radius]
            };
            let mut shares = sum_shifted(simd, window(count));
            shares.iter_mut().for_each(|share| *share = splat(simd, 1.0f64) / share.max(1.0));
            let (mut largest, mut answer) = ([splat(simd, -1.0f64); VECTORS], [splat(simd, 0.0f64); VECTORS]);
            for (class, target) in self.averages.strip_mut(strip).chunks_exact_mut(strip_rows).enumerate() {
                let mut averages = sum_shifted(simd, window(class));
                for (v, average) in averages.iter_mut().enumerate() {
                    *average *= shares[v];
                    answer[v] = average.simd_gt(largest[v]).select(splat(simd, class as f64), answer[v]);
                    largest[v] = largest[v].max(*average);
                }
                set_line(averages, target);
            }
            set_line(largest, &mut probabilities[strip * strip_rows..]);
            write_numbers::<S>(&answer, &mut answers[strip * strip_rows..]);
        }
        answers.truncate(pixels);
        probabilities.truncate(pixels);
    }

    /// Completes the results of the window's line number `own`, whose pixels come after a `margin`.
    fn answer(&mut self, own: usize, margin: usize) {
        let (ClassifiedRows { answers, probabilities, squares, features }, own) =
            (&mut self.classified, &self.window[own]);
        let pixels = answers.len();
        if let Some(cheapest) = self.scorer.cheapest_answers(&self.averages) {
            cheapest.clone_into(answers);
            self.averages.pick_lines(0, answers, probabilities);
        }
        own.squares.pick_lines(margin, answers, squares);
        own.features[margin..][..pixels].clone_into(features);
    }
}

/// The sum of every strip's worth of neighbours in `values`, from left to right.
#[inline(always)]
fn sum_shifted<S: Simd>(simd: S, values: &[f64]) -> Line<S> {
    let mut sums = [splat(simd, 0.0f64); VECTORS];
    for values in values.windows(VECTORS * lanes::<S, f64>(simd)) {
        sums.iter_mut().zip(&line::<S, f64>(simd, values)).for_each(|(sum, &value)| *sum += value);
    }
    sums
}
