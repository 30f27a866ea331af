//! Running a graph on one interval, or on a block of them at once.

use exactnet_float::simd::Backend;

use super::graph::{Graph, Node};
use crate::interval::{Defined, Elementary, End, Interval, Ratio};

/// The inputs that go through a graph together. A block for each node should fit in the cache.
const LANES: usize = 64;

/// What a graph computes with: a number of intervals, side by side.
trait Lanes<E: End> {
    const COUNT: usize;
    fn get(&self, lane: usize) -> Interval<E>;
    fn set(&mut self, lane: usize, value: Interval<E>);
}

impl<E: End> Lanes<E> for Interval<E> {
    const COUNT: usize = 1;

    #[inline(always)]
    fn get(&self, _: usize) -> Self {
        self.clone()
    }

    #[inline(always)]
    fn set(&mut self, _: usize, value: Self) {
        *self = value;
    }
}

#[derive(Clone)]
struct Block {
    low: [f64; LANES],
    high: [f64; LANES],
    defined: [Defined; LANES],
}

impl Lanes<f64> for Block {
    const COUNT: usize = LANES;

    #[inline(always)]
    fn get(&self, lane: usize) -> Interval<f64> {
        Interval { low: self.low[lane], high: self.high[lane], defined: self.defined[lane] }
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, value: Interval<f64>) {
        (self.low[lane], self.high[lane], self.defined[lane]) =
            (value.low, value.high, value.defined);
    }
}

/// Computes `node` from the `earlier` values. For a node without operands, `result` stays as it is.
#[inline(always)]
fn step<E: End, L: Lanes<E>>(node: Node, earlier: &[L], result: &mut L) {
    // Each operation gets a loop of its own, which the compiler can then vectorise.
    macro_rules! each {
        (|$($operand:ident),+| $value:expr) => {{
            $(let $operand = &earlier[$operand];)+
            for lane in 0..L::COUNT {
                $(let $operand = $operand.get(lane);)+
                result.set(lane, $value);
            }
        }};
    }
    macro_rules! each_function {
        ($function:ident, $a:ident, $($name:ident)+) => {
            match $function {
                $(Elementary::$name => each!(|$a| $a.apply(Elementary::$name)),)+
            }
        };
    }
    match node {
        Node::Input | Node::Pi | Node::Number(_) => {}
        Node::Negate(a) => each!(|a| a.negated()),
        Node::Abs(a) => each!(|a| a.abs()),
        Node::Square(a) => each!(|a| a.squared()),
        Node::Apply(function, a) => each_function! {
            function, a,
            Exp Exp2 ExpMinusOne Log Log2 LogOnePlus Sqrt Tanh Erf Erfc ErfInverse Sin Cos Atan
            Softplus Softsign Tanhshrink
        },
        Node::Add(a, b) => each!(|a, b| a.plus(&b)),
        Node::Subtract(a, b) => each!(|a, b| a.minus(&b)),
        Node::Multiply(a, b) => each!(|a, b| a.times(&b)),
        Node::Divide(a, b) => each!(|a, b| a.over(&b)),
        Node::Power(a, b) => each!(|a, b| a.power(&b)),
        Node::Max(a, b) => each!(|a, b| a.max(&b)),
        Node::Min(a, b) => each!(|a, b| a.negated().max(&b.negated()).negated()),
        Node::Choose([a, b, c, d]) => each!(|a, b, c, d| a.choose_if_less(&b, &c, &d)),
    }
}

/// [`step`] for one interval. A node without operands keeps its `value`.
pub fn step_once(node: Node, earlier: &[Interval<f64>], mut value: Interval<f64>) -> Interval<f64> {
    step(node, earlier, &mut value);
    value
}

impl Graph {
    /// The value of every node. `number` returns the graph's number with that index.
    #[inline(always)]
    fn values<E: End>(
        &self,
        x: Interval<E>,
        number: impl Fn(usize) -> Interval<E>,
    ) -> Vec<Interval<E>> {
        let mut values = Vec::with_capacity(self.nodes.len());
        for &node in &self.nodes {
            let mut value = match node {
                Node::Number(index) => number(index),
                Node::Pi => Interval::between(x.low.pi()),
                _ => x.clone(),
            };
            step(node, &values, &mut value);
            values.push(value);
        }
        values
    }

    pub fn quick_values(&self, x: Interval<f64>) -> Vec<Interval<f64>> {
        Backend::current().vectorise(
            #[inline(always)]
            || self.values(x, |index| self.numbers[index].1),
        )
    }

    pub fn quickly(&self, x: Interval<f64>) -> Interval<f64> {
        self.quick_values(x).pop().expect("a graph has a node")
    }

    pub fn precise_values(&self, x: f64, precision: u64) -> Vec<Interval<Ratio>> {
        let x = Interval::exactly(Ratio::of(x).with_precision(precision));
        self.values(x, |index| self.number_at(index, precision))
    }

    pub fn precisely(&self, x: f64, precision: u64) -> Interval<Ratio> {
        self.precise_values(x, precision).pop().expect("a graph has a node")
    }

    pub fn number_at(&self, index: usize, precision: u64) -> Interval<Ratio> {
        Interval::between(self.numbers[index].0.clone().with_precision(precision).bracket())
    }

    /// [`Self::quickly`] at each input. The result at one that is not finite means nothing.
    pub fn quickly_each(&self, inputs: &[f64]) -> Intervals {
        let blank =
            Block { low: [0.0; LANES], high: [0.0; LANES], defined: [Defined::Everywhere; LANES] };
        let mut blocks = vec![blank; self.nodes.len()];
        let mut results = Intervals::with_capacity(inputs.len());
        for (block, &node) in blocks.iter_mut().zip(&self.nodes) {
            let constant = match node {
                Node::Number(index) => self.numbers[index].1,
                Node::Pi => Interval::between(0.0.pi()),
                _ => continue,
            };
            (0..LANES).for_each(|lane| block.set(lane, constant));
        }
        Backend::current().vectorise(
            #[inline(always)]
            || {
                for inputs in inputs.chunks(LANES) {
                    for (index, &node) in self.nodes.iter().enumerate() {
                        let (earlier, [result, ..]) = blocks.split_at_mut(index) else { break };
                        if node == Node::Input {
                            result.low[..inputs.len()].copy_from_slice(inputs);
                            result.high = result.low;
                        }
                        step(node, earlier, result);
                    }
                    results.extend(&blocks[blocks.len() - 1], inputs.len());
                }
            },
        );
        results
    }
}

/// Many intervals, laid out for SIMD.
pub struct Intervals {
    low: Vec<f64>,
    high: Vec<f64>,
    defined: Vec<Defined>,
}

impl Intervals {
    fn with_capacity(count: usize) -> Self {
        let ends = || Vec::with_capacity(count);
        Self { low: ends(), high: ends(), defined: Vec::with_capacity(count) }
    }

    fn extend(&mut self, block: &Block, count: usize) {
        self.low.extend_from_slice(&block.low[..count]);
        self.high.extend_from_slice(&block.high[..count]);
        self.defined.extend_from_slice(&block.defined[..count]);
    }

    pub fn at(&self, index: usize) -> Interval<f64> {
        Interval { low: self.low[index], high: self.high[index], defined: self.defined[index] }
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = Interval<f64>> {
        let ends = self.low.iter().zip(&self.high);
        ends.zip(&self.defined).map(|((&low, &high), &defined)| Interval { low, high, defined })
    }
}
