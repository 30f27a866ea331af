//! Running every order.

use std::collections::HashMap;

use exactnet_float::Format;
use exactnet_job::{Error, Progress, Result, exceed, reject};
use num_traits::ToPrimitive;
use rayon::prelude::*;

use super::Enumeration;
use super::insertion::inserted;
use crate::Sum;
use crate::distinct::canonical_bits;

/// Enough for the trees of 10 terms and the paper's orders of 9.
const MOST_TALLIED: u64 = 100_000_000;

impl Enumeration {
    /// Each result, ascending with NaN last, and how many orders give it. Every order is run.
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
        let Some(count) = self.count().to_u64().filter(|&count| count <= MOST_TALLIED) else {
            exceed!(
                "{} terms have more than {MOST_TALLIED} orders, too many to run one by one; \
                 reachable_sums gives the results without enumerating",
                self.terms
            );
        };
        const CHUNK: u64 = 4096;
        progress.begin("enumerating", count as usize);
        let radices: Vec<u32> = self.radices().collect();
        let chunk = |mut tally: HashMap<u64, u64>, chunk: u64| {
            let ranks = chunk * CHUNK..count.min((chunk + 1) * CHUNK);
            progress.advance((ranks.end - ranks.start) as usize)?;
            let mut choices = self.choices(&ranks.start.into())?;
            for _ in ranks {
                *tally.entry(canonical_bits(self.run(&choices, terms, &format))).or_default() += 1;
                for (choice, radix) in choices.iter_mut().zip(&radices).rev() {
                    *choice = (*choice + 1) % radix;
                    if *choice != 0 {
                        break;
                    }
                }
            }
            Ok(tally)
        };
        let merge = |mut a: HashMap<u64, u64>, b: HashMap<u64, u64>| {
            b.into_iter().for_each(|(bits, count)| *a.entry(bits).or_default() += count);
            Ok::<_, Error>(a)
        };
        let tally = (0..count.div_ceil(CHUNK))
            .into_par_iter()
            .try_fold(HashMap::new, chunk)
            .try_reduce(HashMap::new, merge)?;
        let mut tally: Vec<_> =
            tally.into_iter().map(|(bits, count)| (f64::from_bits(bits), count)).collect();
        tally.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(tally)
    }

    fn run(&self, choices: &[u32], terms: &[f64], format: &Format) -> f64 {
        let mut values = Vec::with_capacity(2 * terms.len());
        values.extend(terms);
        if self.is_paper {
            for (i, j) in self.steps(choices) {
                let (b, a) = (values.remove(j as usize - 1), values.remove(i as usize - 1));
                values.insert(0, format.add(a, b));
            }
        } else {
            for (a, b) in inserted(choices) {
                values.push(format.add(values[a as usize], values[b as usize]));
            }
        }
        values[values.len() - 1]
    }
}
