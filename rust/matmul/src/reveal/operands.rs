//! Random operands on which two ways of summing are likely to differ, even after narrowing.
//!
//! Small products lie among large ones that cancel in pairs, so the result shows what the
//! accumulator lost. No operand is subnormal, since kernels flush those in only some of their steps.

use exactnet_base::Random;
use exactnet_float::{Format, Rounding, power_of_two};
use ndarray::{Array1, Array2, s};

/// The arguments of a matrix product. In a dot product, `a` has the weights and `b` the terms.
pub struct Operands {
    pub a: Array2<f64>,
    pub b: Array2<f64>,
    /// One for each column.
    pub bias: Option<Array1<f64>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Weights {
    Ones,
    /// `±1` and `±2`, whose products need no rounding.
    PowersOfTwo,
    Any,
}

/// The kind of operands that a black box takes.
#[derive(Clone, Copy)]
pub struct Signature {
    /// `a` is `m × k` and `b` is `k × n`, for `[m, k, n]`.
    pub(crate) shape: [usize; 3],
    pub(crate) has_bias: bool,
    pub(crate) format: Format,
    pub(super) weights: Weights,
}

/// How many of the first `terms` products cancel, and the exponents of those and of the others.
/// Any further products are zero.
struct Mix {
    terms: usize,
    pairs: usize,
    large: i32,
    small: i32,
}

impl Signature {
    pub fn new(shape: [usize; 3], has_bias: bool, format: Format) -> Self {
        Self { shape, has_bias, format, weights: Weights::Any }
    }

    /// One row and one column, in which only the first `terms` products are not zero. They suit an
    /// accumulator of up to `fraction_bits`. With an odd seed, a partial sum may overflow `result`,
    /// which shows whether it is narrowed.
    pub(super) fn trial(
        &self,
        seed: u64,
        terms: usize,
        result: &Format,
        fraction_bits: u32,
    ) -> Operands {
        let mut random = Random::new(seed);
        let greatest = self.exponents()[1] * if self.weights == Weights::Any { 2 } else { 1 };
        let large = match seed % 2 {
            0 => greatest.min(result.max_exponent() - 4 - terms.ilog2() as i32 / 2),
            _ => random.below(greatest.max(0) as usize + 1) as i32,
        };
        let depth = random.below(fraction_bits as usize + 4) as i32;
        let pairs = random.among(&[0, 1, 2, terms / 16, terms / 3]).min((terms - 1) / 2);
        let mix = Mix { terms, pairs, large, small: (large - depth).max(result.min_exponent()) };
        Self { shape: [1, self.shape[1], 1], ..*self }.draw(&mut random, mix)
    }

    /// Whole matrices of ordinary values, to test a model on. With an odd seed, some products cancel.
    pub fn fresh(&self, seed: u64) -> Operands {
        let (terms, large) = (self.shape[1], 2 * (self.format.max_exponent() - 2).clamp(0, 4));
        let mix = Mix { terms, pairs: (seed % 2) as usize * (terms / 4), large, small: 0 };
        self.draw(&mut Random::on_stream(seed, 1), mix)
    }

    /// The least and the greatest exponent of an operand.
    fn exponents(&self) -> [i32; 2] {
        let least = self.format.min_exponent().max(-40);
        [least, (self.format.max_exponent().min(20) - 1).max(least)]
    }

    fn draw(&self, random: &mut Random, Mix { terms, pairs, large, small }: Mix) -> Operands {
        let ([m, k, n], [least, greatest]) = (self.shape, self.exponents());
        let value = |random: &mut Random, exponent: i32| {
            let exponent = (exponent - random.below(3) as i32).clamp(least, greatest);
            self.format
                .round_by(random.significand() * power_of_two(exponent), Rounding::TowardZero)
        };
        let (mut places, mut exponents) = (Vec::from_iter(0..terms), vec![small; terms]);
        random.shuffle(&mut places);
        places[..2 * pairs].iter().for_each(|&place| exponents[place] = large);
        let of_weight = |exponent: i32| if self.weights == Weights::Any { exponent / 2 } else { 0 };
        let mut a = Array2::from_shape_fn((m, k), |(_, term)| match self.weights {
            _ if term >= terms => 0.0,
            Weights::Ones => 1.0,
            Weights::PowersOfTwo => self.format.round(random.significand().round()),
            Weights::Any => value(random, of_weight(exponents[term])),
        });
        let mut b = Array2::from_shape_fn((k, n), |(term, _)| {
            exponents.get(term).map_or(0.0, |&it| value(random, it - of_weight(it)))
        });
        for &[first, second] in places[..2 * pairs].as_chunks().0 {
            let (from, mut to) = a.multi_slice_mut((s![.., first], s![.., second]));
            to.assign(&from);
            let (from, mut to) = b.multi_slice_mut((s![first, ..], s![second, ..]));
            to.zip_mut_with(&from, |to, from| *to = -from);
        }
        let exponent = small + 2 * random.below(3) as i32;
        let bias = self.has_bias.then(|| (0..n).map(|_| value(random, exponent)).collect());
        Operands { a, b, bias }
    }
}
