//! AVX2 and AVX-512. A value of either type proves that the CPU has the instructions.

use std::arch::x86_64::*;

use super::lanes::{Block, InstructionSet, Roundings};
use super::narrow::Narrow;
use super::{Kernel, Vectors};

macro_rules! intrinsics {
    ($(fn $method:ident($($argument:ident: $type:ty),*) = $call:expr;)*) => {$(
        #[inline(always)]
        fn $method(self, $($argument: $type),*) -> Self::Vector {
            // SAFETY: the CPU has the features, and a slice that is read is one register long.
            unsafe { $call }
        }
    )*};
}

/// Both sets run the same source, and differ only in these arguments.
macro_rules! instruction_set {
    (
        $name:ident, features: [$($feature:tt),*], block: $block:literal, register: $register:literal,
        $load:ident, $to_half:ident, $from_half:ident, $store:ident,
        $vector:ty, $splat:ident, $add:ident, $mul:ident, $fma:ident, $and:ident, $max:ident
    ) => {
        #[derive(Clone, Copy)]
        pub struct $name(());

        impl $name {
            pub fn detect() -> Option<Self> {
                ($(is_x86_feature_detected!($feature))&&*).then_some(Self(()))
            }

            pub fn vectorise<T>(self, work: impl FnOnce() -> T) -> T {
                $(#[target_feature(enable = $feature)])*
                fn compiled<T>(work: impl FnOnce() -> T) -> T {
                    work()
                }
                // SAFETY: `self` exists only where the CPU has these features.
                unsafe { compiled(work) }
            }
        }

        impl InstructionSet for $name {
            fn float16(self) -> impl Narrow {
                self
            }

            fn enter<K: Kernel, S: Narrow, F: Narrow>(
                self,
                kernel: K,
                roundings: Roundings<S, F>,
            ) -> K::Output {
                self.vectorise(#[inline(always)] || kernel.run(Block::<_, _, $block>(&roundings)))
            }
        }

        impl Vectors for $name {
            type Vector = $vector;
            const WIDTH: usize = $register;

            intrinsics! {
                fn splat(x: f32) = $splat(x);
                fn load(values: &[f32]) = $load(values[..$register].as_ptr());
                fn add(a: $vector, b: $vector) = $add(a, b);
                fn mul(a: $vector, b: $vector) = $mul(a, b);
                fn exact_mul_add(a: $vector, b: $vector, c: $vector) = $fma(a, b, c);
                fn binade(x: $vector, least: $vector) = $max($and(x, $splat(f32::INFINITY)), least);
            }

            #[inline(always)]
            fn store(self, vector: $vector, values: &mut [f32]) {
                // SAFETY: the CPU has the features, and the slice is one register long.
                unsafe { $store(values[..$register].as_mut_ptr(), vector) }
            }
        }

        impl Narrow for $name {
            #[inline(always)]
            fn narrow<const N: usize>(self, mut lanes: [f32; N]) -> [f32; N] {
                const { assert!(N.is_multiple_of($register)) };
                for register in lanes.as_chunks_mut::<$register>().0 {
                    // SAFETY: the CPU has the features, and the chunk is one register long.
                    unsafe {
                        let half = $to_half::<_MM_FROUND_TO_NEAREST_INT>($load(register.as_ptr()));
                        $store(register.as_mut_ptr(), $from_half(half));
                    }
                }
                lanes
            }
        }
    };
}

instruction_set!(
    Avx2, features: ["avx2", "f16c", "fma"], block: 32, register: 8,
    _mm256_loadu_ps, _mm256_cvtps_ph, _mm256_cvtph_ps, _mm256_storeu_ps,
    __m256, _mm256_set1_ps, _mm256_add_ps, _mm256_mul_ps, _mm256_fmadd_ps, _mm256_and_ps, _mm256_max_ps
);
instruction_set!(
    Avx512, features: ["avx512f", "avx512bw", "avx512dq", "avx512vl"], block: 64, register: 16,
    _mm512_loadu_ps, _mm512_cvtps_ph, _mm512_cvtph_ps, _mm512_storeu_ps,
    __m512, _mm512_set1_ps, _mm512_add_ps, _mm512_mul_ps, _mm512_fmadd_ps, _mm512_and_ps, _mm512_max_ps
);
