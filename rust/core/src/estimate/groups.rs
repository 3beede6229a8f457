//! Dealing groups of rows to folds, so that each fold gets a like share of every class.
//!
//! Rows of one group, such as the pixels of one polygon, are so alike that a model which has seen some of them
//! gets the others right too easily. They must be held out together.

use std::collections::BTreeMap;

use crate::data::labels::NO_CLASS;
use crate::runtime::error::{Result, ensure};

/// Each row's fold, with `count` for a row that is never held out. `sizes` are the rows of each label.
pub(crate) fn folds_of_grouped_rows(
    labels: &[u32],
    groups: &[u32],
    sizes: &[usize],
    count: usize,
) -> Result<Vec<u32>> {
    ensure!(
        groups.len() == labels.len(),
        "groups has {} values, but X has {} rows",
        groups.len(),
        labels.len()
    );
    let (members, group_of_row) = number_groups(labels, groups);
    // Large groups go first, so that the small ones can even the folds out.
    let mut order: Vec<usize> = (0..members.len()).collect();
    order.sort_by_key(|&group| std::cmp::Reverse(members[group].values().sum::<usize>()));
    let (mut rows_in, mut fold_sizes) = (vec![vec![0; count]; sizes.len()], vec![0; count]);
    let mut fold_of_group = vec![0; members.len()];
    for group in order {
        // The fold that has the least of the group's classes so far, or else the fewest rows.
        let crowding = |fold: usize| -> f64 {
            members[group]
                .iter()
                .map(|(&label, &rows)| (rows * rows_in[label][fold]) as f64 / (sizes[label] as f64).powi(2))
                .sum()
        };
        let by_crowding = |&a: &usize, &b: &usize| {
            crowding(a).total_cmp(&crowding(b)).then(fold_sizes[a].cmp(&fold_sizes[b]))
        };
        let fold = (0..count).min_by(by_crowding).unwrap_or(0);
        for (&label, &rows) in &members[group] {
            rows_in[label][fold] += rows;
            fold_sizes[fold] += rows;
        }
        fold_of_group[group] = fold;
    }
    // A class that lies in one fold alone would be missing from that fold's training set.
    for (group, fold) in fold_of_group.iter_mut().enumerate() {
        if members[group].keys().any(|&label| rows_in[label][*fold] == sizes[label]) {
            *fold = count;
        }
    }
    ensure!(
        fold_of_group.iter().any(|&fold| fold < count),
        "no group can be held out, because a class would then have no rows: give each class two groups or more"
    );
    Ok(group_of_row
        .iter()
        .map(|&group| fold_of_group.get(group as usize).map_or(NO_CLASS, |&fold| fold as u32))
        .collect())
}

/// Each group's rows by label, in order of first appearance, and the number of each row's group among those.
fn number_groups(labels: &[u32], groups: &[u32]) -> (Vec<BTreeMap<usize, usize>>, Vec<u32>) {
    let (mut members, mut numbers) = (Vec::<BTreeMap<usize, usize>>::new(), foldhash::HashMap::default());
    let number_of = |(&label, &group): (&u32, &u32)| {
        if label == NO_CLASS {
            return NO_CLASS;
        }
        let number =
            if group == NO_CLASS { members.len() } else { *numbers.entry(group).or_insert(members.len()) };
        if number == members.len() {
            members.push(BTreeMap::new());
        }
        *members[number].entry(label as usize).or_default() += 1;
        number as u32
    };
    let group_of_row = labels.iter().zip(groups).map(number_of).collect();
    (members, group_of_row)
}
