//! The rounding modes.

/// Which of its two neighbours in a format a number becomes. Each mode is monotone, and leaves a
/// value of the format as it is.
///
/// ```
/// # use exactnet_float::{Format, Rounding};
/// let round = |mode| Format::FLOAT16.round_by(-2049.0, mode);
/// assert_eq!(round(Rounding::NearestEven), -2048.0);
/// assert_eq!(round(Rounding::NearestAway), -2050.0);
/// assert_eq!(round("toward-zero".parse()?), -2048.0);
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Rounding {
    #[default]
    NearestEven,
    NearestAway,
    TowardZero,
    Up,
    Down,
    /// To the neighbour whose bit pattern is odd.
    Odd,
}

const NAMES: [(&str, Rounding); 6] = [
    ("nearest-even", Rounding::NearestEven),
    ("nearest-away", Rounding::NearestAway),
    ("toward-zero", Rounding::TowardZero),
    ("up", Rounding::Up),
    ("down", Rounding::Down),
    ("odd", Rounding::Odd),
];

exactnet_base::spelled!(Rounding, "rounding", NAMES);

impl Rounding {
    pub const ALL: [Self; 6] =
        [Self::NearestEven, Self::NearestAway, Self::TowardZero, Self::Up, Self::Down, Self::Odd];

    pub fn is_nearest(self) -> bool {
        matches!(self, Self::NearestEven | Self::NearestAway)
    }

    /// The mode that does to `−x` what this one does to `x`.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Up => Self::Down,
            Self::Down => Self::Up,
            symmetric => symmetric,
        }
    }

    /// Whether a finite number of this sign that is too large becomes the greatest finite value,
    /// whatever the format does on overflow (IEEE 754, clause 7.4).
    #[inline(always)]
    pub fn stays_finite(self, is_negative: bool) -> bool {
        match self {
            Self::NearestEven | Self::NearestAway => false,
            Self::TowardZero | Self::Odd => true,
            Self::Up => is_negative,
            Self::Down => !is_negative,
        }
    }

    /// What to add to a magnitude so that cutting off the bits of `mask` rounds it. `is_odd` says
    /// whether the neighbour nearer to zero has an odd pattern.
    #[inline(always)]
    pub(crate) fn increment(self, mask: u64, is_negative: bool, is_odd: bool) -> u64 {
        let away_if = |is_away: bool| if is_away { mask } else { 0 };
        match self {
            Self::NearestEven => (mask >> 1) + (u64::from(is_odd) & mask),
            Self::NearestAway => (mask + 1) >> 1,
            Self::TowardZero => 0,
            Self::Up => away_if(!is_negative),
            Self::Down => away_if(is_negative),
            Self::Odd => away_if(!is_odd),
        }
    }
}
