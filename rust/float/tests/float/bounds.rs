//! Bounds against the sets that they stand for.

use exactnet_float::Bound;

const VALUES: [f64; 6] = [f64::NEG_INFINITY, -2.0, 0.0, 1.0, f64::INFINITY, f64::NAN];
const NAN: u32 = 1 << 5;

/// Every bound over [`VALUES`], with its members as bits.
fn all() -> Vec<(Bound, u32)> {
    let runs = (0..5).flat_map(|a| {
        (a..5).map(move |b| (Bound::between(VALUES[a], VALUES[b]), (2 << b) - (1 << a)))
    });
    let with_nan =
        |(bound, set)| [(bound, set), (Bound { nan_possible: true, ..bound }, set | NAN)];
    runs.chain([(Bound::EMPTY, 0)]).flat_map(with_nan).collect()
}

fn values_in(set: u32) -> impl Iterator<Item = f64> {
    (0..6).filter(move |i| set >> i & 1 == 1).map(|i| VALUES[i])
}

#[test]
fn one_bound() {
    for (bound, set) in all() {
        let members: Vec<f64> = values_in(set).collect();
        assert_eq!(members.iter().copied().map(Bound::of).collect::<Bound>(), bound);
        assert_eq!(members.iter().map(|x| Bound::of(-x)).collect::<Bound>(), -bound);
        assert!((0..6).all(|i| bound.includes(VALUES[i]) == (set >> i & 1 == 1)));
        assert_eq!((bound.has_numbers(), bound.is_single()), (set & !NAN != 0, members.len() == 1));
        assert_eq!(bound.is_finite(), set != 0 && members.iter().all(|x| x.is_finite()));
        assert_eq!(bound.point(), (members.len() == 1 && set != NAN).then(|| members[0]));
    }
    let bound = Bound::between(-5.0, 2.0);
    assert_eq!((bound.width(), bound.magnitude(), Bound::within(3.0).least), (7.0, 5.0, -3.0));
}

#[test]
fn two_bounds() {
    for ((a, first), (b, second)) in
        all().into_iter().flat_map(|a| all().into_iter().map(move |b| (a, b)))
    {
        assert_eq!(a.encloses(b), second & !first == 0, "{a:?} {b:?}");
        assert_eq!(a.is_disjoint_from(b), first & second == 0, "{a:?} {b:?}");
        let opposes = |x: f64| values_in(second & !NAN).any(|y| (x + y).is_nan());
        assert_eq!(a.may_oppose(b), values_in(first & !NAN).any(opposes), "{a:?} {b:?}");
        if first & second != 0 {
            assert_eq!(a.refined(b), values_in(first & second).map(Bound::of).collect());
        }
        if first != 0 && second != 0 {
            assert_eq!(a.is_apart_from(b), first & second == 0 && (first | second) & NAN == 0);
        }
    }
    assert_eq!(Bound::NUMBERS.hull(Bound::NAN).hull(Bound::NAN), Bound::ANYTHING);
}

#[test]
fn a_sum_holds_the_exact_sums_of_the_members() {
    const INFINITY: f64 = f64::INFINITY;
    assert_eq!(Bound::between(1.0, 2.0).plus(Bound::between(-8.0, 4.0)), Bound::between(-7.0, 6.0));
    let around_one = Bound::between(1f64.next_down(), 1f64.next_up());
    assert_eq!(Bound::of(1.0).plus(Bound::within(1e-30)), around_one);

    let or_nan = |bound: Bound| bound.hull(Bound::NAN);
    for a in [Bound::ZERO, or_nan(Bound::ZERO)] {
        assert_eq!([a.plus(Bound::ZERO), Bound::ZERO.plus(a), a.plus(a)], [a; 3]);
    }
    for infinity in [INFINITY, -INFINITY].map(Bound::of) {
        assert_eq!(infinity.plus(Bound::NUMBERS), or_nan(infinity));
        assert_eq!(or_nan(infinity).plus(Bound::NUMBERS), or_nan(infinity));
        assert_eq!(infinity.plus(-infinity), Bound::NAN);
    }
}
