//! Formats whose values are all `f32`: rounding to them and decoding them, without branches.

use pulp::bytemuck::Pod;

use super::Backend;
use crate::{Format, Precision, power_of_two};

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = f32::INFINITY.to_bits();
const F32_NORMAL: u32 = f32::MIN_POSITIVE.to_bits();

/// How an array stores a value: as its bit pattern, or as an `f32`.
pub trait Element: Pod + Default + Send + Sync {
    fn of(value: u32, pattern: u32) -> Self;
    fn value(self, format: &F32Subset) -> f32;
}

impl Element for f32 {
    #[inline(always)]
    fn of(value: u32, _: u32) -> Self {
        Self::from_bits(value)
    }

    #[inline(always)]
    fn value(self, _: &F32Subset) -> f32 {
        self
    }
}

macro_rules! pattern_element {
    ($($integer:ty),*) => {$(
        impl Element for $integer {
            #[inline(always)]
            fn of(_: u32, pattern: u32) -> Self {
                pattern as Self
            }

            #[inline(always)]
            fn value(self, format: &F32Subset) -> f32 {
                format.decode(self.into())
            }
        }
    )*};
}
pattern_element!(u8, u16);

/// A format whose values are all `f32`, with its constants as `f32` bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct F32Subset {
    /// How many fraction bits of `f32` the format lacks.
    dropped: u32,
    /// The least normal value. Zero will do where the subnormals are those of `f32`, since they
    /// then round like the other values.
    least_normal: u32,
    greatest: u32,
    /// Adding this rounds a subnormal, because its last place is the format's least value.
    shifter: f32,
    /// What a normal value's shifted bits exceed its pattern by.
    offset: u32,
    sign_shift: u32,
    /// The least magnitude that has a sign.
    signed_from: u32,
    /// Each of these is a value, and then its bit pattern in the format.
    overflow: [u32; 2],
    nan: [u32; 2],
}

impl F32Subset {
    pub fn new(format: &Format) -> Option<Self> {
        let both = |x: f64| [(x as f32).to_bits(), format.to_bits(x) as u32];
        // Without fraction bits, a pattern is not odd when its `f32` is.
        let fits = Format::FLOAT32.contains(format)
            && (-126..=104).contains(&format.min_exponent())
            && format.fraction_bits() > 0;
        fits.then(|| Self {
            dropped: 23 - format.fraction_bits(),
            least_normal: (format.least_normal() as f32).to_bits(),
            greatest: (format.greatest() as f32).to_bits(),
            shifter: power_of_two(format.least_exponent() + 23) as f32,
            offset: ((format.min_exponent() + 126) as u32) << format.fraction_bits(),
            sign_shift: 32 - format.width(),
            signed_from: u32::from(!format.has_negative_zero()),
            overflow: both(format.overflow_value()),
            nan: both(f64::NAN),
        })
    }

    /// The format, if computing in `f32` and rounding again reproduces the bits of this precision.
    ///
    /// Rounding a sum or a product twice is harmless if `f32` has at least two bits more than twice
    /// the format's (Figueroa, "When is double rounding innocuous?", 1995), which allows 10
    /// fraction bits. With the exponents of `f32`, subnormal products lose bits, which allows 7.
    pub fn for_arithmetic(precision: &Precision) -> Option<Self> {
        let Precision { format, accumulator, .. } = *precision;
        let rounds_once = match format.min_exponent() {
            -90.. => format.fraction_bits() <= 10,
            -126 => format.fraction_bits() <= 7,
            _ => false,
        };
        let suits = accumulator == Format::FLOAT32 || (accumulator == format && rounds_once);
        Self::new(&format).filter(|_| suits)
    }

    #[inline(always)]
    pub fn round<E: Element>(self, x: f32) -> E {
        let (size, mask) = (x.to_bits() & !SIGN, (1 << self.dropped) - 1);
        let normal = (size + (mask >> 1) + ((size >> self.dropped) & mask & 1)) & !mask;
        let shifted = x.abs() + self.shifter;
        let [value, pattern] = if size < self.least_normal {
            [
                (shifted - self.shifter).to_bits(),
                shifted.to_bits().wrapping_sub(self.shifter.to_bits()),
            ]
        } else {
            [normal, (normal >> self.dropped).wrapping_sub(self.offset)]
        };
        let [value, pattern] = if value > self.greatest { self.overflow } else { [value, pattern] };
        let [value, pattern] = if size > INFINITY { self.nan } else { [value, pattern] };
        let sign =
            if value >= self.signed_from && value <= INFINITY { x.to_bits() & SIGN } else { 0 };
        E::of(value | sign, pattern | sign >> self.sign_shift)
    }

    /// A quick test that rounding leaves `x` as it is. It misses subnormals and infinities, and
    /// zero where the format has no negative zero.
    #[inline(always)]
    pub(super) fn surely_holds(self, x: f32) -> bool {
        let size = x.to_bits() & !SIGN;
        let is_normal = (self.least_normal <= size) & (size <= self.greatest);
        (is_normal & (size & ((1 << self.dropped) - 1) == 0)) | ((size | self.signed_from) == 0)
    }

    /// The value of a bit pattern, or NaN if that is not a finite value.
    #[inline(always)]
    fn decode(&self, pattern: u32) -> f32 {
        let (sign, steps) =
            ((pattern << self.sign_shift) & SIGN, pattern & (!SIGN >> self.sign_shift));
        let normal = (steps + self.offset) << self.dropped;
        let subnormal = f32::from_bits(self.shifter.to_bits() + steps) - self.shifter;
        let size = if normal < self.least_normal { subnormal.to_bits() } else { normal };
        let is_finite = size <= self.greatest && (sign == 0 || size >= self.signed_from);
        f32::from_bits(if is_finite { size | sign } else { self.nan[0] })
    }

    pub fn round_each<E: Element>(&self, values: &[f32], elements: &mut [E], backend: Backend) {
        let done = self.round_by_instruction(values, elements, backend);
        let (values, elements) = (&values[done..], &mut elements[done..]);
        self.specialised(
            backend,
            #[inline(always)]
            |format| {
                elements.iter_mut().zip(values).for_each(|(element, &x)| *element = format.round(x))
            },
        );
    }

    /// How many of the first values the CPU's own conversion has dealt with. Its conversion to
    /// bfloat16 is of no use, since that flushes subnormals.
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    fn round_by_instruction<E: Element>(
        &self,
        values: &[f32],
        elements: &mut [E],
        backend: Backend,
    ) -> usize {
        #[cfg(target_arch = "x86_64")]
        if size_of::<E>() == 2
            && matches!(backend, Backend::Avx2 | Backend::Avx512)
            && Self::new(&Format::FLOAT16).as_ref() == Some(self)
        {
            let patterns = pulp::bytemuck::cast_slice_mut(elements);
            return super::float16::round_to_patterns(values, patterns);
        }
        0
    }

    /// The commonest formats get code in which their constants are folded.
    #[inline(always)]
    fn specialised<T>(&self, backend: Backend, work: impl FnOnce(Self) -> T) -> T {
        let known = |dropped, least_normal| Self {
            dropped,
            least_normal,
            signed_from: 0,
            overflow: [INFINITY, self.overflow[1]],
            ..*self
        };
        backend.vectorise(
            #[inline(always)]
            || match (self.overflow[0], self.signed_from, self.dropped, self.least_normal) {
                (INFINITY, 0, 0, F32_NORMAL) => work(known(0, 0)),
                (INFINITY, 0, 16, F32_NORMAL) => work(known(16, 0)),
                (INFINITY, 0, 13, least_normal) => work(known(13, least_normal)),
                _ => work(*self),
            },
        )
    }

    /// The elements as `f32`, or `None` unless all are finite values of the format.
    pub fn finite_values<E: Element>(&self, elements: &[E], backend: Backend) -> Option<Vec<f32>> {
        let mut values = vec![0.0; elements.len()];
        let all_hold = self.specialised(
            backend,
            #[inline(always)]
            |format| {
                let mut holds = true;
                for (value, element) in values.iter_mut().zip(elements) {
                    *value = element.value(&format);
                    holds &= value.is_finite()
                        & (size_of::<E>() < 4 || format.round::<f32>(*value) == *value);
                }
                holds
            },
        );
        all_hold.then_some(values)
    }
}
