//! The tracks that together carry all values of one input, each ending in a gate.

use std::ops::Range;
use std::slice::from_ref;

use exactnet_base::Result;
use exactnet_float::{Bound, print};
use rayon::prelude::*;

use super::carriers::Carriers;
use super::carry::{Carried, Carry, Memo, Scored};
use super::gate::Gate;
use super::groups::halve;
use super::logic::Logic;
use super::track::Track;
use crate::circuit::Node;
use crate::context::Context;
use crate::failure;

/// The number of layers for which a group's values must stay apart.
#[derive(Clone, Copy)]
pub struct Depth {
    /// The layers of the track, before its gate.
    pub track: usize,
    /// The layers of plain neurons after the gate.
    pub plain: usize,
}

pub struct Tracks<'a> {
    context: &'a Context<'a>,
    gate: &'a Gate<'a>,
    values: &'a [Bound],
    groups: Vec<Group>,
    most_groups: usize,
    memo: Memo,
}

struct Group {
    range: Range<usize>,
    /// The track and its gate. They are absent before the search, and for a single value.
    found: Option<(Track, Scored)>,
}

impl<'a> Tracks<'a> {
    pub fn new(
        context: &'a Context<'a>,
        gate: &'a Gate<'a>,
        values: &'a [Bound],
        groups: &[Range<usize>],
        most_groups: usize,
    ) -> Self {
        let groups =
            groups.iter().map(|range| Group { range: range.clone(), found: None }).collect();
        Self { context, gate, values, groups, most_groups, memo: Memo::default() }
    }

    pub fn groups(&self) -> Vec<Range<usize>> {
        self.groups.iter().map(|group| group.range.clone()).collect()
    }

    /// Halves groups until each has a track that reaches `depth`.
    pub fn reach(&mut self, depth: Depth) -> Result<()> {
        let progress = self.context.progress;
        progress.begin("carrying", self.values.len());
        let mut pending = std::mem::take(&mut self.groups);
        while !pending.is_empty() {
            let attempt = |Group { range, found }| {
                let group = Group { found: self.extend(&range, found, depth), range };
                progress.advance(if group.is_ready() { group.range.len() } else { 0 })?;
                Ok(group)
            };
            let groups: Vec<Group> = pending.into_par_iter().map(attempt).collect::<Result<_>>()?;
            let (ready, failed): (Vec<_>, Vec<_>) = groups.into_iter().partition(Group::is_ready);
            self.groups.extend(ready);
            if let Some(Group { range, .. }) = failed.first()
                && self.groups.len() + 2 * failed.len() > self.most_groups
            {
                let [low, high] = [range.start, range.end - 1].map(|i| print(self.values[i].least));
                return Err(failure!(
                    Carry,
                    "found no neurons that keep the inputs from {low} to {high} apart"
                ));
            }
            let halves = |group: Group| halve(self.values, group.range, self.context.format);
            pending = failed
                .into_iter()
                .flat_map(halves)
                .map(|range| Group { range, found: None })
                .collect();
        }
        self.groups.sort_by_key(|group| group.range.start);
        Ok(())
    }

    /// A track and a gate for these values, which build on what was found for a lesser depth.
    fn extend(
        &self,
        range: &Range<usize>,
        found: Option<(Track, Scored)>,
        depth: Depth,
    ) -> Option<(Track, Scored)> {
        let Self { context, values, ref memo, .. } = *self;
        let start = || {
            let all = values[0].hull(values[values.len() - 1]);
            let input = Carried { values: values[range.clone()].to_vec(), range: all };
            Track::start(context, memo, &input)
        };
        let mut track = found.map(|(track, _)| track).or_else(start)?;
        let carry = Carry::new(context, from_ref(track.reach(context, memo, depth.track)?));
        let gate = carry.through(self.gate).lasting(depth.plain).search_once(memo)?;
        Some((track, gate))
    }

    /// Adds the tracks and their gates, which each group's node in `closed` closes.
    pub fn add(&self, logic: &mut Logic, input: Node, closed: &[Node]) -> Carriers {
        let add = |(group, &closed): (&Group, &Node)| {
            let (node, values) = match &group.found {
                Some((track, Scored { step, carried, .. })) => {
                    let end = track.add(&mut logic.circuit, input, closed.layer);
                    let node = self.gate.add(logic, vec![(end, step.weight)], step.bias, closed);
                    (node, carried.values.clone())
                }
                None => {
                    let value = self.gate.pass(Bound::ZERO).unwrap_or(Bound::ANYTHING);
                    (self.gate.add(logic, Vec::new(), 0.0, closed), vec![value])
                }
            };
            values.into_iter().map(move |value| (node, value))
        };
        Carriers::new(self.groups.iter().zip(closed).flat_map(add))
    }
}

impl Group {
    fn is_ready(&self) -> bool {
        self.found.is_some() || self.range.len() == 1
    }
}
