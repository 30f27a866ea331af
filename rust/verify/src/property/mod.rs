//! Properties of a network: that no input in a box, in no execution, meets some linear conditions.

mod branch;
mod classes;
mod examine;
mod inequality;
mod part;
mod violation;

pub use branch::{Case, PropertyVerdict, Stop, verify_property};
pub use classes::{ClassVerdict, verify_classes};
pub use inequality::Inequality;
pub(crate) use violation::Violation;
