//! Which executions a scope contains.

use exactnet_float::{Engine, Format, Rounding};
use exactnet_sum::{BiasPosition, Execution, Freedom, Order, Scope};

#[test]
fn each_scope_contains_just_what_its_name_promises() {
    let plain = Execution::paper(Order::Pairwise);
    let wide = Execution { accumulator: Some(Format::FLOAT32), ..plain.clone() };
    let on = |engine| Execution { engine: Some(engine), ..Execution::default() };
    let scopes = [
        Scope::from(plain.clone()),
        Scope::ANY_ORDER,
        Scope::with_accumulator(Format::FLOAT32).with_bias_at(BiasPosition::Leaf),
        Scope::with_accumulator(Format::FLOAT32),
        Scope::PORTABLE,
        Scope::PORTABLE.with(Freedom::Engines).with(Freedom::Flushing),
        Scope::any_of(&[Execution { fma: true, ..plain.clone() }, wide.clone()]),
    ];
    // A letter for each of the scopes.
    for (execution, expected) in [
        (plain.clone(), "yy--yy-"),
        (Execution::default(), "-y--yy-"),
        (Execution { accumulator: Some(Format::FLOAT16), ..plain.clone() }, "yy--yy-"),
        (Execution { fma: true, ..plain.clone() }, "----yyy"),
        (wide.clone(), "---yyyy"),
        (Execution { fma: true, ..wide.clone() }, "---yyy-"),
        (Execution { bias_position: BiasPosition::Leaf, ..wide.clone() }, "--yyyy-"),
        (Execution { narrow_every: 4.try_into().ok(), ..wide.clone() }, "----yy-"),
        (Execution { flush_subnormals: true, ..wide.clone() }, "-----y-"),
        (on(Engine::H100), "-----y-"),
        (Execution { accumulator: Format::ieee(8, 15).ok(), ..plain.clone() }, "-------"),
        (Execution { accumulator: Some(Format::BFLOAT16), ..plain.clone() }, "-------"),
        (Execution { operands: Format::ieee(5, 2).ok(), ..plain.clone() }, "-------"),
        (Execution { rounding: Rounding::Up, ..plain.clone() }, "-------"),
    ] {
        let letter = |it: &Scope| if it.contains(&execution, &Format::FLOAT16) { 'y' } else { '-' };
        assert_eq!(scopes.iter().map(letter).collect::<String>(), expected, "{execution}");
    }
}
