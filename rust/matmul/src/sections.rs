//! A large product in sections, so that only a few elements have their bounds in memory at once.

use std::ops::Range;

use ndarray::s;

use crate::product::Stack;
use crate::{Product, Scales};

const MOST_ELEMENTS: usize = 1 << 17;

/// Some matrices, rows and columns of a result.
#[derive(Clone)]
pub(crate) struct Section([Range<usize>; 3]);

impl Section {
    fn cut(self, sections: &mut Vec<Self>) {
        let [count, m, n] = self.0.each_ref().map(Range::len);
        if count * m * n <= MOST_ELEMENTS {
            return sections.push(self);
        }
        // Each section reads its operands anew, and a square one has the fewest.
        let axis = if count > 1 { 0 } else { 1 + usize::from(n > m) };
        let Range { start, end } = self.0[axis];
        for half in [start..start.midpoint(end), start.midpoint(end)..end] {
            let mut part = self.clone();
            part.0[axis] = half;
            part.cut(sections);
        }
    }
}

impl Product {
    /// They cover each element once.
    pub(crate) fn sections(&self) -> Vec<Section> {
        let ((count, m, n), mut sections) = (self.shape(), Vec::new());
        Section([0..count, 0..m, 0..n]).cut(&mut sections);
        sections
    }

    /// One element, as a section.
    pub(crate) fn alone(&self, element: usize) -> Self {
        self.section(&Section(<[usize; 3]>::from(self.place(element)).map(|it| it..it + 1))).0
    }

    /// The section as a product, whose elements have the same bounds there as here. And the number
    /// that each of them has here.
    pub(crate) fn section(&self, Section(ranges): &Section) -> (Self, Vec<usize>) {
        let ((_, m, n), [matrices, rows, columns]) = (self.shape(), ranges);
        let of_rows = |it: &Stack| it.clone().slice_move(s![matrices.clone(), rows.clone(), ..]);
        let of_columns =
            |it: &Stack| it.clone().slice_move(s![matrices.clone(), .., columns.clone()]);
        let of_bias = |it: &Stack| match it.dim().1 {
            1 => of_columns(it),
            _ => of_rows(it).slice_move(s![.., .., columns.clone()]),
        };
        let of_scales = |it: &Scales| Scales { a: of_rows(&it.a), b: of_columns(&it.b), ..*it };
        let product = Self {
            a: of_rows(&self.a),
            b: of_columns(&self.b),
            bias: self.bias.as_ref().map(of_bias),
            scales: self.scales.as_ref().map(of_scales),
            elements_of_whole: Some(self.elements()),
            ..*self
        };
        let starts =
            matrices.clone().flat_map(|it| rows.clone().map(move |row| (it * m + row) * n));
        (product, starts.flat_map(|start| start + columns.start..start + columns.end).collect())
    }
}
