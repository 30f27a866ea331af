use crate::bracket_sum;

/// A set of floats: those from `least` to `greatest`, and perhaps NaN. The zeros count as one.
///
/// ```
/// # use exactnet_float::Bound;
/// let bound = Bound::of(1.0).hull(Bound::of(3.0));
/// assert_eq!(bound, Bound::between(1.0, 3.0));
/// assert!(bound.includes(2.0) && !bound.includes(f64::NAN));
/// assert_eq!((bound.point(), Bound::of(2.0).point()), (None, Some(2.0)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound {
    pub least: f64,
    pub greatest: f64,
    pub nan_possible: bool,
}

impl Bound {
    pub const EMPTY: Self = Self::between(f64::INFINITY, f64::NEG_INFINITY);
    pub const NAN: Self = Self { nan_possible: true, ..Self::EMPTY };
    pub const NUMBERS: Self = Self::between(f64::NEG_INFINITY, f64::INFINITY);
    pub const ANYTHING: Self = Self { nan_possible: true, ..Self::NUMBERS };
    pub const ZERO: Self = Self::between(0.0, 0.0);

    #[inline(always)]
    pub const fn between(least: f64, greatest: f64) -> Self {
        Self { least, greatest, nan_possible: false }
    }

    /// The numbers from `−radius` to `radius`.
    pub const fn within(radius: f64) -> Self {
        Self::between(-radius, radius)
    }

    /// The set that contains just `x`, which may be NaN.
    #[inline(always)]
    pub fn of(x: f64) -> Self {
        if x.is_nan() { Self::NAN } else { Self::between(x, x) }
    }

    /// The narrowest bound that contains the members of both.
    #[inline(always)]
    pub fn hull(self, other: Self) -> Self {
        Self {
            least: if other.least < self.least { other.least } else { self.least },
            greatest: if other.greatest > self.greatest { other.greatest } else { self.greatest },
            nan_possible: self.nan_possible | other.nan_possible,
        }
    }

    /// The same bound, read field by field. Hot code applies this to the result of a call on a rare
    /// branch. The usual branch's result would otherwise pass through memory too, and be read in
    /// wider moves than it was written in, which stalls the CPU.
    #[inline(always)]
    pub fn in_registers(self) -> Self {
        // The compiler would turn a plain list of the fields back into one copy.
        let (least, nan_possible) = (self.least.to_bits(), u8::from(self.nan_possible));
        Self { least: f64::from_bits(least), nan_possible: nan_possible != 0, ..self }
    }

    /// What is known of a value that lies in both bounds.
    ///
    /// # Panics
    /// If they share no member. One of them is then wrong, and nothing may be concluded.
    #[inline(always)]
    pub fn refined(self, other: Self) -> Self {
        assert!(!self.is_disjoint_from(other), "{self:?} and {other:?} bound one value");
        let nan_possible = self.nan_possible & other.nan_possible;
        let numbers = Self::between(self.least.max(other.least), self.greatest.min(other.greatest));
        Self { nan_possible, ..if numbers.has_numbers() { numbers } else { Self::EMPTY } }
    }

    /// Whether there is any member besides NaN.
    #[inline(always)]
    pub fn has_numbers(self) -> bool {
        self.least <= self.greatest
    }

    /// Whether every member is a finite number.
    #[inline(always)]
    pub fn is_finite(self) -> bool {
        !self.nan_possible && self.least.is_finite() && self.greatest.is_finite()
    }

    /// The only member, if there is just one and it is not NaN.
    #[inline(always)]
    pub fn point(self) -> Option<f64> {
        (self.least == self.greatest && !self.nan_possible).then_some(self.least)
    }

    #[inline(always)]
    pub fn includes(self, x: f64) -> bool {
        if x.is_nan() { self.nan_possible } else { self.least <= x && x <= self.greatest }
    }

    #[inline(always)]
    pub fn encloses(self, other: Self) -> bool {
        self.least <= other.least
            && other.greatest <= self.greatest
            && (self.nan_possible || !other.nan_possible)
    }

    /// Whether one set lies wholly below the other, and neither contains NaN.
    #[inline(always)]
    pub fn is_apart_from(self, other: Self) -> bool {
        (self.greatest < other.least || other.greatest < self.least)
            && !(self.nan_possible || other.nan_possible)
    }

    /// Whether there is just one member, which may be NaN.
    #[inline(always)]
    pub fn is_single(self) -> bool {
        self.point().is_some() || (self.nan_possible && !self.has_numbers())
    }

    /// Whether no value, NaN included, is in both.
    #[inline(always)]
    pub fn is_disjoint_from(self, other: Self) -> bool {
        self.least.max(other.least) > self.greatest.min(other.greatest)
            && !(self.nan_possible && other.nan_possible)
    }

    /// Whether a sum of two members can be `∞ − ∞`.
    #[inline(always)]
    pub fn may_oppose(self, other: Self) -> bool {
        let opposed =
            |a: Self, b: Self| (a.greatest == f64::INFINITY) & (b.least == f64::NEG_INFINITY);
        opposed(self, other) | opposed(other, self)
    }

    /// Contains the exact sum of any two members.
    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        let least = bracket_sum(self.least, other.least).0;
        self.sum_with_ends(other, least, bracket_sum(self.greatest, other.greatest).1)
    }

    /// The sums of two members, given the sum of the least two and that of the greatest two.
    #[inline(always)]
    pub fn sum_with_ends(self, other: Self, least: f64, greatest: f64) -> Self {
        let nan_possible = self.nan_possible | other.nan_possible | self.may_oppose(other);
        // An end is `∞ − ∞` only if one operand is always that infinity. Every sum that is not NaN
        // is then that infinity too.
        let least = if least.is_nan() { f64::INFINITY } else { least };
        let greatest = if greatest.is_nan() { f64::NEG_INFINITY } else { greatest };
        Self { least, greatest, nan_possible }
    }

    pub fn magnitude(self) -> f64 {
        self.least.abs().max(self.greatest.abs())
    }

    pub fn width(self) -> f64 {
        self.greatest - self.least
    }
}

impl std::ops::Neg for Bound {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { least: -self.greatest, greatest: -self.least, ..self }
    }
}

impl FromIterator<Self> for Bound {
    fn from_iter<I: IntoIterator<Item = Self>>(bounds: I) -> Self {
        bounds.into_iter().fold(Self::EMPTY, Self::hull)
    }
}
