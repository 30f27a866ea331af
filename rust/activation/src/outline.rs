use exactnet_float::Bound;

/// The range of some samples over any interval of inputs (a segment tree).
pub struct Outline {
    inputs: Vec<f64>,
    /// The results fill the second half, and entry `i` joins entries `2i` and `2i + 1`.
    hulls: Vec<Bound>,
}

impl Outline {
    /// `pairs` ascend by input.
    pub fn new(pairs: &[(f64, f64)]) -> Self {
        let mut hulls = vec![Bound::EMPTY; pairs.len()];
        hulls.extend(pairs.iter().map(|&(_, y)| Bound::of(y)));
        for node in (1..pairs.len()).rev() {
            hulls[node] = hulls[2 * node].hull(hulls[2 * node + 1]);
        }
        Self { inputs: pairs.iter().map(|&(x, _)| x).collect(), hulls }
    }

    pub fn over(&self, inputs: Bound) -> Bound {
        let count = self.inputs.len();
        let mut start = count + self.inputs.partition_point(|&x| x < inputs.least);
        let mut end = count + self.inputs.partition_point(|&x| x <= inputs.greatest);
        let mut hull = Bound::EMPTY;
        while start < end {
            if start % 2 == 1 {
                hull = hull.hull(self.hulls[start]);
            }
            if end % 2 == 1 {
                hull = hull.hull(self.hulls[end - 1]);
            }
            (start, end) = (start.div_ceil(2), end / 2);
        }
        hull
    }
}
