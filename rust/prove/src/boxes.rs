//! Boxes of inputs: a range of values of the format for each.

use exactnet_base::{Result, reject};
use exactnet_float::{Bound, Format};
use exactnet_graph::Network;

/// The finite values of the format in a range whose ends are any numbers, unless there are none.
pub fn values_within(range: Bound, format: &Format) -> Option<Bound> {
    let (first, last) = format.ranks_between(range.least, range.greatest).into_inner();
    (first <= last).then(|| format.span_of_ranks(first, last))
}

/// The same for each input of a network. Fails if the box does not suit it, or is empty.
pub fn snapped(inputs: &[Bound], network: &Network) -> Result<Vec<Bound>> {
    if inputs.len() != network.inputs() {
        reject!("the network has {} inputs, but the box has {}", network.inputs(), inputs.len());
    }
    if inputs.iter().any(|input| input.least.is_nan() || input.greatest.is_nan()) {
        reject!("an end of the box is NaN");
    }
    match inputs.iter().map(|&input| values_within(input, network.format())).collect() {
        Some(inputs) => Ok(inputs),
        None => reject!("the box contains no value of {}", network.format()),
    }
}

/// The box that contains just this point.
pub fn of_point(point: &[f64]) -> Vec<Bound> {
    point.iter().copied().map(Bound::of).collect()
}

/// The value of the format in a range that is nearest to `x`.
pub fn nearest_within(range: Bound, x: f64, format: &Format) -> f64 {
    format.round(x.clamp(range.least, range.greatest)) + 0.0
}

/// The point of the format that is nearest to the middle of a box.
pub fn middle(inputs: &[Bound], format: &Format) -> Vec<f64> {
    let of_range =
        |&range: &Bound| nearest_within(range, range.least.midpoint(range.greatest), format);
    inputs.iter().map(of_range).collect()
}

/// About how much of the `whole` box a `part` is. Each value counts with the gap around it.
pub fn share_of_volume(part: &[Bound], whole: &[Bound], format: &Format) -> f64 {
    // In quarters, so that nothing overflows.
    let length = |range: &Bound| {
        let gap = (0.25 * format.gap_at(range.magnitude())).max(f64::MIN_POSITIVE);
        0.25 * range.greatest - 0.25 * range.least + gap
    };
    part.iter().zip(whole).map(|(own, all)| length(own) / length(all)).product()
}

/// Two boxes that make up this one, which has several values at that `input`.
pub fn halves(inputs: &[Bound], input: usize, format: &Format) -> [Vec<Bound>; 2] {
    let range = inputs[input];
    let cut = middle(&[range], format)[0].min(format.next_down(range.greatest));
    let (mut lower, mut upper) = (inputs.to_vec(), inputs.to_vec());
    (lower[input].greatest, upper[input].least) = (cut, format.next_up(cut));
    [lower, upper]
}

/// The input with the most `blame`, or else the widest. `None` if the box is one point.
pub fn input_to_split(inputs: &[Bound], blame: &[f64]) -> Option<usize> {
    let open = (0..inputs.len()).filter(|&input| inputs[input].least < inputs[input].greatest);
    open.max_by(|&a, &b| {
        blame[a].total_cmp(&blame[b]).then(inputs[a].width().total_cmp(&inputs[b].width()))
    })
}
