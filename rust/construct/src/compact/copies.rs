//! Keeping subnormal inputs apart where no single neuron can.
//!
//! An input that may be huge cannot be amplified until two layers have clamped it. In those layers
//! GELU's slope of 1/2 rounds four neighbouring subnormals to one value, and SELU, which overflows
//! unless its weight is below 1, joins some in the product. So the two layers run in several
//! copies that round at different inputs, and the sum of the copies changes at every input.

use exactnet_float::Bound;

use super::carry::Carried;
use crate::context::{Affine, Context};

/// A copy's first weight is the original times one of these.
const FACTORS: [f64; 4] = [1.0, 1.875, 1.75, 1.5];
/// A copy reads the input as if it were fewer than this many gaps greater.
const SHIFTS: u8 = 6;
const MOST_COPIES: usize = 6;

/// Variants of two steps, each with its results, such that one of them parts each two neighbours
/// and none reverses any.
pub fn copies(
    context: &Context,
    input: &Carried,
    [first, second]: [Affine; 2],
) -> Option<Vec<([Affine; 2], Carried)>> {
    let results = |first| input.after(context, first)?.after(context, second);
    let original = results(first)?.values;
    let ascends = original[0].least < original[original.len() - 1].least;
    let rise = |pair: &[Bound]| match ascends {
        true => pair[1].least - pair[0].greatest,
        false => pair[0].least - pair[1].greatest,
    };
    let (start, gap) = (input.values[0].least, input.least_gap());
    let variant = |(factor, shift): (f64, u8)| {
        let weight = context.around(first.weight * factor)[0];
        let bias = first.bias + (first.weight - weight) * start + weight * gap * f64::from(shift);
        let first = Affine { weight, bias: context.around(bias)[0] };
        let carried = results(first)?;
        carried
            .values
            .windows(2)
            .all(|pair| rise(pair) >= 0.0)
            .then_some(([first, second], carried))
    };
    let choices = FACTORS.into_iter().flat_map(|it| (0..SHIFTS).map(move |shift| (it, shift)));
    let mut variants: Vec<_> = choices.filter_map(variant).collect();

    let mut joined: Vec<usize> = (0..original.len() - 1).collect();
    let mut chosen = Vec::new();
    while !joined.is_empty() && chosen.len() < MOST_COPIES {
        let joins = |carried: &Carried, pair: usize| rise(&carried.values[pair..]) == 0.0;
        let left =
            |&index: &usize| joined.iter().filter(|&&it| joins(&variants[index].1, it)).count();
        let best = variants.remove((0..variants.len()).min_by_key(left)?);
        joined.retain(|&pair| joins(&best.1, pair));
        chosen.push(best);
    }
    joined.is_empty().then_some(chosen)
}
