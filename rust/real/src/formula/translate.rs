//! From the tree of a formula to its graph: looking up names, and checking calls and numbers.

use exactnet_base::{Error, Result};
use exactnet_float::Format;
use exactnet_float::Rounding::NearestEven;
use num_bigint::BigInt;

use super::graph::{Graph, Node};
use super::names::{DEFINITIONS, Definition, ELEMENTARY, definition};
use super::syntax::{Argument, Kind, Syntax, pointing};
use crate::interval::{End, Ratio};

/// The greatest magnitude of a constant exponent, after `**` or in a decimal.
const GREATEST_EXPONENT: u32 = 1000;
/// The functions that are not in the table of names.
const OTHERS: [&str; 5] = ["abs", "min", "max", "where", "erfc"];

/// The node that each variable stands for.
type Variables<'a> = &'a [(&'a str, usize)];

pub struct Translator<'a> {
    text: &'a str,
    graph: Graph,
}

impl<'a> Translator<'a> {
    /// The graph of `tree`, which was read from `text`.
    pub fn graph(text: &'a str, tree: &Syntax) -> Result<Graph> {
        let mut translator = Self { text, graph: Graph::default() };
        let input = translator.graph.push(Node::Input);
        let result = translator.value(tree, &[("x", input)])?;
        Ok(translator.graph.finish(result))
    }

    /// The value of a tree that does not depend on `x`, if it is exact.
    pub fn constant(text: &'a str, tree: &Syntax) -> Result<Option<Ratio>> {
        Ok(Self::graph(text, tree)?.constant())
    }

    fn error(&self, tree: &Syntax, complaint: &str) -> Error {
        Error::Input(pointing(self.text, tree.at, complaint))
    }

    fn exceeded(&self, tree: &Syntax) -> Error {
        let limit = format!("an exponent lies from -{GREATEST_EXPONENT} to {GREATEST_EXPONENT}");
        Error::Limit(pointing(self.text, tree.at, &limit))
    }

    fn value(&mut self, tree: &Syntax, variables: Variables) -> Result<usize> {
        let node = match &tree.kind {
            Kind::Number(digits) => {
                let number = decimal(digits).ok_or_else(|| self.exceeded(tree))?;
                return Ok(self.graph.number(number));
            }
            Kind::Name("pi") => Node::Pi,
            Kind::Name(name) => {
                let found = variables.iter().find(|(known, _)| known == name);
                return found
                    .map(|&(_, node)| node)
                    .ok_or_else(|| self.unknown_variable(tree, name));
            }
            Kind::Negation(operand) => Node::Negate(self.value(operand, variables)?),
            Kind::Binary("**", operands) => return self.power(operands, variables),
            Kind::Binary(sign, operands) => {
                let operation = match *sign {
                    "+" => Node::Add,
                    "-" => Node::Subtract,
                    "*" => Node::Multiply,
                    "/" => Node::Divide,
                    _ => return Err(self.error(tree, "a comparison belongs first in where(...)")),
                };
                operation(
                    self.value(&operands[0], variables)?,
                    self.value(&operands[1], variables)?,
                )
            }
            Kind::Call(name, arguments) => return self.call(tree, name, arguments, variables),
        };
        Ok(self.graph.push(node))
    }

    fn unknown_variable(&self, tree: &Syntax, name: &str) -> Error {
        let complaint = match definition(name).is_some() || OTHERS.contains(&name) {
            true => format!("{name} is a function, and needs its argument, as in {name}(x)"),
            false => {
                format!("unknown name {name:?}; the only variable is x, and the only constant pi")
            }
        };
        self.error(tree, &complaint)
    }

    fn power(&mut self, [base, exponent]: &[Syntax; 2], variables: Variables) -> Result<usize> {
        let base = self.value(base, variables)?;
        let real = self.value(exponent, variables)?;
        let own = self.graph.clone().finish(real);
        // In a tower of real powers, each level would compute all those above it again.
        let is_tower = own.nodes.iter().any(|it| matches!(it, Node::Power(..)));
        let exact = if is_tower { None } else { own.constant() };
        let near = exact.as_ref().map_or(0.0, |exact| exact.round(&Format::FLOAT64, NearestEven));
        if near.abs() > GREATEST_EXPONENT.into() {
            return Err(self.exceeded(exponent));
        }
        if exact != Some(Ratio::of(near.trunc())) {
            return Ok(self.graph.push(Node::Power(base, real)));
        }
        let (power, one) = (self.graph.power(base, near.abs() as u32), self.graph.integer(1));
        Ok(if near < 0.0 { self.graph.push(Node::Divide(one, power)) } else { power })
    }

    fn call(
        &mut self,
        tree: &Syntax,
        name: &str,
        arguments: &[Argument],
        variables: Variables,
    ) -> Result<usize> {
        let elementary = ELEMENTARY.iter().find(|(known, _)| *known == name);
        let node = match (name, arguments, elementary) {
            (_, [(None, x)], Some(&(_, function))) => {
                Node::Apply(function, self.value(x, variables)?)
            }
            ("abs", [(None, x)], _) => Node::Abs(self.value(x, variables)?),
            ("abs", ..) | (.., Some(_)) => {
                return Err(self.error(tree, &format!("{name} takes one argument")));
            }
            ("min" | "max", [(None, first), rest @ ..], _)
                if !rest.is_empty() && rest.iter().all(|(keyword, _)| keyword.is_none()) =>
            {
                let extreme = if name == "min" { Node::Min } else { Node::Max };
                return rest.iter().try_fold(self.value(first, variables)?, |so_far, (_, next)| {
                    let next = self.value(next, variables)?;
                    Ok(self.graph.push(extreme(so_far, next)))
                });
            }
            ("min" | "max", ..) => {
                return Err(self.error(tree, &format!("{name} takes two or more arguments")));
            }
            ("where", [(None, test), (None, then), (None, otherwise)], _) => {
                self.choice(test, [then, otherwise], variables)?
            }
            ("where", ..) => return Err(self.error(tree, "write where(a < b, then, otherwise)")),
            _ => return self.expand(tree, name, arguments, variables),
        };
        Ok(self.graph.push(node))
    }

    fn choice(
        &mut self,
        test: &Syntax,
        branches: [&Syntax; 2],
        variables: Variables,
    ) -> Result<Node> {
        let Kind::Binary(sign @ ("<" | ">" | "<=" | ">="), sides) = &test.kind else {
            return Err(self.error(test, "where needs a comparison with <, <=, > or >= first"));
        };
        let mut value = |tree| self.value(tree, variables);
        let (a, b) = (value(&sides[0])?, value(&sides[1])?);
        let (then, otherwise) = (value(branches[0])?, value(branches[1])?);
        Ok(Node::Choose(match *sign {
            "<" => [a, b, then, otherwise],
            ">" => [b, a, then, otherwise],
            "<=" => [b, a, otherwise, then],
            _ => [a, b, otherwise, then],
        }))
    }

    /// A call of a function from the table.
    fn expand(
        &mut self,
        tree: &Syntax,
        name: &str,
        arguments: &[Argument],
        variables: Variables,
    ) -> Result<usize> {
        let Some(definition) = definition(name) else {
            let known: Vec<_> =
                OTHERS.into_iter().chain(DEFINITIONS.iter().map(|it| it.name)).collect();
            let complaint = format!("unknown function {name:?}; use one of {}", known.join(", "));
            return Err(self.error(tree, &complaint));
        };
        let Some(bound) = definition.bind(arguments) else {
            let keywords: String =
                definition.parameters.iter().map(|it| format!(", {}", it.0)).collect();
            return Err(self.error(tree, &format!("the arguments do not fit {name}(x{keywords})")));
        };
        let values = bound.into_iter().map(|(key, value)| Ok((key, self.value(value, variables)?)));
        let values: Vec<_> = values.collect::<Result<_>>()?;
        self.value(&definition.body, &values)
    }
}

impl Definition {
    /// `x` and each parameter, with its argument or else its default. `None` if they do not fit.
    pub fn bind<'a>(&'a self, arguments: &'a [Argument]) -> Option<Vec<(&'a str, &'a Syntax<'a>)>> {
        let positional = arguments.iter().take_while(|(keyword, _)| keyword.is_none()).count();
        let (mut in_order, by_keyword) = (arguments[..positional].iter(), &arguments[positional..]);
        let mut bound = vec![("x", &in_order.next()?.1)];
        let mut used = 1;
        for (name, default) in &self.parameters {
            let given = in_order.next().or_else(|| by_keyword.iter().find(|it| it.0 == Some(name)));
            used += usize::from(given.is_some());
            bound.push((name, given.map_or(default, |(_, value)| value)));
        }
        (used == arguments.len()).then_some(bound)
    }
}

/// The exact value of a number that the grammar accepted. `None` if its exponent is too large.
fn decimal(text: &str) -> Option<Ratio> {
    let text = text.replace('_', "");
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent =
        exponent.parse::<i32>().ok().filter(|n| n.unsigned_abs() <= GREATEST_EXPONENT)?;
    let (digits, tens) = (format!("{whole}{fraction}"), exponent - fraction.len() as i32);
    let fives = |count: i32| BigInt::from(5).pow(count.max(0) as u32);
    Some(Ratio::new(digits.parse::<BigInt>().ok()? * fives(tens), fives(-tens), tens))
}
