//! What the bounds need to know of each row of `a` and each column of `b`.

use exactnet_float::{lowest_bit, power_of_two};
use ndarray::Array2;

use crate::product::Stack;
use crate::scales::Place;

/// A summary of some values.
#[derive(Clone, Copy)]
pub(crate) struct Magnitudes {
    pub not_zero: u32,
    pub subnormal: u32,
    pub largest: f64,
    /// The lowest bit that any of them has.
    lowest_bit: i32,
}

impl Magnitudes {
    const NONE: Self =
        Self { not_zero: 0, subnormal: 0, largest: 0.0, lowest_bit: f64::MAX_EXP - 1 };

    /// A power of two that divides each value.
    #[inline]
    pub fn unit(&self) -> f64 {
        power_of_two(self.lowest_bit)
    }

    #[inline]
    fn count(&mut self, x: f64, least_normal: f64) {
        if x != 0.0 {
            self.not_zero += 1;
            self.subnormal += u32::from(x.abs() < least_normal);
            self.largest = if x.abs() > self.largest { x.abs() } else { self.largest };
            self.lowest_bit = self.lowest_bit.min(lowest_bit(x));
        }
    }
}

/// The rows of one stack of matrices, and the columns of another.
pub(crate) struct Lines([Array2<Magnitudes>; 2]);

impl Lines {
    pub fn new([a, b]: [&Stack; 2], least_normals: [f64; 2]) -> Self {
        let mut rows = Array2::from_elem((a.dim().0, a.dim().1), Magnitudes::NONE);
        for (row, values) in rows.iter_mut().zip(a.rows()) {
            values.for_each(|&x| row.count(x, least_normals[0]));
        }
        // This too reads each matrix row by row, as it lies in memory.
        let mut columns = Array2::from_elem((b.dim().0, b.dim().2), Magnitudes::NONE);
        for (mut columns, matrix) in columns.outer_iter_mut().zip(b.outer_iter()) {
            for values in matrix.rows() {
                columns.zip_mut_with(&values, |column, &x| column.count(x, least_normals[1]));
            }
        }
        Self([rows, columns])
    }

    /// An element's row and its column.
    #[inline]
    pub fn at(&self, (matrix, row, column): Place) -> [Magnitudes; 2] {
        [self.0[0][[matrix, row]], self.0[1][[matrix, column]]]
    }
}
