//! What a feature with two values implies about the other inputs.
//!
//! Where one column of a one-hot code is set, the others are not. A leaf that tested them all the
//! same would make the number of weights quadratic in the number of columns.

use std::cell::OnceCell;

use crate::partition::Condition;
use crate::separate::Feature;

/// A *flag* is a feature with two cells. It is *set* in the one that has fewer points.
pub struct Flags<'a> {
    features: &'a [Feature],
    /// Each feature's flag, computed when first needed.
    flags: Vec<OnceCell<Flag>>,
}

struct Flag {
    /// The cell in which it is set, which is also that cell's side of the one cut.
    side: usize,
    /// For each feature, the least and the greatest cell of the points at which the flag is set.
    extents: Vec<[u32; 2]>,
}

impl<'a> Flags<'a> {
    pub fn new(features: &'a [Feature]) -> Self {
        Self { features, flags: features.iter().map(|_| OnceCell::new()).collect() }
    }

    /// Whether `new` says that a flag is set, and all points where it is meet `old`, a condition on
    /// another input.
    pub fn implies(&self, new: Condition, old: Condition) -> bool {
        let [own, other] = [new, old].map(|condition| condition.cut.feature as usize);
        let feature = &self.features[own];
        if feature.cells.len() != 2 || feature.axis == self.features[other].axis {
            return false;
        }
        let flag = self.flags[own].get_or_init(|| Flag::new(feature, self.features));
        let [least, greatest] = flag.extents[other];
        let meets_old = if old.side == 0 { greatest <= old.cut.cell } else { least > old.cut.cell };
        new.side == flag.side && meets_old
    }
}

impl Flag {
    fn new(flag: &Feature, features: &[Feature]) -> Self {
        let points = 0..flag.cell_of.len() as u32;
        let (below, above): (Vec<u32>, Vec<u32>) = points.partition(|&point| flag.cell(point) == 0);
        let (side, set) = if below.len() < above.len() { (0, below) } else { (1, above) };
        let extent = |feature: &Feature| {
            let cells = set.iter().map(|&point| feature.cell(point));
            cells.fold([u32::MAX, 0], |[least, greatest], cell| {
                [least.min(cell), greatest.max(cell)]
            })
        };
        Self { side, extents: features.iter().map(extent).collect() }
    }
}
