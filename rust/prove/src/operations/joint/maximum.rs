//! The rules of the greatest of some values, which rounds nothing.

use exactnet_base::Result;
use exactnet_float::Bound;
use exactnet_graph::{Maximum, Node};

use super::tangents::Tangents;
use super::{Joint, Run};
use crate::allowance::Allowance;
use crate::domains::lines::line::{FEW_ROUNDINGS, Line};

impl Joint for Maximum {
    fn results(&self, _: &Run, x: &[f64], y: &mut Vec<f64>) -> Result<()> {
        y.extend(x.chunks(self.length).map(greatest));
        Ok(())
    }

    fn ranges(&self, allowance: &Allowance, _: &Node, x: &[Bound]) -> Vec<Bound> {
        // ONNX Runtime's pooling starts from the least finite value, and returns that for `−∞`.
        let start = match allowance.is_deployed {
            true => -allowance.roundings.format().greatest(),
            false => f64::NEG_INFINITY,
        };
        let of_row = |row: &[Bound]| {
            if row.iter().any(|it| it.nan_possible) {
                return Bound::ANYTHING;
            }
            let end =
                |end: fn(&Bound) -> f64| row.iter().map(end).fold(f64::NEG_INFINITY, f64::max);
            allowance
                .roundings
                .flushable(Bound::between(end(|it| it.least), end(|it| it.greatest).max(start)))
        };
        x.chunks(self.length).map(of_row).collect()
    }

    /// The result is at least the leading value, and at most the chord of that value's maximum with
    /// the greatest that any other can be.
    fn tangents(&self, allowance: &Allowance, _: &Node, x: &[Bound], tangents: &mut Tangents) {
        for (start, row) in (0..).step_by(self.length).zip(x.chunks(self.length)) {
            let rank = |&at: &usize| row[at].least.midpoint(row[at].greatest);
            let leader = (0..row.len()).max_by(|a, b| rank(a).total_cmp(&rank(b))).unwrap_or(0);
            let others = (0..row.len()).filter(|&at| at != leader).map(|at| row[at].greatest);
            let (own, rival) = (row[leader], others.fold(f64::NEG_INFINITY, f64::max));
            let flushed =
                allowance.roundings.flushing_distance(own.hull(Bound::of(rival.max(own.least))));
            if rival <= own.least {
                tangents.push_linear([(start + leader, 1.0)], flushed);
                continue;
            }
            let slope =
                if rival < own.greatest { (own.greatest - rival) / own.width() } else { 0.0 };
            let room = flushed + FEW_ROUNDINGS * (own.magnitude() + rival.abs());
            let above = Line { slope, offset: rival - slope * own.least + room };
            tangents.push(
                [(start + leader, 1.0)],
                [Line { slope: 1.0, offset: -flushed }, above],
                false,
            );
        }
    }

    fn is_curved(&self) -> bool {
        true
    }
}

/// NaN if any is.
pub fn greatest(row: &[f64]) -> f64 {
    row.iter().fold(f64::NEG_INFINITY, |best, &x| if x > best || x.is_nan() { x } else { best })
}
