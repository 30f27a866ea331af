//! A formula as a list of operations, each after its operands. Equal parts appear once.

use crate::interval::{Elementary, End, Interval, Ratio};

/// An operand is the index of an earlier node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Node {
    Input,
    Pi,
    /// An index into the graph's numbers.
    Number(usize),
    Negate(usize),
    Abs(usize),
    Square(usize),
    Apply(Elementary, usize),
    Add(usize, usize),
    Subtract(usize, usize),
    Multiply(usize, usize),
    Divide(usize, usize),
    /// A base and any real exponent.
    Power(usize, usize),
    Max(usize, usize),
    Min(usize, usize),
    /// The third where the first is less than the second, and the fourth elsewhere.
    Choose([usize; 4]),
}

impl Node {
    pub fn operands(&mut self) -> Vec<&mut usize> {
        use Node::*;
        match self {
            Input | Pi | Number(_) => Vec::new(),
            Negate(a) | Abs(a) | Square(a) | Apply(_, a) => vec![a],
            Add(a, b)
            | Subtract(a, b)
            | Multiply(a, b)
            | Divide(a, b)
            | Power(a, b)
            | Max(a, b)
            | Min(a, b) => {
                vec![a, b]
            }
            Choose(all) => all.iter_mut().collect(),
        }
    }
}

/// Once it is finished, its last node is the result.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// Each number of the formula: exactly, and as an interval between two `f64`.
    pub numbers: Vec<(Ratio, Interval<f64>)>,
}

impl Graph {
    pub fn number(&mut self, number: Ratio) -> usize {
        let index =
            self.numbers.iter().position(|(known, _)| *known == number).unwrap_or_else(|| {
                self.numbers.push((number.clone(), Interval::exactly(number).to_doubles()));
                self.numbers.len() - 1
            });
        self.push(Node::Number(index))
    }

    pub fn integer(&mut self, n: i32) -> usize {
        self.number(Ratio::of(n.into()))
    }

    /// The index of a node with this one's value.
    pub fn push(&mut self, node: Node) -> usize {
        self.rewritten(node).unwrap_or_else(|| self.push_as_it_is(node))
    }

    pub fn push_as_it_is(&mut self, node: Node) -> usize {
        self.nodes.iter().position(|&known| known == node).unwrap_or_else(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }

    pub fn power(&mut self, base: usize, exponent: u32) -> usize {
        match exponent {
            // Multiplying by zero keeps the result undefined wherever the base is.
            0 => {
                let (zero, one) = (self.push(Node::Subtract(base, base)), self.integer(1));
                self.push(Node::Add(one, zero))
            }
            1 => base,
            _ => {
                let root = self.power(base, exponent / 2);
                let even = self.push(Node::Square(root));
                if exponent.is_multiple_of(2) {
                    even
                } else {
                    self.push(Node::Multiply(even, base))
                }
            }
        }
    }

    /// The nodes that `result` depends on, and itself.
    pub fn finish(mut self, result: usize) -> Self {
        let mut is_used = vec![false; result + 1];
        is_used[result] = true;
        for index in (0..=result).rev() {
            if is_used[index] {
                self.nodes[index]
                    .operands()
                    .into_iter()
                    .for_each(|operand| is_used[*operand] = true);
            }
        }
        let used: Vec<usize> = (0..=result).filter(|&index| is_used[index]).collect();
        let mut nodes: Vec<Node> = used.iter().map(|&index| self.nodes[index]).collect();
        for operand in nodes.iter_mut().flat_map(Node::operands) {
            *operand = used.partition_point(|index| index < operand);
        }
        Self { nodes, ..self }
    }

    fn is_one(&self, index: usize) -> bool {
        self.is_number(index, 1.0)
    }

    fn is_number(&self, index: usize, x: f64) -> bool {
        matches!(self.nodes[index], Node::Number(number) if self.numbers[number].0 == Ratio::of(x))
    }

    fn are_opposite(&self, a: usize, b: usize) -> bool {
        self.nodes[a] == Node::Negate(b) || self.nodes[b] == Node::Negate(a)
    }

    /// The value of a finished graph, if it does not depend on `x` and is exact.
    pub fn constant(&self) -> Option<Ratio> {
        let value = (!self.nodes.contains(&Node::Input)).then(|| self.precisely(0.0, 4096));
        value.filter(|value| value.is_defined() && value.is_exact()).map(|value| value.low)
    }

    /// An equal expression with the same domain, whose intervals are narrower. Most of these spare
    /// a cancellation or an overflow, which only the slow, precise arithmetic could get past.
    fn rewritten(&mut self, node: Node) -> Option<usize> {
        use Elementary::*;
        use Node::*;
        let better = match node {
            Multiply(one, u) | Multiply(u, one) | Divide(u, one) if self.is_one(one) => {
                return Some(u);
            }
            Power(two, u) if self.is_number(two, 2.0) => Apply(Exp2, u),
            Power(u, half) if self.is_number(half, 0.5) => Apply(Sqrt, u),
            Multiply(a, b) if a == b => Square(a),
            Subtract(a, b) if a == b => Multiply(self.integer(0), a),
            Add(u, one) if self.is_one(one) && u != one => Add(one, u),
            Add(one, u) if self.is_one(one) => match self.nodes[u] {
                Apply(odd @ (Erf | Tanh), u) => {
                    let negated = self.push(Negate(u));
                    Subtract(one, self.push(Apply(odd, negated)))
                }
                Apply(ExpMinusOne, u) => Apply(Exp, u),
                Negate(u) => return self.rewritten(Subtract(one, u)),
                _ => return None,
            },
            Subtract(one, u) if self.is_one(one) => match self.nodes[u] {
                Apply(Exp, u) => Negate(self.push(Apply(ExpMinusOne, u))),
                Apply(Erf, u) => Apply(Erfc, u),
                // A sigmoid, whose complement is its mirror image.
                Divide(top, divisor) if top == one => {
                    let Add(first, growth) = self.nodes[divisor] else { return None };
                    if first != one || !matches!(self.nodes[growth], Apply(Exp, _)) {
                        return None;
                    }
                    Divide(growth, divisor)
                }
                Apply(Tanh, u) => {
                    let twice = self.push(Add(u, u));
                    let growth = self.push(Apply(Exp, twice));
                    Divide(self.integer(2), self.push(Add(one, growth)))
                }
                _ => return None,
            },
            Subtract(a, b) => match (self.nodes[a], self.nodes[b]) {
                (Apply(Exp, u), _) if self.is_one(b) => Apply(ExpMinusOne, u),
                (_, Apply(Tanh, u)) if u == a => Apply(Tanhshrink, u),
                (Apply(Exp, u), Apply(Exp, v)) if self.are_opposite(u, v) => {
                    Subtract(self.push(Apply(ExpMinusOne, u)), self.push(Apply(ExpMinusOne, v)))
                }
                _ => return None,
            },
            Divide(u, divisor) => match self.nodes[divisor] {
                Add(one, size) if self.is_one(one) && self.nodes[size] == Abs(u) => {
                    Apply(Softsign, u)
                }
                Add(one, growth) if self.is_one(one) && growth == u => {
                    let Apply(Exp, u) = self.nodes[u] else { return None };
                    let negated = self.push(Negate(u));
                    let decay = self.push(Apply(Exp, negated));
                    Divide(one, self.push(Add(one, decay)))
                }
                _ => return None,
            },
            Apply(function, u) => match (function, self.nodes[u]) {
                (Log, Add(one, u)) if self.is_one(one) => Apply(LogOnePlus, u),
                (Log, Divide(one, u)) if self.is_one(one) => Negate(self.push(Apply(Log, u))),
                (Log, Apply(Exp, u)) => return Some(u),
                (LogOnePlus, Apply(Exp, u)) => Apply(Softplus, u),
                (LogOnePlus, Apply(ExpMinusOne, u)) => return Some(u),
                // Near −1 only the form of `1 + u` that does not cancel keeps the digits, and near
                // zero only `log1p` does.
                (LogOnePlus, _) => {
                    let one = self.integer(1);
                    let sum = self.rewritten(Add(one, u))?;
                    let (edge, far) = (self.number(Ratio::of(-0.5)), self.push(Apply(Log, sum)));
                    Choose([u, edge, far, self.push_as_it_is(node)])
                }
                _ => return None,
            },
            _ => return None,
        };
        Some(self.push(better))
    }
}
