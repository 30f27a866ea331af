//! The inputs and targets of a network.

use std::borrow::Cow;
use std::cmp::Ordering;

use exactnet_base::{Error, Result, reject};
use exactnet_float::Format;
use rayon::prelude::*;

use crate::matrix::Rule;
use crate::{Matrix, Spans};

const FINITE: Rule = Rule { allows: f64::is_finite, reason: "inputs must be finite" };

/// Finite inputs, each with the outputs that a network must return there: its *targets*.
///
/// A target may be infinite, but not NaN. Rows may repeat, if they agree.
///
/// ```
/// # use exactnet_float::Format;
/// # use exactnet_base::Error;
/// # use exactnet_graph::{Matrix, Table};
/// let column = |values: [f64; 3]| Matrix::new(values.to_vec(), 1);
/// let table = Table::new(column([2.0, 1.0, 2.0])?, column([5.0, 6.0, 5.0])?, &Format::FLOAT16)?;
/// assert_eq!(table.point_count(&Format::FLOAT16), 2);
///
/// let clash = Table::new(table.inputs, column([5.0, 6.0, 7.0])?, &Format::FLOAT16);
/// assert!(matches!(clash, Err(Error::Conflict { rows: [0, 2], .. })));
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Table {
    pub inputs: Matrix,
    pub targets: Matrix,
    distinct: Vec<u32>,
    /// In a table of pieces, each row stands for all values from its input to this one.
    last_inputs: Option<Matrix>,
}

impl Table {
    pub fn new(inputs: Matrix, targets: Matrix, format: &Format) -> Result<Self> {
        if inputs.rows() != targets.rows() {
            reject!(
                "x has {} rows but y has {}; each needs one row per point",
                inputs.rows(),
                targets.rows()
            );
        }
        if inputs.rows() == 0 {
            reject!("the table is empty; it needs at least one row");
        }
        inputs.require("x", format, FINITE)?;
        require_targets(&targets, "y", format)?;

        let mut distinct: Vec<u32> = (0..inputs.rows() as u32).collect();
        distinct.par_sort_by(|&a, &b| {
            inputs.row(a).partial_cmp(inputs.row(b)).unwrap_or(Ordering::Equal)
        });
        let same_input = |a: u32, b: u32| inputs.row(a) == inputs.row(b);
        let clash = |pair: &&[u32]| {
            same_input(pair[0], pair[1]) && targets.row(pair[0]) != targets.row(pair[1])
        };
        if let Some(pair) = distinct.windows(2).find(clash) {
            return Err(conflict(&inputs, &targets, pair[0], pair[1]));
        }
        distinct.dedup_by(|a, b| same_input(*a, *b));
        Ok(Self { inputs, targets, distinct, last_inputs: None })
    }

    /// A step function of one input. Row `i` of `targets` is for the finite values from
    /// `breakpoints[i − 1]` to just below `breakpoints[i]`, as far as they lie from `low` to
    /// `high`.
    pub fn of_pieces(
        breakpoints: &[f64],
        targets: Matrix,
        (low, high): (f64, f64),
        format: &Format,
    ) -> Result<Self> {
        require_targets(&targets, "values", format)?;
        if targets.rows() != breakpoints.len() + 1 || !breakpoints.is_sorted_by(|a, b| a < b) {
            reject!("the breakpoints must ascend, and be one fewer than the values");
        }
        let (first, last) = format.ranks_between(low, high).into_inner();
        let starts = breakpoints.iter().map(|&x| *format.ranks_between(x, f64::INFINITY).start());
        let starts = [first].into_iter().chain(starts).chain([last + 1]);
        let starts: Vec<i64> = starts.map(|rank| rank.min(last + 1).max(first)).collect();
        let pieces = (0..).zip(starts.windows(2)).filter(|(_, ends)| ends[0] < ends[1]);
        let (rows, firsts, lasts): (Vec<u32>, Vec<f64>, Vec<f64>) = pieces
            .map(|(row, ends)| (row, format.at_rank(ends[0]), format.at_rank(ends[1] - 1)))
            .collect();
        Self::new(Matrix::new(firsts, 1)?, targets.select(&rows), format)?.reaching(lasts, format)
    }

    /// The table in which each row's one input begins a piece, which ends at its value in `lasts`.
    pub fn reaching(self, lasts: Vec<f64>, format: &Format) -> Result<Self> {
        let (firsts, lasts) = (self.inputs.values(), Matrix::new(lasts, 1)?);
        lasts.require("x", format, FINITE)?;
        let pairs = || firsts.iter().zip(lasts.values());
        if self.inputs.columns() != 1
            || firsts.len() != lasts.rows()
            || pairs().any(|(first, last)| first > last)
            || pairs().zip(&firsts[1..]).any(|((_, last), next)| last >= next)
        {
            reject!("the pieces of a table must ascend along one input, and not overlap");
        }
        Ok(Self { last_inputs: Some(lasts), ..self })
    }

    pub fn has_pieces(&self) -> bool {
        self.last_inputs.is_some()
    }

    pub fn spans(&self) -> Spans<'_> {
        Spans { low: &self.inputs, high: self.last_inputs.as_ref().unwrap_or(&self.inputs) }
    }

    /// The number of distinct inputs.
    pub fn point_count(&self, format: &Format) -> u64 {
        let size = |&row: &u32| {
            let span = self.spans().at(row, 0);
            format.rank(span.greatest).abs_diff(format.rank(span.least)) + 1
        };
        self.distinct.iter().map(size).sum()
    }

    /// A part of the table, as points. Of piece `i`, rows `2i` and `2i + 1` are the two ends.
    pub fn ends(&self, format: &Format) -> Result<Cow<'_, Self>> {
        if !self.has_pieces() {
            return Ok(Cow::Borrowed(self));
        }
        let ends = self.distinct.iter().map(|&row| self.spans().at(row, 0));
        let inputs = Matrix::new(ends.flat_map(|span| [span.least, span.greatest]).collect(), 1)?;
        let rows: Vec<u32> = self.distinct.iter().flat_map(|&row| [row; 2]).collect();
        Self::new(inputs, self.targets.select(&rows), format).map(Cow::Owned)
    }

    /// One row for each distinct input, in ascending order of input.
    pub fn distinct_rows(&self) -> &[u32] {
        &self.distinct
    }
}

fn require_targets(targets: &Matrix, name: &str, format: &Format) -> Result<()> {
    let reason = "a target may be infinite, but not NaN";
    targets.require(name, format, Rule { allows: |y| !y.is_nan(), reason })
}

fn conflict(inputs: &Matrix, targets: &Matrix, a: u32, b: u32) -> Error {
    let (first, second) = (inputs.show(a), inputs.show(b));
    let cause = if first == second {
        format!("the input {first} has two targets")
    } else {
        format!("{first} and {second} are one input, as -0 equals +0, but have two targets")
    };
    let message =
        format!("{cause}: y[{a}] is {} and y[{b}] is {}", targets.show(a), targets.show(b));
    Error::Conflict { rows: [a as usize, b as usize], message }
}
