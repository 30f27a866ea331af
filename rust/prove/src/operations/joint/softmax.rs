//! The rules of a softmax and of its logarithm. `docs/proofs/deployed.md` derives the errors.

use std::sync::LazyLock;

use exactnet_base::Result;
use exactnet_float::{Arithmetic, Bound, Format, Overflow};
use exactnet_graph::{Node, Softmax};
use exactnet_real::{Elementary, Quick, RealFunction};

use super::maximum::greatest;
use super::tangents::{Tangents, closed, middle, real};
use super::{Joint, Run};
use crate::allowance::{Allowance, EXP_ERROR, KERNEL_UNDERFLOW, MARGIN};

static EXP: LazyLock<RealFunction> = LazyLock::new(|| "exp".parse().expect("it is a name"));
static LOG: LazyLock<RealFunction> = LazyLock::new(|| "log".parse().expect("it is a name"));

impl Joint for Softmax {
    fn results(&self, run: &Run, x: &[f64], y: &mut Vec<f64>) -> Result<()> {
        let (inner, format) = (&run.inner, &run.inner.format);
        let apply =
            |function: &RealFunction, x: &[f64]| function.round_each(x, format, run.progress);
        for row in x.chunks(self.length) {
            let row = Vec::from_iter(row.iter().map(|&x| run.precision.bias(x)));
            let top = greatest(&row);
            let distances = Vec::from_iter(row.iter().map(|&x| inner.add(x, -top)));
            let powers = apply(&EXP, &distances)?;
            let sum = run.dot(inner, |term| (1.0, powers[term]));
            let logarithm = if self.is_logarithm { apply(&LOG, &[sum])?[0] } else { 0.0 };
            let result = |(&distance, &power): (&f64, &f64)| match self.is_logarithm {
                true => inner.add(distance, -logarithm),
                false => inner.bias(format.div_by(inner.bias(power), sum, inner.rounding)),
            };
            y.extend(distances.iter().zip(&powers).map(|it| run.precision.narrow(result(it))));
        }
        Ok(())
    }

    fn ranges(&self, allowance: &Allowance, _: &Node, x: &[Bound]) -> Vec<Bound> {
        let of_row = |row: &[Bound]| {
            let Some(errors) = Errors::new(self, allowance, row) else {
                return vec![Bound::ANYTHING; row.len()];
            };
            let range = |(&x, y): (&Bound, Bound)| {
                let at = |end: f64| Bound::of(end).plus(Bound::within(errors.at(x, end)));
                let ends = at(y.least).hull(at(y.greatest));
                match self.is_logarithm {
                    true => allowance.around(ends, 0.0),
                    // A relative error that is above 1 shows only at the upper end.
                    false => {
                        let least =
                            if errors.logarithmic(x) < 0.5 { ends.least.max(0.0) } else { 0.0 };
                        allowance.around(Bound::between(least, ends.greatest.min(errors.top)), 0.0)
                    }
                }
            };
            row.iter().zip(real_values(row, self.is_logarithm)).map(range).collect()
        };
        x.chunks(self.length).flat_map(of_row).collect()
    }

    fn tangents(&self, allowance: &Allowance, _: &Node, x: &[Bound], tangents: &mut Tangents) {
        for (start, row) in (0..).step_by(self.length).zip(x.chunks(self.length)) {
            let middles = Vec::from_iter(row.iter().map(|&x| Bound::of(middle(x))));
            let [at_middle, values] = [&middles, row].map(|x| real_values(x, self.is_logarithm));
            let shares = Vec::from_iter(real_values(row, false).into_iter().map(real));
            let errors = Errors::new(self, allowance, row);
            for (own, (at_middle, y)) in at_middle.into_iter().zip(values).enumerate() {
                let factor = if self.is_logarithm { Quick::of(1.0) } else { shares[own] };
                let slope =
                    |other| Quick::of(f64::from(other == own)).minus(&shares[other]).times(&factor);
                let slopes = (0..row.len()).map(|other| (start + other, slope(other)));
                let error =
                    errors.as_ref().map_or(f64::INFINITY, |it| it.at(row[own], y.magnitude()));
                tangents.push_smooth(x, real(at_middle), slopes, error);
            }
        }
    }

    fn is_curved(&self) -> bool {
        true
    }
}

/// For each output of one row, by how much its logit can exceed that of an output that is computed
/// to be at least as great. It is infinite where both may underflow.
pub fn leads(softmax: &Softmax, allowance: &Allowance, row: &[Bound]) -> Option<Vec<f64>> {
    let (errors, values) =
        (Errors::new(softmax, allowance, row)?, real_values(row, softmax.is_logarithm));
    let of_each = row.iter().zip(&values).map(|(&x, y)| match softmax.is_logarithm {
        true => errors.at(x, y.magnitude()),
        false => errors.logarithmic(x),
    });
    let worst = of_each.fold(0.0, f64::max);
    let lead = |y: &Bound| {
        let lost = if softmax.is_logarithm {
            0.0
        } else {
            2.0 * errors.floor(worst) * worst.exp() / y.least
        };
        if (0.0..0.5).contains(&lost) { 2.0 * (worst + lost) * MARGIN } else { f64::INFINITY }
    };
    Some(values.iter().map(lead).collect())
}

/// The real function's ranges. A result is greatest where its own value is, and the others are least.
fn real_values(row: &[Bound], is_logarithm: bool) -> Vec<Bound> {
    let top = Quick::of(row.iter().map(|x| x.greatest).fold(f64::NEG_INFINITY, f64::max));
    let distance = |end: f64| real(Bound::of(end)).minus(&top);
    let power = |end: f64| {
        if end.is_finite() { distance(end).apply(Elementary::Exp) } else { Quick::of(0.0) }
    };
    let [least, greatest] = [|x: &Bound| x.least, |x: &Bound| x.greatest]
        .map(|end| Vec::from_iter(row.iter().map(end).map(power)));
    let (others_least, others_greatest) = (sums_of_others(&least), sums_of_others(&greatest));
    let value = |end, power: Quick, others: Quick| match is_logarithm {
        true => closed(distance(end).minus(&power.plus(&others).apply(Elementary::Log))),
        false => closed(power.over(&power.plus(&others))),
    };
    let (floor, ceiling) = if is_logarithm { (f64::NEG_INFINITY, 0.0) } else { (0.0, 1.0) };
    let range = |at: usize| {
        let low = value(row[at].least, least[at], others_greatest[at]).least;
        let high = value(row[at].greatest, greatest[at], others_least[at]).greatest;
        Bound::between(low.max(floor), high.min(ceiling))
    };
    (0..row.len()).map(range).collect()
}

/// For each term, the sum of the rest. Taking it off the total would cancel.
fn sums_of_others(terms: &[Quick]) -> Vec<Quick> {
    let before = |sum: &mut Quick, term: &Quick| Some(std::mem::replace(sum, sum.plus(term)));
    let after: Vec<Quick> = terms.iter().rev().scan(Quick::of(0.0), before).collect();
    terms
        .iter()
        .scan(Quick::of(0.0), before)
        .zip(after.iter().rev())
        .map(|(a, b)| a.plus(b))
        .collect()
}

/// How far the computed results of one row can be from the real ones.
struct Errors {
    is_logarithm: bool,
    /// The greatest value of the row, and the distance below it past which a power underflows.
    greatest: f64,
    depth: f64,
    /// The relative error of a distance from the greatest value.
    of_distance: f64,
    /// In the logarithm of a result, the error that all results share.
    shared: f64,
    of_narrowing: f64,
    underflow: f64,
    /// No probability is above this.
    top: f64,
}

impl Errors {
    /// `None` if a result may be NaN, or the format is too coarse for these formulas.
    fn new(softmax: &Softmax, allowance: &Allowance, row: &[Bound]) -> Option<Self> {
        let (roundings, count) = (&allowance.roundings, row.len() as f64);
        let (format, inner) = (roundings.format(), roundings.coarsest());
        // A relative error of `u` changes a logarithm by at most this.
        let in_logarithm =
            |format: &Format| roundings.unit(format) / (1.0 - roundings.unit(format));
        let (unit, of_narrowing) = (in_logarithm(inner), in_logarithm(format));
        let (of_kernel, underflow) = match allowance.is_deployed {
            true => (unit + EXP_ERROR, roundings.underflow().max(KERNEL_UNDERFLOW)),
            false => (unit, roundings.underflow()),
        };
        let (of_distance, depth) = (4.0 * unit, -2.0 * underflow.ln());
        let all: Bound = row.iter().copied().collect();
        let of_sum = of_distance * count.ln() + of_kernel + count * (unit + 6.0 * underflow);
        let mut shared = of_sum + of_kernel + 3.0 * unit + 2.0 * underflow;
        if softmax.is_logarithm {
            shared += of_kernel * count.ln() + of_distance * (all.magnitude() + count.ln());
        }
        let may_overflow = !all.is_finite() || all.width() > inner.greatest();
        let overflows_harmlessly = inner.overflow() == Overflow::Infinity && !softmax.is_logarithm;
        let is_covered = !all.nan_possible
            && all.greatest.is_finite()
            && row.iter().any(|x| x.least.is_finite())
            && (!may_overflow || overflows_harmlessly)
            && (0.0..=0.5).contains(&of_distance)
            && (0.0..=1.0).contains(&of_narrowing)
            && count * underflow <= 0.125
            && depth.max(count * of_sum.exp()) <= inner.greatest();
        let top = if allowance.is_deployed {
            (2.0 * of_kernel + of_distance).exp() * MARGIN
        } else {
            1.0
        };
        let (is_logarithm, greatest) = (softmax.is_logarithm, all.greatest);
        is_covered.then_some(Self {
            is_logarithm,
            greatest,
            depth,
            of_distance,
            shared,
            of_narrowing,
            underflow,
            top,
        })
    }

    /// In the logarithm of the probability for the value `x`, unless that underflows.
    fn logarithmic(&self, x: Bound) -> f64 {
        let distance = (self.greatest - x.least).min(self.depth);
        (self.of_distance * distance + self.shared + self.of_narrowing) * MARGIN
    }

    /// What underflow adds to a probability with that error.
    fn floor(&self, logarithmic: f64) -> f64 {
        4.0 * self.underflow * logarithmic.exp() * MARGIN
    }

    /// The absolute error of the result for the value `x`, where the real one is `y`.
    fn at(&self, x: Bound, y: f64) -> f64 {
        if self.is_logarithm {
            let before = self.of_distance * (self.greatest - x.least) + self.shared;
            return (before + 2.0 * self.of_narrowing * (y.abs() + before)) * MARGIN;
        }
        self.logarithmic(x).exp_m1() * y * MARGIN + self.floor(self.logarithmic(x))
    }
}
