//! Executions and scopes in words.

use std::fmt::{self, Display};

use exactnet_base::Result;
use exactnet_float::{Format, Rounding};

use crate::scope::WIDE_ACCUMULATORS;
use crate::{BiasPosition, Execution, Freedom, Narrowed, Order, Scope};

impl Execution {
    /// Such as "16 lanes, in blocks of 256, FMA, float32", for `terms` products and then `zeros`.
    pub fn in_words(
        &self,
        format: &Format,
        terms: usize,
        zeros: usize,
        has_bias: bool,
    ) -> Result<String> {
        let precision = self.precision(format)?;
        let length = self.narrow_every.map_or(terms + zeros, |size| size.get().min(terms + zeros));
        let leaves = length + usize::from(self.bias_position == BiasPosition::Leaf);
        let mut words = vec![match (self.engine.zip(precision.engine), &self.order) {
            (None, order) => order.tree(leaves)?.first_terms(length.min(terms)).in_words(),
            (Some((engine, stepper)), order) => {
                let (size, bits) = (stepper.datapath.block_size, stepper.datapath.kept_bits);
                let chains = if *order == Order::LeftToRight {
                    String::new()
                } else {
                    format!(", in {order}")
                };
                format!("{engine} (steps of {size} products, {bits} bits kept){chains}")
            }
        }];
        words.extend(self.split_in_words("total").map(|blocks| format!("split-K in {blocks}")));
        words.extend(self.fma.then(|| {
            if zeros == 0 {
                "FMA".to_owned()
            } else {
                format!("FMA for all but {zeros} of the products")
            }
        }));
        words.push(precision.accumulator.to_string());
        words.extend(precision.operands.map(|operands| format!("{operands} operands")));
        words.extend(
            (self.rounding != Rounding::NearestEven).then(|| format!("rounding {}", self.rounding)),
        );
        words.extend(self.flush_subnormals.then(|| "subnormals flushed".to_owned()));
        words.extend(has_bias.then(|| match self.bias_position {
            BiasPosition::First => "the bias first".to_owned(),
            BiasPosition::Last => "the bias last".to_owned(),
            BiasPosition::AfterNarrowing => "the bias after narrowing".to_owned(),
            BiasPosition::Leaf => "the bias within the tree".to_owned(),
        }));
        Ok(words.join(", "))
    }

    fn split_in_words(&self, total: &str) -> Option<String> {
        self.narrow_every.map(|size| match self.narrowed {
            Narrowed::Blocks => format!("blocks of {size} that are narrowed"),
            Narrowed::Total => format!("blocks of {size} whose {total} is narrowed"),
            Narrowed::Both => format!("blocks of {size} that are narrowed, as is their {total}"),
        })
    }
}

impl Display for Execution {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Scope::from(self.clone()).fmt(f)
    }
}

impl Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.alternatives.is_empty() {
            let describe = |it| format!("in any layer, {}", Self::from(it).under_every_tree());
            let each: Vec<String> = self.stated_arithmetics().into_iter().map(describe).collect();
            return f.write_str(&each.join("; "));
        }
        let (plainest, is_any_tree) = (&self.plainest, self.allows(Freedom::Tree));
        let either = |freedom, words| if self.allows(freedom) { words } else { "" };
        match is_any_tree {
            true => f.write_str("every summation order")?,
            false => write!(f, "the order {}", plainest.order)?,
        }
        if let Some(blocks) = plainest.split_in_words("running total") {
            write!(f, " within {blocks}")?;
        }
        if let Some(engine) = plainest.engine {
            write!(f, " on {engine}")?;
        }
        f.write_str(either(Freedom::Engines, ", on tensor cores or not"))?;
        if let Some(operands) = plainest.operands {
            write!(f, ", {operands} operands")?;
        }
        f.write_str(either(Freedom::Bias, ", with the bias added anywhere"))?;
        f.write_str(if plainest.fma {
            ", FMA"
        } else {
            either(Freedom::Fma, ", with or without FMA")
        })?;
        if let Some(accumulator) = plainest.accumulator {
            write!(f, ", a {accumulator} accumulator")?;
        } else if self.allows(Freedom::Accumulator) {
            write!(
                f,
                " and {} accumulation",
                WIDE_ACCUMULATORS.map(|it| it.to_string()).join(" or ")
            )?;
        } else if is_any_tree && !self.may_fuse() {
            f.write_str(", with each operation rounded to the format")?;
        }
        f.write_str(match plainest.bias_position {
            BiasPosition::First => ", the bias first",
            BiasPosition::AfterNarrowing => ", the bias after narrowing",
            BiasPosition::Leaf if is_any_tree => ", the bias as one of the terms",
            BiasPosition::Leaf => ", the bias as the last term of the tree",
            BiasPosition::Last => "",
        })?;
        if plainest.rounding != Rounding::NearestEven {
            write!(f, ", rounding {}", plainest.rounding)?;
        }
        f.write_str(if plainest.flush_subnormals { ", subnormals flushed" } else { "" })?;
        f.write_str(either(Freedom::Flushing, ", and subnormals flushed or not"))
    }
}
