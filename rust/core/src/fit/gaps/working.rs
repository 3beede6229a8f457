//! The classes that take part in the rounds: those with gaps, and one that stands in for all the others.
//!
//! The others only add to the pooled covariance, so a round costs nothing for each of them.

use crate::data::labels::NO_CLASS;
use crate::estimate::rules::Rules;
use crate::linalg::matrix::add_to;
use crate::moments::class::Class;
use crate::moments::distinct::Distinct;
use crate::moments::sums::Moments;

pub(super) struct WorkingClasses {
    /// The numbers of the classes with gaps.
    pub with_gaps: Vec<usize>,
    /// For each of all the classes, its place among those, or [`NO_CLASS`].
    pub places: Vec<u32>,
    /// The complete rows of those classes, and then any stand-in.
    pub complete: Moments,
}

impl WorkingClasses {
    pub fn new(all_complete: &Moments, has_gaps: impl Fn(usize) -> bool) -> Self {
        let (with_gaps, others): (Vec<usize>, Vec<usize>) =
            (0..all_complete.class_count()).partition(|&class| has_gaps(class));
        let mut places = vec![NO_CLASS; all_complete.class_count()];
        with_gaps.iter().zip(0..).for_each(|(&class, place)| places[class] = place);
        let mut complete = all_complete.select(&with_gaps);
        if let Some((&first, rest)) = others.split_first() {
            // It has the scatter and the degrees of freedom of them all, about the mean of the first.
            let mut stand_in = Class { has_fractional_weights: false, ..all_complete.classes[first].clone() };
            for other in rest.iter().map(|&class| &all_complete.classes[class]) {
                add_to(&mut stand_in.scatter, &other.scatter);
                stand_in.rows += other.rows;
                stand_in.weight += other.weight;
                stand_in.additions += other.additions;
            }
            let sizes = Rules::Current.sizes(all_complete);
            let freedom: f64 = others.iter().map(|&class| sizes[class] - 1.0).sum();
            complete.classes.push(stand_in);
            complete.distinct.push(Distinct { unhashed: freedom as usize + 1, ..Distinct::default() });
        }
        Self { with_gaps, places, complete }
    }

    /// The moments of all classes, given the `working` ones.
    pub fn among_all(&self, working: Moments, mut all_complete: Moments) -> Moments {
        let Moments { classes, distinct, pooled, varies, .. } = working;
        for ((&number, class), distinct) in self.with_gaps.iter().zip(classes).zip(distinct) {
            (all_complete.classes[number], all_complete.distinct[number]) = (class, distinct);
        }
        Moments { pooled, varies, ..all_complete }
    }
}
