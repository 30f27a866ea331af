//! The compact layout, whose width grows as the square root of the points.
//!
//! The network works as a memory does. `docs/proofs/construction.md` follows an example.
//!
//! 1. It turns the point into an [`address`], one input or [`axis`] at a time. Comparators find the
//!    input's group ([`groups`]) and then its [`position`] in the group. Meanwhile a [`track`] of
//!    neurons carries the input itself forward, since a layer can read only the one before it.
//! 2. The address chooses a row and a column of a matrix of weights ([`lookup`]).
//! 3. The weight there is the target itself ([`direct`]), or encodes some bits of it ([`digits`]),
//!    from which the target is added up ([`powers`]).
//!
//! All three steps are made of [`logic`] on truth values and of [`gate`]s.

mod address;
mod axis;
mod carriers;
mod carry;
mod copies;
mod cost;
mod digits;
mod direct;
mod gate;
mod groups;
mod logic;
mod lookup;
mod position;
mod powers;
mod track;
mod tracks;

use exactnet_base::Result;
use exactnet_graph::Network;

use self::address::Address;
use self::gate::Gate;
use self::logic::Logic;
use crate::compare::Signal;
use crate::context::Context;
use crate::failure;
use crate::points::Points;
use crate::task::Task;

/// Builds the compact network. The table's rows must not all have the same target.
pub fn build(Task { table, activation, scope, progress, .. }: Task) -> Result<Network> {
    if activation.is_sampled() {
        return Err(failure!(Carry, "needs the activation's range, which samples do not give"));
    }
    let context = Context::new(activation, scope, progress)?;
    let points = Points { table, any_targets: false };
    let signal = Signal::find(&context)?;
    let gate = Gate::find(&context, signal.level)?;
    let mut logic = Logic::new(&context, &signal, &gate, table.inputs.columns());
    let address = Address::of_points(&mut logic, &points)?;
    let write =
        if direct::applies(&context, &gate, &points) { direct::write } else { powers::write };
    let outputs = write(&mut logic, &address, &points)?;
    Network::new(logic.circuit.finish_for(&outputs), activation.clone())
}
