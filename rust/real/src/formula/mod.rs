//! Real functions that are given as text, such as `x * sigmoid(1.702 * x)`.
//!
//! The text is read into a tree ([`syntax`]) and translated into a [`graph`] of operations, which is
//! evaluated on intervals. `docs/reference/formulas.md` describes the language.

mod balls;
mod evaluate;
mod factored;
mod graph;
mod limit;
mod names;
mod pieces;
mod rescale;
mod round;
mod slope;
mod spelling;
mod syntax;
#[cfg(test)]
#[path = "../../tests/unit/formulas.rs"]
mod tests;
mod translate;

use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::OnceLock;

use exactnet_base::{Error, Result};
use exactnet_float::{Format, Rounding};

pub(crate) use self::evaluate::Intervals;
use self::graph::{Graph, Node};
use self::names::{DEFINITIONS, definition};
pub use self::pieces::Pieces;
pub(crate) use self::round::{MOST_PRECISION, ample_precision, precisions};
pub use self::spelling::spelled_name;
use self::syntax::{Kind, Syntax};
use self::translate::Translator;
use crate::interval::{Ball, Interval, Ratio};

/// A real function of `x`, read from text in Python's syntax. `docs/reference/formulas.md`
/// describes the language.
///
/// Only the final result is rounded, so the way in which a function is written makes no difference.
///
/// ```
/// # use exactnet_real::Formula;
/// # use exactnet_float::Format;
/// let formula: Formula = "(x + 1) - x".parse()?;
/// assert_eq!(formula.round(2048.0, &Format::FLOAT16)?, 1.0);
/// assert!("sqrt(x)".parse::<Formula>()?.round(-1.0, &Format::FLOAT16)?.is_nan());
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Debug)]
pub struct Formula {
    /// As it was given, but with single spaces.
    text: String,
    graph: Graph,
    /// The same function, for `f64` intervals at single inputs.
    rescaled: Graph,
    call: Option<NamedCall>,
    /// By node, for [`Self::ball`].
    constants: OnceLock<Vec<Option<Ball>>>,
}

/// A formula that only applies a named function to `x`, with numbers for its parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedCall {
    pub name: &'static str,
    /// Every parameter, as the nearest `f64`.
    pub parameters: Vec<(&'static str, f64)>,
    has_defaults: bool,
}

impl NamedCall {
    fn of(text: &str, tree: &Syntax) -> Option<Self> {
        let Kind::Call(name, arguments) = &tree.kind else { return None };
        let definition = definition(name)?;
        let bound = definition.bind(arguments)?;
        let value = |tree| Translator::constant(text, tree).ok().flatten();
        let mut call = Self { name: definition.name, parameters: Vec::new(), has_defaults: true };
        for ((name, default), (_, given)) in definition.parameters.iter().zip(&bound[1..]) {
            let given = value(given)?;
            call.parameters.push((name, given.round(&Format::FLOAT64, Rounding::NearestEven)));
            call.has_defaults &= Some(given) == value(default);
        }
        matches!(bound[0].1.kind, Kind::Name("x")).then_some(call)
    }
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let tree = syntax::read(text)?;
        let (graph, call) = (Translator::graph(text, &tree)?, NamedCall::of(text, &tree));
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        Ok(Self { text, rescaled: graph.rescaled(), graph, call, constants: OnceLock::new() })
    }
}

impl Formula {
    /// Every name that a formula can call with `x` alone.
    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        DEFINITIONS.iter().map(|definition| definition.name)
    }

    /// The named function with its default parameters.
    pub(crate) fn named(name: &str) -> Self {
        format!("{name}(x)").parse().expect("a named function takes x alone")
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn call(&self) -> Option<&NamedCall> {
        self.call.as_ref()
    }

    /// Its name, if it is a named function with its default parameters.
    pub fn name(&self) -> Option<&'static str> {
        self.call().filter(|call| call.has_defaults).map(|call| call.name)
    }

    /// Whether it only chooses among `x`, `−x` and numbers, as a clamp does, and so needs no rounding.
    pub fn only_chooses(&self) -> bool {
        use Node::{Abs, Input, Max, Min, Negate, Number};
        let chooses =
            |it: &Node| matches!(it, Input | Number(_) | Negate(_) | Abs(_) | Max(..) | Min(..));
        self.graph.nodes.iter().all(chooses)
    }

    /// The exponent, if it is a product of factors `x`.
    pub fn power(&self) -> Option<f64> {
        let mut powers: Vec<f64> = Vec::new();
        for &node in &self.graph.nodes {
            powers.push(match node {
                Node::Input => 1.0,
                Node::Square(a) => 2.0 * powers[a],
                Node::Multiply(a, b) => powers[a] + powers[b],
                _ => return None,
            });
        }
        powers.pop()
    }

    pub(crate) fn precisely(&self, x: f64, precision: u64) -> Interval<Ratio> {
        self.graph.precisely(x, precision)
    }
}

impl Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name().unwrap_or(&self.text))
    }
}
