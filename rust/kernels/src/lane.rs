//! The two types that the dense kernels compute in.

use std::fmt::Debug;

use exactnet_float::Precision;
use exactnet_float::simd::{Backend, F32Subset, Simd};
use exactnet_float::{Arithmetic, Format, Rounding};

use crate::operations::Native;
use crate::singles;
use crate::tree::{Sums, TreeLayer};

pub trait Lane: Copy + Debug + Default + Into<f64> + Send + Sync + 'static {
    /// A value for each neuron of a tile, in two cache lines.
    type Panel: Copy + Debug + Default + AsRef<[Self]> + AsMut<[Self]> + Send + Sync;
    type Vector<S: Simd>: Copy;
    const PANEL: usize = size_of::<Self::Panel>() / size_of::<Self>();

    fn of(x: f64) -> Self;
    fn splat<S: Simd>(self, simd: S) -> Self::Vector<S>;
    fn vectors<S: Simd>(panel: &Self::Panel) -> &[Self::Vector<S>];
    fn vectors_mut<S: Simd>(panel: &mut Self::Panel) -> &mut [Self::Vector<S>];
    fn add<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn mul<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn fma<S: Simd>(
        simd: S,
        a: Self::Vector<S>,
        b: Self::Vector<S>,
        c: Self::Vector<S>,
    ) -> Self::Vector<S>;

    /// What the kernels need the weights multiplied by, or `None` if they lack this precision.
    fn factor(precision: &Precision) -> Option<f64>;
    /// Makes the kernels' sums values of the format, without that factor.
    fn narrow(layer: &TreeLayer<Self>, sums: &mut [Self]);
    /// The layer's pre-activations. A zero is always +0, and a sum that the kernels cannot be sure
    /// of is NaN.
    fn pre_activations(layer: &TreeLayer<Self>, x: &[Self], backend: Backend) -> Vec<Self>;
}

macro_rules! vector_operations {
    ($splat:ident, $cast:ident, $cast_mut:ident, $add:ident, $mul:ident, $fma:ident) => {
        #[inline(always)]
        fn of(x: f64) -> Self {
            x as Self
        }

        #[inline(always)]
        fn splat<S: Simd>(self, simd: S) -> Self::Vector<S> {
            simd.$splat(self)
        }

        #[inline(always)]
        fn vectors<S: Simd>(panel: &Self::Panel) -> &[Self::Vector<S>] {
            S::$cast(panel).0
        }

        #[inline(always)]
        fn vectors_mut<S: Simd>(panel: &mut Self::Panel) -> &mut [Self::Vector<S>] {
            S::$cast_mut(panel).0
        }

        #[inline(always)]
        fn add<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S> {
            simd.$add(a, b)
        }

        #[inline(always)]
        fn mul<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S> {
            simd.$mul(a, b)
        }

        #[inline(always)]
        fn fma<S: Simd>(
            simd: S,
            a: Self::Vector<S>,
            b: Self::Vector<S>,
            c: Self::Vector<S>,
        ) -> Self::Vector<S> {
            simd.$fma(a, b, c)
        }
    };
}

impl Lane for f32 {
    type Panel = [f32; 32];
    type Vector<S: Simd> = S::f32s;

    vector_operations!(
        splat_f32s,
        as_simd_f32s,
        as_mut_simd_f32s,
        add_f32s,
        mul_f32s,
        mul_add_f32s
    );

    fn factor(precision: &Precision) -> Option<f64> {
        F32Subset::for_arithmetic(precision).and_then(|_| singles::factor(precision))
    }

    #[inline(always)]
    fn narrow(layer: &TreeLayer<Self>, sums: &mut [Self]) {
        singles::narrow(layer, sums);
    }

    fn pre_activations(layer: &TreeLayer<Self>, x: &[Self], backend: Backend) -> Vec<Self> {
        singles::pre_activations(layer, x, backend)
    }
}

impl Lane for f64 {
    type Panel = [f64; 16];
    type Vector<S: Simd> = S::f64s;

    vector_operations!(
        splat_f64s,
        as_simd_f64s,
        as_mut_simd_f64s,
        add_f64s,
        mul_f64s,
        mul_add_f64s
    );

    fn factor(precision: &Precision) -> Option<f64> {
        let is_plain = precision.rounding == Rounding::NearestEven && !precision.changes_operands();
        (is_plain && precision.accumulator == Format::FLOAT64).then_some(1.0)
    }

    fn narrow(layer: &TreeLayer<Self>, sums: &mut [Self]) {
        sums.iter_mut().for_each(|sum| *sum = if sum.is_finite() { *sum + 0.0 } else { f64::NAN });
        if layer.precision.format != Format::FLOAT64 {
            let numbers = sums.iter_mut().filter(|sum| !sum.is_nan());
            numbers.for_each(|sum| *sum = layer.precision.narrow(*sum) + 0.0);
        }
    }

    fn pre_activations(layer: &TreeLayer<Self>, x: &[Self], backend: Backend) -> Vec<Self> {
        let mut sums = backend.run(Sums { layer, operations: Native::default(), x });
        Self::narrow(layer, &mut sums);
        sums
    }
}
