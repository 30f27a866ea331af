//! The subsets of terms of which some are equal, so that only their counts matter.
//!
//! A subset is a number in mixed radix, with a digit for how many it has of each group. Taking a
//! part from a subset is then a subtraction.

pub struct Subsets {
    counts: Vec<usize>,
    strides: Vec<usize>,
    total: usize,
}

/// How many pairs of a subset and a part of it there are.
pub fn pair_count(counts: &[usize]) -> f64 {
    counts.iter().map(|&count| (count as f64 + 1.0) * (count as f64 + 2.0) / 2.0).product()
}

impl Subsets {
    pub fn new(counts: &[usize]) -> Self {
        let mut total = 1;
        let strides = counts.iter().map(|count| {
            let stride = total;
            total *= count + 1;
            stride
        });
        Self { counts: counts.to_vec(), strides: strides.collect(), total }
    }

    pub fn total(&self) -> usize {
        self.total
    }

    /// The subset with one term of this group.
    pub fn single(&self, group: usize) -> usize {
        self.strides[group]
    }

    pub fn count(&self, subset: usize, group: usize) -> usize {
        subset / self.strides[group] % (self.counts[group] + 1)
    }

    pub fn groups_in(&self, subset: usize) -> impl Iterator<Item = usize> {
        (0..self.counts.len()).filter(move |&group| self.count(subset, group) > 0)
    }

    pub fn size(&self, subset: usize) -> usize {
        if self.total.ilog2() as usize == self.counts.len() && self.total.is_power_of_two() {
            return subset.count_ones() as usize;
        }
        (0..self.counts.len()).map(|group| self.count(subset, group)).sum()
    }

    /// All parts of a subset, ascending, from the empty one to the subset itself.
    pub fn parts(&self, subset: usize) -> Vec<usize> {
        let mut parts = vec![0];
        for (group, stride) in self.strides.iter().enumerate() {
            for index in 0..parts.len() * self.count(subset, group) {
                parts.push(parts[index] + stride);
            }
        }
        parts
    }

    /// Each way to split a subset in two non-empty parts, once.
    pub fn splits(&self, subset: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let smaller =
            self.parts(subset).into_iter().skip(1).take_while(move |part| 2 * part <= subset);
        smaller.map(move |part| (part, subset - part))
    }

    /// The subsets of each size. Those of one size do not depend on each other.
    pub fn by_size(&self) -> Vec<Vec<usize>> {
        let mut levels = vec![Vec::new(); self.counts.iter().sum::<usize>() + 1];
        (0..self.total).for_each(|subset| levels[self.size(subset)].push(subset));
        levels
    }
}
