//! Faster ways to the results of some named formulas. The unit tests compare each with its formula.

mod estimate;
mod round;
mod shape;

use std::sync::{Arc, OnceLock};

use crate::Formula;

/// A named real function that has faster code than its formula, which defines it.
///
/// ```
/// # use exactnet_real::Function;
/// # use exactnet_float::Format;
/// let sigmoid: Function = "sigmoid".parse()?;
/// assert_eq!(sigmoid.round(1.0, &Format::BFLOAT16), 187.0 / 256.0);
/// assert_eq!(sigmoid.round(f64::NEG_INFINITY, &Format::BFLOAT16), 0.0);
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Identity,
    Relu,
    Sigmoid,
    Tanh,
    Elu,
    Selu,
    Gelu,
    GeluTanh,
    Swish,
    Mish,
    Sin,
    Cos,
    Cosh,
    OnePlusSquare,
    Gaussian,
}

const NAMES: [(&str, Function); 16] = [
    ("identity", Function::Identity),
    ("relu", Function::Relu),
    ("sigmoid", Function::Sigmoid),
    ("tanh", Function::Tanh),
    ("elu", Function::Elu),
    ("selu", Function::Selu),
    ("gelu", Function::Gelu),
    ("gelu_tanh", Function::GeluTanh),
    ("swish", Function::Swish),
    ("silu", Function::Swish),
    ("mish", Function::Mish),
    ("sin", Function::Sin),
    ("cos", Function::Cos),
    ("cosh", Function::Cosh),
    ("one_plus_square", Function::OnePlusSquare),
    ("gaussian", Function::Gaussian),
];

exactnet_base::spelled!(Function, "activation", NAMES);

impl Function {
    pub fn all() -> Vec<Self> {
        let mut all = NAMES.map(|(_, function)| function).to_vec();
        all.dedup();
        all
    }

    pub(crate) fn formula(self) -> &'static Arc<Formula> {
        static PARSED: [OnceLock<Arc<Formula>>; NAMES.len()] = [const { OnceLock::new() }; _];
        PARSED[self as usize].get_or_init(|| Formula::named(&self.to_string()).into())
    }
}
