//! Guesses at steps that do something useful with the gap between two sets of values.
//! Each one is checked before it is used, so a bad guess costs only time.

use exactnet_float::{Bound, exponent_of, lowest_bit, power_of_two};

use crate::context::{Affine, Context};

/// The space between two disjoint sets.
#[derive(Clone, Copy)]
pub struct Gap {
    pub below: Bound,
    pub above: Bound,
}

/// `⌊log₂ |x|⌋`, with zero and infinity just outside the range of `f64`.
pub fn magnitude(x: f64) -> i32 {
    match x {
        0.0 => -1075,
        _ if x.is_finite() => exponent_of(x),
        _ => 1024,
    }
}

impl Gap {
    pub fn new([a, b]: [Bound; 2]) -> Self {
        if a.greatest < b.least { Self { below: a, above: b } } else { Self { below: b, above: a } }
    }

    pub fn edges(&self) -> [f64; 2] {
        [self.below.greatest, self.above.least]
    }

    pub fn size(&self) -> f64 {
        (self.above.least - self.below.greatest).min(f64::MAX)
    }

    /// The non-zero number in the gap, edges included, that is a multiple of the greatest power
    /// of two. Scaled to half a unit in the last place of the bias, it makes a tie, and rounding
    /// then pulls the two sides apart.
    pub fn roundest(&self) -> f64 {
        let [low, high] = self.edges();
        let (sign, low, high) = if high > -low { (1.0, low, high) } else { (-1.0, -high, -low) };
        let multiples = (-1074..=magnitude(high)).rev().map(|exponent| {
            let unit = power_of_two(exponent);
            (high / unit).floor() * unit
        });
        sign * multiples.take_while(|x| x.is_finite()).find(|&x| x >= low).unwrap_or(high)
    }
}

impl Context<'_> {
    /// Steps that put the gap on an anchor or on a rounding boundary, at a range of scales.
    /// A weight is a power of two times one of the `significands`.
    pub fn candidates(&self, gap: &Gap, significands: &[f64]) -> Vec<Affine> {
        let p = self.format.fraction_bits() as i32;
        let roundest = gap.roundest();
        let [low, high] = gap.edges();
        let mut steps = Vec::new();
        let mut biases = Vec::new();
        for weight in self.weights(gap, significands) {
            biases.clear();
            let mut aim =
                |point: f64, anchor: f64| biases.extend(self.around(anchor - weight * point));
            aim(0.0, 0.0);
            for &anchor in &self.landmarks.anchors {
                aim(low, anchor);
                aim(high, anchor);
            }
            // Powers of two whose last place matches the gap, or is twice the roundest point's.
            let (step, tie) =
                (magnitude(weight * gap.size()), magnitude(weight) + lowest_bit(roundest));
            for exponent in [step + p, step + p + 1, tie + p + 1, tie + p + 2] {
                for point in [low, high, roundest] {
                    aim(point, power_of_two(exponent).min(f64::MAX));
                    aim(point, -power_of_two(exponent).min(f64::MAX));
                }
            }
            biases.sort_by(f64::total_cmp);
            biases.dedup();
            steps.extend(biases.iter().map(|&bias| Affine { weight, bias }));
        }
        // Each guess is about to be tried on both sides of the gap.
        self.progress.spend(2 * steps.len());
        steps
    }

    fn weights(&self, gap: &Gap, significands: &[f64]) -> Vec<f64> {
        let format = self.format;
        let (p, top) = (format.fraction_bits() as i32, format.max_exponent());
        let [low, high] = gap.edges();
        let (size, tie) = (magnitude(gap.size()), lowest_bit(gap.roundest()));
        let ends = [gap.below.least, gap.above.greatest, low.abs().max(high.abs())].map(magnitude);
        let span = magnitude(gap.below.hull(gap.above).width());

        let mut exponents = vec![-p - 1, -1, 0, 1, top];
        // The gap becomes about 1, or about the last place of 1.
        exponents.extend((-1..=5).chain(-p - 2..=-p + 1).map(|target| target - size));
        // The roundest point becomes a tie, for a bias near 1 or for a last place of 1.
        exponents.extend((-p - 4..=-p).chain([-1]).map(|target| target - tie));
        // An end comes close to overflowing.
        exponents.extend(ends.into_iter().flat_map(|end| [top - end - 1, top - end]));
        // Everything stays near zero, where most activations are monotone.
        exponents.extend([-p - 2, -2, -1, 0].map(|target| target - span));
        for exponent in &mut exponents {
            *exponent = (*exponent).clamp(format.least_exponent(), top);
        }
        exponents.sort_unstable();
        exponents.dedup();

        let scaled = exponents
            .iter()
            .flat_map(|&exponent| significands.iter().map(move |m| m * power_of_two(exponent)));
        scaled.filter(|&weight| format.holds(weight)).flat_map(|weight| [weight, -weight]).collect()
    }
}
