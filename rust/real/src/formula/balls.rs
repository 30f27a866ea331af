//! A formula on [`Ball`]s, which decide nearly every rounding to float64 far sooner than fractions.

use super::Formula;
use super::graph::{Graph, Node};
use crate::interval::{Ball, Elementary, Enclosure, Precise};

impl Formula {
    /// Encloses the value at a finite `x`, unless a ball cannot express some part of it.
    pub(crate) fn ball(&self, x: f64) -> Option<Ball> {
        let mut values = self.constants.get_or_init(|| self.graph.constant_balls()).clone();
        for (index, &node) in self.graph.nodes.iter().enumerate() {
            values[index] = values[index].or_else(|| self.graph.ball(node, x, &values));
        }
        values.pop()?
    }
}

impl Graph {
    /// The value of each node that does not depend on `x`.
    fn constant_balls(&self) -> Vec<Option<Ball>> {
        let mut balls: Vec<Option<Ball>> = Vec::new();
        for (mut node, value) in self.nodes.iter().copied().zip(self.precise_values(0.0, 128)) {
            let is_constant =
                node != Node::Input && node.operands().iter().all(|at| balls[**at].is_some());
            balls.push(is_constant.then(|| ball_around(&value)).flatten());
        }
        balls
    }

    fn ball(&self, node: Node, x: f64, values: &[Option<Ball>]) -> Option<Ball> {
        use {Elementary::*, Node::*};
        let of = |index: usize| values[index];
        let known = |node| of(self.nodes.iter().position(|&other| other == node)?);
        let ordered = |a: Ball, b| Some(if (a - b).is_negative()? { [a, b] } else { [b, a] });
        Some(match node {
            Input => Ball::of(x),
            Negate(a) => -of(a)?,
            Abs(a) => of(a).and_then(|a| ordered(a, -a))?[1],
            Square(a) => of(a)?.squared(),
            Apply(function, a) => match (function, self.nodes[a]) {
                // `tanh log(1 + t) = n/(n + 2)` with `n = t(t + 2)`, which spares two series.
                (Tanh, Apply(Softplus, u)) => {
                    let n = of(u)?.apply(Exp).map(|t| t * t.plus(2.0))?;
                    n / n.plus(2.0)
                }
                // `e⁻ᵘ − 1 = −m/(m + 1)` with `m = eᵘ − 1`, which spares one.
                (ExpMinusOne, Negate(u)) => match known(Apply(ExpMinusOne, u)) {
                    Some(m) => -m / m.plus(1.0),
                    None => of(a)?.apply(function)?,
                },
                _ => of(a)?.apply(function)?,
            },
            Add(a, b) => of(a)? + of(b)?,
            Subtract(a, b) => of(a)? - of(b)?,
            Multiply(a, b) => of(a)? * of(b)?,
            Divide(a, b) => of(a)? / of(b)?,
            Min(a, b) => ordered(of(a)?, of(b)?)?[0],
            Max(a, b) => ordered(of(a)?, of(b)?)?[1],
            Pi | Number(_) | Power(..) | Choose(_) => return None,
        })
    }
}

fn ball_around(value: &Precise) -> Option<Ball> {
    let near =
        Some(value.to_doubles().low).filter(|near| near.is_finite() && value.is_defined())?;
    let rest = value.minus(&Precise::of(near)).to_doubles();
    Some(Ball::of(rest.low).hull(Ball::of(rest.high)).plus(near))
}
