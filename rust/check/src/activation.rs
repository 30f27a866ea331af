//! An activation, known only by the tables in the file.

use crate::Interval;
use crate::format::Format;

pub struct Activation {
    format: Format,
    /// A binary tree. Its second half has the results at each input from `−∞` to `+∞`, and each
    /// earlier node `k` encloses the nodes `2k` and `2k + 1`.
    tree: Vec<Interval>,
    /// The node for the input zero.
    zero: usize,
}

impl Activation {
    /// `values` has the value of each bit pattern, and each table has a result for each.
    pub fn new(format: Format, values: &[f64], tables: &[Vec<f64>]) -> Self {
        let inputs = 2 * format.rank(f64::INFINITY) as usize + 1;
        let (mut tree, zero) = (vec![Interval::EMPTY; 2 * inputs], inputs + inputs / 2);
        // Both zeros land in one node, as do the results of all tables.
        for (pattern, &x) in values.iter().enumerate().filter(|(_, x)| !x.is_nan()) {
            let node = &mut tree[zero.wrapping_add_signed(format.rank(x))];
            for y in tables.iter().map(|table| table[pattern]) {
                *node = node.hull(if y.is_nan() { Interval::ANYTHING } else { Interval::point(y) });
            }
        }
        for k in (1..inputs).rev() {
            tree[k] = tree[2 * k].hull(tree[2 * k + 1]);
        }
        Self { format, tree, zero }
    }

    /// Encloses every table's result at every value in `x`, whose ends are values of the format.
    pub fn bound(&self, x: Interval) -> Interval {
        if x == Interval::ANYTHING {
            return x;
        }
        let node = |end| self.zero.wrapping_add_signed(self.format.rank(end));
        let (mut first, mut end) = (node(x.least), node(x.greatest) + 1);
        // The nodes `first..end` remain. Take one whose sibling is not among them, and climb.
        let mut results = Interval::EMPTY;
        while first < end {
            if first % 2 == 1 {
                results = results.hull(self.tree[first]);
            }
            if end % 2 == 1 {
                results = results.hull(self.tree[end - 1]);
            }
            (first, end) = (first.div_ceil(2), end / 2);
        }
        results
    }
}
