//! Sums whose rounding errors all point one way, so that they use nearly all of the margin that a
//! bound adds for rounding. A smaller margin would leave them outside the bound.
//!
//! The format is float16, so `f64` holds the exact sums.

use std::num::NonZero;

use exactnet_float::{Bound, Datapath, Engine, Format, Rounding, power_of_two};
use exactnet_sum::{
    BiasPosition, Execution, Freedom, NamedScope, Narrowed, NeuronBounder, Scope, ScopeKind, Totals,
};

use crate::draws::{Compiled, run};

const HALF: Format = Format::FLOAT16;
/// The binade of the large terms. The small ones are then products of normal values.
const LARGE: f64 = 1024.0;
const EPSILON: f64 = 1.0 / 1024.0;

/// A weight and an input.
type Product = (f64, f64);

fn named(kind: ScopeKind, accumulator: Option<Format>) -> Scope {
    NamedScope { kind, accumulator, may_flush_subnormals: false, bias_in_sum: false }.into()
}

fn rounding(rounding: Rounding) -> Execution {
    Execution { rounding, ..Execution::default() }
}

fn on_engine(engine: Engine) -> Execution {
    Execution { engine: Some(engine), accumulator: Some(Format::FLOAT32), ..Execution::default() }
}

/// Each partial sum is rounded twice: to two more bits than the format has, and then to the format.
fn split_k() -> Execution {
    let (accumulator, narrow_every) = (Format::ieee(5, 12).ok(), NonZero::new(1));
    Execution { accumulator, narrow_every, narrowed: Narrowed::Total, ..Execution::default() }
}

fn exact_sum(products: &[Product]) -> f64 {
    products.iter().map(|(w, x)| w * x).sum()
}

/// Two values of the format with this product, which must have no more bits than they do.
fn factors(product: f64) -> Product {
    let weight = power_of_two(product.abs().log2() as i32 / 2);
    (weight, HALF.round(product / weight))
}

/// The spacing of the values to which an execution rounds or cuts terms beside one in `binade`.
fn spacing(execution: &Execution, binade: f64) -> f64 {
    let bits = match (execution.engine, execution.accumulator) {
        (Some(engine), Some(Format::FLOAT32)) => engine.datapath(&HALF).unwrap().kept_bits,
        (_, Some(Format::FLOAT32)) => Format::FLOAT32.fraction_bits(),
        _ => HALF.fraction_bits(),
    };
    binade * power_of_two(-(bits as i32))
}

/// The start of a sum, which small terms then follow.
struct Start {
    first: Product,
    /// The binade that the first term counts as.
    binade: f64,
    length: usize,
}

impl Start {
    /// Appends terms of one sign, each the one that moves the result furthest in `direction`.
    fn worst_sum(&self, execution: &Execution, sign: f64, direction: f64) -> Vec<Product> {
        let (below, above) = (1.0 - EPSILON, 1.0 + EPSILON);
        let spacings = [EPSILON, 0.5 * below, 0.5 * above, below, above, 1.375];
        let candidates = spacings.map(|it| factors(sign * it * spacing(execution, self.binade)));
        let mut products = vec![self.first];
        while products.len() < self.length {
            let neuron = Compiled::new(execution, &HALF, products.len() + 2);
            let gain = |&term: &Product| {
                let all = cancelled(&[&products[..], &[term]].concat());
                // Of two terms that err alike, the smaller adds less to the bound.
                direction * (neuron.run(&all, 0.0) - exact_sum(&all))
                    - (term.0 * term.1).abs() / 64.0
            };
            let best = candidates.into_iter().max_by(|a, b| gain(a).total_cmp(&gain(b)));
            products.extend(best);
        }
        products
    }
}

/// With a last term that cancels the first, so that narrowing the sum does not hide its error.
fn cancelled(products: &[Product]) -> Vec<Product> {
    [products, &[(-products[0].0, products[0].1)]].concat()
}

/// Asserts that two bounds hold a run: the one from the terms and the one from their totals.
/// Returns the share of each one's margin that the run uses.
fn checked_shares(scope: &Scope, execution: &Execution, products: &[Product]) -> [f64; 2] {
    let roundings = scope.roundings(&HALF).unwrap();
    let (exact, got) = (exact_sum(products), run(execution, &HALF, products, 0.0));
    let has_subnormal = |(w, x): &&Product| w.abs().min(x.abs()) < HALF.least_normal();
    let partners = products.iter().filter(has_subnormal).map(|(w, x)| w.abs().max(x.abs()));
    let totals = Totals {
        sum: Bound::of(exact),
        magnitude: products.iter().map(|(w, x)| (w * x).abs()).sum(),
        count: products.len() as f64,
        nominal: roundings.nominal_of_subnormals(partners.fold(0.0, f64::max)),
    };
    let terms = products.iter().map(|&(w, x)| (w, Bound::of(x)));
    let from_terms = NeuronBounder::new(roundings, 0).bound(terms, 0.0);
    [from_terms, roundings.bound_totals(totals).unwrap()].map(|bound| {
        assert!(bound.includes(got), "{execution}: {products:?} gives {got}, outside {bound:?}");
        let end = if got < exact { bound.least } else { bound.greatest };
        if got == exact { 0.0 } else { (got - exact) / (end - exact) }
    })
}

/// Tries each arithmetic of the scope, each sign and each direction. For each of the two bounds,
/// some sum must use more of the margin than its floor.
#[track_caller]
fn assert_uses(start: &Start, scope: impl Into<Scope>, floors: [f64; 2]) {
    let (scope, mut most) = (scope.into(), [0.0; 2]);
    let executions = scope.arithmetics(&HALF);
    for execution in executions.iter().filter(|it| it.bias_position == BiasPosition::Last) {
        for [first, sign, direction] in (0..8).map(signs) {
            let start = Start { first: (first * start.first.0, start.first.1), ..*start };
            let products = start.worst_sum(execution, sign, direction);
            // These shares do not count, since narrowing alone can make a bound tight.
            checked_shares(&scope, execution, &products);
            let shares = checked_shares(&scope, execution, &cancelled(&products));
            most = [0, 1].map(|bound| shares[bound].max(most[bound]));
        }
    }
    assert!(most[0] >= floors[0] && most[1] >= floors[1], "{scope}: {most:?}");
}

fn signs(bits: u32) -> [f64; 3] {
    [1, 2, 4].map(|bit| if bits & bit == 0 { 1.0 } else { -1.0 })
}

#[test]
fn small_terms_follow_a_large_one() {
    let start = &Start { first: (LARGE, 1.0), binade: LARGE, length: 64 };
    assert_uses(start, Scope::ANY_ORDER, [0.98, 0.92]);
    assert_uses(start, Scope::PORTABLE, [0.98, 0.92]);
    assert_uses(start, named(ScopeKind::Portable, Some(Format::FLOAT32)), [0.98, 0.92]);
    assert_uses(start, named(ScopeKind::Hardware, None), [0.98, 0.87]);
    assert_uses(start, split_k(), [0.81, 0.78]);
    for mode in Rounding::ALL {
        assert_uses(start, rounding(mode), [0.98, 0.92]);
    }
}

/// The exact sum stays below a power of two. The rounded one passes it, and its errors then double.
#[test]
fn errors_carry_the_sum_into_the_next_binade() {
    let places_below_two =
        |places: f64| Start { first: (LARGE, 2.0 - places * EPSILON), binade: LARGE, length: 64 };
    for scope in [Scope::ANY_ORDER, Scope::PORTABLE] {
        assert_uses(&places_below_two(44.0), scope.clone(), [0.63, 0.6]);
        assert_uses(&places_below_two(1.0), scope, [0.97, 0.91]);
    }
    for mode in [Rounding::Up, Rounding::Down] {
        assert_uses(&places_below_two(1.0), rounding(mode), [0.98, 0.95]);
    }
}

/// Each product lies just above a value of the format, so rounding it up costs a whole last place.
/// The totals allow a third for the addition, which is exact here.
#[test]
fn two_products_that_cancel_both_round_outwards() {
    for (mode, sign) in [(Rounding::Up, 1.0), (Rounding::Down, -1.0)] {
        let products = [
            (sign * (1.0 + EPSILON), 1.0 + EPSILON),
            (-sign * (1.0 + 2.0 * EPSILON), 1.0 - EPSILON),
        ];
        let [_, share] = checked_shares(&rounding(mode).into(), &rounding(mode), &products);
        assert!(share > 0.66, "{mode}: {share}");
    }
}

#[test]
fn terms_lie_just_below_the_grid_of_an_engine() {
    let start = &Start { first: (LARGE, 1.0), binade: LARGE, length: 64 };
    assert_uses(start, named(ScopeKind::Hardware, Some(Format::FLOAT32)), [0.99, 0.96]);
    assert_uses(start, on_engine(Engine::V100), [0.99, 0.96]);
    // The totals charge each term the last place of a result, and this engine keeps two more bits.
    assert_uses(start, on_engine(Engine::H100), [0.99, 0.24]);
    // With the paper's arithmetic in the scope too, the bounds allow for cuts and for roundings.
    let coarse = Engine::Custom(Datapath { block_size: 4, kept_bits: 5, result_bits: 23 });
    let start = &Start { length: 24, ..*start };
    let either = Scope::any_of(&[on_engine(coarse), Execution::default()]);
    assert_uses(start, either, [0.9, 0.85]);
}

/// An engine aligns the terms as if the subnormal were normal, so its grid is 1,024 times as coarse.
/// The totals allow for an operand that is rounded into the next binade, which doubles their grid.
#[test]
fn small_products_lie_beside_a_subnormal_times_a_large_operand() {
    let (first, binade) = ((HALF.least_positive(), 32768.0), HALF.least_normal() * 32768.0);
    let start = |length| Start { first, binade, length };
    assert_uses(&start(4), named(ScopeKind::Hardware, Some(Format::FLOAT32)), [0.99, 0.29]);
    assert_uses(&start(15), on_engine(Engine::H100), [0.99, 0.1]);
}

/// The bounds allow each term and each addition to lose the least normal.
#[test]
fn terms_or_partial_sums_just_below_the_least_normal_are_flushed() {
    let execution = Execution { flush_subnormals: true, ..Execution::default() };
    let normal = HALF.least_normal();
    for scope in [execution.clone().into(), Scope::PORTABLE.with(Freedom::Flushing)] {
        for sign in [1.0, -1.0] {
            let terms = [(sign * (1.0 - EPSILON), normal); 64];
            let [of_terms, of_totals] = checked_shares(&scope, &execution, &terms);
            assert!(of_terms > 0.99 && of_totals > 0.48, "{scope}: {of_terms}, {of_totals}");
            let pairs = [(sign * (2.0 - EPSILON), normal), (-sign, normal)].repeat(32);
            let [of_terms, of_totals] = checked_shares(&scope, &execution, &pairs);
            assert!(of_terms > 0.49 && of_totals > 0.24, "{scope}: {of_terms}, {of_totals}");
        }
    }
}

/// The product, 3 · 683 = 2049, is a tie, and the bias lies below the grid. Only a run that cuts the
/// bias off rounds down to even.
#[test]
fn a_cut_leaves_a_neuron_with_one_input_on_a_tie() {
    for engine in Engine::NAMED {
        let execution = Execution { bias_position: BiasPosition::First, ..on_engine(engine) };
        let grid = spacing(&execution, LARGE);
        let hardware = [None, Some(Format::FLOAT32)].map(|it| named(ScopeKind::Hardware, it));
        for scope in hardware.into_iter().chain([execution.clone().into()]) {
            let roundings = scope.roundings(&HALF).unwrap();
            for (sign, share) in [(1.0, 0.5), (-1.0, 0.5), (1.0, 0.75), (-1.0, 0.75)] {
                let (weight, x, bias) = (sign * 3.0, 683.0, sign * share * grid);
                assert_eq!(HALF.fma(weight, x, bias), sign * 2050.0);
                assert_eq!(run(&execution, &HALF, &[(weight, x)], bias), sign * 2048.0);
                for inputs in [Bound::of(x), Bound::between(x, x + 2.0)] {
                    let bound = roundings.affine(weight, inputs, bias);
                    let nearest_zero = if sign > 0.0 { bound.least } else { -bound.greatest };
                    assert_eq!(nearest_zero, 2048.0, "{scope}, on {engine}");
                }
            }
        }
    }
}
