//! The definitions of the named functions.

use std::sync::LazyLock;

use super::syntax::{Kind, Syntax, read};
use crate::interval::Elementary;

/// The functions that are computed directly.
pub const ELEMENTARY: [(&str, Elementary); 14] = [
    ("exp", Elementary::Exp),
    ("exp2", Elementary::Exp2),
    ("expm1", Elementary::ExpMinusOne),
    ("log", Elementary::Log),
    ("log2", Elementary::Log2),
    ("log1p", Elementary::LogOnePlus),
    ("sqrt", Elementary::Sqrt),
    ("tanh", Elementary::Tanh),
    ("erf", Elementary::Erf),
    ("erfc", Elementary::Erfc),
    ("erfinv", Elementary::ErfInverse),
    ("atan", Elementary::Atan),
    ("sin", Elementary::Sin),
    ("cos", Elementary::Cos),
];

/// Each name with its parameters and PyTorch's defaults for them, and what it stands for.
#[rustfmt::skip]
const TABLE: [(&str, &str); 40] = [
    ("exp(x)", "exp(x)"),
    ("exp2(x)", "exp2(x)"),
    ("expm1(x)", "expm1(x)"),
    ("log(x)", "log(x)"),
    ("log2(x)", "log2(x)"),
    ("log1p(x)", "log1p(x)"),
    ("sqrt(x)", "sqrt(x)"),
    ("rsqrt(x)", "1 / sqrt(x)"),
    ("reciprocal(x)", "1 / x"),
    ("erf(x)", "erf(x)"),
    ("erfinv(x)", "erfinv(x)"),
    ("tan(x)", "sin(x) / cos(x)"),
    ("atan(x)", "atan(x)"),
    ("softplus(x, beta=1)", "log1p(exp(beta * x)) / beta"),
    ("logsigmoid(x)", "-softplus(-x)"),
    ("softsign(x)", "x / (1 + abs(x))"),
    ("tanhshrink(x)", "x - tanh(x)"),
    ("leaky_relu(x, negative_slope=0.01)", "max(x, 0) + negative_slope * min(x, 0)"),
    ("celu(x, alpha=1)", "max(x, 0) + alpha * expm1(min(x, 0) / alpha)"),
    ("relu6(x)", "hardtanh(x, 0, 6)"),
    ("hardtanh(x, min_val=-1, max_val=1)", "min(max(x, min_val), max_val)"),
    ("hardsigmoid(x)", "relu6(x + 3) / 6"),
    ("hardswish(x)", "x * relu6(x + 3) / 6"),
    ("quick_gelu(x)", "x * sigmoid(1.702 * x)"),
    // A `Function` is a faster way to each of the rest.
    ("identity(x)", "x"),
    ("relu(x)", "max(x, 0)"),
    ("sigmoid(x)", "1 / (1 + exp(-x))"),
    ("tanh(x)", "tanh(x)"),
    ("elu(x, alpha=1)", "max(x, 0) + alpha * expm1(min(x, 0))"),
    ("selu(x)", "1.0507009873554804934193349852946 * elu(x, 1.6732632423543772848170429916717)"),
    ("gelu(x)", "x * erfc(-x / sqrt(2)) / 2"),
    ("gelu_tanh(x)", "x * sigmoid(sqrt(8 / pi) * (x + 0.044715 * x**3))"),
    ("swish(x)", "x * sigmoid(x)"),
    ("silu(x)", "swish(x)"),
    ("mish(x)", "x * tanh(softplus(x))"),
    ("sin(x)", "sin(x)"),
    ("cos(x)", "cos(x)"),
    ("cosh(x)", "1 + expm1(abs(x)) * -expm1(-abs(x)) / 2"),
    ("one_plus_square(x)", "1 + x**2"),
    ("gaussian(x)", "exp(-x**2)"),
];

pub struct Definition {
    pub name: &'static str,
    /// Those after `x`, each with its default.
    pub parameters: Vec<(&'static str, Syntax<'static>)>,
    pub body: Syntax<'static>,
}

pub static DEFINITIONS: LazyLock<[Definition; TABLE.len()]> = LazyLock::new(|| {
    TABLE.map(|(head, body)| {
        let [head, body] = [head, body].map(|text| read(text).expect("the table is well formed"));
        let Kind::Call(name, arguments) = head.kind else { unreachable!("a head is a call") };
        let parameters = arguments.into_iter().filter_map(|(key, value)| Some((key?, value)));
        Definition { name, parameters: parameters.collect(), body }
    })
});

pub fn definition(name: &str) -> Option<&'static Definition> {
    DEFINITIONS.iter().find(|each| each.name == name)
}

/// The infinity that IEEE 754 (clause 9.2.1) prescribes where `x` is a pole of the named function.
/// Kernels return it, so an audit must not expect NaN there.
pub fn at_pole(name: &str, x: f64) -> Option<f64> {
    match (name, x) {
        ("log" | "log2", 0.0) | ("log1p", -1.0) => Some(f64::NEG_INFINITY),
        ("rsqrt" | "reciprocal", 0.0) | ("erfinv", -1.0 | 1.0) => Some(f64::INFINITY.copysign(x)),
        _ => None,
    }
}
