//! The inputs and targets of a network.

use std::cmp::Ordering;

use exactnet_float::{Format, print};
use exactnet_job::{Error, Result, reject};
use rayon::prelude::*;

/// Rows of equal, non-zero length.
#[derive(Clone, Debug)]
pub struct Matrix {
    values: Vec<f64>,
    columns: usize,
}

impl Matrix {
    pub fn new(values: Vec<f64>, columns: usize) -> Result<Self> {
        if columns == 0 || !values.len().is_multiple_of(columns) {
            reject!("{} values do not make rows of {columns} columns", values.len());
        }
        if values.len() / columns > u32::MAX as usize {
            reject!("{} rows are more than the limit, {}", values.len() / columns, u32::MAX);
        }
        Ok(Self { values, columns })
    }

    pub fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    #[inline]
    pub fn row(&self, row: u32) -> &[f64] {
        &self.values[row as usize * self.columns..][..self.columns]
    }

    pub fn into_values(self) -> Vec<f64> {
        self.values
    }

    /// A copy of these rows.
    pub fn select(&self, rows: &[u32]) -> Self {
        Self { values: rows.iter().flat_map(|&row| self.row(row)).copied().collect(), ..*self }
    }

    /// Fails unless every entry is a value of the format that the rule allows.
    pub(crate) fn require(&self, name: &str, format: &Format, rule: Rule) -> Result<()> {
        for (index, &value) in self.values.iter().enumerate() {
            let place = || match self.columns {
                1 => format!("{name}[{index}]"),
                columns => format!("{name}[{}, {}]", index / columns, index % columns),
            };
            if !(rule.allows)(value) {
                reject!("{} is {}; {}", place(), print(value), rule.reason);
            }
            format.require(value, place)?;
        }
        Ok(())
    }

    /// A row as it is written in messages.
    pub fn show(&self, row: u32) -> String {
        match self.row(row) {
            [only] => print(*only),
            values => {
                format!("({})", values.iter().map(|&x| print(x)).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Rule {
    pub allows: fn(f64) -> bool,
    pub reason: &'static str,
}

/// A function from finite inputs to targets that may be infinite. Rows may repeat.
#[derive(Clone, Debug)]
pub struct Table {
    pub inputs: Matrix,
    pub targets: Matrix,
    distinct: Vec<u32>,
}

impl Table {
    pub fn new(inputs: Matrix, targets: Matrix, format: &Format) -> Result<Self> {
        if inputs.rows() != targets.rows() {
            reject!("x has {} rows but y has {}", inputs.rows(), targets.rows());
        }
        if inputs.rows() == 0 {
            reject!("the table is empty; it needs at least one row");
        }
        inputs.require(
            "x",
            format,
            Rule { allows: f64::is_finite, reason: "inputs must be finite" },
        )?;
        let reason = "a target may be infinite, but not NaN";
        targets.require("y", format, Rule { allows: |y| !y.is_nan(), reason })?;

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
        Ok(Self { inputs, targets, distinct })
    }

    /// One row for each distinct input, in ascending order of input.
    pub fn distinct_rows(&self) -> &[u32] {
        &self.distinct
    }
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
