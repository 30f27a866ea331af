use exactnet_float::Bound;
use exactnet_graph::Table;

/// The distinct rows of a table, numbered in ascending order of input.
pub struct Points<'a> {
    pub table: &'a Table,
    /// Whether to allow for any targets at all, in place of the table's.
    pub any_targets: bool,
}

impl Points<'_> {
    pub fn all(&self) -> std::ops::Range<u32> {
        0..self.table.distinct_rows().len() as u32
    }

    pub fn row(&self, point: u32) -> u32 {
        self.table.distinct_rows()[point as usize]
    }

    /// One coordinate. In a table of pieces, a point stands for an interval.
    #[inline]
    pub fn at(&self, point: u32, axis: usize) -> Bound {
        self.table.spans().at(self.row(point), axis)
    }

    pub fn target(&self, point: u32) -> &[f64] {
        self.table.targets.row(self.row(point))
    }

    pub fn all_targets(&self) -> impl Iterator<Item = f64> {
        self.all().flat_map(|point| self.target(point)).copied()
    }

    /// Whether these different points have one target.
    pub fn agree(&self, points: &[u32]) -> bool {
        let agree =
            |pair: &[u32]| !self.any_targets && self.target(pair[0]) == self.target(pair[1]);
        points.windows(2).all(agree)
    }

    pub fn has_zero_target(&self, point: u32) -> bool {
        !self.any_targets && self.target(point).iter().all(|&target| target == 0.0)
    }
}
