//! A narrower enclosure for a formula such as `x / sqrt(1 + x**2)`, in which `x` nearly cancels.
//!
//! Plain intervals take the two appearances of `x` for unrelated numbers. Here each value is a power
//! of `|x|` times a factor, so that the powers cancel exactly and `1 / sqrt(x**-2 + 1)` is left.

use super::evaluate::step_once;
use super::graph::{Graph, Node};
use crate::interval::{Elementary, Quick};

/// A higher power is multiplied out.
const HIGHEST_POWER: i32 = 16;

#[derive(Clone, Copy)]
struct Factored {
    power: i32,
    factor: Quick,
}

impl Factored {
    /// The factor that goes with another power of `size`.
    fn factor_of(self, power: i32, size: &Quick) -> Quick {
        let rescale = if self.power > power { Quick::times } else { Quick::over };
        (0..self.power.abs_diff(power)).fold(self.factor, |factor, _| rescale(&factor, size))
    }
}

impl Graph {
    /// Contains the values on `x`, which lies on one side of zero.
    pub fn factored_enclosure(&self, x: Quick) -> Quick {
        let (size, mut values) = (x.abs(), self.quick_values(x));
        let mut forms: Vec<Factored> = Vec::with_capacity(values.len());
        for (index, &node) in self.nodes.iter().enumerate() {
            let form = |power, factor| Factored { power, factor };
            let sum = |a: Factored, b: Factored, add: fn(&Quick, &Quick) -> Quick| {
                let leading =
                    if size.low >= 1.0 { a.power.max(b.power) } else { a.power.min(b.power) };
                form(leading, add(&a.factor_of(leading, &size), &b.factor_of(leading, &size)))
            };
            let own = match node {
                Node::Input => form(1, Quick::of(if x.is_negative() { -1.0 } else { 1.0 })),
                Node::Negate(a) => form(forms[a].power, forms[a].factor.negated()),
                Node::Abs(a) => form(forms[a].power, forms[a].factor.abs()),
                Node::Square(a) => form(2 * forms[a].power, forms[a].factor.squared()),
                Node::Apply(Elementary::Sqrt, a) if forms[a].power % 2 == 0 => {
                    form(forms[a].power / 2, forms[a].factor.apply(Elementary::Sqrt))
                }
                Node::Add(a, b) => sum(forms[a], forms[b], Quick::plus),
                Node::Subtract(a, b) => sum(forms[a], forms[b], Quick::minus),
                Node::Multiply(a, b) => {
                    form(forms[a].power + forms[b].power, forms[a].factor.times(&forms[b].factor))
                }
                Node::Divide(a, b) => {
                    form(forms[a].power - forms[b].power, forms[a].factor.over(&forms[b].factor))
                }
                _ => form(0, step_once(node, &values[..index], values[index])),
            };
            values[index] = values[index].narrowed_by(own.factor_of(0, &size));
            forms.push(if own.power.abs() > HIGHEST_POWER { form(0, values[index]) } else { own });
        }
        values[values.len() - 1]
    }
}

impl Quick {
    /// What two enclosures of one value show together.
    pub(crate) fn narrowed_by(self, other: Self) -> Self {
        match () {
            _ if !other.is_defined() || (self.is_defined() && self.is_exact()) => self,
            _ if !self.is_defined() || other.is_exact() => other,
            _ => Self::between([self.low.max(other.low), self.high.min(other.high)]),
        }
    }
}
