//! The constants of a GELU that a model spells out.
//!
//! ONNX Runtime puts its own GELU in place of such nodes even if their constants are only close, as
//! 1.4142 is to the square root of 2. It then computes with other constants than the model has.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

use exactnet_activation::Activation;
use exactnet_float::Operator;

/// ONNX Runtime allows 10⁻⁵, around values that are themselves rounded to six digits.
const TOLERANCE: f64 = 2e-5;

const CONSTANTS: [(Operator, f64); 5] = [
    (Operator::Divide, SQRT_2),
    (Operator::Add, 1.0),
    (Operator::Multiply, 0.5),
    (Operator::Multiply, 0.044715),
    (Operator::Multiply, FRAC_2_SQRT_PI * FRAC_1_SQRT_2),
];

/// Whether a GELU can be spelled out around it.
pub fn is_gate(activation: &Activation) -> bool {
    let name = activation.real_function().and_then(|function| function.formula().name());
    matches!(name, Some("erf" | "tanh"))
}

/// The constant of a GELU that a step's own may be taken for.
pub fn nearby(operator: Operator, constant: f64) -> Option<f64> {
    let is_near =
        |it: &(Operator, f64)| it.0 == operator && (constant - it.1).abs() <= TOLERANCE * it.1;
    CONSTANTS.into_iter().find(is_near).map(|it| it.1)
}
