//! Logic on truth values, which are neurons that are exactly zero or exactly the signal's level.

use exactnet_base::Result;
use exactnet_float::Bound;
use rustc_hash::FxHashMap;

use super::gate::Gate;
use crate::chains::{Chain, Funnel};
use crate::circuit::{Circuit, Node, last_layer};
use crate::compare::{Fork, Signal};
use crate::context::{Affine, Context, State};
use crate::select::no_selector;

/// A bit in both polarities: `bit[v]` is on where the bit has the value `v`.
pub type Bit = [Node; 2];

/// The test that a neuron applies to some truth values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Test {
    AllOff = 0,
    AnyOn = 1,
}

/// A circuit, with the steps that it needs for logic.
pub struct Logic<'a> {
    pub context: &'a Context<'a>,
    pub signal: &'a Signal,
    pub gate: &'a Gate<'a>,
    pub circuit: Circuit,
    /// The steps of each test, by the number of truth values that it reads.
    tests: FxHashMap<(Test, usize), Vec<Affine>>,
    /// The copy of a truth value in the next layer, if it has one.
    delayed: FxHashMap<Node, Node>,
}

impl<'a> Logic<'a> {
    pub fn new(
        context: &'a Context<'a>,
        signal: &'a Signal,
        gate: &'a Gate,
        inputs: usize,
    ) -> Self {
        let (tests, delayed) = Default::default();
        Self { context, signal, gate, circuit: Circuit::new(inputs), tests, delayed }
    }

    /// A truth value, copied from layer to layer until it reaches `layer`.
    pub fn delay(&mut self, mut node: Node, layer: usize) -> Node {
        while node.layer < layer {
            let copy = || self.circuit.chain(node, &[self.signal.fork[1]]);
            node = *self.delayed.entry(node).or_insert_with(copy);
        }
        node
    }

    /// A bit that is 1 where one of `cases` is on. They lie in one layer, and exclude one another.
    pub fn one_of(&mut self, cases: &[Node]) -> Bit {
        self.signal.fork.map(|step| self.circuit.step(cases[0].layer + 1, step, cases))
    }

    /// A bit that is 1 where `source` lies above the chain's cut.
    pub fn comparator(&mut self, source: Node, chain: &Chain, funnels: &[Funnel<Fork>]) -> Bit {
        let (last, fork) =
            (chain.add(&mut self.circuit, source, funnels), funnels[chain.funnel].end);
        [0, 1].map(|side| self.circuit.chain(last, &[fork[chain.below ^ side]]))
    }

    /// The first layer that can contain the results of a test on each of `sets`.
    pub fn earliest(&mut self, test: Test, sets: &[Vec<Node>]) -> Result<usize> {
        Ok(last_layer(sets.iter().flatten()) + self.steps(test, sets)?.len())
    }

    /// The result of a test on each of `sets`, in the given layer. The sets are delayed rather than
    /// the results, because they share a few neurons and the results are many.
    pub fn test(&mut self, test: Test, sets: &[Vec<Node>], layer: usize) -> Result<Vec<Node>> {
        let steps = self.steps(test, sets)?;
        let ready = layer - steps.len();
        let result = |set: &Vec<Node>| {
            let sources: Vec<Node> = set.iter().map(|&node| self.delay(node, ready)).collect();
            let first = self.circuit.step(ready + 1, steps[0], &sources);
            self.circuit.chain(first, &steps[1..])
        };
        Ok(sets.iter().map(result).collect())
    }

    /// Whether all of a set are off, for each of `sets`, as early as possible.
    pub fn all_off(&mut self, sets: &[Vec<Node>]) -> Result<Vec<Node>> {
        let layer = self.earliest(Test::AllOff, sets)?;
        self.test(Test::AllOff, sets, layer)
    }

    fn steps(&mut self, test: Test, sets: &[Vec<Node>]) -> Result<Vec<Affine>> {
        let fan_in = sets.iter().map(Vec::len).fold(1, usize::max);
        if let Some(steps) = self.tests.get(&(test, fan_in)) {
            return Ok(steps.clone());
        }
        let (context, signal) = (self.context, self.signal);
        let start = State { sides: [Bound::ZERO, Bound::of(signal.level)], fan_in };
        let land = |state: &State| context.land(state, test as usize, &signal.plateau);
        let steps = match land(&start) {
            Some(step) => vec![step],
            None => {
                let path = context.search(&start, 1, land)?.ok_or_else(|| no_selector(fan_in))?;
                [path.steps, vec![path.end]].concat()
            }
        };
        self.tests.insert((test, fan_in), steps.clone());
        Ok(steps)
    }

    /// The [`gray`] code of how many of the ascending `cuts` lie below a value, lowest bit first.
    ///
    /// One bit of that code changes at each cut. So each comparator is read once, in one polarity,
    /// and the layers are half as wide as they would be for a plain binary number.
    pub fn count(&mut self, cuts: &[Bit]) -> Result<Vec<Bit>> {
        let mut runs_of_ones: Vec<(usize, Vec<Node>)> = Vec::new();
        for bit in 0..bits_for(cuts.len() + 1) {
            let changes: Vec<&Bit> = cuts.iter().skip((1 << bit) - 1).step_by(2 << bit).collect();
            // A value is outside a run if it is below the run's first cut or above its second.
            let outside = |ends: &[&Bit]| ends.iter().zip([0, 1]).map(|(cut, v)| cut[v]).collect();
            runs_of_ones.extend(changes.chunks(2).map(|ends| (bit, outside(ends))));
        }
        let (owners, outside): (Vec<usize>, Vec<_>) = runs_of_ones.into_iter().unzip();
        let inside = self.all_off(&outside)?;
        let runs_of = |bit| inside.iter().zip(&owners).filter(move |run| *run.1 == bit);
        let bit = |bit| self.one_of(&runs_of(bit).map(|run| *run.0).collect::<Vec<_>>());
        Ok((0..bits_for(cuts.len() + 1)).map(bit).collect())
    }
}

/// The reflected binary code, in which neighbouring numbers differ in one bit.
pub fn gray(number: usize) -> u64 {
    (number ^ (number >> 1)) as u64
}

/// How many bits it takes to number `count` things.
pub fn bits_for(count: usize) -> usize {
    count.next_power_of_two().ilog2() as usize
}

/// The neurons that are all off exactly where `bits`, lowest first, spell `word`.
pub fn mismatches(bits: &[Bit], word: u64) -> Vec<Node> {
    bits.iter().enumerate().map(|(place, bit)| bit[usize::from(word >> place & 1 == 0)]).collect()
}
