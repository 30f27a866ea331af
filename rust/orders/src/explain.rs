//! Which order, and failing that which other arithmetic, reproduces an observed sum.

use exactnet_base::{Error, Progress, Result};
use exactnet_float::{Format, Rounding, same};
use exactnet_sum::{BiasPosition, Execution, Order, Scope};

use crate::{Sum, split_sizes};

/// Up to this many terms, an order is returned as its tree even if it has a name.
const MOST_IN_A_TREE: usize = 16;

/// Whether some executions produce a result.
pub enum Reach {
    /// With the order, unless it takes a mixture of arithmetics too.
    Reachable(Option<Order>),
    Unreachable,
    /// There are too many orders to rule it out.
    Unknown,
}

/// A description of how an arithmetic differs from the given one, and that arithmetic.
type Variant = (Vec<String>, Execution);

impl Sum {
    /// Whether the scope can produce `result`. If no order alone does, also whether other
    /// arithmetics do, each with its description.
    pub fn explain(
        &self,
        result: f64,
        scope: &Scope,
        progress: &Progress,
    ) -> Result<(Reach, Vec<(String, Reach)>)> {
        let accumulator = scope.plainest().accumulator;
        let own =
            scope.only_execution().unwrap_or(Execution { accumulator, ..Execution::default() });
        let reach = match self.reach_by_order(result, &own, progress)? {
            found @ Reach::Reachable(_) => return Ok((found, Vec::new())),
            _ if scope.only_execution().is_none() => self.reach_in(result, scope, progress)?,
            reach => reach,
        };
        let mut others = Vec::new();
        for (words, execution) in self.finer(&own).into_iter().skip(1) {
            others.push((words.join(", "), self.reach_by_order(result, &execution, progress)?));
        }
        if !others.iter().any(|(_, reach)| matches!(reach, Reach::Reachable(_))) {
            others.extend(self.first_coarser(result, &own, progress)?);
        }
        Ok((reach, others))
    }

    fn reach_by_order(
        &self,
        result: f64,
        arithmetic: &Execution,
        progress: &Progress,
    ) -> Result<Reach> {
        let leaves =
            self.products.len() + usize::from(arithmetic.bias_position == BiasPosition::Leaf);
        Ok(match self.find_order(result, &Scope::from(arithmetic.clone()), progress) {
            Err(Error::Limit(_)) => Reach::Unknown,
            Ok(None) => Reach::Unreachable,
            Ok(Some(order)) if leaves <= MOST_IN_A_TREE => {
                Reach::Reachable(Some(Order::Tree(order.tree(leaves)?)))
            }
            found => Reach::Reachable(found?),
        })
    }

    fn reach_in(&self, result: f64, scope: &Scope, progress: &Progress) -> Result<Reach> {
        let (is_possible, reach) = match self.reachable(scope, progress) {
            Err(Error::Limit(_)) => {
                let (sum, scope) = self.restated(scope)?;
                (sum.outer_bound(&scope)?.includes(result), Reach::Unknown)
            }
            results => (results?.into_iter().any(|x| same(x, result)), Reach::Reachable(None)),
        };
        Ok(if is_possible { reach } else { Reach::Unreachable })
    }

    /// `own`, and then with each mixture of a wider accumulator, FMA and another place for the bias.
    fn finer(&self, own: &Execution) -> Vec<Variant> {
        let mut all = vec![(Vec::new(), own.clone())];
        let vary =
            |(words, _): &Variant, word, execution| ([&words[..], &[word]].concat(), execution);
        let current = own.accumulator.unwrap_or(self.format);
        for wide in [Format::FLOAT32, Format::FLOAT64] {
            if wide != current && wide.contains(&current) {
                let execution = Execution { accumulator: Some(wide), ..own.clone() };
                all.push((vec![format!("a {wide} accumulator")], execution));
            }
        }
        for it in all.clone().iter().filter(|_| self.has_weights && !own.fma) {
            all.push(vary(it, "FMA".to_owned(), Execution { fma: true, ..it.1.clone() }));
        }
        let unmoved = if self.bias() == 0.0 { Vec::new() } else { all.clone() };
        let positions = [BiasPosition::First, BiasPosition::Last, BiasPosition::AfterNarrowing];
        for bias_position in positions.into_iter().filter(|&it| it != own.bias_position) {
            // Without a wider accumulator, last and after narrowing are the same.
            let is_first = [bias_position, own.bias_position].contains(&BiasPosition::First);
            for it in unmoved.iter().filter(|it| is_first || it.1.accumulator.is_some()) {
                let execution = Execution { bias_position, ..it.1.clone() };
                all.push(vary(it, format!("bias {bias_position}"), execution));
            }
        }
        all
    }

    /// The first arithmetic that loses precision on purpose and produces the result.
    fn first_coarser(
        &self,
        result: f64,
        own: &Execution,
        progress: &Progress,
    ) -> Result<Option<(String, Reach)>> {
        if self.format == Format::FLOAT32 && own.operands.is_none() {
            for (words, rounding) in
                [("", own.rounding), (", cut toward zero", Rounding::TowardZero)]
            {
                let tf32 = Execution { operands: Some(Format::TF32), rounding, ..own.clone() };
                match self.reach_by_order(result, &tf32, progress) {
                    // The error means that a weight overflows TF32.
                    Ok(Reach::Unreachable | Reach::Unknown) | Err(Error::Input(_)) => {}
                    found => return Ok(Some((format!("TF32 operands{words}"), found?))),
                }
            }
        } else if Format::FLOAT32.contains(&self.format) && own.bias_position != BiasPosition::Leaf
        {
            let n = self.products.len();
            for size in split_sizes(n).into_iter().filter(|size| (2..n).contains(size)) {
                progress.check()?;
                let (accumulator, narrow_every) = (Some(Format::FLOAT32), size.try_into().ok());
                if same(
                    self.evaluate(&Execution { accumulator, narrow_every, ..own.clone() })?,
                    result,
                ) {
                    let words = format!("a float32 accumulator, narrowed every {size} terms");
                    return Ok(Some((words, Reach::Reachable(Some(own.order.clone())))));
                }
            }
        }
        Ok(None)
    }
}
