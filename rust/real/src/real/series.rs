//! Elementary functions, from series whose remainders are part of the result.

use exactnet_float::{exponent_of, power_of_two};

use super::{Constant, Enclosure};

/// The sum of the terms `t₀ = first` and `tₖ = next(tₖ₋₁, k)`.
///
/// From index `halving_from` on, each term must be at most half the one before. All that follows
/// a term is then no larger than that term, which bounds the remainder.
fn sum<E: Enclosure>(first: E, halving_from: f64, next: impl Fn(E, f64) -> E) -> E {
    let (mut total, mut term, mut k) = (first.clone(), first, 0.0);
    while k < halving_from || !term.is_negligible_beside(&total) {
        k += 1.0;
        term = next(term, k);
        total = total + term.clone();
    }
    total + term.clone().hull(-term)
}

/// For `|x| ≤ 1/2`.
pub fn arctangent<E: Enclosure>(x: E) -> E {
    let factor = -x.clone().squared();
    sum(x, 0.0, |term, k| (term * factor.clone()).times(2.0 * k - 1.0).over(2.0 * k + 1.0))
}

/// `log(1 + x) = 2·atanh(x/(2 + x))`, for `x` from −1/2 to 1.
pub fn log_one_plus<E: Enclosure>(x: E) -> E {
    let ratio = x.clone() / x.plus(2.0);
    let factor = ratio.clone().squared();
    let next = |term: E, k: f64| (term * factor.clone()).times(2.0 * k - 1.0).over(2.0 * k + 1.0);
    sum(ratio, 0.0, next).times(2.0)
}

/// `eˣ − 1`, without cancellation near zero.
pub fn exp_minus_one<E: Enclosure>(x: E) -> E {
    if x.size() > -1 {
        return exp(x).plus(-1.0);
    }
    sum(x.clone(), 0.0, |term, k| (term * x.clone()).over(k + 1.0))
}

pub fn exp<E: Enclosure>(x: E) -> E {
    // Below 1/8, so that widening by the multiplication leaves it below 1/2.
    let halvings = (x.size() + 3).max(0) as i32;
    let root = exp_minus_one(x.times(power_of_two(-halvings))).plus(1.0);
    (0..halvings).fold(root, |power, _| power.squared())
}

/// `sin(x + quarter_turns · π/2)`, at the precision of `like`.
pub fn sine<E: Enclosure>(x: f64, quarter_turns: u8, like: &E) -> E {
    let (turns, rest) = like.quarter_turns(x);
    turned_sine(rest, turns + quarter_turns)
}

/// `sin(rest + turns · π/2)`, for `|rest| ≤ 1`.
pub fn turned_sine<E: Enclosure>(rest: E, turns: u8) -> E {
    let factor = -rest.clone().squared();
    let (first, degree) =
        if turns.is_multiple_of(2) { (rest, 1.0) } else { (rest.number(1.0), 0.0) };
    let value = sum(first, 1.0, |term, k| {
        let degree = degree + 2.0 * k;
        (term * factor.clone()).over(degree * (degree - 1.0))
    });
    if turns % 4 < 2 { value } else { -value }
}

/// The standard normal distribution function `Φ(x)`, at the precision of `like`.
pub fn normal_distribution<E: Enclosure>(x: f64, like: &E) -> E {
    let density = exp(like.number(x).squared().times(-0.5)) * like.constant(Constant::NormalPeak);
    if suits_normal_series(x, like.precision()) {
        return (density * normal_series(like.number(x), x)).plus(0.5);
    }
    let upper_tail = density / laplace_fraction(like.number(x.abs()), x.abs());
    if x < 0.0 { upper_tail } else { (-upper_tail).plus(1.0) }
}

/// In the tail, the series loses about `x²` bits by cancellation.
pub fn suits_normal_series(x: f64, precision: u64) -> bool {
    x * x < precision as f64 / 6.0
}

/// `Φ(x) − 1/2` over the density at `x`, which is close to `near`.
pub fn normal_series<E: Enclosure>(x: E, near: f64) -> E {
    let square = x.clone().squared();
    sum(x, near * near, |term, k| (term * square.clone()).over(2.0 * k + 1.0))
}

/// The density over `Φ(−a)`, for an `a` from 2 up that is close to `near`.
///
/// It is Laplace's continued fraction `a + 1/(a + 2/(a + …))`. Its tail at depth `n` lies between
/// `a` and `a + n/a`, so two successive depths enclose it; these reach about full precision.
pub fn laplace_fraction<E: Enclosure>(a: E, near: f64) -> E {
    let precision = a.precision() as f64;
    // Each level gains about `log₂(a²/n)` bits, which is the slower rate where `a` is large.
    let depth =
        (0.4 * precision / near + 1.5).powi(2).max(precision / f64::from(2 * exponent_of(near)));
    let depth = depth.ceil() as u32;
    let level = |below: E, n: u32| a.number(n.into()) / below + a.clone();
    let [low, high] = [depth - 1, depth].map(|last| (1..=last).rev().fold(a.clone(), level));
    low.hull(high)
}
