/// Answers "least" or "greatest" over any run of a list in constant time (a sparse table).
#[derive(Clone, Debug)]
pub struct RangeTable<T> {
    /// `levels[k][i]` covers the `2^k` items from `i` on.
    levels: Vec<Vec<T>>,
}

impl<T: Copy> RangeTable<T> {
    /// `join` must be idempotent, since the two runs of a query overlap.
    pub fn new(items: Vec<T>, join: impl Fn(T, T) -> T) -> Self {
        let mut levels = vec![items];
        let mut run = 1;
        while let Some(below) = levels.last().filter(|below| below.len() > run) {
            levels.push(below.iter().zip(&below[run..]).map(|(&a, &b)| join(a, b)).collect());
            run *= 2;
        }
        Self { levels }
    }

    /// Two entries whose join covers exactly the items from `first` to `last`, both included.
    #[inline(always)]
    pub fn cover(&self, first: usize, last: usize) -> (T, T) {
        let level = (last - first + 1).ilog2();
        let entries = &self.levels[level as usize];
        (entries[first], entries[last + 1 - (1 << level)])
    }
}
