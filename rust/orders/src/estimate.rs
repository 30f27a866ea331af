//! Sums of any length: outer bounds, and a search for orders that come close to them.

use exactnet_base::{Progress, Random, Result};
use exactnet_float::{Bound, Format};
use exactnet_sum::{Addition, Order, Scope, Tree};
use rayon::prelude::*;

use crate::Sum;

/// The greedy search is run until it has made about this many additions, within these limits.
const ADDITIONS: usize = 200_000;
const RUNS: std::ops::RangeInclusive<usize> = 4..=2000;
/// Pairs looked at for each addition.
const TRIES: usize = 24;

/// An order that a search tried, and its result.
#[derive(Clone)]
pub struct Found {
    pub result: f64,
    pub order: Order,
}

/// What is known of a long sum's extremes. They lie between the `outer` bounds and the results that
/// were found.
pub struct Estimate {
    pub outer: Bound,
    /// NaN only if every order that was tried produces NaN.
    pub lowest: Found,
    pub highest: Found,
}

impl Sum {
    /// Bounds on a sum of any length, and orders that come close to them.
    ///
    /// ```
    /// # use exactnet_float::Format;
    /// # use exactnet_base::Progress;
    /// # use exactnet_sum::Scope;
    /// # use exactnet_orders::Sum;
    /// let sum = Sum::new(&[1.0; 300], None, None, Format::BFLOAT16)?;
    /// let estimate = sum.estimate(&Scope::ANY_ORDER, &Progress::default())?;
    /// // From left to right, the sum stops growing at 256.
    /// assert!(estimate.lowest.result <= 256.0 && estimate.highest.result >= 300.0);
    /// assert!(estimate.outer.includes(estimate.lowest.result));
    /// # Ok::<(), exactnet_base::Error>(())
    /// ```
    pub fn estimate(&self, scope: &Scope, progress: &Progress) -> Result<Estimate> {
        let (sum, scope) = self.restated(scope)?;
        let (outer, execution) = (sum.outer_bound(&scope)?, scope.plainest());
        let accumulator = execution.precision(&sum.format)?.accumulator;
        let values: Vec<f64> = sum.products.iter().map(|&(w, x)| accumulator.mul(w, x)).collect();
        let keys: [fn(f64) -> f64; 4] = [|x| x, |x| -x, |x| x.abs(), |x| -x.abs()];

        // The order of NumPy up to 2.2 is left out, since it is nearly that of later versions.
        let candidate = |index: usize| match index {
            ..4 => Order::FAMILIAR[index].clone(),
            4..8 => sorted(&values, keys[index - 4]).into(),
            _ => Greedy::tree(&values, &accumulator, index).into(),
        };
        let candidates = 8 + (ADDITIONS / values.len()).clamp(*RUNS.start(), *RUNS.end());
        progress.begin("searching", candidates);
        let attempt = |index| -> Result<_> {
            progress.advance(1)?;
            let order = candidate(index);
            let found =
                Found { result: sum.evaluate(&execution.with_order(order.clone()))?, order };
            Ok([found.clone(), found])
        };
        // Of two that are as good, the earlier stays.
        let better = |sign: f64, earlier: Found, later: Found| {
            let is_beyond = (sign * later.result).total_cmp(&(sign * earlier.result)).is_lt();
            let wins = !later.result.is_nan() && (is_beyond || earlier.result.is_nan());
            if wins { later } else { earlier }
        };
        // The greedy searches take far the longest, so each candidate is a task of its own.
        let attempts = (0..candidates).into_par_iter().with_max_len(1).map(attempt);
        let extremes = attempts.try_reduce_with(|[low, high], [lower, higher]| {
            Ok([better(1.0, low, lower), better(-1.0, high, higher)])
        });
        let [lowest, highest] = extremes.expect("there are candidates")?;
        Ok(Estimate { outer, lowest, highest })
    }
}

fn sorted(values: &[f64], key: fn(f64) -> f64) -> Tree {
    let n = values.len() as u32;
    let mut keyed = Vec::from_iter(values.iter().map(|&x| key(x)).zip(0..n));
    keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
    let terms = Vec::from_iter(keyed.into_iter().map(|(_, term)| term));
    let running = [terms[0]].into_iter().chain(n..);
    Tree::from_additions(&running.zip(terms[1..].iter().copied()).collect::<Vec<_>>())
}

/// At each step, makes the addition that rounds furthest one way, of a few drawn at random.
/// These sums only guide the search: the resulting tree is evaluated like any other.
struct Greedy<'a> {
    format: &'a Format,
    direction: f64,
    random: Random,
    terms: u32,
    additions: Vec<Addition>,
}

impl Greedy<'_> {
    fn tree(values: &[f64], format: &Format, seed: usize) -> Tree {
        let direction = if seed.is_multiple_of(2) { 1.0 } else { -1.0 };
        let (random, terms) = (Random::new(seed as u64), values.len() as u32);
        let mut greedy = Greedy { format, direction, random, terms, additions: Vec::new() };
        // Keeping the signs apart makes large partial sums, which round more coarsely.
        let is_apart = |&(value, _): &(f64, u32)| seed & 2 == 0 && value < 0.0;
        let (some, others) = values.iter().copied().zip(0..).partition(is_apart);
        let totals =
            [some, others].into_iter().filter_map(|pending| greedy.reduce(pending)).collect();
        greedy.reduce(totals);
        Tree::from_additions(&greedy.additions)
    }

    /// Adds up values with their nodes.
    fn reduce(&mut self, mut pending: Vec<(f64, u32)>) -> Option<(f64, u32)> {
        while pending.len() > 1 {
            let (size, mut best) = (pending.len(), (f64::NEG_INFINITY, 0, 1));
            let tries = &mut [(0, 0, 0.0, 0.0); TRIES][..TRIES.min(size)];
            // Drawing all pairs first lets their values come from memory side by side.
            for (attempt, pair) in tries.iter_mut().enumerate() {
                // The latest sum is last, and often the largest.
                let j = if attempt % 2 == 0 { size - 1 } else { 1 + self.random.below(size - 1) };
                let i = self.random.below(j);
                *pair = (i, j, pending[i].0, pending[j].0);
            }
            for &mut (i, j, a, b) in tries {
                let gain = self.direction * self.rounding_error(a, b);
                best = if gain > best.0 { (gain, i, j) } else { best };
            }
            let (a, b) = (pending.swap_remove(best.2), pending.swap_remove(best.1));
            self.additions.push((a.1, b.1));
            pending.push((self.format.add(a.0, b.0), self.terms + self.additions.len() as u32 - 1));
        }
        pending.pop()
    }

    fn rounding_error(&self, a: f64, b: f64) -> f64 {
        let (large, small) = if a.abs() > b.abs() { (a, b) } else { (b, a) };
        (self.format.round(a + b) - large) - small
    }
}
