//! What a dense kernel does with each term, where the lanes' own type is the accumulator.

use std::marker::PhantomData;

use exactnet_float::simd::{Directed, Simd};

use crate::lane::Lane;

pub type Vector<O, S> = <<O as Operations>::Lane as Lane>::Vector<S>;

pub trait Operations: Copy {
    type Lane: Lane;

    fn product<S: Simd>(
        self,
        simd: S,
        weight: Vector<Self, S>,
        x: Vector<Self, S>,
    ) -> Vector<Self, S>;
    fn sum<S: Simd>(self, simd: S, a: Vector<Self, S>, b: Vector<Self, S>) -> Vector<Self, S>;
    /// `weight · x + sum`, rounded once.
    fn fuse<S: Simd>(
        self,
        simd: S,
        weight: Vector<Self, S>,
        x: Vector<Self, S>,
        sum: Vector<Self, S>,
    ) -> Vector<Self, S>;
}

/// The CPU's own operations.
#[derive(Clone, Copy, Default)]
pub struct Native<T>(PhantomData<T>);

impl<T: Lane> Operations for Native<T> {
    type Lane = T;

    #[inline(always)]
    fn product<S: Simd>(self, simd: S, weight: T::Vector<S>, x: T::Vector<S>) -> T::Vector<S> {
        T::mul(simd, weight, x)
    }

    #[inline(always)]
    fn sum<S: Simd>(self, simd: S, a: T::Vector<S>, b: T::Vector<S>) -> T::Vector<S> {
        T::add(simd, a, b)
    }

    #[inline(always)]
    fn fuse<S: Simd>(
        self,
        simd: S,
        weight: T::Vector<S>,
        x: T::Vector<S>,
        sum: T::Vector<S>,
    ) -> T::Vector<S> {
        T::fma(simd, weight, x, sum)
    }
}

/// `f32` operations in a directed mode.
#[derive(Clone, Copy)]
pub struct Toward<const MODE: i32>(pub Directed);

impl<const MODE: i32> Operations for Toward<MODE> {
    type Lane = f32;

    #[inline(always)]
    fn product<S: Simd>(self, simd: S, weight: S::f32s, x: S::f32s) -> S::f32s {
        self.0.mul::<S, MODE>(simd, weight, x)
    }

    #[inline(always)]
    fn sum<S: Simd>(self, simd: S, a: S::f32s, b: S::f32s) -> S::f32s {
        self.0.add::<S, MODE>(simd, a, b)
    }

    #[inline(always)]
    fn fuse<S: Simd>(self, simd: S, weight: S::f32s, x: S::f32s, sum: S::f32s) -> S::f32s {
        self.0.fma::<S, MODE>(simd, weight, x, sum)
    }
}

/// Other operations, with each result below `least_normal` replaced by zero.
#[derive(Clone, Copy)]
pub struct Flushing<O> {
    pub operations: O,
    pub least_normal: f32,
}

impl<O> Flushing<O> {
    #[inline(always)]
    fn flush<S: Simd>(self, simd: S, x: S::f32s) -> S::f32s {
        // As integers, since on AVX2 the mask from comparing floats takes one more instruction.
        let [size, least] = [simd.abs_f32s(x), simd.splat_f32s(self.least_normal)];
        let is_subnormal =
            simd.less_than_i32s(simd.transmute_i32s_f32s(size), simd.transmute_i32s_f32s(least));
        simd.select_f32s(is_subnormal, simd.splat_f32s(0.0), x)
    }
}

impl<O: Operations<Lane = f32>> Operations for Flushing<O> {
    type Lane = f32;

    #[inline(always)]
    fn product<S: Simd>(self, simd: S, weight: S::f32s, x: S::f32s) -> S::f32s {
        self.flush(simd, self.operations.product(simd, weight, x))
    }

    #[inline(always)]
    fn sum<S: Simd>(self, simd: S, a: S::f32s, b: S::f32s) -> S::f32s {
        self.flush(simd, self.operations.sum(simd, a, b))
    }

    #[inline(always)]
    fn fuse<S: Simd>(self, simd: S, weight: S::f32s, x: S::f32s, sum: S::f32s) -> S::f32s {
        self.flush(simd, self.operations.fuse(simd, weight, x, sum))
    }
}
