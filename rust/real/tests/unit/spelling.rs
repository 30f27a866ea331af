//! Recognising spelled-out functions.

use exactnet_float::Format;

use crate::spelled_name;

#[test]
fn a_spelling_is_recognised_in_any_order_and_with_rounded_constants() {
    for (text, name) in [
        ("gelu(x)", Some("gelu")),
        ("sigmoid(x) * x", Some("swish")),
        ("sigmoid(x * 1.7021484375) * x", Some("quick_gelu")),
        ("((erf(x / 1.4140625) + 1) * x) * 0.5", Some("gelu")),
        (
            "x * (tanh(((x * x) * x * 0.044708251953125 + x) * 0.7978515625) + 1) * 0.5",
            Some("gelu_tanh"),
        ),
        ("sigmoid(x * 1.703125) * x", None),
        ("tanh(x) - x", None),
        ("-x * sigmoid(x)", None),
        ("elu(x, 2)", None),
        ("abs(x)", None),
    ] {
        assert_eq!(spelled_name(text, &[Format::FLOAT32, Format::FLOAT16]), name, "{text}");
    }
}
