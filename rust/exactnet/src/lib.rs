//! Floating-point neural networks, to the bit.
//!
//! ```
//! use exactnet::{Activation, Backend, Format, Function, Matrix, Progress, Scope, Table};
//!
//! let (format, progress) = (Format::FLOAT16, Progress::default());
//! let x = Matrix::new(vec![-1.0, 0.0, 65504.0], 1)?;
//! let y = Matrix::new(vec![3.0, f64::INFINITY, -0.5], 1)?;
//! let table = Table::new(x, y, &format)?;
//! let gelu = Activation::correctly_rounded(Function::Gelu, format, &progress)?;
//! let backend = Backend::fastest();
//! let layout = exactnet::Layout::Sparse;
//! let network = exactnet::construct(&table, &gelu, &Scope::PORTABLE, layout, &progress)?;
//!
//! let outputs = network.evaluate(&table.inputs, &Default::default(), 0, backend, &progress)?;
//! assert_eq!(outputs.into_values(), [3.0, f64::INFINITY, -0.5]);
//! # Ok::<(), exactnet::Error>(())
//! ```

mod construct;
mod distinguish;
mod domain;
mod finding;
mod overflow;
pub mod paper;
mod reach;
mod refusal;
mod sweep;
mod tolerance;
mod universal;
mod widest;

pub use construct::construct;
pub use distinguish::{Distinguishability, Separation, Separator, require_ranges};
pub use domain::Domain;
pub use exactnet_activation::{
    Activation, Formula, Function, Kernel, Member, NamedCall, Perturbation, RealFunction,
    Tolerance, audit, probe_inputs,
};
pub use exactnet_analysis::{Binade, Step, count_separating, find_separating, list_separating};
pub use exactnet_construct::Layout;
pub use exactnet_float::simd::{
    Backend, Element, F32Subset, Operation, reset_environment, with_default_environment,
    with_flushing,
};
pub use exactnet_float::{
    Bound, Datapath, Encoding, Engine, Format, FormatLayout, Operator, Overflow, Rounding,
    bracket_ratio, print,
};
pub use exactnet_job::{ConstructionStage, Error, Progress, Result, exceed};
pub use exactnet_matmul::{MatmulBox, Product, RevealedMatmul, Tile, Violation, reveal_matmul};
pub use exactnet_network::{
    Layer, Matrix, Network, NetworkStep, Table, Tensor, Trees, activation_from_bytes,
    activation_to_bytes, load_activation, read_file, read_tensors, save_bytes,
};
pub use exactnet_reduction::{BiasPosition, Execution, Narrowed, Order, Scope, Tree};
pub use exactnet_sums::{Enumeration, Estimate, Found, Revealed, Sum, reveal_order};
pub use exactnet_verify::{
    Case, ClassVerdict, Counterexample, Difference, Doubt, Inequality, PropertyVerdict, Stop,
    Verdict, box_bounds, find_difference, find_difference_in_box, output_bounds, verify,
    verify_classes, verify_property,
};
pub use finding::{Finding, Status};
pub use sweep::sweep_parts;
pub use tolerance::{check_tolerance, greatest_tolerance};
pub use universal::{check_universal, check_universal_briefly};
pub use widest::{WidestInterval, widest_interval};
