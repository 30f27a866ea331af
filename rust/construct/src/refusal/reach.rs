//! Tables that an arithmetic rules out, whatever the activation.

use std::collections::HashMap;

use exactnet_base::{Error, Result};
use exactnet_float::{Arithmetic, Format, Overflow, print};
use exactnet_graph::Table;
use exactnet_sum::Scope;

use crate::{failure, show_pair};

/// Fails if a target is an infinity that no sum overflows to.
pub fn require_reachable_targets(table: &Table, format: &Format, scope: &Scope) -> Result<()> {
    let infinities = [f64::INFINITY, f64::NEG_INFINITY].into_iter();
    for target in infinities.filter(|target| table.targets.values().contains(target)) {
        let mut modes = scope.stated_arithmetics().into_iter().map(|it| it.rounding);
        let cause = match modes.find(|mode| mode.stays_finite(target < 0.0)) {
            Some(mode) => format!("with rounding {mode}"),
            None if format.overflow() == Overflow::Saturate => format!("in {format}"),
            None => continue,
        };
        return Err(failure!(
            Emit,
            "cannot produce the target {}: {cause}, a sum that overflows becomes {}",
            print(target),
            print(format.greatest().copysign(target)),
        ));
    }
    Ok(())
}

/// Fails if two inputs with different targets are rounded to the same operands.
pub fn require_distinct_operands(table: &Table, format: &Format, scope: &Scope) -> Result<()> {
    let precision = scope.plainest().precision(format)?;
    let Some(operands) = precision.operands else { return Ok(()) };
    let mut seen = HashMap::new();
    for &row in table.distinct_rows() {
        let rounded = table.inputs.row(row).iter().map(|&x| (precision.operand(x) + 0.0).to_bits());
        let other = *seen.entry(rounded.collect::<Vec<_>>()).or_insert(row);
        if table.targets.row(other) != table.targets.row(row) {
            let pair = [other, row].map(|row| table.inputs.row(row).to_vec());
            let message = format!(
                "no network reproduces this table: rounding to {operands} operands makes it \
                 impossible to distinguish {}, and these inputs have different targets",
                show_pair(&pair),
            );
            return Err(Error::NotRepresentable { pair, message });
        }
    }
    Ok(())
}
