//! The address of one input.
//!
//! The input is narrowed down in up to three rounds: to a group, to a run within the group, and to
//! a value within the run. Each round has few comparators, which keeps the layers narrow.

use std::ops::Range;

use exactnet_base::{Error, Result};
use exactnet_float::Bound;

use super::address::Address;
use super::carriers::Carriers;
use super::groups::{divide, group_code};
use super::logic::{Logic, Test, gray, mismatches};
use super::position::{Part, position};
use super::tracks::{Depth, Tracks};
use crate::circuit::Node;

/// No round takes fewer layers than this. Asking for tracks of this length from the start saves
/// searching for shorter ones that would be thrown away.
const SHORTEST_ROUND: usize = 6;

pub struct Axis<'a> {
    pub input: Node,
    /// The input's distinct values, ascending.
    pub values: &'a [Bound],
}

impl Axis<'_> {
    /// Tries three plans, from the narrowest to the widest, and follows the first that the
    /// activation allows. The whole table has `points` points.
    pub fn address(&self, logic: &mut Logic, points: usize) -> Result<Address> {
        // The power of two that is nearest to the square root.
        let root = 1 << self.values.len().ilog2().div_ceil(2);
        let groups_of =
            |most| divide(self.values, 0..self.values.len(), most, logic.context.format);
        let (large, small) = (groups_of(4 * root), groups_of(root));
        // The lengths of the runs that the second and the third round divide a group into.
        let runs = [root.div_ceil(2), 1];
        let has_failed = |outcome: &Result<_>| matches!(outcome, Err(Error::Construction { .. }));

        let mut outcome = self.without_tracks(logic, &large, &runs);
        if has_failed(&outcome) {
            outcome = self.with_tracks(logic, &large, 3 * large.len(), &runs);
        }
        // A curved activation, such as sigmoid, keeps fewer values apart, and for fewer layers.
        if has_failed(&outcome) {
            outcome = self.with_tracks(logic, &small, 8 * points.isqrt(), &[1]);
        }
        outcome
    }

    /// Carries all values through one chain of plain neurons, if the activation keeps them apart.
    /// The identity depends on this, since no gate closes on the greatest of them.
    fn without_tracks(
        &self,
        logic: &mut Logic,
        groups: &[Range<usize>],
        runs: &[usize],
    ) -> Result<Address> {
        let mut carriers = Carriers::new(self.values.iter().map(|&value| (self.input, value)));
        carriers.prolong(logic, 1, groups)?;
        let mut prefix = self.first_round(logic, groups.to_vec())?;
        for &length in runs {
            let layer = prefix.earliest(logic)?;
            carriers.prolong(logic, layer, &prefix.parts)?;
            prefix.refine(logic, &carriers, length)?;
        }
        Ok(prefix.address)
    }

    /// Gives each group a track. The length that a track needs is known only once the rounds are
    /// built. If the tracks prove too short, the work starts again with longer ones, which may take
    /// more groups, up to `most`. The circuit drops the abandoned neurons when it is finished.
    fn with_tracks(
        &self,
        logic: &mut Logic,
        groups: &[Range<usize>],
        most: usize,
        runs: &[usize],
    ) -> Result<Address> {
        let mut tracks = Tracks::new(logic.context, logic.gate, self.values, groups, most);
        let mut depth = Depth { track: SHORTEST_ROUND, plain: (runs.len() - 1) * SHORTEST_ROUND };
        'attempt: loop {
            tracks.reach(depth)?;
            let mut prefix = self.first_round(logic, tracks.groups())?;
            let outside = prefix.outside();
            // The gates must not end before the layer that has a truth value for each group.
            let needed = (logic.earliest(Test::AnyOn, &outside)?)
                .max(prefix.earliest(logic)?.saturating_sub(logic.gate.layers()));
            if needed > depth.track {
                depth.track = needed;
                continue;
            }
            let closed = logic.test(Test::AnyOn, &outside, depth.track)?;
            let mut carriers = tracks.add(logic, self.input, &closed);
            let gated = carriers.layer();
            for &length in runs {
                let layer = prefix.earliest(logic)?.max(gated);
                if layer - gated > depth.plain {
                    depth.plain = layer - gated;
                    continue 'attempt;
                }
                carriers.prolong(logic, layer, &prefix.parts)?;
                prefix.refine(logic, &carriers, length)?;
            }
            return Ok(prefix.address);
        }
    }

    fn first_round(&self, logic: &mut Logic, groups: Vec<Range<usize>>) -> Result<Prefix> {
        let bits = group_code(logic, self.input, self.values, &groups)?;
        let words =
            (0..).zip(&groups).flat_map(|(group, range)| range.clone().map(move |_| gray(group)));
        Ok(Prefix { address: Address { bits, words: words.collect() }, parts: groups })
    }
}

/// The part of the address that the rounds so far have computed.
struct Prefix {
    address: Address,
    /// The ranges of values that share a word of the address.
    parts: Vec<Range<usize>>,
}

impl Prefix {
    /// For each part, truth values of which some is on exactly outside it.
    fn outside(&self) -> Vec<Vec<Node>> {
        let Address { bits, words } = &self.address;
        self.parts.iter().map(|part| mismatches(bits, words[part.start])).collect()
    }

    /// The first layer from which another round can start.
    fn earliest(&self, logic: &mut Logic) -> Result<usize> {
        logic.earliest(Test::AllOff, &self.outside())
    }

    /// Another round, which divides each part into runs of `length` values.
    fn refine(&mut self, logic: &mut Logic, carriers: &Carriers, length: usize) -> Result<()> {
        if self.parts.iter().all(|part| part.len() <= length) {
            return Ok(());
        }
        let inside = logic.test(Test::AllOff, &self.outside(), carriers.layer())?;
        let (mut parts, mut words) = (Vec::new(), Vec::new());
        for (range, inside) in self.parts.iter().zip(inside) {
            let runs = carriers.values[range.clone()].chunks(length);
            let mut runs: Vec<Bound> = runs.map(|run| run.iter().copied().collect()).collect();
            let last = runs.len() - 1;
            let descends = runs[last].least < runs[0].least;
            if descends {
                runs.reverse();
            }
            let place = |run: usize| if descends { last - run } else { run };
            words.extend((0..range.len()).map(|value| gray(place(value / length))));
            parts.push(Part { inside, carrier: carriers.nodes[range.start], runs });
        }
        self.address.refine(position(logic, &parts)?, |value| words[value]);
        let runs_of = |Range { start, end }: Range<usize>| {
            (start..end).step_by(length).map(move |first| first..end.min(first + length))
        };
        self.parts = self.parts.drain(..).flat_map(runs_of).collect();
        Ok(())
    }
}
