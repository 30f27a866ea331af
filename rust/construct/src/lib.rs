//! Searches for a network that returns a table's targets in every execution of a scope.
//!
//! Nothing is trained. Two facts make the order of summation irrelevant. Zeros add exactly, so a
//! neuron with one non-zero product has no order. And a sum of terms of one sign is zero only if
//! all of them are. `docs/proofs/construction.md` describes the stages.
//!
//! [`construct`] hands the network that it finds to the prover, which knows nothing of the search.
//!
//! ```
//! use exactnet_activation::{Activation, Function};
//! use exactnet_construct::{Layout, construct};
//! use exactnet_float::Format;
//! use exactnet_base::Progress;
//! use exactnet_graph::{Matrix, Table};
//! use exactnet_sum::Scope;
//!
//! let (format, progress) = (Format::FLOAT8_E5M2, Progress::default());
//! let relu = Activation::correctly_rounded(Function::Relu, format, &progress)?;
//! let (x, y) = (Matrix::new(vec![1.0, 2.0], 1)?, Matrix::new(vec![7.0, -3.0], 1)?);
//! let table = Table::new(x, y, &format)?;
//! let network = construct(&table, &relu, &Scope::ANY_ORDER, Layout::Sparse, &progress)?;
//! assert_eq!((network.inputs(), network.outputs()), (1, 1));
//! # Ok::<(), exactnet_base::Error>(())
//! ```

mod blueprint;
mod candidates;
mod chains;
mod circuit;
mod compact;
mod compare;
mod context;
mod damp;
mod emit;
pub mod exhaustive;
mod fit;
mod flags;
mod landmarks;
mod layout;
mod overflow;
mod partition;
mod peaks;
mod points;
mod refusal;
mod search;
mod select;
mod separate;
mod sets;
mod sparse;
mod task;
mod trees;
mod windows;

use exactnet_base::Error;
use exactnet_graph::{Table, show_point};

pub use blueprint::{Blueprint, Designer, Targets, features};
pub use landmarks::PROBES;
pub use layout::Layout;
pub use overflow::overflow_remark;
pub use partition::{Condition, Leaf};
pub use separate::Feature;
pub use task::{MOST_SAMPLED_POINTS, construct};

/// What a construction made, or the pair of rows that stopped it.
pub type Built<T> = Result<T, UnseparatedPair>;

/// Two rows of a table that must be distinguished, and for which no neuron was found.
#[derive(Clone, Copy, Debug)]
pub struct UnseparatedPair {
    pub rows: [u32; 2],
}

impl UnseparatedPair {
    pub(crate) fn failure(self, table: &Table) -> Error {
        let [a, b] = self.rows.map(|row| table.inputs.show(row));
        failure!(
            Separate,
            "found no neuron that distinguishes {a} from {b} and is finite at every input"
        )
    }
}

/// Two inputs, as they follow "distinguishes" in a message.
pub fn show_pair([a, b]: &[Vec<f64>; 2]) -> String {
    format!("{} from {}", show_point(a), show_point(b))
}

/// The error with which a stage gives up. Its message follows "the ... stage".
macro_rules! failure {
    ($stage:ident, $($reason:tt)*) => {{
        let (stage, reason) = (exactnet_base::ConstructionStage::$stage, format!($($reason)*));
        exactnet_base::Error::Construction { stage, reason }
    }};
}
use failure;

/// The items in ascending order, each once.
fn distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort_unstable();
    items.dedup();
    items
}
