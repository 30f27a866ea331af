//! Rounding to float16 by the CPU's own conversion.

use std::arch::x86_64::{
    __m128i, _CMP_UNORD_Q, _MM_FROUND_TO_NEAREST_INT, _mm256_blendv_ps, _mm256_cmp_ps,
    _mm256_cvtps_ph, _mm256_set1_ps,
};

use pulp::bytemuck::cast;

/// Converts all whole groups of eight, if the CPU can. Returns how many values that was.
pub fn round_to_patterns(values: &[f32], patterns: &mut [u16]) -> usize {
    if !is_x86_feature_detected!("f16c") {
        return 0;
    }
    // SAFETY: the CPU has the instructions that the function is compiled with.
    unsafe { convert(values, patterns) }
}

#[target_feature(enable = "f16c")]
fn convert(values: &[f32], patterns: &mut [u16]) -> usize {
    let (groups, results) = (values.as_chunks::<8>().0, patterns.as_chunks_mut::<8>().0);
    for (&group, result) in groups.iter().zip(results) {
        // The instruction keeps the sign and payload of a NaN, and the formats have just one.
        let x = cast(group);
        let x = _mm256_blendv_ps(x, _mm256_set1_ps(f32::NAN), _mm256_cmp_ps::<_CMP_UNORD_Q>(x, x));
        *result = cast::<__m128i, _>(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(x));
    }
    8 * groups.len()
}
