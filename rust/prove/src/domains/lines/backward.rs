//! Substituting lines backwards, from any layer to the inputs.
//!
//! The `f64` arithmetic here rounds to nearest. Every line has first been moved outwards by more
//! than all these roundings can add up to, so the results are bounds.

use exactnet_float::Bound;
use ndarray::Array2;
use ndarray::linalg::general_mat_mul;

use super::bends::Bend;
use super::line::{Enclosure, UNDERFLOWS};

/// A result that some node reads, or the outputs. It leaves out the values that are constant.
pub struct Stage {
    /// Where each value stands among all, ascending.
    pub columns: Vec<usize>,
    /// Each value's base is a sum of values of earlier stages, or in the first stage an input.
    pub enclosures: Vec<Enclosure>,
    pub links: Vec<Link>,
    /// By ascending place. They are listed only for a search that splits them.
    pub bends: Vec<Bend>,
}

/// The weights of one stage's values in some sums.
pub struct Link {
    pub stage: usize,
    pub weights: LinkWeights,
}

pub enum LinkWeights {
    /// A row for each value of the stage.
    Dense(Array2<f64>),
    /// For each sum, the places of its values and their weights.
    Sparse(SparseRows),
}

#[derive(Default)]
pub struct SparseRows {
    ends: Vec<usize>,
    terms: Vec<(usize, f64)>,
}

impl SparseRows {
    pub fn push(&mut self, terms: impl IntoIterator<Item = (usize, f64)>) {
        terms.into_iter().for_each(|term| self.terms.push(term));
        self.ends.push(self.terms.len());
    }

    pub fn row(&self, row: usize) -> &[(usize, f64)] {
        &self.terms[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }
}

impl Link {
    /// Each of `count` sums and its negative, side by side, as slopes in the stage's `values`.
    pub fn both_signs(&self, values: usize, count: usize) -> Slopes {
        let mut slopes = Slopes::zeros(values, 2 * count);
        let mut add = |place: usize, sum: usize, weight: f64| {
            let row = slopes.row_mut(place);
            row[2 * sum] += weight;
            row[2 * sum + 1] -= weight;
        };
        match &self.weights {
            LinkWeights::Dense(all) => {
                all.indexed_iter().for_each(|((at, sum), &w)| add(at, sum, w))
            }
            LinkWeights::Sparse(rows) => {
                (0..count).for_each(|sum| rows.row(sum).iter().for_each(|&(at, w)| add(at, sum, w)))
            }
        }
        slopes
    }

    /// The places and weights of one sum.
    pub fn terms(&self, sum: usize) -> Vec<(usize, f64)> {
        match &self.weights {
            LinkWeights::Dense(all) => {
                all.column(sum).iter().copied().enumerate().filter(|it| it.1 != 0.0).collect()
            }
            LinkWeights::Sparse(rows) => rows.row(sum).to_vec(),
        }
    }

    /// From slopes in the sums, adds those in the stage's values.
    fn pass_back(&self, in_sums: &Slopes, in_values: &mut Slopes) {
        match &self.weights {
            LinkWeights::Dense(all) => {
                general_mat_mul(1.0, all, &in_sums.all, 1.0, &mut in_values.all);
                in_values.is_used.fill(true);
            }
            LinkWeights::Sparse(rows) => {
                for sum in (0..in_sums.is_used.len()).filter(|&it| in_sums.is_used[it]) {
                    // Few of the forms read a sum of a sparse layer, and those are near one another.
                    let slopes = in_sums.row(sum);
                    let Some(first) = slopes.iter().position(|&it| it != 0.0) else { continue };
                    let last = slopes.iter().rposition(|&it| it != 0.0).unwrap_or(first);
                    for &(place, weight) in rows.row(sum) {
                        let all = in_values.row_mut(place)[first..].iter_mut();
                        all.zip(&slopes[first..=last]).for_each(|(all, own)| *all += weight * own);
                    }
                }
            }
        }
    }
}

/// A row for each value or base of a stage, and a column for each form.
#[derive(Clone, Default)]
pub struct Slopes {
    all: Array2<f64>,
    /// The other rows are zero. Behind a sparse layer, most are.
    is_used: Vec<bool>,
}

impl Slopes {
    pub fn zeros(rows: usize, forms: usize) -> Self {
        Self { all: Array2::zeros((rows, forms)), is_used: vec![false; rows] }
    }

    #[inline]
    pub fn row(&self, place: usize) -> &[f64] {
        &self.all.as_slice().expect("it is contiguous")[place * self.all.ncols()..]
            [..self.all.ncols()]
    }

    #[inline]
    pub fn row_mut(&mut self, place: usize) -> &mut [f64] {
        self.is_used[place] = true;
        let forms = self.all.ncols();
        &mut self.all.as_slice_mut().expect("it is contiguous")[place * forms..][..forms]
    }

    fn plus(mut self, other: Self) -> Self {
        self.is_used.fill(true);
        Self { all: self.all + other.all, ..self }
    }
}

/// Affine functions of one stage's values or bases, each in a column.
pub struct Forms {
    pub slopes: Slopes,
    pub offsets: Vec<f64>,
}

impl Forms {
    /// Replaces each value by the one of its lines that makes a form no greater.
    pub fn substitute(&mut self, enclosures: &[Enclosure]) {
        for (place, &Enclosure { below, above, .. }) in enclosures.iter().enumerate() {
            if !self.slopes.is_used[place] {
                continue;
            }
            for (slope, offset) in self.slopes.row_mut(place).iter_mut().zip(&mut self.offsets) {
                let line = if *slope >= 0.0 { below } else { above };
                *offset += *slope * line.offset;
                *slope *= line.slope;
            }
        }
    }

    /// From `count` forms in the values of some stages, forms in the inputs that are nowhere greater.
    /// `substitute` takes the forms from the values of the stage with some number to its bases.
    pub fn back_through(
        stages: &[Stage],
        count: usize,
        given: impl IntoIterator<Item = (usize, Slopes)>,
        mut substitute: impl FnMut(usize, &mut Self),
    ) -> Self {
        let zeros = |stage: usize| Slopes::zeros(stages[stage].columns.len(), count);
        let mut waiting: Vec<Option<Slopes>> = vec![None; stages.len()];
        for (stage, slopes) in given {
            waiting[stage] = Some(waiting[stage].take().into_iter().fold(slopes, Slopes::plus));
        }
        waiting[0].get_or_insert_with(|| zeros(0));
        let mut forms = Self { slopes: Default::default(), offsets: vec![0.0; count] };
        for (index, stage) in stages.iter().enumerate().rev() {
            let Some(slopes) = waiting[index].take() else { continue };
            forms.slopes = slopes;
            substitute(index, &mut forms);
            for link in &stage.links {
                let in_values = waiting[link.stage].get_or_insert_with(|| zeros(link.stage));
                link.pass_back(&forms.slopes, in_values);
            }
        }
        forms
    }

    /// At or below each form, over these values of its variables. Rounding errs by less than
    /// `share` of a sum's terms.
    pub fn least(&self, variables: &[Bound], share: f64) -> Vec<f64> {
        let room = |offset: &f64| offset - share * offset.abs() - UNDERFLOWS;
        let mut sums: Vec<f64> = self.offsets.iter().map(room).collect();
        for (place, &variable) in
            variables.iter().enumerate().filter(|it| self.slopes.is_used[it.0])
        {
            let Enclosure { below, above, .. } = Enclosure::flat(variable).with_room(share, 0.0);
            for (sum, &slope) in sums.iter_mut().zip(self.slopes.row(place)) {
                *sum += slope * if slope >= 0.0 { below.offset } else { above.offset };
            }
        }
        // An overflow on the way leaves no bound.
        sums.into_iter().map(|sum| if sum.is_finite() { sum } else { f64::NEG_INFINITY }).collect()
    }
}
