//! One number for each of several tasks, which go through a network side by side.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

pub const LANES: usize = 32;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self::all(0.0);

    #[inline(always)]
    pub const fn all(x: f32) -> Self {
        Self([x; LANES])
    }

    #[inline(always)]
    pub fn each(mut of_lane: impl FnMut(usize) -> f32) -> Self {
        let mut lanes = Self::ZERO;
        for lane in 0..LANES {
            lanes.0[lane] = of_lane(lane);
        }
        lanes
    }

    /// Both choices are finite. The compiler does not vectorise a branch here.
    #[inline(always)]
    pub fn if_negative(self, then: Self, otherwise: Self) -> Self {
        let is_negative = Self::each(|it| f32::from(self.0[it] < 0.0));
        is_negative * then + (Self::all(1.0) - is_negative) * otherwise
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        Self::each(|it| self.0[it].min(other.0[it]))
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self::each(|it| self.0[it].max(other.0[it]))
    }

    #[inline(always)]
    pub fn clamp(self, [low, high]: [Self; 2]) -> Self {
        self.max(low).min(high)
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self::each(|it| self.0[it].abs())
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self::each(|it| self.0[it].sqrt())
    }

    /// Moves by a share of the way to the target.
    #[inline(always)]
    pub fn approach(&mut self, target: Self, share: f32) {
        *self += (target - *self) * share;
    }
}

macro_rules! operator {
    ($name:ident, $method:ident, $sign:tt) => {
        impl $name for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::each(|it| self.0[it] $sign other.0[it])
            }
        }

        impl $name<f32> for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self $sign Self::all(other)
            }
        }
    };
}

operator!(Add, add, +);
operator!(Sub, sub, -);
operator!(Mul, mul, *);
operator!(Div, div, /);

impl AddAssign for Lanes {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Neg for Lanes {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self * -1.0
    }
}
