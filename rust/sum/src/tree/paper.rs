//! The paper's notation: each step `(i, j)` adds the `i`-th and `j`-th of the values that remain,
//! counting from 1, and puts their sum in front.

use exactnet_base::{Result, reject};

use super::Tree;

/// The values that remain, as slots that are taken or free: first the sums, the latest in front, and
/// then the terms. It is a Fenwick tree, so a step costs `log n`.
struct Remaining {
    counts: Vec<u32>,
    terms: u32,
}

impl Remaining {
    fn new(terms: u32) -> Self {
        let mut remaining = Self { counts: vec![0; 2 * terms as usize], terms };
        (0..terms).for_each(|term| remaining.change(term, 1));
        remaining
    }

    /// The slot of a node, counting from 1.
    fn slot(&self, node: u32) -> usize {
        (if node < self.terms { self.terms + node } else { 2 * self.terms - 1 - node }) as usize
    }

    fn change(&mut self, node: u32, by: i32) {
        let mut slot = self.slot(node);
        while slot < self.counts.len() {
            self.counts[slot] = self.counts[slot].wrapping_add_signed(by);
            slot += slot & slot.wrapping_neg();
        }
    }

    fn place_of(&self, node: u32) -> u32 {
        let slots = std::iter::successors(Some(self.slot(node)), |&slot| {
            Some(slot & (slot - 1)).filter(|&s| s > 0)
        });
        slots.map(|slot| self.counts[slot]).sum()
    }

    fn node_at(&self, mut place: u32) -> u32 {
        let mut before = 0;
        for stride in (0..=self.counts.len().ilog2()).rev().map(|bit| 1 << bit) {
            if let Some(&count) = self.counts.get(before + stride).filter(|&&count| count < place) {
                (before, place) = (before + stride, place - count);
            }
        }
        let slot = before as u32 + 1;
        if slot >= self.terms { slot - self.terms } else { 2 * self.terms - 1 - slot }
    }

    fn add(&mut self, a: u32, b: u32, step: usize) {
        self.change(a, -1);
        self.change(b, -1);
        self.change(self.terms + step as u32, 1);
    }
}

impl Tree {
    pub fn from_paper(steps: &[(u32, u32)]) -> Result<Self> {
        let n = steps.len() as u32 + 1;
        let mut remaining = Remaining::new(n);
        let mut additions = Vec::with_capacity(steps.len());
        for (step, &(i, j)) in steps.iter().enumerate() {
            let left = n - step as u32;
            if !(1 <= i && i < j && j <= left) {
                reject!(
                    "step {} is ({i}, {j}), but {left} of the {n} values are left there, \
                     so it needs 1 <= i < j <= {left}",
                    step + 1
                );
            }
            let (a, b) = (remaining.node_at(i), remaining.node_at(j));
            remaining.add(a, b, step);
            additions.push((a, b));
        }
        Ok(Self::from_additions(&additions))
    }

    /// One of the paper's orders that has this tree. Others differ only in when a sum is made.
    pub fn to_paper(&self) -> Vec<(u32, u32)> {
        let mut remaining = Remaining::new(self.term_count() as u32);
        let step = |(step, (a, b))| {
            let (i, j) = (remaining.place_of(a), remaining.place_of(b));
            remaining.add(a, b, step);
            (i.min(j), i.max(j))
        };
        self.additions().into_iter().enumerate().map(step).collect()
    }
}
