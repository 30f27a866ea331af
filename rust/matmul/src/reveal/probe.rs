//! Questions about the tree of a black-box sum, and the sizes of term that suit them.
//!
//! A huge term and its negative swallow every small term that meets them before they cancel. So
//! with small terms as markers, the result counts the markers outside the smallest subtree that
//! contains both. That idea is FPRev's; here the markers are rationed so that the count is exact in
//! any format, and pivots are random so that no order is slow.

use exactnet_base::{Error, Result};
use exactnet_float::{Format, exponent_of, power_of_two, print};

use super::unexplained;

/// From the terms of some sums, and the one weight of all terms, to those sums.
pub type Sums<'a> = dyn FnMut(&[Vec<f64>], f64) -> Result<Vec<f64>> + 'a;

pub struct Probe<'a> {
    black_box: &'a mut Sums<'a>,
    pub sums_per_call: usize,
    format: Format,
    /// How many markers can be swallowed together, and counted exactly.
    pub capacity: usize,
    /// The fraction bits of the accumulator that adds the first terms.
    pub fraction_bits: u32,
    pub flushes: bool,
    n: usize,
    huge: f64,
    marker: f64,
}

impl<'a> Probe<'a> {
    pub fn calibrate(
        black_box: &'a mut Sums<'a>,
        sums_per_call: usize,
        n: usize,
        format: Format,
    ) -> Result<Self> {
        let mut probe = Self {
            black_box,
            sums_per_call,
            format,
            capacity: 1,
            fraction_bits: format.fraction_bits(),
            flushes: false,
            n,
            // Inside a binade, so that the gaps above and below it are equal.
            huge: (1.5 * power_of_two(format.max_exponent())).min(format.greatest()),
            marker: format.least_positive(),
        };
        if probe.sum([(0, probe.marker)])? != probe.marker {
            (probe.flushes, probe.marker) = (true, format.least_normal());
        }
        let alone = probe.sum([(0, probe.marker)])?;
        if alone != probe.marker {
            return Err(unexplained(format!(
                "{} and zeros give {}",
                print(probe.marker),
                print(alone)
            )));
        }
        if n >= 3 {
            probe.measure_accumulator()?;
        }
        Ok(probe)
    }

    /// Of three terms, two are added first. Either of those is swallowed by a huge other.
    fn measure_accumulator(&mut self) -> Result<()> {
        let mut swallowed = Vec::new();
        for k in 0..3 {
            swallowed.extend(self.swallows(k, self.marker)?.then_some(k));
        }
        let k = match swallowed[..] {
            [k, _] => k,
            [] => {
                return Err(Error::Unexplained(format!(
                    "no binary tree can be identified: the function loses nothing even between the \
                     greatest and least {} values, so it sums exactly, with compensation or in a much wider format",
                    self.format
                )));
            }
            _ => return Err(unexplained("its first three terms are not added two at a time")),
        };
        let (least, top) = (exponent_of(self.marker), self.format.max_exponent());
        let (mut lost, mut kept) = (least, top);
        while kept - lost > 1 {
            let middle = lost.midpoint(kept);
            *(if self.swallows(k, power_of_two(middle))? { &mut lost } else { &mut kept }) = middle;
        }
        // Half a unit in the last place is the most that is lost.
        self.fraction_bits = (top - lost - 1) as u32;
        let exponent = (lost - least).min(self.format.fraction_bits() as i32 + 1).min(30);
        self.capacity = 1 << exponent;
        Ok(())
    }

    fn swallows(&mut self, k: u32, value: f64) -> Result<bool> {
        let (huge, i, j) = (self.huge, (k + 1) % 3, (k + 2) % 3);
        // Both ways, since a format that saturates swallows more on the way up.
        Ok(self.sum([(k, value), (i, huge), (j, -huge)])? == 0.0
            && self.sum([(k, value), (i, -huge), (j, huge)])? == 0.0)
    }

    /// Calls the black box with weights of 1, and rounds its results to the format.
    fn call(&mut self, sums: &[Vec<f64>]) -> Result<Vec<f64>> {
        Ok((self.black_box)(sums, 1.0)?.into_iter().map(|sum| self.format.round(sum)).collect())
    }

    /// These terms, with zeros elsewhere. A later entry replaces an earlier.
    fn terms(&self, entries: impl IntoIterator<Item = (u32, f64)>) -> Vec<f64> {
        let mut terms = vec![0.0; self.n];
        entries.into_iter().for_each(|(index, value)| terms[index as usize] = value);
        terms
    }

    fn sum(&mut self, entries: impl IntoIterator<Item = (u32, f64)>) -> Result<f64> {
        Ok(self.call(&[self.terms(entries)])?[0])
    }

    /// For each pair of terms, how many markers lie outside the smallest subtree with both.
    pub fn count_outside(&mut self, pairs: &[(u32, u32)], markers: &[u32]) -> Result<Vec<usize>> {
        let (marker, huge, mut counts) = (self.marker, self.huge, Vec::with_capacity(pairs.len()));
        for pairs in pairs.chunks(self.sums_per_call) {
            let marked = markers.iter().map(|&k| (k, marker));
            let terms =
                |&(i, j): &(u32, u32)| self.terms(marked.clone().chain([(i, huge), (j, -huge)]));
            let sums: Vec<_> = pairs.iter().map(terms).collect();
            for ((i, j), sum) in pairs.iter().zip(self.call(&sums)?) {
                let count = sum / marker;
                if count.fract() != 0.0 || !(0.0..=markers.len() as f64).contains(&count) {
                    return Err(unexplained(format!(
                        "terms {i} and {j} do not cancel as two terms of a sum would"
                    )));
                }
                counts.push(count as usize);
            }
        }
        Ok(counts)
    }
}
