//! What would refute a property: an output that is NaN, or a clause whose inequalities all hold.

use exactnet_float::Bound;

use super::Inequality;

/// The clauses that have not been ruled out. With none left, only a NaN is a violation.
#[derive(Clone)]
pub struct Violation<'a> {
    pub clauses: Vec<&'a [Inequality]>,
}

/// Looks up the variables of an inequality.
pub fn variables<'a, T: Copy>(inputs: &'a [T], outputs: &'a [T]) -> impl Fn(usize) -> T + Copy {
    move |variable| {
        variable.checked_sub(inputs.len()).map_or_else(|| inputs[variable], |at| outputs[at])
    }
}

impl<'a> Violation<'a> {
    pub fn new(clauses: &'a [Vec<Inequality>]) -> Self {
        Self { clauses: clauses.iter().map(Vec::as_slice).collect() }
    }

    /// Drops the clauses that these ranges rule out, and says whether a violation is still possible.
    pub fn remains_possible(&mut self, inputs: &[Bound], outputs: &[Bound]) -> bool {
        let range = variables(inputs, outputs);
        self.clauses.retain(|clause| clause.iter().all(|inequality| inequality.may_hold(range)));
        !self.clauses.is_empty() || outputs.iter().any(|output| output.nan_possible)
    }

    /// Whether all values within these ranges are a violation.
    pub fn is_certain(&self, inputs: &[Bound], outputs: &[Bound]) -> bool {
        let range = variables(inputs, outputs);
        outputs.iter().any(|output| !output.has_numbers())
            || self.clauses.iter().any(|clause| clause.iter().all(|it| it.must_hold(range)))
    }

    /// About how far these values are from a violation, and the inequality that is in the way.
    pub fn distance(&self, inputs: &[f64], outputs: &[f64]) -> (f64, Option<&'a Inequality>) {
        if outputs.iter().any(|output| output.is_nan()) {
            return (f64::NEG_INFINITY, None);
        }
        let shortfall = |it: &'a Inequality| (it.shortfall(variables(inputs, outputs)), Some(it));
        let of_clause = |clause: &&'a [Inequality]| {
            let furthest = clause.iter().map(shortfall).max_by(|a, b| a.0.total_cmp(&b.0));
            furthest.unwrap_or((f64::NEG_INFINITY, None))
        };
        let nearest = self.clauses.iter().map(of_clause).min_by(|a, b| a.0.total_cmp(&b.0));
        nearest.unwrap_or((f64::INFINITY, None))
    }
}
