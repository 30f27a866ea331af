//! Checks of what the constructor finds, so that no proof about an activation rests on its search.
//!
//! Every table on a domain has a network, under every order, if all of this holds:
//!
//! 1. Each point meets the conditions of its own leaf, and of no other ([`cells`]).
//! 2. Each cut's comparator is the signal on one side and zero on the other ([`parts`]).
//! 3. A selector has its levels if none of its comparators is on, and is otherwise zero.
//! 4. Output weights turn those levels into any value.
//!
//! All hidden values are finite, so the zero weights between the parts add exact zeros.

mod cells;
mod parts;
#[cfg(test)]
#[path = "../../tests/unit/check.rs"]
mod tests;

pub use cells::Cells;
use exactnet_activation::Activation;
use exactnet_base::{ConstructionStage, Error, Progress, Result};
use exactnet_construct::{Designer, Targets};
use exactnet_float::{Bound, Overflow};
use exactnet_graph::Table;

use self::parts::Parts;

/// Succeeds if any targets have a network, on the product of some copies of each table's inputs.
/// A leaf of that product has the conditions of one leaf of each factor.
pub fn build_any_on_points(
    factors: &[(&Table, usize)],
    activation: &Activation,
    progress: &Progress,
) -> Result<()> {
    let targets = &all_targets(activation);
    let designer = Designer::new(activation, targets, progress)?;
    let (mut cuts, mut fan_in) = (Vec::new(), 0);
    for &(table, copies) in factors {
        let (features, leaves) = designer.leaves(table)?;
        let cells = Cells { table, features: &features, progress };
        cuts.extend(cells.sides_of_cuts(&leaves));
        fan_in += copies * leaves.iter().map(|leaf| leaf.conditions.len()).fold(1, usize::max);
        require(
            cells.enclose(activation, activation.format().finite())? && cells.isolate(&leaves)?,
        )?;
    }
    let (cuts, blueprint) = (&cuts, &designer.blueprint(&cuts, fan_in)?);
    require(Parts { blueprint, activation, progress }.serve(cuts, fan_in, targets)?)
}

/// The same for copies of a line with a first-layer neuron between each two neighbours, whose results
/// on its two sides lie within those of one of `cuts`. A leaf then has two conditions for each copy.
pub fn build_any_from_cuts(
    cuts: &[[Bound; 2]],
    copies: usize,
    activation: &Activation,
    progress: &Progress,
) -> Result<()> {
    let targets = &all_targets(activation);
    let blueprint = &Designer::new(activation, targets, progress)?.blueprint(cuts, 2 * copies)?;
    require(Parts { blueprint, activation, progress }.serve(cuts, 2 * copies, targets)?)
}

fn require(has_passed: bool) -> Result<()> {
    let reason = "could not prove the parts that were found".to_owned();
    has_passed.then_some(()).ok_or(Error::Construction { stage: ConstructionStage::Verify, reason })
}

/// Zero needs no weight, and a negative target takes the negated weights of a positive one.
fn all_targets(activation: &Activation) -> Targets {
    let format = activation.format();
    // A saturating format may encode an infinity, but no sum produces one.
    let saturates = format.overflow() == Overflow::Saturate;
    let top = if saturates { format.greatest() } else { format.top() };
    if activation.is_tabulated() {
        return Targets { values: format.values_at(1..=format.rank(top)), powers: Vec::new() };
    }
    // The values are too many to try, but powers of two scale exactly: a level of 1 or less emits
    // the lesser targets, and one of 1 or more the greater.
    let least = (16.0 * format.least_normal() / format.greatest()).clamp(1.0 / 16.0, 1.0);
    Targets {
        values: vec![top],
        powers: vec![Bound::between(least, 1.0), Bound::between(1.0, 16.0)],
    }
}
