use exactnet_base::{Result, reject};
use exactnet_float::{Bound, Format, print};

/// Rows of equal, non-zero length, such as a network's inputs with one point to a row.
///
/// ```
/// # use exactnet_graph::Matrix;
/// let points = Matrix::new(vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 2)?;
/// assert_eq!((points.rows(), points.row(1)), (3, &[3.0, 4.0][..]));
/// # Ok::<(), exactnet_base::Error>(())
/// ```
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

    pub fn values(&self) -> &[f64] {
        &self.values
    }

    pub fn into_values(self) -> Vec<f64> {
        self.values
    }

    /// A copy of these rows.
    pub fn select(&self, rows: &[u32]) -> Self {
        Self { values: rows.iter().flat_map(|&row| self.row(row)).copied().collect(), ..*self }
    }

    /// Fails unless every entry is a value of the format that the rule allows.
    #[inline]
    pub(crate) fn require(&self, name: &str, format: &Format, rule: Rule) -> Result<()> {
        if *format == Format::FLOAT64 && self.values.iter().copied().all(rule.allows) {
            return Ok(());
        }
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
        show_point(self.row(row))
    }
}

/// A point as it is written in messages. Of more than 16 values, only the ends are shown.
pub fn show_point(point: &[f64]) -> String {
    let list = |values: &[f64]| values.iter().map(|&x| print(x)).collect::<Vec<_>>().join(", ");
    match point.len() {
        1 => list(point),
        0 | 2..=16 => format!("({})", list(point)),
        n => format!("({}, ..., {})", list(&point[..3]), list(&point[n - 3..])),
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Rule {
    pub allows: fn(f64) -> bool,
    pub reason: &'static str,
}

/// A box of inputs for each row: all values from `low` to `high` in each column.
#[derive(Clone, Copy)]
pub struct Spans<'a> {
    pub low: &'a Matrix,
    pub high: &'a Matrix,
}

impl<'a> Spans<'a> {
    pub fn of_points(points: &'a Matrix) -> Self {
        Self { low: points, high: points }
    }

    #[inline]
    pub fn at(&self, row: u32, column: usize) -> Bound {
        Bound::between(self.low.row(row)[column], self.high.row(row)[column])
    }

    /// The hull of each column over some rows.
    pub fn extents(&self, rows: &[u32]) -> Vec<Bound> {
        let [mut least, mut greatest] =
            [f64::INFINITY, f64::NEG_INFINITY].map(|end| vec![end; self.low.columns()]);
        for &row in rows {
            for (end, &x) in least.iter_mut().zip(self.low.row(row)) {
                *end = if x < *end { x } else { *end };
            }
            for (end, &x) in greatest.iter_mut().zip(self.high.row(row)) {
                *end = if x > *end { x } else { *end };
            }
        }
        std::iter::zip(least, greatest).map(|(low, high)| Bound::between(low, high)).collect()
    }
}
