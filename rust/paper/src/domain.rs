use std::borrow::Cow;
use std::fmt::{self, Display};

use exactnet_base::{Result, reject};
use exactnet_construct::exhaustive::Line;
use exactnet_float::{Bound, Format, print};
use exactnet_graph::{Matrix, Table};

/// Intervals of up to this many values are also taken point by point.
const MOST_LISTED: u64 = 1 << 17;

/// A non-empty set of finite inputs.
#[derive(Clone, Debug)]
pub enum Domain {
    Interval(Line),
    /// The inputs of a table whose targets mean nothing.
    Points(Table),
}

impl Domain {
    /// All finite values of the format from `low` to `high`.
    pub fn interval(low: f64, high: f64, format: &Format) -> Result<Self> {
        match Line::between(*format, low, high) {
            Some(line) => Ok(Self::Interval(line)),
            None => reject!("{format} has no finite value from {} to {}", print(low), print(high)),
        }
    }

    /// The rows of `points`, which must be finite values of the format.
    pub fn points(points: Matrix, format: &Format) -> Result<Self> {
        if points.rows() == 0 {
            reject!("the domain is empty; it needs at least one point");
        }
        let targets = Matrix::new(vec![0.0; points.rows()], 1)?;
        Table::new(points, targets, format).map(Self::Points)
    }

    pub fn dimension(&self) -> usize {
        match self {
            Self::Interval(_) => 1,
            Self::Points(table) => table.inputs.columns(),
        }
    }

    /// The points one by one, unless they are too many.
    pub(crate) fn listed(&self, format: &Format) -> Result<Option<Cow<'_, Table>>> {
        match self {
            Self::Points(table) => Ok(Some(Cow::Borrowed(table))),
            Self::Interval(line) if line.count() <= MOST_LISTED => {
                let column = || Matrix::new(line.values().collect(), 1);
                Ok(Some(Cow::Owned(Table::new(column()?, column()?, format)?)))
            }
            Self::Interval(_) => Ok(None),
        }
    }

    /// A bound on every coordinate of every point.
    pub(crate) fn hull(&self) -> Bound {
        (0..self.dimension()).map(|axis| self.projection(axis).hull()).collect()
    }

    /// This coordinate of every point.
    pub(crate) fn projection(&self, axis: usize) -> Line {
        match self {
            Self::Interval(line) => line.clone(),
            Self::Points(table) => {
                let rows = table.distinct_rows().iter();
                Line::of_points(rows.map(|&row| table.inputs.row(row)[axis])).expect("not empty")
            }
        }
    }
}

impl Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Interval(line) => {
                write!(f, "[{}, {}]", print(line.hull().least), print(line.hull().greatest))
            }
            Self::Points(table) => write!(f, "the {} given point(s)", table.distinct_rows().len()),
        }
    }
}
