//! The ways in which a call can be scored, and the one function that chooses among them.
//!
//! A call says what it needs, and a model offers what it has in float32. Every route but [`Route::Float32Map`]
//! gives the answers of float64.

use crate::data::rows::Rows;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::score::float32::pruning::{Pruning, PruningPlan};
use crate::score::float32::screen::Screen;
use crate::score::plan::Plan;
use crate::tuning::{FEWEST_PRUNED_ROWS, LEAST_SEPARATION, MARGIN_AMONG_MIXTURES, PRUNED_ROWS_PER_FEATURE};

/// How a call is scored.
#[derive(Clone, Copy)]
pub(crate) enum Route<'a> {
    /// Every score of every row is computed in float64.
    Float64,
    /// Every score is computed in float32, and the rows whose winner is in doubt are scored again in float64.
    Screen(&'a Screen),
    /// The same, but a float32 score is left unfinished once it has lost.
    PrunedScreen(Pruning<'a>),
    /// Pruning finds the components that contend for each row, and those are scored in float64.
    PrunedContenders(Pruning<'a>),
    /// Float32 rows are transformed in float32.
    Float32Map(&'a Plan<f32>),
}

// The names by which tests force the routes, and see which ran.
const FLOAT64: &str = "float64";
const SCREEN: &str = "screen";
const PRUNED_SCREEN: &str = "pruned screen";
const PRUNED_CONTENDERS: &str = "pruned contenders";
const FLOAT32_MAP: &str = "float32 map";

/// What a call needs for each row.
#[derive(Clone, Copy)]
pub(crate) enum Need {
    EveryScore,
    /// The scores that trail the best by no more than the `margin`.
    BestScores {
        margin: f64,
    },
    /// The class of the lowest score. Unless that wins by the `lead`, float64 must decide.
    Winner {
        lead: f64,
    },
    /// The outputs of a map, to the precision of the rows.
    Outputs,
}

/// What a model has in float32. Each part is compiled when it is first asked for.
pub(crate) trait Float32Plans {
    fn screen(&self, _: &Context) -> Result<Option<&Screen>> {
        Ok(None)
    }

    fn pruning_plan(&self, _: &Context) -> Result<Option<&PruningPlan>> {
        Ok(None)
    }

    /// The usual squared distance of one component's mean from another. It costs far less than a pruning plan.
    fn separation(&self, _: &Context) -> Result<f64> {
        Ok(0.0)
    }

    /// Whether a class can have several components.
    fn has_mixed_classes(&self) -> bool {
        false
    }

    fn float32_map(&self) -> Result<Option<&Plan<f32>>> {
        Ok(None)
    }
}

impl<'a> Route<'a> {
    /// The fastest route that meets the `need`. The choice does not depend on the threads.
    pub fn choose(model: &'a impl Float32Plans, need: Need, rows: &Rows, context: &Context) -> Result<Self> {
        // A forced route is taken whether or not it pays, but only by a call whose need it meets.
        let forced = context.forced_route();
        let is_tried = |name: &str, may_pay: bool| forced.map_or(may_pay, |forced| forced == name);
        let has_many_rows = rows.height() >= FEWEST_PRUNED_ROWS.max(PRUNED_ROWS_PER_FEATURE * rows.width());
        let pruning = |name: &str, margin: f64| -> Result<Option<Pruning<'a>>> {
            let least_separation = margin + LEAST_SEPARATION * rows.width() as f64;
            if is_tried(name, has_many_rows && model.separation(context)? >= least_separation)
                && let Some(screen) = model.screen(context)?
                && let Some(plan) = model.pruning_plan(context)?
            {
                let pruning = Pruning { plan, screen, margin };
                let is_taken = forced.is_some() || pruning.pays(rows, name == PRUNED_CONTENDERS, context)?;
                return Ok(is_taken.then_some(pruning));
            }
            Ok(None)
        };
        let shortcut = match need {
            Need::EveryScore => None,
            Need::BestScores { margin } => pruning(PRUNED_CONTENDERS, margin)?.map(Self::PrunedContenders),
            Need::Winner { lead } => {
                let margin = lead + if model.has_mixed_classes() { MARGIN_AMONG_MIXTURES } else { 0.0 };
                // Rows that fit one float64 strip gain nothing from float32.
                let fills_a_strip = rows.height() > context.simd.strip_rows::<f64>();
                match pruning(PRUNED_SCREEN, margin)? {
                    Some(pruning) => Some(Self::PrunedScreen(pruning)),
                    None if is_tried(SCREEN, fills_a_strip) => model.screen(context)?.map(Self::Screen),
                    None => None,
                }
            }
            Need::Outputs if rows.is_float32() && is_tried(FLOAT32_MAP, true) => {
                model.float32_map()?.map(Self::Float32Map)
            }
            Need::Outputs => None,
        };
        let route = shortcut.unwrap_or(Self::Float64);
        context.note_route(route.name());
        Ok(route)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Float64 => FLOAT64,
            Self::Screen(_) => SCREEN,
            Self::PrunedScreen(_) => PRUNED_SCREEN,
            Self::PrunedContenders(_) => PRUNED_CONTENDERS,
            Self::Float32Map(_) => FLOAT32_MAP,
        }
    }
}
