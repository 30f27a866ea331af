use rustc_hash::FxHashSet;

/// A set of floats, with one zero and one NaN.
#[derive(Default)]
pub struct Distinct {
    bits: FxHashSet<u64>,
    /// The value that was inserted last. Equal results come in runs, so most need no hashing.
    last: Option<f64>,
}

pub fn canonical_bits(x: f64) -> u64 {
    (if x.is_nan() { f64::NAN.abs() } else { x + 0.0 }).to_bits()
}

impl Distinct {
    #[inline(always)]
    pub fn insert(&mut self, x: f64) {
        if self.last.replace(x) != Some(x) {
            self.bits.insert(canonical_bits(x));
        }
    }

    pub fn sorted(self) -> Vec<f64> {
        let mut values: Vec<f64> = self.bits.into_iter().map(f64::from_bits).collect();
        values.sort_by(f64::total_cmp);
        values
    }
}
