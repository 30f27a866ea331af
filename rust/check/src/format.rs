//! Floating-point formats. Their values are held as `f64`, which contains them all.

/// What a result beyond the greatest finite value becomes.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Overflow {
    Infinity,
    Nan,
    Saturate,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    pub fraction_bits: i32,
    pub least_normal: f64,
    pub greatest: f64,
    pub overflow: Overflow,
}

pub const FLOAT32: Format = Format::new(23, -126, f32::MAX as f64);
pub const BFLOAT16: Format = Format::new(7, -126, 255.0 * two_to(120));
pub const FLOAT16: Format = Format::new(10, -14, 65504.0);
pub const E5M2: Format = Format::new(2, -14, 57344.0);
pub const E4M3FN: Format = Format { overflow: Overflow::Nan, ..Format::new(3, -6, 448.0) };

pub const fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The greatest power of two up to `|x|`, or zero for zero.
pub fn binade(x: f64) -> f64 {
    f64::from_bits(x.to_bits() & f64::INFINITY.to_bits())
}

impl Format {
    pub const fn new(fraction_bits: i32, least_normal_exponent: i32, greatest: f64) -> Self {
        let least_normal = two_to(least_normal_exponent);
        Self { fraction_bits, least_normal, greatest, overflow: Overflow::Infinity }
    }

    /// The distance between the format's values around `x`, as if none overflowed.
    pub fn spacing(&self, x: f64) -> f64 {
        binade(x).max(self.least_normal) * two_to(-self.fraction_bits)
    }

    /// The format's precision is enough for any power of two times a whole number up to this.
    pub fn steps(&self) -> f64 {
        two_to(self.fraction_bits + 1)
    }

    /// Rounds to nearest, ties to even. An infinity stands in for the NaN of an overflow, which
    /// keeps rounding monotone.
    #[inline]
    pub fn round(&self, x: f64) -> f64 {
        // The last place of this `f64` is the spacing, so adding it rounds to a multiple of that.
        let shift = self.spacing(x.abs().min(self.greatest)) * two_to(52);
        let size = (x.abs() + shift) - shift;
        let beyond =
            if self.overflow == Overflow::Saturate { self.greatest } else { f64::INFINITY };
        (if size > self.greatest { beyond } else { size }).copysign(x)
    }

    /// Numbers the format's values in order, with 0 for zero. The infinities lie just past the ends.
    pub fn rank(&self, x: f64) -> isize {
        let size = x.abs().min(self.greatest);
        let binades = (self.spacing(size).to_bits() - self.spacing(0.0).to_bits()) >> 52;
        let rank = (binades << self.fraction_bits) as isize + (size / self.spacing(size)) as isize;
        (rank + isize::from(x.is_infinite())) * if x < 0.0 { -1 } else { 1 }
    }

    /// Whether this format has every finite value of the other.
    pub fn contains(&self, other: &Self) -> bool {
        self.fraction_bits >= other.fraction_bits
            && self.spacing(0.0) <= other.spacing(0.0)
            && self.greatest >= other.greatest
    }
}
