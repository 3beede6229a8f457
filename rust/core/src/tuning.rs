//! The numbers that were chosen for speed alone.
//!
//! They were measured with `benches/` on two cores of an AMD EPYC of the Zen 3 family (AVX2, with 32 kB of
//! first-level and 512 kB of second-level cache for each core). Changing one can move the last digits of a sum, and
//! nothing else. Bounds that make a result right stand beside the code that relies on them.
//!
//! A *cycle* is a rough unit of work: what one core does in a clock cycle.

use std::time::Duration;

// ---- Threads

/// What one more thread costs its caller, in processor cycles.
pub const CYCLES_PER_THREAD: f64 = 25_000.0;
/// A shorter task costs too much to hand out.
pub const SMALLEST_TASK_CYCLES: f64 = 100e3;
/// A thread that waits stays awake this long, because waking it takes a good part of that.
pub const HELPER_ALERT: Duration = Duration::from_micros(200);
/// A helper ends after so long without a job.
pub const HELPER_LINGER: Duration = Duration::from_millis(10);

// ---- Interruptions

/// How often a long call lets Python see to signals.
pub const POLL_INTERVAL: Duration = Duration::from_millis(40);
/// Work that cannot look for an interruption runs on a thread of its own from this length on.
pub const CYCLES_WORTH_ABANDONING: f64 = 2e8;
/// Steps of one component between checks for an interruption: a few milliseconds.
pub const STEPS_WORTH_A_CHECK: usize = 1 << 16;
/// Adding rows to a stream's moments cannot be interrupted, so it gets no more multiply-adds than a tenth of a
/// second holds.
pub const MOST_UNINTERRUPTED_WORK: f64 = 5e9;
/// From this width on, a fit looks for an interruption after each panel.
pub const WIDTH_WORTH_A_CHECK: usize = 64;

// ---- Reading rows and labels

/// Bytes that may be fetched before they are needed, and still be in a cache then.
pub const MOST_BYTES_FETCHED_AHEAD: usize = 4 << 20;
/// A table's columns are scattered into so many values of a row-major copy at a time, or so many rows.
pub const SCATTERED_VALUES: usize = 4096;
pub const FEWEST_SCATTERED_ROWS: usize = 64;
/// A column of categories is written out as indicators for so many rows at a time.
pub const EXPANDED_ROWS: usize = 384;
/// Values that are copied at a time in order to check or select rows.
pub const SEARCHED_VALUES: usize = 1 << 14;
/// Labels that one thread scans at a time.
pub const LABELS_IN_A_TASK: usize = 1 << 16;
/// The table in front of the labels' hash map has 2 to the power of this many slots.
pub const LABEL_CACHE_BITS: u32 = 10;

// ---- Scoring: spans, tiles and passes

/// Spans and parts are multiples of so many rows, which fill whole strips at every level.
pub const SPAN_GRAIN: usize = 384;
/// A span lasts about ten milliseconds at most, and its answers stay in a cache.
pub const SPAN_CYCLES: f64 = 30e6;
pub const MOST_SPAN_ROWS: usize = 6000;
/// Values in each of the parts that are summed on their own.
pub const VALUES_IN_A_SUMMED_PART: usize = 1 << 16;
/// Weights up to this size stay in the second-level cache from one tile to the next.
pub const CACHED_WEIGHT_BYTES: usize = 256 << 10;
/// With cached weights, a tile of one score for each row, and of several, takes about this much memory.
pub const TILE_BYTES_FOR_ONE_SCORE: usize = 64 << 10;
pub const TILE_BYTES_FOR_SEVERAL_SCORES: usize = 96 << 10;
pub const MOST_STRIPS_WITH_CACHED_WEIGHTS: usize = 16;
/// Larger weights are fetched again for each tile, so it is made as large as they are, within these bounds.
pub const TILE_BYTES_WITH_DISTANT_WEIGHTS: (usize, usize) = (512 << 10, 4 << 20);
pub const MOST_STRIPS_WITH_DISTANT_WEIGHTS: usize = 8;
/// Bytes of a strip that one pass may read, so that they stay in the first-level cache.
pub const PASS_BYTES: usize = 20 << 10;
/// Blocks whose weights, over the inputs of one pass, stay in the second-level cache.
pub const STAGE_BLOCKS: usize = 16;
/// Blocks that advance together on a lone row, to hide the latency of their sums.
pub const BLOCKS_ABREAST: usize = 6;
/// A transform of up to so many inputs is run in one pass.
pub const MOST_INPUTS_WRITTEN_IN_ONE_PASS: usize = 213;

/// An image is smoothed in patches of about this size, whose windows stay in the second-level cache.
pub const SMOOTHED_PATCH_WIDTH: usize = 384;
pub const SMOOTHED_PATCH_HEIGHT: usize = 160;

// ---- Screening

/// Screening does not pay once more than one row in so many must be scored again.
pub const ROWS_PER_DOUBT: usize = 3;
/// After a span like that, screening is next tried so many spans later.
pub const SPANS_OF_BACK_OFF: usize = 30;
/// Values that are copied for one round of scoring again.
pub const RESCORED_VALUES: usize = 1 << 17;

// ---- Pruning

/// Smaller models and calls finish every component sooner than they could prune.
pub const FEWEST_PRUNED_FEATURES: usize = 16;
pub const FEWEST_PRUNED_COMPONENTS: usize = 3;
pub const FEWEST_PRUNED_ROWS: usize = 4096;
pub const PRUNED_ROWS_PER_FEATURE: usize = 32;
/// Pruning is not tried unless the squared distance between means exceeds the margin by this much for each feature.
pub const LEAST_SEPARATION: f64 = 0.5;
/// That distance is measured from about so many of the means.
pub const PROBED_MEANS: usize = 8;
/// Pruning is then tried on so many rows, and used if it leaves no more than this share of their work.
pub const PROBED_ROWS: usize = 96;
pub const MOST_PRUNED_SHARE: f64 = 0.85;
/// In float32 multiply-adds: starting a score, packing one value again, and keeping one value of every row.
pub const SCORE_COST: f64 = 40.0;
pub const REPACKING_COST: f64 = 8.0;
pub const PRUNED_VALUE_COST: f64 = 25.0;
/// Components that trail by more than this seldom add enough to their class to leave a row in doubt.
pub const MARGIN_AMONG_MIXTURES: f64 = 6.0;
/// A score is cut into at most so many parts, of which the head is the first. These are their usual least lengths.
pub const LEGS: usize = 6;
pub const USUAL_HEAD: usize = 12;
pub const SHORTEST_LEG: usize = 20;
/// The rows and the scores of a pruned tile stay in the second-level cache, within these bounds on its rows.
pub const PRUNED_TILE_VALUES: usize = 1 << 18;
pub const FEWEST_PRUNED_TILE_ROWS: usize = 1152;
pub const MOST_PRUNED_TILE_ROWS: usize = 3072;
/// Values that are packed again at a time, and stay in the first-level cache.
pub const REPACKED_VALUES: usize = 1 << 13;

// ---- Scoring rows with gaps

/// A call looks for frequent patterns in one row of so many, and in no more rows than this.
pub const ROWS_PER_SAMPLED_PATTERN: usize = 16;
pub const MOST_SAMPLED_PATTERNS: usize = 1024;
/// A pattern gets a plan if one row in so many has it. A rarer one would leave most lanes of a strip empty.
pub const RAREST_PLANNED_PATTERN: usize = 40;
/// Making a narrow plan costs as much as projecting so many rows.
pub const ROWS_WORTH_A_PLAN: usize = 100;
/// The weights in all the plans of one call's patterns.
pub const PATTERN_PLAN_VALUES: usize = 1 << 21;

/// Rows with gaps are condensed from so many rows on, in so many parts. A part copies no more values than this, and
/// no more are kept of the rows of rare patterns.
pub const FEWEST_CONDENSED_ROWS: usize = 2000;
pub const CONDENSED_PARTS: usize = 16;
pub const MOST_CONDENSED_VALUES: usize = 1 << 21;
/// Values in the rows whose gaps are filled together.
pub const FILLED_VALUES: usize = 1 << 17;

// ---- Fitting: panels

/// Two slabs of this many rows fit the first-level cache, and share one visit to the scatter matrix.
pub const PANEL_ROWS: usize = 128;
/// From this width a panel outgrows the second-level cache, and the kernel fetches its next slab.
pub const WIDTH_BEYOND_CACHE: usize = 512;
/// Then the scatter matrix is far away too, and more rows share each visit.
pub const WIDE_PANEL_ROWS: usize = 4 * PANEL_ROWS;
/// The most values in a panel.
pub const LARGEST_PANEL: usize = 1 << 21;
/// A panel that only serves variances needs no more values than this.
pub const VALUES_IN_A_SQUARES_PANEL: usize = 1024;

// ---- Fitting: sorting spans by class

/// Values in a span, which may have to be copied before its rows can be gathered.
pub const FEWEST_SORTED_VALUES: usize = 1 << 13;
pub const MOST_SORTED_VALUES: usize = 1 << 21;
pub const MOST_SORTED_ROWS: usize = 1 << 16;
/// Places are looked up for this many rows before any is written, so that no load waits for a store.
pub const ROWS_ABREAST: usize = 8;
/// Values that are copied for one round of hashing.
pub const HASHED_VALUES: usize = 512;
/// Any batch of so few values is added row by row, because moments of its own would cost more to set up.
pub const FEW_ADDED_VALUES: f64 = 16_384.0;
/// A span should give each class a good part of a panel: so many rows if the class is a task of its own, if it
/// has a matrix of its own, and otherwise.
pub const SORTED_ROWS_PER_TASK: usize = 512;
pub const SORTED_ROWS_PER_MATRIX: usize = 96;
pub const SORTED_ROWS_PER_CLASS: usize = 32;
/// Values that one thread copies at a time, where the rows are not contiguous.
pub const VALUES_IN_A_COPY_TASK: usize = 1 << 16;

// ---- Fitting: sharing among threads

/// Larger moments are too costly to give each thread its own.
pub const LARGEST_PRIVATE_MOMENTS: f64 = (1 << 20) as f64;
/// From here on one matrix is enough work for all threads.
pub const WIDTH_WORTH_SLABS: usize = 768;
/// So many matrices keep all threads busy with one each, however wide they are.
pub const MATRICES_WORTH_A_TASK_EACH: usize = 16;
/// Classes are cut until there are about so many tasks of equal length.
pub const FEWEST_CLASS_TASKS: usize = 14;
/// The rows are cut into this many parts with moments of their own, or more where those would be longer than
/// so many cycles.
pub const PARTS_WANTED: usize = 32;
pub const LONG_PART_CYCLES: f64 = 4e6;
pub const MOST_PARTS: usize = 128;
/// A part needs so many rows to outweigh the cost of merging its moments.
pub const PART_ROWS_PER_MATRIX: usize = 1024;
pub const PART_ROWS_PER_CLASS: usize = 12;
/// What it costs to pick one row out for a component and weigh it, whatever its width.
pub const CYCLES_TO_PICK_A_ROW: f64 = 25.0;
/// Up to this width, a matrix of sums with a vector for each entry stays in a cache.
pub const WIDEST_TILE_MATRIX: usize = 48;
/// Scaled rows whose products are summed together stay in the first-level cache.
pub const SCALED_ROW_VALUES: usize = 2304;
/// A part of a round of EM is at least this long, so that making and merging its moments costs little.
pub const SHORTEST_ROUND_PART_CYCLES: f64 = 2e6;
/// Many or wide components need longer parts for that, but a round is not cut into fewer than these for their sake.
pub const FEWEST_ROUND_PARTS: usize = 4;

// ---- Thin classes

/// The low-rank form has no float32 screen, so it is taken if it needs at most this share of the multiply-adds.
pub const LOW_RANK_COST_SHARE: f64 = 0.4;
/// The diagonal part of a class costs as much as so many columns of its low-rank part.
pub const LOW_RANK_CLASS_COST: f64 = 4.0;

// ---- Cross-validation

/// Values in the held-out rows that are copied at a time.
pub const HELD_OUT_VALUES: usize = 1 << 20;
/// Values in the covariances of the models that are tried side by side, on one copy of the held-out rows.
pub const VALUES_IN_TRIED_MODELS: usize = 1 << 21;
/// Values in the rows that one thread of `leave_one_out` handles at a time.
pub const LEFT_OUT_TASK_VALUES: usize = 1 << 16;

// ---- Linear algebra

/// Columns of a Cholesky factor that one thread solves for.
pub const CHOLESKY_TASK_COLUMNS: usize = 32;
/// nalgebra's eigen solver is the fastest up to this size. Larger matrices go through `linalg/tridiagonal.rs`.
pub const LARGEST_SMALL_EIGENPROBLEM: usize = 24;
/// A tridiagonal eigenproblem is halved until it is no larger than this.
pub const LARGEST_UNDIVIDED_EIGENPROBLEM: usize = 12;
/// The most eigenvectors that one thread works on at a time.
pub const EIGENVECTOR_TASK_COLUMNS: usize = 96;
/// Columns of a matrix product that one thread computes.
pub const PRODUCT_TASK_COLUMNS: usize = 96;

/// Columns of a Cholesky factor that are finished one by one, between two of faer's products.
pub fn cholesky_group_columns(size: usize) -> usize {
    match size {
        ..=48 => 48,
        49..=512 => 24,
        _ => 64,
    }
}

// ---- Polynomials

/// Points that are read and summed at a time, and those in one thread's task.
pub const SPAN_POINTS: usize = 40 * 24;
pub const TASK_POINTS: usize = 32 * SPAN_POINTS;
