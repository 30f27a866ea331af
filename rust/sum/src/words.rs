//! An execution in the words of those who write kernels.

use exactnet_base::Result;
use exactnet_float::{Format, Rounding};

use crate::{BiasPosition, Execution, Narrowed, Order};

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
        words.extend(self.narrow_every.map(|size| match self.narrowed {
            Narrowed::Blocks => format!("split-K in blocks of {size} that are narrowed"),
            Narrowed::Total => format!("split-K in blocks of {size} whose total is narrowed"),
            Narrowed::Both => {
                format!("split-K in blocks of {size} that are narrowed, as is their total")
            }
        }));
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
}
