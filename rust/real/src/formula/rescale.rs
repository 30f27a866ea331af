//! Logarithms and quotients of exponentials, which are moderate where their operands overflow.
//!
//! `cosh x` is beyond `f64` from 711 on, and so are nearly half of all float32 inputs. Written as
//! `eᴱ·F`, with `E = |x|` and `F` near 1/2, its logarithm is `E + log F`. That form cancels near
//! zero, so the graph chooses it only where `E` is large. Both have the same value and domain.

use super::graph::{Graph, Node};
use crate::interval::Elementary::{Exp, ExpMinusOne, Log, LogOnePlus};

/// The plain form is used while exponents are below this in size.
const LARGE: i32 = 256;

/// The nodes `E` and `F` of a value `eᴱ·F`.
#[derive(Clone, Copy)]
struct Scaled {
    exponent: usize,
    factor: usize,
}

/// A node of the new graph, and its scaled form if it has an exponential that may overflow.
#[derive(Clone, Copy)]
struct Value {
    plain: usize,
    scaled: Option<Scaled>,
}

impl Graph {
    /// The same function, for a finished graph.
    pub fn rescaled(&self) -> Self {
        let mut graph = Self { nodes: Vec::new(), numbers: self.numbers.clone() };
        let mut values: Vec<Value> = Vec::new();
        for mut node in self.nodes.iter().copied() {
            let operands = Vec::from_iter(node.operands().iter().map(|it| values[**it]));
            node.operands().into_iter().for_each(|it| *it = values[*it].plain);
            let plain = graph.push_as_it_is(node);
            let value = graph.value(node, plain, &operands);
            values.push(value);
        }
        graph.finish(values[values.len() - 1].plain)
    }

    fn value(&mut self, node: Node, plain: usize, operands: &[Value]) -> Value {
        use Node::*;
        let one = Value { plain: self.integer(1), scaled: None };
        let scaled = match (node, operands) {
            (Apply(Exp, exponent), _) => Some(Scaled { exponent, factor: one.plain }),
            (Apply(ExpMinusOne, exponent), _) => {
                let (power, one) = (Scaled { exponent, factor: one.plain }, self.scaled(one));
                Some(self.scaled_sum(Subtract, power, one))
            }
            _ if operands.iter().all(|it| it.scaled.is_none()) => None,
            (Apply(function @ (Log | LogOnePlus), _), &[u]) => {
                let (one, mut u) = (self.scaled(one), self.scaled(u));
                if function == LogOnePlus {
                    u = self.scaled_sum(Add, one, u);
                }
                let rest = self.push(Apply(Log, u.factor));
                let far = self.push(Add(u.exponent, rest));
                return Value { plain: self.where_large(u.exponent, far, plain), scaled: None };
            }
            (Negate(_), &[u]) => {
                u.scaled.map(|u| Scaled { factor: self.push(Negate(u.factor)), ..u })
            }
            (Square(_), &[u]) => u.scaled.map(|u| self.scaled_product(u, u)),
            (Add(..) | Subtract(..) | Multiply(..), &[a, b]) => {
                let (a, b) = (self.scaled(a), self.scaled(b));
                Some(match node {
                    Add(..) => self.scaled_sum(Add, a, b),
                    Subtract(..) => self.scaled_sum(Subtract, a, b),
                    _ => self.scaled_product(a, b),
                })
            }
            (Divide(..), &[a, b]) => return self.quotient(plain, a, b),
            _ => None,
        };
        Value { plain, scaled }
    }

    fn quotient(&mut self, mut plain: usize, dividend: Value, divisor: Value) -> Value {
        let (a, b) = (self.scaled(dividend), self.scaled(divisor));
        let exponent = self.push(Node::Subtract(a.exponent, b.exponent));
        let factor = self.push(Node::Divide(a.factor, b.factor));
        if dividend.scaled.is_some() && divisor.scaled.is_some() {
            let power = self.push(Node::Apply(Exp, exponent));
            let far = self.push(Node::Multiply(power, factor));
            plain = self.where_large(b.exponent, far, plain);
        }
        Value { plain, scaled: Some(Scaled { exponent, factor }) }
    }

    fn scaled(&mut self, value: Value) -> Scaled {
        value.scaled.unwrap_or_else(|| Scaled { exponent: self.integer(0), factor: value.plain })
    }

    fn scaled_product(&mut self, a: Scaled, b: Scaled) -> Scaled {
        let exponent = self.push(Node::Add(a.exponent, b.exponent));
        Scaled { exponent, factor: self.push(Node::Multiply(a.factor, b.factor)) }
    }

    /// It takes the greater exponent, and shrinks the other operand's factor.
    fn scaled_sum(&mut self, join: fn(usize, usize) -> Node, a: Scaled, b: Scaled) -> Scaled {
        use Node::*;
        let gap = self.push(Subtract(a.exponent, b.exponent));
        let distance = self.push(Abs(gap));
        let fall = self.push(Negate(distance));
        let decay = self.push(Apply(Exp, fall));
        let [small_a, small_b] = [a, b].map(|it| self.push(Multiply(it.factor, decay)));
        let [b_leads, a_leads] =
            [join(small_a, b.factor), join(a.factor, small_b)].map(|it| self.push(it));
        let factor = self.push(Choose([a.exponent, b.exponent, b_leads, a_leads]));
        Scaled { exponent: self.push(Max(a.exponent, b.exponent)), factor }
    }

    fn where_large(&mut self, exponent: usize, far: usize, near: usize) -> usize {
        let (size, edge) = (self.push(Node::Abs(exponent)), self.integer(LARGE));
        self.push(Node::Choose([size, edge, near, far]))
    }
}
