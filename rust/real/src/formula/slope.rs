//! Enclosures of a formula's derivative.

use exactnet_float::Bound;

use super::Formula;
use super::graph::{Graph, Node};
use super::round::MOST_PRECISION;
use crate::interval::{Elementary, Interval, Quick};

/// What is known of a function on an interval of real numbers.
#[derive(Clone, Copy, Debug)]
pub struct Behaviour {
    pub values: Quick,
    /// Contains the slope of every chord. At a kink it takes in both sides, and at what may be a jump
    /// it is the whole line.
    pub slopes: Quick,
}

impl Graph {
    /// Its behaviour from `low` to `high`, both included.
    pub fn behaviour(&self, low: f64, high: f64) -> Behaviour {
        let values = self.quick_values(Quick::between([low.next_down(), high.next_up()]));
        let mut slopes: Vec<Quick> = Vec::with_capacity(values.len());
        for (&node, value) in self.nodes.iter().zip(&values) {
            slopes.push(slope(node, value, &values, &slopes));
        }
        let (values, slopes) = (values[values.len() - 1], slopes[slopes.len() - 1]);
        let is_known = values.is_defined() && slopes.is_defined();
        Behaviour { values, slopes: if is_known { slopes } else { Quick::whole() } }
    }
}

fn slope(node: Node, own: &Quick, values: &[Quick], slopes: &[Quick]) -> Quick {
    let of_greater = |a: &Quick, b: &Quick, [of_a, of_b]: [Quick; 2]| match () {
        _ if b.is_at_most(a) => of_a,
        _ if a.is_at_most(b) => of_b,
        _ => of_a.hull(&of_b),
    };
    match node {
        Node::Input => Quick::of(1.0),
        Node::Pi | Node::Number(_) => Quick::of(0.0),
        Node::Negate(a) => slopes[a].negated(),
        Node::Abs(a) => of_greater(&values[a], &Quick::of(0.0), [slopes[a], slopes[a].negated()]),
        Node::Square(a) => values[a].times(&slopes[a]).times(&Quick::of(2.0)),
        // A constant stays one, even where the function has no derivative.
        Node::Apply(_, a) if slopes[a].is_zero() => slopes[a],
        Node::Apply(function, a) => function.slope(&values[a], own).times(&slopes[a]),
        Node::Add(a, b) => slopes[a].plus(&slopes[b]),
        Node::Subtract(a, b) => slopes[a].minus(&slopes[b]),
        Node::Multiply(a, b) => slopes[a].times(&values[b]).plus(&values[a].times(&slopes[b])),
        Node::Divide(a, b) => slopes[a].minus(&own.times(&slopes[b])).over(&values[b]),
        Node::Power(a, b) if slopes[a].is_zero() && slopes[b].is_zero() => slopes[a],
        Node::Power(a, b) => {
            let by_base = values[b].times(&slopes[a]).over(&values[a]);
            own.times(&by_base.plus(&values[a].apply(Elementary::Log).times(&slopes[b])))
        }
        Node::Max(a, b) => of_greater(&values[a], &values[b], [slopes[a], slopes[b]]),
        Node::Min(a, b) => of_greater(&values[b], &values[a], [slopes[a], slopes[b]]),
        Node::Choose([a, b, _, otherwise]) if values[b].is_at_most(&values[a]) => slopes[otherwise],
        Node::Choose([a, b, then, _]) if values[a].is_at_most(&values[b]) => slopes[then],
        Node::Choose(_) => Quick::whole(),
    }
}

impl Formula {
    /// Bounds on the real values from `low` to `high`, and on the slope of every chord there, from
    /// enclosures on that many equal `parts`. Where the function may be undefined, both are infinite.
    pub fn values_and_slopes(&self, low: f64, high: f64, parts: u32) -> [Bound; 2] {
        let closed = |it: Quick| Bound::between(it.low, it.high);
        let step = high / f64::from(parts) - low / f64::from(parts);
        let cut =
            |part| if part == parts { high } else { (low + step * f64::from(part)).min(high) };
        (0..parts).fold([Bound::EMPTY; 2], |[all_values, all_slopes], part| {
            let Behaviour { values, slopes } = self.graph.behaviour(cut(part), cut(part + 1));
            let values = if values.is_defined() { closed(values) } else { Bound::NUMBERS };
            [all_values.hull(values), all_slopes.hull(closed(slopes))]
        })
    }

    /// Bounds on the real value at `x`, over `x`, which is not zero.
    pub fn slope_from_origin(&self, x: f64) -> Bound {
        let value = self.precisely(x, MOST_PRECISION / 2);
        let slope = value.over(&Interval::of(x)).to_doubles();
        if slope.is_defined() { Bound::between(slope.low, slope.high) } else { Bound::NUMBERS }
    }
}
