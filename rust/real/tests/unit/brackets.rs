//! The quick brackets of the elementary functions, against precise intervals.

use exactnet_float::Format;

use crate::interval::{Elementary, End, Interval, Ratio};
use crate::quick::bracket;

/// With half of each tolerance to spare, so that a sample can speak for the inputs between.
#[test]
fn brackets_hold_with_room_to_spare() {
    use Elementary::*;
    let double = Format::FLOAT64;
    let spread = |low, high, count| {
        let ranks = double.ranks_between(low, high);
        let step = ((ranks.end() - ranks.start()) / count) as usize | 1;
        ranks.step_by(step).map(move |rank| double.at_rank(rank))
    };
    let sizes = spread(1e-310, 1e308, 200).chain(spread(1e-18, 1e-2, 200));
    let sizes = sizes.chain(spread(1e-2, 800.0, 1200)).chain(spread(0.99, 1.01, 100));
    let inputs: Vec<f64> = sizes.flat_map(|x| [x, -x]).collect();
    let all = [
        Exp,
        Exp2,
        Log2,
        ErfInverse,
        Atan,
        ExpMinusOne,
        Log,
        LogOnePlus,
        Tanh,
        Erf,
        Erfc,
        Sin,
        Cos,
        Softplus,
        Softsign,
        Tanhshrink,
    ];
    for function in all {
        let mut checked = 0;
        for &x in &inputs {
            let real = Interval::exactly(Ratio::of(x).with_precision(256)).apply(function);
            let (real, [low, high]) = (real.to_doubles(), bracket(function, x));
            if !real.is_defined() || low.is_nan() {
                continue;
            }
            let room = if high.is_finite() { (high - low) / 4.0 } else { 0.0 };
            let holds = low + room <= real.high && real.low <= high - room;
            assert!(holds, "{function:?}({x:e}) is {real:?}, not {low:e} to {high:e}");
            checked += 1;
        }
        assert!(checked > inputs.len() / 3, "{function:?}");
    }
}
