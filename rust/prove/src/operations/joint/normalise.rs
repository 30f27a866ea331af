//! The rules of a layer norm and an RMS norm. `docs/proofs/deployed.md` derives the errors.

use std::sync::LazyLock;

use exactnet_base::Result;
use exactnet_float::{Arithmetic, Bound};
use exactnet_graph::{Node, Normalise};
use exactnet_real::{Elementary, Quick, RealFunction};

use super::tangents::{Tangents, closed, middle, real, total};
use super::{Joint, Run};
use crate::allowance::{Allowance, FLOAT32_UNIT, MARGIN, compounded};

static SQRT: LazyLock<RealFunction> = LazyLock::new(|| "sqrt".parse().expect("it is a name"));

impl Joint for Normalise {
    fn results(&self, run: &Run, x: &[f64], y: &mut Vec<f64>) -> Result<()> {
        let (inner, count) = (&run.inner, self.length as f64);
        let divide = |a, b| inner.bias(inner.format.div_by(a, b, inner.rounding));
        for row in x.chunks(self.length) {
            let mut z = Vec::from_iter(row.iter().map(|&x| run.precision.bias(x)));
            if self.is_centred {
                let mean = divide(run.dot(inner, |term| (1.0, z[term])), count);
                z.iter_mut().for_each(|z| *z = inner.add(*z, -mean));
            }
            let variance = divide(run.dot(inner, |term| (z[term], z[term])), count);
            let deviation = SQRT.round(inner.add(variance, self.epsilon) + 0.0, &inner.format)?;
            y.extend(z.iter().map(|&z| run.precision.narrow(divide(z, deviation))));
        }
        Ok(())
    }

    fn ranges(&self, allowance: &Allowance, _: &Node, x: &[Bound]) -> Vec<Bound> {
        let of_row = |row| {
            let real = RealRow::new(self, row);
            let [absolute, relative] = errors(self, allowance, row, &real);
            let range = move |y| allowance.around(y, absolute + relative * Bound::magnitude(y));
            real.results.into_iter().map(range)
        };
        x.chunks(self.length).flat_map(of_row).collect()
    }

    fn tangents(&self, allowance: &Allowance, _: &Node, x: &[Bound], tangents: &mut Tangents) {
        let (count, of_mean) =
            (Quick::of(self.length as f64), Quick::of(f64::from(self.is_centred)));
        for (start, row) in (0..).step_by(self.length).zip(x.chunks(self.length)) {
            let middles = Vec::from_iter(row.iter().map(|&x| Bound::of(middle(x))));
            let [at_middle, whole] = [&middles, row].map(|x| RealRow::new(self, x));
            let [absolute, relative] = errors(self, allowance, row, &whole);
            for (own, &y) in whole.results.iter().enumerate() {
                let slope = |other: usize| {
                    let shared =
                        real(y).times(&real(whole.results[other])).plus(&of_mean).over(&count);
                    Quick::of(f64::from(other == own)).minus(&shared).times(&whole.scale)
                };
                let slopes = (0..row.len()).map(|other| (start + other, slope(other)));
                let error = absolute + relative * y.magnitude();
                tangents.push_smooth(x, real(at_middle.results[own]), slopes, error);
            }
        }
    }

    fn is_curved(&self) -> bool {
        true
    }
}

/// The ranges of the real function on one row.
struct RealRow {
    /// At or below the variance plus epsilon.
    least_square: f64,
    /// One over the deviation.
    scale: Quick,
    results: Vec<Bound>,
}

impl RealRow {
    fn new(norm: &Normalise, row: &[Bound]) -> Self {
        let count = Quick::of(row.len() as f64);
        let mean = total(row.iter().filter(|_| norm.is_centred).copied().map(real)).over(&count);
        let z = Vec::from_iter(row.iter().map(|&x| real(x).minus(&mean)));
        let variance = closed(total(z.iter().map(Quick::squared)).over(&count));
        let square =
            Bound { least: variance.least.max(0.0), ..variance }.plus(Bound::of(norm.epsilon));
        let scale = Quick::of(1.0).over(&real(square).apply(Elementary::Sqrt));
        // The squares of the results add up to at most their number.
        let most = Bound::within(count.apply(Elementary::Sqrt).high);
        let results = z.iter().map(|z| closed(z.times(&scale)).refined(most)).collect();
        Self { least_square: square.least, scale, results }
    }
}

/// A computed result is off by at most the first, plus the second times its real value. They are
/// infinite if something may overflow, or the computed variance may vanish.
fn errors(norm: &Normalise, allowance: &Allowance, row: &[Bound], real: &RealRow) -> [f64; 2] {
    let (roundings, count) = (&allowance.roundings, row.len() as f64);
    let (inner, tiny) = (roundings.coarsest(), roundings.underflow());
    let (of, all) =
        (|count| compounded(roundings.unit(inner), count), row.iter().copied().collect::<Bound>());
    let (size, scale) = (all.magnitude(), closed(real.scale).greatest);
    let mean_square = row.iter().map(|x| x.magnitude().powi(2)).sum::<f64>() / count;

    // The mean size of the terms is at most the root of their mean square.
    let of_mean =
        if norm.is_centred { of(2.0 * count + 4.0) * mean_square.sqrt() + 4.0 * tiny } else { 0.0 };
    // A runtime may scale a value and the mean apart, and take the squared mean off the mean square.
    let (of_apart, of_one_pass) = match allowance.is_deployed && norm.is_centred {
        true => (of(4.0) * size, 4.0 * compounded(FLOAT32_UNIT, count + 4.0) * mean_square),
        false => (0.0, 0.0),
    };
    let of_squares = of(count + 8.0);
    let moved = (of_mean * of_mean + 8.0 * tiny * (1.0 + size)) * (1.0 + of_squares) + of_one_pass;
    let of_square = (of_squares + moved / real.least_square) * MARGIN;
    let of_root = if allowance.is_deployed { 16.0 * FLOAT32_UNIT } else { 0.0 };
    let factor = (1.0 + of(5.0)) * (1.0 + of_root) * (1.0 + roundings.unit(roundings.format()))
        / (1.0 - of_square).sqrt();

    let greatest_square = count * (2.0 * size + of_mean).powi(2) + norm.epsilon + count * size;
    let reach = f64::max(greatest_square * (1.0 + of_squares), scale * factor * size.max(1.0));
    if !(all.is_finite() && of_square < 1.0 && reach * MARGIN < inner.greatest()) {
        return [f64::INFINITY; 2];
    }
    let absolute = (of_mean + of_apart + 2.0 * tiny) * scale * factor + 2.0 * tiny * (1.0 + size);
    [absolute * MARGIN, (factor - 1.0) * MARGIN + f64::EPSILON * 4.0]
}
