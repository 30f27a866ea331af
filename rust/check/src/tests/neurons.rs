//! The rules for one neuron, against the brute force.

use rand_core::RngCore;
use rand_pcg::Pcg32;

use super::brute_force::Model;
use crate::Interval;
use crate::activation::Activation;
use crate::format::{BFLOAT16, E4M3FN, E5M2, FLOAT16, FLOAT32, Format, Overflow, two_to};
use crate::neuron::{Kind, Scope};

const E3M2: Format = Format::new(2, -2, 14.0);
const FP8_ENGINES: &[(i32, i32)] = &[(13, 13), (25, 23)];
const FLOAT16_ENGINES: &[(i32, i32)] = &[(23, 23), (24, 23), (25, 23)];

struct Draws(Pcg32, Format);

impl Draws {
    fn below(&mut self, end: i32) -> i32 {
        (self.0.next_u32() % end as u32) as i32
    }

    /// A value that is not zero, with few bits set or few clear as often as not, so that ties arise.
    fn value(&mut self, exponent: i32) -> f64 {
        let Format { fraction_bits, greatest, .. } = self.1;
        let count = 1 << fraction_bits;
        let fractions = [0, 0, 1, count / 2, count - 1, self.below(count), self.below(count)];
        let significand = f64::from(count + fractions[self.below(7) as usize]);
        let size = self.1.round(significand * two_to(exponent - fraction_bits));
        size.clamp(self.1.spacing(0.0), greatest) * [1.0, -1.0][self.below(2) as usize]
    }

    fn exponent(&mut self) -> i32 {
        let [least, most] = [self.1.spacing(0.0), self.1.greatest].map(|x| x.log2() as i32);
        least + self.below(most - least + 1)
    }

    /// Products that repeat, cancel, or lie near a last place of the first, and a bias.
    fn neuron(&mut self, count: usize) -> (Vec<(f64, f64)>, f64) {
        let (first, second) = (self.exponent(), self.exponent() / (1 + self.below(3)));
        let mut products = vec![(self.value(first), self.value(second))];
        while products.len() < count {
            let (w, x) = products[self.below(products.len() as i32) as usize];
            let gaps = [0, 1, self.1.fraction_bits + 1, 12 + self.below(14), self.below(6)];
            let gap = gaps[self.below(5) as usize];
            let lesser = (self.value(first - gap / 2), self.value(second - (gap + 1) / 2));
            products.push([(w, x), (-w, x), lesser, lesser][self.below(4) as usize]);
        }
        let exponent = [self.exponent(), first + second][self.below(2) as usize];
        let biases = [0.0, self.value(exponent)];
        (products, biases[self.below(2) as usize])
    }
}

/// Fails unless the bounds contain every result. Returns whether they are as close as can be.
fn compare(model: &Model, products: &[(f64, f64)], bias: f64) -> bool {
    let scope = Scope::new(model.format, model.kind, model.may_flush);
    let points: Vec<_> = products.iter().map(|&(w, x)| (w, Interval::point(x))).collect();
    let (bounds, results) = (scope.bound(&points, bias), model.results(products, bias));
    let enclose = |y: &f64| if y.is_nan() { Interval::ANYTHING } else { Interval::point(*y) };
    let closest = results.iter().map(enclose).fold(Interval::EMPTY, Interval::hull);
    let case = (model.format, model.kind, model.may_flush, products, bias);
    assert_eq!(bounds.hull(closest), bounds, "{case:?} gives {results:?}");
    bounds == closest
}

/// The share of drawn neurons whose bounds are as close as can be.
fn share_closest(model: &Model, products: &[usize], cases: usize) -> f64 {
    let mut draws = Draws(Pcg32::new(1, 1), model.format);
    let is_closest = |&case: &usize| {
        let (products, bias) = draws.neuron(products[case % products.len()]);
        compare(model, &products, bias)
    };
    (0..cases).filter(is_closest).count() as f64 / cases as f64
}

fn tiny_models() -> impl Iterator<Item = Model> {
    let formats = [Overflow::Infinity, Overflow::Nan, Overflow::Saturate]
        .map(|overflow| Format { overflow, ..E3M2 });
    let scopes = [Kind::AnyOrder, Kind::Portable].map(|kind| [(kind, false), (kind, true)]);
    formats.into_iter().flat_map(move |format| {
        let model = move |(kind, may_flush)| Model { format, kind, may_flush, engines: &[] };
        scopes.into_iter().flatten().map(model)
    })
}

#[test]
fn few_terms_get_the_least_and_greatest_result() {
    for model in tiny_models() {
        assert_eq!(share_closest(&model, &[1, 2, 3, 4], 1000), 1.0);
    }
}

#[test]
fn many_terms_are_enclosed() {
    for model in tiny_models() {
        let share = share_closest(&model, &[6, 7], 60);
        assert!(share > 0.15, "{share}");
    }
}

#[test]
fn double_rounding_and_engines_are_enclosed() {
    let saturating = Format { overflow: Overflow::Saturate, ..E5M2 };
    let cases = [
        (FLOAT16, Kind::Portable, &[][..]),
        (FLOAT16, Kind::Hardware, FLOAT16_ENGINES),
        (E4M3FN, Kind::Hardware, FP8_ENGINES),
        (E5M2, Kind::Hardware, FP8_ENGINES),
        (saturating, Kind::Hardware, FP8_ENGINES),
    ];
    for (format, kind, engines) in cases {
        for may_flush in [false, true] {
            let model = Model { format, kind, may_flush, engines };
            let share = share_closest(&model, &[1, 2, 3], 1500);
            assert!(share > 0.9, "{share}");
            share_closest(&model, &[6], 4);
        }
    }
}

#[test]
fn sums_next_to_a_tie_round_both_ways() {
    let portable = |format| Model { format, kind: Kind::Portable, may_flush: false, engines: &[] };
    // Only float32 takes this sum up to the tie 1535.5.
    let (product, bias) = ((1025.0, 1534.0 / 1024.0), two_to(-9) - two_to(-20));
    assert_eq!(portable(FLOAT16).results(&[product], bias), [1535.0, 1536.0]);
    assert!(compare(&portable(FLOAT16), &[product], bias));
    assert!(compare(&portable(FLOAT16), &[product, (-1535.0, 1.0)], bias));
    // Only an exact sum stays above the tie 261.
    assert_eq!(portable(BFLOAT16).results(&[(9.0, 29.0)], two_to(-60)), [260.0, 262.0]);
    assert!(compare(&portable(BFLOAT16), &[(9.0, 29.0)], two_to(-60)));
}

#[test]
fn a_product_may_be_flushed_though_it_rounds_to_a_normal_value() {
    let scope = Scope::new(FLOAT16, Kind::AnyOrder, true);
    let (weight, x) = (1.0 - two_to(-11), Interval::point(FLOAT16.least_normal));
    assert_eq!(scope.bound(&[(weight, x)], 0.0), Interval { least: 0.0, ..x });
    assert_eq!(scope.bound(&[(-weight, x)], 0.0), Interval { least: -x.least, greatest: 0.0 });
}

#[test]
fn a_subnormal_factor_coarsens_an_engines_cut() {
    // The product is 2⁻⁹ but counts as 2¹, so a step that keeps 23 bits cuts the bias to a tie.
    let model =
        Model { format: FLOAT16, kind: Kind::Hardware, may_flush: false, engines: FLOAT16_ENGINES };
    for sign in [1.0, -1.0] {
        let (products, bias) = ([(two_to(-24), sign * 32768.0)], sign * 9.0 * two_to(-23));
        assert!(model.results(&products, bias).contains(&(sign * two_to(-9))));
        assert!(compare(&model, &products, bias));
    }
}

#[test]
fn no_engine_cuts_a_sum_of_the_least_values() {
    for format in [FLOAT16, BFLOAT16, E5M2, E4M3FN] {
        let (scope, least) = (Scope::new(format, Kind::Hardware, false), format.spacing(0.0));
        let bounds = scope.bound(&[(least, Interval::point(1.0))], least);
        assert_eq!(bounds, Interval::point(2.0 * least));
    }
}

#[test]
fn the_least_normal_value_is_not_flushed() {
    let x = Interval::point(FLOAT16.least_normal);
    assert_eq!(Scope::new(FLOAT16, Kind::Portable, true).bound(&[(1.0, x)], 0.0), x);
}

#[test]
fn the_named_formats_are_the_published_ones() {
    let of_single = |bits| f64::from(f32::from_bits(bits));
    for (format, least, greatest) in [
        (FLOAT32, of_single(1), of_single(0x7f7f_ffff)),
        (BFLOAT16, of_single(0x1_0000), of_single(0x7f7f_0000)),
        (FLOAT16, two_to(-24), 65504.0),
        (E5M2, two_to(-16), 57344.0),
        (E4M3FN, two_to(-9), 448.0),
    ] {
        assert_eq!((format.spacing(0.0), format.greatest), (least, greatest));
        assert_eq!(format.overflow == Overflow::Nan, greatest == 448.0);
    }
}

#[test]
fn a_format_contains_no_finer_lesser_or_greater_value_than_its_own() {
    for other in [Format::new(3, -1, 14.0), Format::new(2, -3, 14.0), Format::new(2, -2, 28.0)] {
        assert!(other.contains(&E3M2) && !E3M2.contains(&other), "{other:?}");
    }
}

#[test]
fn a_long_sum_on_a_grid_is_exact() {
    let scope = Scope::new(FLOAT16, Kind::Hardware, false);
    let bits: Vec<_> = (0..11).map(|bit| (two_to(bit), Interval::point(32.0))).collect();
    assert_eq!(scope.bound(&bits, 0.0), Interval::point(65504.0));
    let signs: Vec<_> = (0..2000).map(|i| ([1.0, -1.0][i % 2], Interval::point(1.0))).collect();
    assert_eq!(scope.bound(&signs, 7.0), Interval::point(7.0));
}

#[test]
fn repeated_terms_get_the_least_and_greatest_result() {
    for model in tiny_models() {
        let products = [(0.5, 1.0); 6];
        assert!([-7.0, 0.75, 7.0].into_iter().all(|bias| compare(&model, &products, bias)));
    }
}

#[test]
fn a_grid_that_the_raised_terms_outgrow_is_doubled() {
    // Whole units take the sum past 2048 of them, so each small term counts as two.
    let unit = two_to(-10);
    let products = [2044.0, 0.5, 0.625, 0.75, 0.875, 1.0].map(|weight| (weight, unit));
    let (format, kind) = (FLOAT16, Kind::AnyOrder);
    compare(&Model { format, kind, may_flush: false, engines: &[] }, &products, 0.0);
    let points = products.map(|(weight, x)| (weight, Interval::point(x)));
    assert!(Scope::new(format, kind, false).bound(&points, 0.0).greatest <= 2054.0 * unit);
}

#[test]
fn terms_that_the_grid_loses_still_count() {
    // One half takes −1025 to a tie, which rounds to −1024.
    let halves = [(0.5, Interval::point(1.0)); 40];
    assert_eq!(Scope::new(FLOAT16, Kind::Portable, false).bound(&halves, -1025.0).least, -1024.0);
}

#[test]
fn a_range_of_inputs_encloses_each_of_them() {
    let values: Vec<f64> = (-224..=224).map(|k| f64::from(k) / 16.0).collect();
    let values: Vec<f64> = values.into_iter().filter(|&x| E3M2.round(x) == x).collect();
    for model in tiny_models() {
        let scope = Scope::new(model.format, model.kind, model.may_flush);
        let mut draws = Draws(Pcg32::new(2, 1), model.format);
        for _ in 0..300 {
            let (products, bias) = draws.neuron(3);
            let [(weight, a), (_, b), (w, x)] = products[..] else { unreachable!() };
            let range = Interval::point(a).hull(Interval::point(b));
            let bounds = scope.bound(&[(weight, range), (w, Interval::point(x))], bias);
            for &input in values.iter().filter(|&&it| range.least <= it && it <= range.greatest) {
                let is_within = |y: &f64| bounds.least <= *y && *y <= bounds.greatest;
                let results = model.results(&[(weight, input), (w, x)], bias);
                assert!(bounds == Interval::ANYTHING || results.iter().all(is_within));
            }
        }
    }
}

#[test]
fn ranks_count_the_values_in_order() {
    let sizes = (0..=224).map(|k| f64::from(k) / 16.0).filter(|&x| E3M2.round(x) == x);
    for (rank, x) in (0..).zip(sizes.chain([f64::INFINITY])) {
        assert_eq!((E3M2.rank(-x), E3M2.rank(x)), (-rank, rank));
    }
}

#[test]
fn an_activations_range_is_that_of_all_its_tables() {
    let values = [0.0, 1.0, 2.0, 3.0, 4.0, f64::NAN, -0.0, -1.0, -2.0, -3.0, -4.0, 5.0, 6.0];
    let mut draws = Draws(Pcg32::new(3, 1), E3M2);
    for _ in 0..50 {
        let tables = [(); 2].map(|_| values.map(|_| f64::from(draws.below(100))).to_vec());
        let activation = Activation::new(E3M2, &values, &tables);
        for (least, greatest) in (-4..=6).flat_map(|a| (a..=6).map(move |b| (a.into(), b.into()))) {
            let inside = (0..values.len()).filter(|&i| least <= values[i] && values[i] <= greatest);
            let results = inside.flat_map(|i| tables.iter().map(move |it| Interval::point(it[i])));
            let expected = results.fold(Interval::EMPTY, Interval::hull);
            assert_eq!(activation.bound(Interval { least, greatest }), expected);
        }
    }
}
