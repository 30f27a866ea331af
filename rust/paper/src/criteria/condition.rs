//! Condition 1: inputs `C₀, C₁, C₂`, they and their differences at most `2^emax` in magnitude,
//! with `σ(C₀) = 0`, `2^emin ≤ |σ(C₁)| < 5/4` and `σ(C₂)` finite and above `(2^(−p−2))⁺` in magnitude.

use std::cell::Cell;

use exactnet_base::Verdict;
use exactnet_construct::exhaustive::first_index;
use exactnet_float::{Bound, bracket_sum, power_of_two};

use super::theorem_5_range;
use crate::band::Band;

/// The most range queries to make. It is more than a search of a whole table takes.
const MOST_QUERIES: usize = 2_000_000;

const CLAUSES: [&str; 3] = [
    "no input of magnitude up to 2^emax produces exactly 0",
    "no input of magnitude up to 2^emax produces a magnitude from 2^emin to below 5/4",
    "no input of magnitude up to 2^emax produces a finite magnitude above the successor of 2^(-p-2)",
];

/// A proof has the three inputs, and a refutation the clause that no inputs meet.
pub fn condition_1(band: &impl Band) -> Verdict<[f64; 3], &'static str, ()> {
    let format = band.format();
    let last_up_to = |x: f64| *format.ranks_between(0.0, x).end();
    let magnitudes = [
        Bound::ZERO,
        Bound::between(format.least_normal(), format.at_rank(last_up_to(1.25f64.next_down()))),
        Bound::between(
            format.at_rank(last_up_to(power_of_two(-(format.fraction_bits() as i32) - 2)) + 2),
            format.greatest(),
        ),
    ];
    let queries = Cell::new(0);
    let first = |clause: usize, start, end| {
        let signed = [magnitudes[clause], -magnitudes[clause]];
        first_index(start, end, |a, b| {
            queries.set(queries.get() + 1);
            let meets = |results: Bound| {
                let may = |wanted: Bound| !results.is_disjoint_from(wanted);
                signed.into_iter().any(|y| if a == b { y.encloses(results) } else { may(y) })
            };
            queries.get() <= MOST_QUERIES && meets(band.over_ranks(a, b))
        })
    };
    let fails = |clause| {
        if queries.get() > MOST_QUERIES { Verdict::Unknown(()) } else { Verdict::Refuted(clause) }
    };

    let limit = theorem_5_range(format).greatest;
    let (top, one) = (format.rank(limit), last_up_to(1.0));
    let mut ranks = [0; 3];
    for clause in 0..3 {
        let start = if clause == 0 { 0 } else { one };
        match first(clause, start, -top).or_else(|| first(clause, start, top)) {
            Some(rank) => ranks[clause] = rank,
            None => return fails(CLAUSES[clause]),
        }
    }
    // If those lie too far apart, a window slides up from the bottom.
    let mut is_first_window = true;
    loop {
        let inputs = ranks.map(|rank| format.at_rank(rank));
        let span: Bound = inputs.map(Bound::of).into_iter().collect();
        let lowest = bracket_sum(span.greatest, -limit).1;
        if span.least >= lowest {
            return Verdict::Proved(inputs);
        }
        let start =
            if is_first_window { -top } else { *format.ranks_between(lowest, limit).start() };
        for (clause, rank) in ranks.iter_mut().enumerate() {
            if is_first_window || *rank < start {
                let Some(found) = first(clause, start, top) else {
                    return fails("no three such inputs lie within 2^emax of each other");
                };
                *rank = found;
            }
        }
        is_first_window = false;
    }
}
