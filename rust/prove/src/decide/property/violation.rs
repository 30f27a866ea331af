//! What would refute a property: an output that is NaN, or a clause whose inequalities all hold.

use exactnet_float::Bound;

use super::Inequality;

#[derive(Clone)]
pub struct Violation<'a> {
    /// The clauses that have not been ruled out. With none left, only a NaN is a violation.
    pub(crate) clauses: Vec<&'a [Inequality]>,
    /// A NaN counts only at an input that meets one of these clauses. See [`on_inputs`].
    allowed: &'a [Vec<Inequality>],
}

/// The clauses without their inequalities that name an output. They say which inputs are meant.
pub fn on_inputs(clauses: &[Vec<Inequality>], inputs: usize) -> Vec<Vec<Inequality>> {
    let is_on_inputs = |it: &&Inequality| it.rough_terms().iter().all(|term| term.0 < inputs);
    let of_clause =
        |clause: &Vec<Inequality>| clause.iter().filter(is_on_inputs).cloned().collect();
    let allowed: Vec<Vec<Inequality>> = clauses.iter().map(of_clause).collect();
    // An empty clause is always true.
    if allowed.is_empty() || allowed.iter().any(Vec::is_empty) { vec![Vec::new()] } else { allowed }
}

/// Looks up the variables of an inequality.
fn variables<'a, T: Copy>(inputs: &'a [T], outputs: &'a [T]) -> impl Fn(usize) -> T + Copy {
    move |variable| {
        variable.checked_sub(inputs.len()).map_or_else(|| inputs[variable], |at| outputs[at])
    }
}

impl<'a> Violation<'a> {
    pub(crate) fn new(clauses: &'a [Vec<Inequality>], allowed: &'a [Vec<Inequality>]) -> Self {
        Self { clauses: clauses.iter().map(Vec::as_slice).collect(), allowed }
    }

    /// Drops the clauses that these ranges rule out, and says whether a violation is still possible.
    pub(crate) fn remains_possible(&mut self, inputs: &[Bound], outputs: &[Bound]) -> bool {
        let range = variables(inputs, outputs);
        let may_hold = |clause: &[Inequality]| clause.iter().all(|it| it.may_hold(range));
        self.clauses.retain(|clause| may_hold(clause));
        let may_be_nan = outputs.iter().any(|output| output.nan_possible);
        !self.clauses.is_empty() || (may_be_nan && self.allowed.iter().any(|it| may_hold(it)))
    }

    /// Whether all values within these ranges are a violation.
    pub(crate) fn is_certain(&self, inputs: &[Bound], outputs: &[Bound]) -> bool {
        let range = variables(inputs, outputs);
        let must_hold = |clause: &[Inequality]| clause.iter().all(|it| it.must_hold(range));
        match outputs.iter().all(|output| output.has_numbers()) {
            true => self.clauses.iter().any(|clause| must_hold(clause)),
            false => self.allowed.iter().any(|clause| must_hold(clause)),
        }
    }

    /// About how far these values are from a violation, and the inequality that is in the way.
    pub fn distance(&self, inputs: &[f64], outputs: &[f64]) -> (f64, Option<&'a Inequality>) {
        let shortfall = |it: &'a Inequality| (it.shortfall(variables(inputs, outputs)), Some(it));
        let of_clause = |clause: &'a [Inequality]| {
            let furthest = clause.iter().map(shortfall).max_by(|a, b| a.0.total_cmp(&b.0));
            furthest.unwrap_or((f64::NEG_INFINITY, None))
        };
        let by_distance = |a: &(f64, _), b: &(f64, _)| a.0.total_cmp(&b.0);
        let nearest = match outputs.iter().any(|output| output.is_nan()) {
            true => self.allowed.iter().map(|clause| of_clause(clause)).min_by(by_distance),
            false => self.clauses.iter().copied().map(of_clause).min_by(by_distance),
        };
        nearest.unwrap_or((f64::INFINITY, None))
    }
}
