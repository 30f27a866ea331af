//! Recognising a named function that a model spells out in several operations.

use exactnet_float::Format;

use super::names::definition;
use super::syntax::{Kind, Syntax, read};

/// The names that models spell as their definitions do.
const AS_DEFINED: [&str; 5] = ["quick_gelu", "swish", "mish", "tanhshrink", "relu"];

/// Other spellings that exporters and people use.
const SPELLINGS: [(&str, &str); 8] = [
    ("gelu", "0.5 * x * (1 + erf(x / 1.4142135623730951))"),
    ("gelu", "0.5 * x * (1 + erf(x * 0.7071067811865476))"),
    ("gelu_tanh", "0.5 * x * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x**3)))"),
    ("hardswish", "x * hardsigmoid(x)"),
    ("relu", "max(0, x)"),
    ("elu", "elu(x, 1)"),
    ("celu", "celu(x, 1)"),
    ("softplus", "softplus(x, 1)"),
];

/// The name of the function that a formula calls on `x` or spells out. Sums and products may come in
/// any order, and the constants are those of the spelling, all rounded to one of the `formats`.
pub fn spelled_name(text: &str, formats: &[Format]) -> Option<&'static str> {
    let tree = read(text).ok()?;
    if let Kind::Call(name, arguments) = &tree.kind
        && let [(None, Syntax { kind: Kind::Name("x"), .. })] = arguments[..]
    {
        return definition(name).map(|it| it.name);
    }
    let given = canonical(&tree, &Format::FLOAT64);
    let fits = |known: &Syntax| formats.iter().any(|format| canonical(known, format) == given);
    let defined =
        AS_DEFINED.into_iter().find(|name| definition(name).is_some_and(|it| fits(&it.body)));
    let other = SPELLINGS.into_iter().find(|(_, text)| read(text).is_ok_and(|known| fits(&known)));
    defined.or(other.map(|(name, _)| name))
}

/// Text that two trees share if they differ only in the order of sums and products, once their
/// numbers are rounded to the format.
fn canonical(tree: &Syntax, format: &Format) -> String {
    let (head, operands) = match &tree.kind {
        Kind::Number(digits) => return format.round(number(digits)).to_string(),
        Kind::Name(name) => return name.to_string(),
        Kind::Negation(operand) => ("-", vec![&**operand]),
        Kind::Binary("+", _) => ("+", flattened(tree, "+")),
        Kind::Binary(..) if flattened(tree, "*").len() > 1 => ("*", flattened(tree, "*")),
        Kind::Binary(sign, operands) => (*sign, operands.iter().collect()),
        Kind::Call(name, arguments) => (*name, arguments.iter().map(|(_, value)| value).collect()),
    };
    let mut operands: Vec<_> = operands.into_iter().map(|it| canonical(it, format)).collect();
    if matches!(head, "+" | "*") {
        operands.sort();
    }
    format!("{head}({})", operands.join(", "))
}

/// The terms of a sum or the factors of a product, in which `x**3` is three factors.
fn flattened<'a>(tree: &'a Syntax<'a>, sign: &str) -> Vec<&'a Syntax<'a>> {
    let Kind::Binary(own, operands) = &tree.kind else { return vec![tree] };
    match (*own, operands.each_ref().map(|it| &it.kind)) {
        _ if *own == sign => operands.iter().flat_map(|it| flattened(it, sign)).collect(),
        ("**", [Kind::Name(_), Kind::Number("3")]) if sign == "*" => vec![&operands[0]; 3],
        _ => vec![tree],
    }
}

fn number(digits: &str) -> f64 {
    digits.replace('_', "").parse().expect("the grammar accepted it")
}
