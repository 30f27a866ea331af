//! Points on one axis through the origin, where every neuron acts as if it had one input.

use exactnet_graph::Table;

/// The one axis through the origin on which two different points both lie, if there is one.
pub fn common_axis([a, b]: [&[f64]; 2]) -> Option<usize> {
    let axis = a.iter().zip(b).position(|(a, b)| a != b)?;
    (is_on_axis(a, axis) && is_on_axis(b, axis)).then_some(axis)
}

fn is_on_axis(point: &[f64], axis: usize) -> bool {
    point.iter().enumerate().all(|(other, &x)| other == axis || x == 0.0)
}

/// The distinct rows that lie on an axis, ascending.
pub fn rows_on_axis(table: &Table, axis: usize) -> impl Iterator<Item = u32> + Clone {
    table
        .distinct_rows()
        .iter()
        .copied()
        .filter(move |&row| is_on_axis(table.inputs.row(row), axis))
}
