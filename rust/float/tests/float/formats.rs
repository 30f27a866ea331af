//! Limits, order and rounding, against a list of all of a format's values.

use exactnet_float::simd::{Backend, F32Subset};
use exactnet_float::{
    Bound, Encoding, Engine, Format, Overflow, RangeTable, Rounding, exponent_of, furthest,
    lowest_bit, power_of_two,
};
use num_bigint::BigInt;

use crate::{named, same, small_formats};

/// From zero up.
fn magnitudes(format: &Format) -> Vec<f64> {
    let all = (0..1 << (format.width() - 1)).map(|bits| format.from_bits(bits));
    all.filter(|x| x.is_finite()).collect()
}

#[test]
fn limits_are_those_of_the_standards() {
    let rows = [
        ("e5m2", 57344.0, -14, -16, [true, true, true]),
        ("e4m3fn", 448.0, -6, -9, [false, true, true]),
        ("e4m3fnuz", 240.0, -7, -10, [false, true, false]),
        ("e4m3b11fnuz", 30.0, -10, -13, [false, true, false]),
        ("e3m2fn", 28.0, -2, -4, [false, false, true]),
    ];
    for (name, greatest, normal, least, specials) in rows {
        let format = named(name);
        assert_eq!(
            (format.greatest(), format.min_exponent(), format.least_exponent()),
            (greatest, normal, least)
        );
        assert_eq!(
            (format.least_normal(), format.least_positive()),
            (2f64.powi(normal), 2f64.powi(least))
        );
        assert_eq!([format.has_infinity(), format.has_nan(), format.has_negative_zero()], specials);
        assert_eq!([format.holds(f64::INFINITY), format.holds(f64::NAN)], specials[..2]);
        assert_eq!(
            (format.max_exponent(), format.finite().least),
            (greatest.log2() as i32, -greatest)
        );
        assert_eq!(magnitudes(&format).last(), Some(&greatest));
    }
    let formats = small_formats();
    for (a, b) in formats.iter().flat_map(|a| formats.iter().map(move |b| (a, b))) {
        assert_eq!(
            a.contains(b),
            magnitudes(b).into_iter().chain([b.top()]).all(|x| a.holds(x)),
            "{a} {b}"
        );
    }
}

#[test]
fn only_sensible_formats_exist() {
    let exists = |e, p, encoding, overflow| Format::new(e, p, encoding, overflow).is_ok();
    assert_eq!(
        [(1, 2), (2, 1), (11, 52), (12, 2), (5, 0), (5, 53)]
            .map(|(e, p)| Format::ieee(e, p).is_ok()),
        [false, true, true, false, false, false]
    );
    assert!(
        exists(10, 3, Encoding::TopNan, Overflow::Nan)
            && !exists(11, 3, Encoding::TopNan, Overflow::Nan)
    );
    for encoding in [Encoding::TopNan, Encoding::NegativeZeroNan, Encoding::Finite] {
        assert!(
            exists(4, 3, encoding, Overflow::Saturate)
                && !exists(4, 3, encoding, Overflow::Infinity)
        );
    }
    assert!(
        !exists(4, 3, Encoding::Ieee, Overflow::Nan)
            && !exists(4, 3, Encoding::Finite, Overflow::Nan)
    );
}

#[test]
fn ranks_and_patterns_follow_the_order_of_values() {
    for format in small_formats() {
        let (values, sign) = (magnitudes(&format), 1 << (format.width() - 1));
        let last = values.len() as i64 - 1;
        assert!(values.is_sorted_by(|a, b| a < b) && format.greatest_rank() == last);
        assert_eq!(format.values_at(0..=last), values);
        assert_eq!(format.span_of_ranks(2, -1), Bound::between(-values[1], values[2]));
        for (rank, &x) in (1..).zip(&values[1..]) {
            let below = values[rank as usize - 1];
            assert_eq!([format.rank(x), -format.rank(-x)], [rank; 2]);
            assert_eq!([format.to_bits(x), format.to_bits(-x)], [rank as u64, rank as u64 | sign]);
            assert_eq!(
                [format.next_down(x), -format.next_up(-x), -format.from_bits(rank as u64 | sign)],
                [below, below, x]
            );
            assert_eq!(format.ranks_between(-x.next_down(), x.next_down()), 1 - rank..=rank - 1);
            assert_eq!(format.ranks_between(below.next_up(), x.next_up()), rank..=rank);
            assert_eq!(
                (format.count_between(-x, below), format.count_between(x, -x)),
                (2 * rank as u64, 0)
            );
            let exponent =
                |&other: &i64| exponent_of(values[other as usize]).max(format.min_exponent() - 1);
            let binade: Vec<i64> =
                (1..=last).filter(|other| exponent(other) == exponent(&rank)).collect();
            let (first, end) = (binade[0], binade[binade.len() - 1]);
            assert_eq!(
                [format.binade_of(rank), format.binade_of(-rank)],
                [first..=end, -end..=-first]
            );
            assert_eq!(format.flush(-x), if x < format.least_normal() { 0.0 } else { -x });
        }
        assert_eq!((format.binade_of(0), format.next_up(format.greatest())), (0..=0, format.top()));
        assert_eq!(format.to_bits(-0.0), if format.has_negative_zero() { sign } else { 0 });
        assert!(
            same(format.at_rank(0), 0.0)
                && format.is_pattern(2 * sign - 1)
                && !format.is_pattern(2 * sign)
        );
    }
    let nans = ["e5m2", "e4m3fn", "e5m2fnuz"].map(|name| named(name).to_bits(f64::NAN));
    assert!(nans == [0x7e, 0x7f, 0x80] && named("e5m2fnuz").from_bits(0x80).is_nan());
}

#[test]
fn patterns_are_listed_in_turn() {
    let positive = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];
    let listed: Vec<f64> = named("e2m1fn").values_by_pattern().take(17).collect();
    assert_eq!(listed, [positive, positive.map(|x| -x)].concat());
}

#[test]
fn zeros_are_the_same_and_so_are_nans() {
    let classes = [(0.0, 0), (-0.0, 0), (1.0, 1), (f64::NAN, 2), (-f64::NAN, 2)];
    for ((a, first), (b, second)) in classes.into_iter().flat_map(|a| classes.map(|b| (a, b))) {
        assert_eq!(exactnet_float::same(a, b), first == second, "{a} {b}");
    }
}

#[test]
fn rounding_takes_the_nearest_and_at_a_tie_the_even() {
    for format in small_formats() {
        let mut values = magnitudes(&format);
        values.push(2.0 * format.greatest() - values[values.len() - 2]);
        for (rank, pair) in values.windows(2).enumerate() {
            let tie = (pair[0] + pair[1]) / 2.0;
            let cases =
                [(tie.next_down(), pair[0]), (tie, pair[rank % 2]), (tie.next_up(), pair[1])];
            for (x, nearest) in cases {
                let expected =
                    if nearest > format.greatest() { format.overflow_value() } else { nearest };
                let negated = if format.has_negative_zero() { -expected } else { 0.0 - expected };
                assert!(
                    same(format.round(x), expected) && same(format.mul(x, 1.0), expected),
                    "{format} {x}"
                );
                assert!(same(format.round(-x), negated), "{format} {x}");
            }
        }
    }
}

#[test]
fn arrays_of_singles_round_and_decode_as_single_values_do() {
    let wide = ["f16", "bf16", "f32", "tf32", "e6m5", "e8m3"].map(named);
    let ties = (0..1 << 14)
        .step_by(5)
        .flat_map(|high: u32| [high << 18, (high << 18) + 1, high << 18 | 0x9000]);
    let x: Vec<f32> = ties.map(f32::from_bits).chain([f32::INFINITY, f32::NAN, -0.0]).collect();
    for format in small_formats().into_iter().chain(wide) {
        let (singles, backend) = (F32Subset::new(&format).unwrap(), Backend::fastest());
        let x: Vec<f32> = x.iter().copied().filter(|x| format.has_nan() || !x.is_nan()).collect();
        let (mut values, mut patterns) = (vec![0f32; x.len()], vec![0u16; x.len()]);
        singles.round_each(&x, &mut values, backend);
        singles.round_each(&x, &mut patterns, backend);
        for ((&x, &value), &pattern) in x.iter().zip(&values).zip(&patterns) {
            let expected = format.round(x.into());
            assert!(same(value.into(), expected), "{format} {x:e}");
            assert!(
                format.width() > 16 || u64::from(pattern) == format.to_bits(expected),
                "{format} {x:e}"
            );
        }
        values.retain(|value| value.is_finite());
        assert_eq!(singles.finite_values(&values, backend), Some(values));
        assert_eq!(singles.finite_values(&[0.1f32], backend).is_some(), format == Format::FLOAT32);
        for pattern in (0..256)
            .map(|byte| byte << format.width().saturating_sub(8))
            .filter(|&it| format.width() <= 16 && format.is_pattern(it))
        {
            let expected = Some(format.from_bits(pattern) as f32).filter(|x| x.is_finite());
            let got = singles.finite_values(&[pattern as u16], backend).map(|values| values[0]);
            assert_eq!(got.map(f32::to_bits), expected.map(f32::to_bits), "{format} {pattern}");
        }
    }
    assert!(["e9m3", "f64"].map(named).iter().all(|format| F32Subset::new(format).is_none()));
}

/// Whichever bit is the last that is kept, more below it must not cancel it.
#[test]
fn anything_beyond_a_tie_rounds_up() {
    let (half, one) = (Format::FLOAT16, BigInt::from(1));
    for places in 85..110 {
        let numerator = (((BigInt::from(2049) << places) + &one) << 20) + &one;
        assert_eq!(half.round_ratio(&numerator, &1u8.into(), -places - 20), 2050.0);
    }
    for places in 100..130 {
        let tiny = power_of_two(-places) * (1.0 + f64::EPSILON);
        assert_eq!((half.add(2049.0, tiny), half.add(2051.0, -tiny)), (2050.0, 2050.0));
    }
}

#[test]
fn powers_and_bits() {
    assert_eq!(
        [-1075, -1074, -1023, -1022, 3, 1024].map(power_of_two),
        [0.0, 5e-324, f64::MIN_POSITIVE / 2.0, f64::MIN_POSITIVE, 8.0, f64::INFINITY]
    );
    assert_eq!(
        [-12.0, 0.375, 1.5e-323].map(|x| (exponent_of(x), lowest_bit(x))),
        [(3, 2), (-2, -3), (-1073, -1074)]
    );
}

#[test]
fn searches() {
    for limit in 0..12 {
        assert_eq!(
            [10, -10].map(|end| furthest(0, end, |rank| rank.abs() <= limit)),
            [limit.min(10), -limit.min(10)]
        );
    }
    let table = RangeTable::new((0..16).map(|bit| 1u32 << bit).collect(), |a, b| a | b);
    for (first, last) in (0..16).flat_map(|first| (first..16).map(move |last| (first, last))) {
        let (left, right) = table.cover(first, last);
        assert_eq!(left | right, (2 << last) - (1 << first));
    }
}

#[test]
fn rounding_outwards_in_a_common_part_encloses_any_rounding_to_either_format() {
    let formats = small_formats();
    for (a, b) in formats.iter().flat_map(|a| formats.iter().map(move |b| (a, b))) {
        let common = a.common_part(b);
        let limit = common.greatest();
        assert!(2.0 * limit > a.greatest().min(b.greatest()));
        assert!(common.round_by(limit.next_up(), Rounding::Up).is_nan());
        for x in magnitudes(&Format::ieee(6, 5).unwrap()).into_iter().filter(|&x| x <= limit) {
            for end in [Rounding::Down, Rounding::Up].map(|mode| common.round_by(x, mode)) {
                assert!(a.round(end) == end && b.round(end) == end, "{a} and {b} at {x}");
            }
        }
    }
}

/// The table of `docs/reference/engines.md`, as the products in a step and the bits that are kept.
#[test]
fn each_engine_has_its_widths_for_each_format() {
    let expected = [
        ("float16", [(4, 23), (8, 24), (8, 24), (16, 25), (16, 25)]),
        ("bfloat16", [(0, 0), (8, 24), (8, 24), (16, 25), (16, 25)]),
        ("tf32", [(0, 0), (4, 24), (4, 24), (8, 25), (8, 25)]),
        ("e5m2", [(0, 0), (0, 0), (16, 13), (32, 13), (32, 25)]),
        ("e3m2fn", [(0, 0), (0, 0), (0, 0), (0, 0), (32, 25)]),
        ("e5m2fnuz", [(0, 0); 5]),
    ];
    for (name, widths) in expected {
        let found = Engine::NAMED.map(|engine| engine.datapath(&named(name)));
        assert_eq!(found.map(|it| it.map_or((0, 0), |it| (it.block_size, it.kept_bits))), widths);
    }
}
