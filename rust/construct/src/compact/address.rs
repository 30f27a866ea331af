//! The address of a point: bits that distinguish it from every other point of the table.

use exactnet_base::Result;
use exactnet_float::Bound;

use super::axis::Axis;
use super::logic::{Bit, Logic};
use crate::circuit::Node;
use crate::failure;
use crate::points::Points;

/// Bits, lowest first, and the word that they spell at each point.
pub struct Address {
    pub bits: Vec<Bit>,
    pub words: Vec<u64>,
}

impl Address {
    /// The addresses of the inputs, side by side.
    pub fn of_points(logic: &mut Logic, points: &Points) -> Result<Self> {
        let mut address = Self { bits: Vec::new(), words: vec![0; points.all().len()] };
        for axis in 0..points.table.inputs.columns() {
            let mut values: Vec<Bound> = points.all().map(|point| points.at(point, axis)).collect();
            values.sort_by(|a, b| a.least.total_cmp(&b.least));
            values.dedup();
            let input = Axis { input: Node::input(axis), values: &values };
            let own = input.address(logic, address.words.len())?;
            if address.bits.len() + own.bits.len() >= u64::BITS as usize {
                return Err(failure!(Address, "needs over 63 bits to number the inputs' values"));
            }
            let place = |x: Bound| values.partition_point(|value| value.least < x.least);
            address.refine(own.bits, |point| own.words[place(points.at(point as u32, axis))]);
        }
        Ok(address)
    }

    /// Adds lower bits, which spell `word(i)` at point `i`.
    pub fn refine(&mut self, bits: Vec<Bit>, word: impl Fn(usize) -> u64) {
        for (point, old) in self.words.iter_mut().enumerate() {
            *old = *old << bits.len() | word(point);
        }
        self.bits.splice(..0, bits);
    }
}
