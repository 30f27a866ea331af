use std::f64::consts::FRAC_PI_2;
use std::sync::LazyLock;

use exactnet_float::{decompose, power_of_two};

use super::polynomial::{inverse_factorials, polynomial};
use crate::interval::{Constant, Dyadic, Enclosure};

/// Inputs from 1/2 up are integers times `2^FINEST` or more.
const FINEST: i32 = -53;
/// For each exponent, the fraction of `2^exponent / 2π` in units of `2⁻¹²⁸`, to within two.
pub static TURNS: LazyLock<Vec<u128>> = LazyLock::new(|| {
    let turn = Dyadic::of(1.0, 512) / Constant::HalfPi.at(512).times(4.0);
    (FINEST..=127).map(|exponent| turn.low_bits(128 + i64::from(exponent))).collect()
});

/// `sin(x + shift·π/2)`, within `60u`: the reduction is within `5u`, the series leave under `15u`
/// and Horner's rule adds under `40u`.
#[inline(always)]
pub fn sine(x: f64, shift: u32, turns: &[u128]) -> f64 {
    let (quarters, r) = if x.abs() < 0.5 { (0, x) } else { reduce(x, turns) };
    let quarters = quarters + shift;
    let value = if quarters.is_multiple_of(2) {
        r * polynomial(-r * r, &const { inverse_factorials::<8>(1, 2) })
    } else {
        polynomial(-r * r, &const { inverse_factorials::<8>(0, 2) })
    };
    f64::from_bits(value.to_bits() ^ u64::from(quarters & 2) << 62)
}

/// `k mod 4` and `r`, with `x = k·π/2 + r`. Whole turns wrap away in 128-bit fixed point, which is
/// then right to `2⁻⁹⁷` quarter turns; `r` is NaN if that is too little.
#[inline(always)]
fn reduce(x: f64, turns: &[u128]) -> (u32, f64) {
    let (significand, exponent) = decompose(x);
    let Some(unit) = turns.get((exponent + 27 - FINEST) as usize) else { return (0, f64::NAN) };
    let mut turn = unit.wrapping_mul((significand >> 27).into());
    // The significand is taken in two parts, so that neither magnifies the table's error much.
    if let low @ 1.. = significand % (1 << 27) {
        turn = turn.wrapping_add(turns[(exponent - FINEST) as usize].wrapping_mul(low.into()));
    }
    let turn = if x < 0.0 { turn.wrapping_neg() } else { turn };
    let rest = (turn << 2) as i128;
    let (high, low) = ((rest >> 64) as i64, ((rest as u64) >> 1) as i64);
    let r = (high as f64 + low as f64 * power_of_two(-63)) * (FRAC_PI_2 * power_of_two(-64));
    let quarters = (turn.wrapping_add(1 << 125) >> 126) as u32;
    (quarters, if r.abs() > power_of_two(-40) { r } else { f64::NAN })
}
