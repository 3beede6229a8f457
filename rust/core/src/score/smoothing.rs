//! Classifying an image with context: each pixel's posteriors are averaged over the window around it.
//!
//! A thread works down a band of scan lines, and keeps only those that its window covers. Each sum runs over the
//! whole window in one order, so a pixel's result does not depend on how the image is cut, here or by the caller.

use std::collections::VecDeque;
use std::ops::Range;

use crate::data::output::PerRow;
use crate::data::rows::Rows;
use crate::linalg::matrix::add_multiple;
use crate::runtime::context::{Context, cut};
use crate::runtime::error::{Result, ensure};
use crate::runtime::limits::require_memory;
use crate::score::acceptance::Acceptances;
use crate::score::ranking::{Ranker, Ranking};
use crate::score::risks::{RiskScratch, Risks};
use crate::score::sweep::{Place, Sink, sweep_span};
use crate::score::tile::Tile;
use crate::score::verdicts::{ClassIndex, Classified, Verdicts};
use crate::score::workspace::Workspace;
use crate::simd::dispatch::vectorize;
use crate::simd::vector::Real;
use crate::tuning::SMOOTHED_BANDS_PER_THREAD;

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
    pub ranking: Ranking<'a>,
    pub risks: Option<&'a Risks>,
    pub acceptances: Option<&'a Acceptances<'a>>,
    pub features_in_use: usize,
    pub rows: &'a Rows<'a>,
}

/// What is kept of one scan line. A *plane* has a value for each of its pixels.
#[derive(Default)]
struct ScanLine {
    /// A plane of posteriors for each class, and one that counts the pixels with data. They are summed across.
    sums: Vec<f64>,
    /// A plane of squared distances for each class.
    squares: Vec<f64>,
    /// As in [`Verdicts`].
    features: Vec<u32>,
}

/// The sink that fills a scan line with each pixel's own values.
struct LineReader<'a> {
    ranker: Ranker<'a>,
    features_in_use: usize,
    squares: Tile<f64>,
    features: Vec<u32>,
    line: ScanLine,
}

impl Sink<()> for LineReader<'_> {
    fn take_tile(&mut self, workspace: &mut Workspace, tile: &Place, (): ()) -> Result<()> {
        self.ranker.rank_present(workspace, tile, self.features_in_use, &mut self.features)?;
        self.ranker.squared_distances(workspace, &mut self.squares);
        self.ranker.posterior.probabilities(&mut workspace.scores);
        let (first, width) = (self.line.features.len(), self.line.squares.len() / self.squares.lines());
        self.squares.write_planes(&mut self.line.squares[first..], width);
        workspace.scores.write_planes(&mut self.line.sums[first..], width);
        self.line.sums[self.line.squares.len() + first..][..tile.range.len()].fill(1.0);
        for (pixel, _) in self.features.iter().enumerate().filter(|(_, features)| **features == 0) {
            self.line.sums[first + pixel..].iter_mut().step_by(width).for_each(|sum| *sum = 0.0);
        }
        self.features.resize(tile.range.len(), self.features_in_use as u32);
        self.line.features.extend_from_slice(&self.features);
        Ok(())
    }
}

impl SmoothedCall<'_> {
    pub fn run<I: ClassIndex, O: Real>(&self, mut out: Classified<I, O>, context: &Context) -> Result<()> {
        let (Smoothing { image_width, radius }, plan) = (self.smoothing, self.ranking.plan);
        if self.rows.height() == 0 {
            return Ok(());
        }
        ensure!(
            self.rows.height().is_multiple_of(image_width),
            "the rows are no image of width {image_width}"
        );
        let height = self.rows.height() / image_width;
        let cycles =
            self.rows.height() as f64 * (plan.cycles_per_row() + plan.lines() as f64 * (2.0 + radius as f64));
        let threads = context.threads_for(cycles);
        let kept_lines = height.min(radius.saturating_mul(2).saturating_add(2)) as f64;
        require_memory(kept_lines * (threads * image_width) as f64 * (2 * plan.lines() + 2) as f64, || {
            "smoothing with so large a window".into()
        })?;
        // A band scores its margins again, so it is kept long beside them.
        let band_lines = (height / (SMOOTHED_BANDS_PER_THREAD * threads))
            .max(radius.saturating_mul(16))
            .clamp(1, height.div_ceil(threads));
        let bands: Vec<_> =
            cut(0..height, band_lines).map(|band| (out.take(band.len() * image_width), band)).collect();
        context
            .map(cycles, bands.into_iter(), |(out, band), context| self.run_band(band, height, out, context))
            .map(drop)
    }

    fn run_band<I: ClassIndex, O: Real>(
        &self,
        band: Range<usize>,
        height: usize,
        mut out: Classified<I, O>,
        context: &Context,
    ) -> Result<()> {
        let (Smoothing { image_width, radius }, count) = (self.smoothing, self.ranking.plan.lines());
        let mut workspace = Workspace::new(self.ranking.plan, context.simd, image_width);
        let mut reader = LineReader {
            ranker: Ranker::new(self.ranking, &workspace),
            features_in_use: self.features_in_use,
            squares: Tile::new(context.simd, count, workspace.tile_rows()),
            features: Vec::new(),
            line: ScanLine::default(),
        };
        let mut writer = LineWriter::new(self, &workspace);
        let (mut window, mut top) = (VecDeque::<ScanLine>::new(), band.start.saturating_sub(radius));
        let mut spare_plane = Vec::new();
        for number in band {
            if number - top > radius {
                // Its memory serves the next line.
                reader.line = window.pop_front().unwrap_or_default();
                top += 1;
            }
            for next in top + window.len()..height.min(number.saturating_add(radius) + 1) {
                context.check()?;
                reader.line.sums.resize((count + 1) * image_width, 0.0);
                reader.line.squares.resize(count * image_width, 0.0);
                reader.line.features.clear();
                let range = next * image_width..(next + 1) * image_width;
                sweep_span(&mut reader, &mut workspace, &Place { rows: self.rows, range, context }, ())?;
                for plane in reader.line.sums.chunks_mut(image_width) {
                    vectorize!(context.simd, _simd => sum_across(plane, radius, &mut spare_plane));
                }
                window.push_back(std::mem::take(&mut reader.line));
            }
            for pixels in cut(0..image_width, workspace.tile_rows()) {
                writer.answer(&window, &window[number - top], pixels.clone());
                let range = number * image_width + pixels.start..number * image_width + pixels.end;
                let tile = Place { rows: self.rows, range, context };
                writer.verdicts.write(self.acceptances, &writer.averages, &tile, out.take(pixels.len()))?;
            }
            context.count_rows(image_width);
        }
        Ok(())
    }
}

/// Replaces each value by the sum of those within `radius` of it, from left to right.
#[inline(always)]
fn sum_across(plane: &mut [f64], radius: usize, copy: &mut Vec<f64>) {
    let radius = radius.min(plane.len());
    copy.resize(plane.len() + 2 * radius, 0.0);
    copy[radius..][..plane.len()].copy_from_slice(plane);
    plane.copy_from_slice(&copy[..plane.len()]);
    for shift in 1..=2 * radius {
        add_multiple(plane, 1.0, &copy[shift..]);
    }
}

/// Sums a window's lines, and answers.
struct LineWriter<'a> {
    image_width: usize,
    risks: Option<(&'a Risks, RiskScratch)>,
    /// Planes as in [`ScanLine::sums`], as wide as a tile.
    sums: Vec<f64>,
    averages: Tile<f64>,
    verdicts: Verdicts,
}

impl<'a> LineWriter<'a> {
    fn new(call: &SmoothedCall<'a>, workspace: &Workspace) -> Self {
        Self {
            image_width: call.smoothing.image_width,
            risks: call.risks.map(|risks| (risks, risks.scratch(workspace.simd(), workspace.tile_rows()))),
            sums: Vec::new(),
            averages: Tile::new(workspace.simd(), call.ranking.plan.lines(), workspace.tile_rows()),
            verdicts: Verdicts::default(),
        }
    }

    /// Sets the averages and the verdicts for some `pixels` of the `own` line of a `window`.
    fn answer(&mut self, window: &VecDeque<ScanLine>, own: &ScanLine, pixels: Range<usize>) {
        vectorize!(self.averages.simd(), _simd => self.average(window, &pixels));
        let Verdicts { answers, probabilities, squares, features } = &mut self.verdicts;
        if let Some((risks, scratch)) = &mut self.risks {
            risks.answer(&self.averages, scratch)[..pixels.len()].clone_into(answers);
            self.averages
                .pick(|pixel| answers[pixel] as usize, |pixel, average| probabilities[pixel] = average);
        }
        squares.clear();
        squares.extend(
            pixels
                .clone()
                .zip(&*answers)
                .map(|(pixel, &answer)| own.squares[answer as usize * self.image_width + pixel]),
        );
        own.features[pixels].clone_into(features);
    }

    /// Sets the averages, and answers with the largest.
    #[inline(always)]
    fn average(&mut self, window: &VecDeque<ScanLine>, pixels: &Range<usize>) {
        let (count, width) = (self.averages.lines(), pixels.len());
        self.sums.clear();
        self.sums.resize((count + 1) * width, 0.0);
        for line in window {
            for (sums, plane) in
                self.sums.chunks_exact_mut(width).zip(line.sums.chunks_exact(self.image_width))
            {
                add_multiple(sums, 1.0, &plane[pixels.clone()]);
            }
        }
        let (planes, shares) = self.sums.split_at_mut(count * width);
        shares.iter_mut().for_each(|share| *share = share.max(1.0).recip());
        let Verdicts { answers, probabilities, .. } = &mut self.verdicts;
        answers.resize(width, 0);
        probabilities.clear();
        probabilities.resize(width, -1.0);
        for (plane, class) in planes.chunks_exact_mut(width).zip(0..) {
            for ((sum, share), (answer, largest)) in
                plane.iter_mut().zip(&*shares).zip(answers.iter_mut().zip(probabilities.iter_mut()))
            {
                *sum *= share;
                *answer = if *sum > *largest { class } else { *answer };
                *largest = if *sum > *largest { *sum } else { *largest };
            }
        }
        self.averages.read_planes(planes, width);
    }
}
