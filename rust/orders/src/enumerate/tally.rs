//! How many orders produce each result: the subset recursion on counts.

use std::collections::BTreeMap;

use exactnet_base::{Progress, Result, exceed, reject};
use exactnet_float::Format;
use exactnet_sum::{Splits, Subsets};
use num_integer::binomial;
use num_traits::ToPrimitive;

use super::Enumeration;
use crate::Sum;
use crate::distinct::canonical_bits;

/// Enough for the trees of 10 terms and the paper's orders of 9.
const MOST_TALLIED: u64 = 100_000_000;

impl Enumeration {
    /// Each result, ascending with NaN last, and how many orders produce it.
    pub fn tally(
        &self,
        terms: &[f64],
        format: Format,
        progress: &Progress,
    ) -> Result<Vec<(f64, u64)>> {
        Sum::new(terms, None, None, format)?;
        if terms.len() != self.terms as usize {
            reject!("there are {} terms, but these are the orders of {}", terms.len(), self.terms);
        }
        if self.count().to_u64().is_none_or(|count| count > MOST_TALLIED) {
            exceed!(
                "{} terms have more than {MOST_TALLIED} orders, too many to tally; \
                 reachable_sums gives the results without their counts",
                self.terms
            );
        }
        let subsets = Subsets::new(terms.iter().map(|_| 1));
        let combine = |splits: Splits<BTreeMap<u64, u64>>| {
            let lone_term = subsets.lone_group(splits.subset).map(|index| terms[index]);
            let mut tally = BTreeMap::from_iter(lone_term.map(|x| (canonical_bits(x), 1)));
            for parts in splits.parts() {
                // The paper distinguishes the ways to interleave the additions of the two parts.
                let [first, second] = parts.map(|part| subsets.size(part) as u64 - 1);
                let interleavings = if self.is_paper { binomial(first + second, first) } else { 1 };
                for (&a, m) in &splits.sums[parts[0]] {
                    for (&b, n) in &splits.sums[parts[1]] {
                        let sum = format.add(f64::from_bits(a), f64::from_bits(b));
                        *tally.entry(canonical_bits(sum)).or_default() += m * n * interleavings;
                    }
                }
            }
            progress.check().map(|()| tally)
        };
        let whole = &subsets.solve_in_parallel(|_, _| Ok(()), combine)?[subsets.whole()];
        let mut tally: Vec<_> = whole.iter().map(|(&bits, &n)| (f64::from_bits(bits), n)).collect();
        tally.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(tally)
    }
}
