//! A tree taken apart into groups of its terms.

use std::collections::HashSet;

use crate::{Addition, Tree};

/// The terms under a node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Extent {
    pub least: usize,
    pub greatest: usize,
    pub count: usize,
}

impl Tree {
    /// The extent of each node: first those of the terms, and then those of the additions.
    pub(super) fn extents(&self) -> Vec<Extent> {
        let lone = |term| Extent { least: term, greatest: term, count: 1 };
        let mut extents: Vec<Extent> = (0..self.term_count()).map(lone).collect();
        for (a, b) in self.additions() {
            let (a, b) = (extents[a as usize], extents[b as usize]);
            let (least, greatest) = (a.least.min(b.least), a.greatest.max(b.greatest));
            extents.push(Extent { least, greatest, count: a.count + b.count });
        }
        extents
    }

    /// What is left of the tree if the terms from `count` on are zero.
    pub fn first_terms(&self, count: usize) -> Self {
        let mut nodes: Vec<Option<u32>> =
            (0..self.term_count()).map(|term| (term < count).then_some(term as u32)).collect();
        let mut additions = Vec::new();
        for (a, b) in self.additions() {
            let (a, b) = (nodes[a as usize], nodes[b as usize]);
            additions.extend(a.zip(b));
            nodes.push(a.zip(b).map(|_| (count + additions.len() - 1) as u32).or(a).or(b));
        }
        Self::from_additions(&additions)
    }

    /// Each size from 2 up for which every run of that many terms is a subtree, and more than one
    /// term lies outside the first.
    pub fn block_sizes(&self) -> Vec<usize> {
        let (n, extents): (_, HashSet<Extent>) =
            (self.term_count(), self.extents().into_iter().collect());
        let is_subtree = |least: usize, size: usize| {
            let count = size.min(n - least);
            extents.contains(&Extent { least, greatest: least + count - 1, count })
        };
        (2..n.saturating_sub(1))
            .filter(|&size| (0..n).step_by(size).all(|start| is_subtree(start, size)))
            .collect()
    }

    /// The tree of each group of terms, and the tree that adds the groups. Groups are numbered from
    /// 0. `None` unless each is a subtree.
    pub(super) fn parts(&self, group_of: impl Fn(usize) -> usize) -> Option<(Vec<Self>, Self)> {
        let count = (0..self.term_count()).map(&group_of).max()? + 1;
        // The last "group" is the tree above the others.
        let (mut sizes, mut additions) =
            (vec![0; count + 1], vec![Vec::<Addition>::new(); count + 1]);
        sizes[count] = count as u32;
        let mut nodes: Vec<(usize, u32)> = Vec::new();
        for group in (0..self.term_count()).map(group_of) {
            nodes.push((group, sizes[group]));
            sizes[group] += 1;
        }
        for (a, b) in self.additions() {
            let (a, b) = (nodes[a as usize], nodes[b as usize]);
            let above = |(group, node): (usize, u32)| match group == count {
                true => Some(node),
                false => (node + 2 == 2 * sizes[group]).then_some(group as u32),
            };
            let (group, addition) =
                if a.0 == b.0 { (a.0, (a.1, b.1)) } else { (count, (above(a)?, above(b)?)) };
            additions[group].push(addition);
            nodes.push((group, sizes[group] + additions[group].len() as u32 - 1));
        }
        let mut trees: Vec<Self> = additions.iter().map(|it| Self::from_additions(it)).collect();
        let top = trees.pop()?;
        Some((trees, top))
    }
}
