use std::borrow::Cow;
use std::fmt::{self, Display};

use exactnet_base::{Result, counted, reject};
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
    /// All points whose coordinates lie in these intervals, of which there are two or more.
    Box(Vec<Line>),
}

impl Domain {
    /// All finite values of the format from `low` to `high`.
    pub fn interval(low: f64, high: f64, format: &Format) -> Result<Self> {
        Self::product(&[(low, high)], format)
    }

    /// All points with a coordinate from each of these intervals.
    pub fn product(intervals: &[(f64, f64)], format: &Format) -> Result<Self> {
        let line = |&(low, high)| match Line::between(*format, low, high) {
            Some(line) => Ok(line),
            None => reject!("{format} has no finite value from {} to {}", print(low), print(high)),
        };
        match intervals {
            [] => reject!("the box has no coordinates"),
            [only] => line(only).map(Self::Interval),
            _ => intervals.iter().map(line).collect::<Result<_>>().map(Self::Box),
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
            Self::Box(lines) => lines.len(),
        }
    }

    /// The different intervals of a box, each with the axes that have it. Any other domain is its
    /// own only factor.
    pub(crate) fn factors(&self) -> Vec<(Cow<'_, Self>, Vec<usize>)> {
        let Self::Box(lines) = self else { return vec![(Cow::Borrowed(self), vec![0])] };
        let ends = |&axis: &usize| [lines[axis].hull().least, lines[axis].hull().greatest];
        let mut axes = Vec::from_iter(0..lines.len());
        axes.sort_by(|a, b| ends(a).partial_cmp(&ends(b)).expect("the ends are finite"));
        let factor = |axes: &[usize]| Cow::Owned(Self::Interval(lines[axes[0]].clone()));
        axes.chunk_by(|a, b| ends(a) == ends(b)).map(|axes| (factor(axes), axes.to_vec())).collect()
    }

    /// The point of a box or a line with `x` on this axis, and each other coordinate nearest to zero.
    pub(crate) fn point_on(&self, axis: usize, x: f64) -> Vec<f64> {
        let Self::Box(lines) = self else { return vec![x] };
        let innermost = |line: &Line| 0f64.clamp(line.hull().least, line.hull().greatest);
        let mut point = Vec::from_iter(lines.iter().map(innermost));
        point[axis] = x;
        point
    }

    /// The points one by one, unless they are too many or those of a box.
    pub(crate) fn listed(&self, format: &Format) -> Result<Option<Cow<'_, Table>>> {
        match self {
            Self::Points(table) => Ok(Some(Cow::Borrowed(table))),
            Self::Interval(line) if line.count() <= MOST_LISTED => {
                let column = || Matrix::new(line.values().collect(), 1);
                Ok(Some(Cow::Owned(Table::new(column()?, column()?, format)?)))
            }
            Self::Interval(_) | Self::Box(_) => Ok(None),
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
            Self::Box(lines) => lines[axis].clone(),
            Self::Points(table) => {
                let rows = table.distinct_rows().iter();
                Line::of_points(rows.map(|&row| table.inputs.row(row)[axis])).expect("not empty")
            }
        }
    }
}

impl Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let show =
            |Bound { least, greatest, .. }| format!("[{}, {}]", print(least), print(greatest));
        match self {
            Self::Interval(line) => f.write_str(&show(line.hull())),
            Self::Box(lines) if self.factors().len() == 1 => {
                write!(f, "{}^{}", show(self.hull()), lines.len())
            }
            Self::Box(lines) => {
                write!(f, "the given box of {} ranges within {}", lines.len(), show(self.hull()))
            }
            Self::Points(table) => {
                write!(f, "the {}", counted(table.distinct_rows().len(), "given point"))
            }
        }
    }
}
