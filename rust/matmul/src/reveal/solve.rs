//! From counts of markers to the tree.
//!
//! The path from a pivot term to the root passes one subtree at each level. Sort the other terms
//! into those levels, and solve each level alone, with zeros in all other places.

use std::collections::{BTreeMap, HashMap};

use exactnet_base::{Random, Result};
use exactnet_float::Format;
use exactnet_sum::{Addition, Execution, Tree};

use super::probe::{Probe, Sums};
use super::unexplained;

/// The tree and the arithmetic that the probes suggest. They have yet to be checked on random data.
pub struct ProbedTree {
    pub tree: Tree,
    /// The fraction bits of the accumulator that adds the first terms.
    pub fraction_bits: u32,
    flushes: bool,
}

impl ProbedTree {
    /// Probes a black box that adds `n` terms.
    pub fn find<'a>(
        black_box: &'a mut Sums<'a>,
        sums_per_call: usize,
        n: usize,
        format: Format,
    ) -> Result<Self> {
        let probe = Probe::calibrate(black_box, sums_per_call, n, format)?;
        let Probe { fraction_bits, flushes, .. } = probe;
        let mut solver = Solver { probe, random: Random::new(0), solved: HashMap::new() };
        let tree = Tree::from_additions(&solver.solve(&Vec::from_iter(0..n as u32))?).canonical();
        Ok(Self { tree, fraction_bits, flushes })
    }

    /// The executions along the tree that suit what was measured, the likeliest first.
    pub fn arithmetics(&self, format: &Format) -> Vec<Execution> {
        let base = Execution {
            flush_subnormals: self.flushes,
            ..Execution::paper(self.tree.clone().into())
        };
        let custom = Format::ieee(format.exponent_bits().max(8), self.fraction_bits).ok();
        let wider = [Format::FLOAT16, Format::FLOAT32, Format::FLOAT64].into_iter().chain(custom);
        // Under three terms, only the products can show the accumulator.
        let fits = |wide: &Format| {
            self.tree.term_count() < 3 || wide.fraction_bits() == self.fraction_bits
        };
        let wider = wider.filter(|wide| fits(wide) && wide != format);
        let mut candidates: Vec<Execution> =
            wider.map(|wide| Execution { accumulator: Some(wide), ..base.clone() }).collect();
        let is_narrow = self.fraction_bits <= format.fraction_bits();
        candidates.insert(if is_narrow { 0 } else { candidates.len() }, base);
        candidates.retain(|candidate| candidate.precision(format).is_ok());
        candidates
    }
}

struct Solver<'a> {
    probe: Probe<'a>,
    random: Random,
    /// The trees found so far, by the distances between their terms. A kernel repeats its patterns,
    /// and checking a known tree is cheaper than finding it.
    solved: HashMap<Vec<u32>, Vec<Addition>>,
}

impl Solver<'_> {
    /// The tree of these ascending terms, which it numbers from 0.
    fn solve(&mut self, terms: &[u32]) -> Result<Vec<Addition>> {
        if terms.len() <= 2 {
            return Ok(vec![(0, 1); terms.len() - 1]);
        }
        let spacing: Vec<u32> = terms.iter().map(|term| term - terms[0]).collect();
        if let Some(guess) = self.solved.get(&spacing).cloned()
            && self.confirms(terms, &guess)?
        {
            return Ok(guess);
        }
        let mut others = terms.to_vec();
        self.random.shuffle(&mut others);
        let pivot = others.pop().expect("there are terms");
        let mut levels = self.levels(pivot, others)?;

        let place = |term: u32| terms.partition_point(|&other| other < term) as u32;
        let (mut additions, mut path) = (Vec::new(), place(pivot));
        let mut add = |a, b| {
            additions.push((a, b));
            (terms.len() + additions.len() - 1) as u32
        };
        for level in &mut levels {
            level.sort_unstable();
            let mut nodes: Vec<u32> = level.iter().map(|&term| place(term)).collect();
            for (a, b) in self.solve(level)? {
                nodes.push(add(nodes[a as usize], nodes[b as usize]));
            }
            path = add(path, nodes[nodes.len() - 1]);
        }
        self.solved.insert(spacing, additions.clone());
        Ok(additions)
    }

    /// By induction, a tree is right if each sum's operands meet in a subtree of just their size.
    fn confirms(&mut self, terms: &[u32], guess: &[Addition]) -> Result<bool> {
        if terms.len() > self.probe.capacity + 2 {
            return Ok(false);
        }
        // A term of each node, and its size.
        let mut nodes: Vec<(u32, usize)> = terms.iter().map(|&term| (term, 1)).collect();
        for additions in guess.chunks(self.probe.sums_per_call) {
            let (mut pairs, mut outside) = (Vec::new(), Vec::new());
            for &(a, b) in additions {
                let ((i, left), (j, right)) = (nodes[a as usize], nodes[b as usize]);
                pairs.push((i, j));
                outside.push(terms.len() - left - right);
                nodes.push((i, left + right));
            }
            if self.probe.count_outside(&pairs, terms)? != outside {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The shuffled `terms`, grouped by where they meet the pivot, the earliest first.
    fn levels(&mut self, pivot: u32, terms: Vec<u32>) -> Result<Vec<Vec<u32>>> {
        let capacity = self.probe.capacity;
        let (mut levels, mut pending) = (Vec::new(), vec![terms]);
        while let Some(terms) = pending.pop() {
            if terms.len() <= capacity {
                levels.extend(self.buckets(pivot, &terms, &terms)?.into_iter().rev());
                continue;
            }
            // Too many to mark at once, so a sample sorts them roughly.
            let mut buckets = self.buckets(pivot, &terms, &terms[..capacity])?;
            if buckets.len() == 1 {
                // The sample is all in the earliest level. Any later term shows in its own chunk.
                for chunk in terms.chunks(capacity).skip(1) {
                    if self.probe.count_outside(&[(pivot, terms[0])], chunk)? != [0] {
                        buckets = self.buckets(pivot, &terms, chunk)?;
                        break;
                    }
                }
            }
            if buckets.len() == 1 { &mut levels } else { &mut pending }.extend(buckets);
        }
        Ok(levels)
    }

    /// The terms by how many of the markers meet the pivot later than they do, the latest first.
    fn buckets(&mut self, pivot: u32, terms: &[u32], markers: &[u32]) -> Result<Vec<Vec<u32>>> {
        let mut buckets: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
        let mut counts = HashMap::new();
        let pairs: Vec<_> = terms.iter().map(|&term| (pivot, term)).collect();
        let found =
            if terms.len() == 1 { vec![0] } else { self.probe.count_outside(&pairs, markers)? };
        for (&term, count) in terms.iter().zip(found) {
            buckets.entry(count).or_default().push(term);
            counts.insert(term, count);
        }
        let mut marked: Vec<usize> = markers.iter().map(|marker| counts[marker]).collect();
        marked.sort_unstable();
        if buckets.keys().any(|&count| marked.partition_point(|&later| later < count) != count) {
            return Err(unexplained(format!(
                "the subtrees that it shows around term {pivot} do not nest"
            )));
        }
        Ok(buckets.into_values().collect())
    }
}
