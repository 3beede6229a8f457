//! The settings that the search tries, and that fix a model.

/// The model before it is refined.
#[derive(Clone, Copy, Debug)]
pub enum MdaStart {
    /// With its default amounts.
    Qda,
    Rda {
        pooling: f64,
        shrinkage: f64,
    },
    Mixtures {
        most_components: usize,
        /// The prior's rows for each feature.
        strength: f64,
        rounds: usize,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct MdaChoice {
    pub start: MdaStart,
    pub refining_rounds: usize,
    /// The temperature of the posteriors in the refining rounds.
    pub temperature: f64,
}

impl MdaChoice {
    pub(super) fn unrefined(start: MdaStart) -> Self {
        Self { start, refining_rounds: 0, temperature: 1.0 }
    }

    /// The most components that a class gets.
    pub fn most_components(&self) -> usize {
        match self.start {
            MdaStart::Qda | MdaStart::Rda { .. } => 1,
            MdaStart::Mixtures { most_components, .. } => most_components,
        }
    }
}
