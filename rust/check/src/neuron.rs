//! Bounds one neuron's sum in every execution of a scope.
//!
//! **Executions.** The *terms* are the exact products and the bias. An execution adds them exactly
//! along some binary tree, and *adjusts* the value at each leaf and node. At the end it rounds to
//! the format.
//!
//! - Under "any-order" each value is rounded to the format, and the bias is added last.
//! - Under "portable" a value may be rounded any number of times: to the format, to float64, or to
//!   float32 if that contains the format.
//! - Under "hardware" it may also be *cut* toward zero to a multiple of a power of two, or rounded
//!   to float16 if that contains the format. An engine's step is then a part of the tree: it cuts
//!   its terms, adds them exactly, and cuts or rounds the sum.
//! - With flushing, a subnormal value may also become zero, even one that would round to a normal
//!   value. So may a product that has a subnormal factor.
//!
//! **Monotonicity.** Addition and every adjustment are monotone: a greater operand never gives a
//! lesser result. So to bound the sum from above, it is enough to know the upper end of each term,
//! and we may raise any of those further. Adding zero changes nothing, so zeros leave the tree.
//! Every adjustment is also symmetric about zero, so the lower bound is the upper bound of the
//! negated terms, negated.
//!
//! **Rules.** Two rules give an upper bound: [`Scope::over_every_tree`] for a few distinct terms, and
//! [`Scope::on_a_grid`] for many. Each has its argument beside it.
//!
//! **NaN.** Weights and inputs are finite, so NaN needs one partial sum to be `+∞` and another to
//! be `−∞`. Both rules return `+∞` if any partial sum can be `+∞`, even one that ends in NaN. So NaN
//! is impossible unless both bounds are infinite. Where overflow itself gives NaN, an infinity
//! stands in for it, and one infinite bound is enough.

use crate::Interval;
use crate::format::{BFLOAT16, E4M3FN, E5M2, FLOAT16, FLOAT32, Format, Overflow, binade, two_to};

const INFINITY: f64 = f64::INFINITY;

/// Every tree is tried if the terms have at most this many distinct subsets, as five terms have.
const MOST_SETS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    AnyOrder,
    Portable,
    Hardware,
}

/// The adjustments that a scope allows.
pub struct Scope {
    format: Format,
    /// Whether it is "any-order".
    is_plain: bool,
    /// The formats that a value may be rounded to, apart from float64.
    roundings: Vec<Format>,
    /// A value of less than this magnitude may become zero.
    flush_below: f64,
    engines: Option<Engines>,
}

/// A step of an engine cuts to multiples of `kept` times its greatest binade, or more finely.
struct Engines {
    kept: f64,
    /// A zero, or a running sum that is subnormal, counts as this binade or a lesser one.
    least_binade: f64,
}

/// From `docs/reference/engines.md`: each format of operands; `F`, the fewest bits that an engine
/// keeps of a term or a sum; and the exponent of the least binade. A float16 accumulator counts a
/// zero as `4 − F` and a subnormal as −14. bfloat16 has only float32's, with `−108 − F` and −126.
const ENGINES: [(Format, i32, i32); 4] =
    [(FLOAT16, 23, -14), (BFLOAT16, 23, -126), (E5M2, 13, -9), (E4M3FN, 13, -9)];

impl Scope {
    pub fn new(format: Format, kind: Kind, may_flush: bool) -> Self {
        let is = |other: Format| format.contains(&other) && other.contains(&format);
        let engines = ENGINES
            .into_iter()
            .find(|&(operands, ..)| kind == Kind::Hardware && is(operands))
            .map(|(_, bits, least)| Engines { kept: two_to(-bits), least_binade: two_to(least) });
        let is_plain = kind == Kind::AnyOrder;
        let accumulators = [(FLOAT32, !is_plain), (FLOAT16, engines.is_some())];
        let wider = accumulators.into_iter().filter(|&(it, used)| used && it.contains(&format));
        let mut roundings: Vec<_> = wider.map(|(it, _)| it).chain([format]).collect();
        roundings.dedup();
        let least_normal = roundings.iter().map(|it| it.least_normal).fold(0.0, f64::max);
        let flush_below = if may_flush { least_normal } else { 0.0 };
        Self { format, is_plain, roundings, flush_below, engines }
    }

    /// Encloses a neuron's result before the activation. Each product is a weight and an input.
    /// All numbers are finite values of the format, so `f64` multiplies them exactly.
    pub fn bound(&self, products: &[(f64, Interval)], bias: f64) -> Interval {
        // The terms' upper ends, and their lower ends negated.
        let [mut highs, mut lows] = [(); 2].map(|_| Vec::with_capacity(products.len() + 1));
        for &(weight, Interval { least, greatest }) in products {
            let mut term = Interval::point(weight * least).hull(Interval::point(weight * greatest));
            // An input that is subnormal only between its ends includes zero already.
            if [weight, least, greatest].iter().any(|factor| factor.abs() < self.flush_below) {
                term = term.hull(Interval::ZERO);
            }
            highs.push(term.greatest);
            lows.push(-term.least);
        }
        let (bias_in_tree, bias_last) = if self.is_plain { (0.0, bias) } else { (bias, 0.0) };
        highs.push(bias_in_tree);
        lows.push(-bias_in_tree);

        let cut = self.coarsest_cut(products, [&highs, &lows]);
        if cut == INFINITY {
            return Interval::ANYTHING;
        }
        let high = add_up(self.upper_bound(highs, cut), self.flushed_up(bias_last));
        let low = add_up(self.upper_bound(lows, cut), self.flushed_up(-bias_last));
        let sum = Interval { least: -self.narrowed_up(low), greatest: self.narrowed_up(high) };
        let may_be_nan = (high == INFINITY && low == INFINITY)
            || (self.format.overflow == Overflow::Nan && !sum.is_finite());
        if may_be_nan { Interval::ANYTHING } else { sum }
    }

    /// A power of two that no engine cuts more coarsely than, or zero without engines.
    ///
    /// A step's greatest binade is that of a partial sum, which the peaks limit, or of a product.
    /// That counts as its factors' binades multiplied, with a subnormal as the least normal.
    fn coarsest_cut(&self, products: &[(f64, Interval)], sides: [&[f64]; 2]) -> f64 {
        let Some(Engines { kept, least_binade }) = self.engines else { return 0.0 };
        let counted = |factor: f64| binade(factor).max(self.format.least_normal);
        let of_product = |&(weight, x): &(f64, Interval)| {
            counted(weight) * counted(x.least).max(counted(x.greatest))
        };
        let of_sums = sides.map(|terms| binade(self.peak(terms, 0.0).0));
        kept * products.iter().map(of_product).chain(of_sums).fold(least_binade, f64::max)
    }

    /// No tree over terms with these upper ends exceeds this, whatever its adjustments.
    fn upper_bound(&self, mut terms: Vec<f64>, cut: f64) -> f64 {
        terms.iter_mut().for_each(|term| *term = self.adjusted_up(*term, cut));
        terms.retain(|&term| term != 0.0);
        terms.sort_by(f64::total_cmp);
        self.over_every_tree(&terms, cut).unwrap_or_else(|| {
            let on_a_grid = self.on_a_grid(&terms, cut);
            // Raising all but two of the negative terms to zero may leave few enough.
            let negative = terms.partition_point(|&term| term < 0.0);
            terms.drain(negative.min(2)..negative);
            self.over_every_tree(&terms, cut).unwrap_or(INFINITY).min(on_a_grid)
        })
    }

    /// The greater of `x` and what flushing can make of it.
    fn flushed_up(&self, x: f64) -> f64 {
        if x.abs() < self.flush_below { x.max(0.0) } else { x }
    }

    /// The greatest result of rounding `x` to the format, with flushing before or after. No normal
    /// value rounds to a subnormal one, so flushing afterwards reaches nothing more.
    fn narrowed_up(&self, x: f64) -> f64 {
        self.format.round(self.flushed_up(x))
    }

    /// The scope's adjustments take no value that is at most `x` above this.
    ///
    /// Where they are optional, it is a value from `x` up that none of them raises. They are
    /// monotone, so no sequence of them passes it. Float64 holds it, and a cut raises only a
    /// negative value that is no multiple of the coarsest.
    fn adjusted_up(&self, mut x: f64, cut: f64) -> f64 {
        if self.is_plain {
            return self.narrowed_up(x);
        }
        loop {
            let after_cut = if cut > 0.0 && x < 0.0 { up_to_multiple(x, cut) } else { x };
            let rounded = self.roundings.iter().map(|format| format.round(x));
            let next = rounded.fold(self.flushed_up(after_cut), f64::max);
            if next == x {
                return x;
            }
            x = next;
        }
    }

    /// The first rule. The root of a tree over a set of terms adds the trees over two parts of that
    /// set. So bound each set, from the smallest up, by the highest of all ways to split it.
    ///
    /// Equal terms are interchangeable. So a set's index has a digit for each run of equal terms,
    /// which says how many of them it has. Two sets split a third if their indices add up to its
    /// index without a carry, which is when their sizes add up too.
    fn over_every_tree(&self, terms: &[f64], cut: f64) -> Option<f64> {
        let (mut sizes, mut bounds, mut sets) = ([0; MOST_SETS], [0.0; MOST_SETS], 1);
        for run in terms.chunk_by(|a, b| a == b) {
            // This is the index of the set that has just one term of the run.
            let single = sets;
            sets *= run.len() + 1;
            if sets > MOST_SETS {
                return None;
            }
            (sizes[single], bounds[single]) = (1_u8, run[0]);
            for set in single + 1..sets {
                sizes[set] = sizes[set - single] + 1;
                let parts =
                    (1..=set / 2).filter(|&part| sizes[part] + sizes[set - part] == sizes[set]);
                let sums = parts.map(|part| add_up(bounds[part], bounds[set - part]));
                bounds[set] = self.adjusted_up(sums.fold(-INFINITY, f64::max), cut);
            }
        }
        Some(bounds[sets - 1])
    }

    /// The second rule. Take a power of two, the `step`, and raise each term to a multiple of it.
    /// Choose it so that up to some `limit` in magnitude, its multiples are values of the format
    /// that no cut or flush changes. Then no adjustment takes a value past one of them.
    ///
    /// For any set of the raised terms, let `P` be the sum of the positive ones and `−N` that of the
    /// negative ones. If `P ≤ limit` for all terms together, then no tree over a set exceeds
    /// `P − min(N, limit)`. That follows by induction: the bounds of two parts add up to no more
    /// than the bound of their union, which is one of those multiples.
    ///
    /// If the terms lie on the grid already and `N ≤ limit`, this is their exact sum.
    fn on_a_grid(&self, terms: &[f64], cut: f64) -> f64 {
        let negative = terms.iter().filter(|&&term| term < 0.0);
        // This choice only makes the bound closer, by leaving room for the negative terms.
        let roomy = self.format.spacing(negative.clone().sum::<f64>().max(-self.format.greatest));
        let (peak, step) = self.peak(terms, roomy.max(cut).max(self.flush_below));
        let limit = (self.format.steps() * step).min(-up_to_multiple(-self.format.greatest, step));
        if peak > limit {
            return INFINITY;
        }
        peak + negative.map(|&term| up_to_multiple(term, step)).sum::<f64>().max(-limit)
    }

    /// Returns `P` as above, and its step, which is `finest` or coarser. The format's precision is
    /// enough for every multiple of the step up to `P`, so rounding takes no value past one unless
    /// it overflows. Cutting and flushing cannot pass a bound that is not negative. So no finite
    /// partial sum exceeds `P`.
    fn peak(&self, terms: &[f64], finest: f64) -> (f64, f64) {
        let positive = terms.iter().filter(|&&term| term > 0.0);
        let estimate: f64 = positive.clone().sum();
        if estimate == INFINITY || positive.clone().count() as f64 > self.format.steps() {
            return (INFINITY, finest);
        }
        let mut step = finest.max(self.format.spacing(estimate));
        loop {
            let peak: f64 = positive.clone().map(|&term| up_to_multiple(term, step)).sum();
            if peak <= self.format.steps() * step {
                return (peak, step);
            }
            step *= 2.0;
        }
    }
}

/// `step` is a power of two, so this is exact.
fn up_to_multiple(x: f64, step: f64) -> f64 {
    (x / step).ceil() * step
}

/// The least `f64` at or above `a + b`, and `+∞` if either is.
fn add_up(a: f64, b: f64) -> f64 {
    let (large, small) = if a.abs() < b.abs() { (b, a) } else { (a, b) };
    match large + small {
        sum if sum.is_nan() => INFINITY,
        // This subtraction is exact (Dekker's fast two-sum).
        sum if sum - large < small => sum.next_up(),
        sum => sum,
    }
}
