//! The look-up: a matrix of weights with one cell for each point.
//!
//! The address's high bits switch on one row, and its low bits open one column's gate. That gate
//! reads every row, so it passes on the weight in the point's cell. A *plane* is one such matrix,
//! with a gate for each column. Several planes can share the rows and the columns' truth values.

use exactnet_base::Result;
use rayon::prelude::*;

use super::address::Address;
use super::logic::{Logic, Test, mismatches};
use crate::circuit::{Node, last_layer};
use crate::{distinct, failure};

/// Rows and columns together may be this many times the square root of the points. Points that are
/// scattered over several inputs need about a row each, which is no longer compact.
const MOST_WIDTH: usize = 16;

pub struct Lookup {
    /// For each row, the truth value that is on in it.
    rows: Vec<Node>,
    /// For each column, the truth value that is on outside it.
    closed: Vec<Node>,
    /// Each point's row and column.
    cells: Vec<[usize; 2]>,
}

impl Lookup {
    /// Rows and columns for a look-up that will be read `planes` times.
    pub fn new(logic: &mut Logic, address: &Address, planes: usize) -> Result<Self> {
        let Address { bits, words } = address;
        let split = |low: usize, word: u64| [word >> low, word & ((1 << low) - 1)];
        let used = |low| [0, 1].map(|side| distinct(words.iter().map(|&it| split(low, it)[side])));
        // One layer contains the rows and the columns, and the next each column's planes.
        let cost = |[rows, columns]: &[Vec<u64>; 2]| {
            (rows.len() + columns.len()).pow(2) + (planes * columns.len()).saturating_pow(2)
        };
        let options: Vec<_> =
            (0..=bits.len()).into_par_iter().map(|low| (low, used(low))).collect();
        let widths = options.iter().map(|(_, [rows, columns])| rows.len() + columns.len());
        let narrowest = widths.fold(usize::MAX, usize::min);
        if narrowest > MOST_WIDTH * words.len().isqrt() {
            let points = words.len();
            return Err(failure!(
                LookUp,
                "needs {narrowest} rows and columns for {points} points, which fill no grid"
            ));
        }
        let best = options.into_iter().min_by_key(|(_, used)| cost(used));
        let (low, used) = best.expect("there is a split");

        // With all bits in one layer, the prover can halve the points bit by bit from there.
        let ready = last_layer(bits.as_flattened());
        let bits = Vec::from_iter(bits.iter().map(|bit| bit.map(|it| logic.delay(it, ready))));
        let (column_bits, row_bits) = bits.split_at(low);
        let outside_row: Vec<_> = used[0].iter().map(|&it| mismatches(row_bits, it)).collect();
        let outside_column: Vec<_> =
            used[1].iter().map(|&it| mismatches(column_bits, it)).collect();
        let layer = (logic.earliest(Test::AllOff, &outside_row)?)
            .max(logic.earliest(Test::AnyOn, &outside_column)?);
        let cell = |&word: &u64| {
            [0, 1].map(|side| used[side].partition_point(|&other| other < split(low, word)[side]))
        };
        Ok(Self {
            rows: logic.test(Test::AllOff, &outside_row, layer)?,
            closed: logic.test(Test::AnyOn, &outside_column, layer)?,
            cells: words.iter().map(cell).collect(),
        })
    }

    /// The layer of the rows and columns.
    pub fn layer(&self) -> usize {
        self.rows[0].layer
    }

    /// One plane: gates of which at most one is not zero. At a point, it passes the signal's level
    /// times the point's `weight`. A column in which no point has a weight gets no gate.
    pub fn plane(&self, logic: &mut Logic, weight: impl Fn(usize) -> Option<f64>) -> Vec<Node> {
        let mut columns = vec![Vec::new(); self.closed.len()];
        for (point, &[row, column]) in self.cells.iter().enumerate() {
            columns[column].extend(weight(point).map(|weight| (self.rows[row], weight)));
        }
        let used = columns.into_iter().zip(&self.closed).filter(|(terms, _)| !terms.is_empty());
        used.map(|(terms, &closed)| logic.gate.add(logic, terms, 0.0, closed)).collect()
    }
}
