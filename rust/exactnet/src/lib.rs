//! Floating-point neural networks, to the bit.
//!
//! A network's results depend on the order in which its sums are added, and every library and chip
//! picks its own. This crate tells what those results can be. It is the core of the Python package
//! of the same name.
//!
//! | to | start from |
//! |---|---|
//! | construct an exact network | [`construct`], [`Layout`], [`Table`] |
//! | run or verify a network | [`Network`], [`verify`], [`output_bounds`], [`verify_property`] |
//! | test a kernel | [`Product`], [`Sum`], [`reveal_matmul`], [`reveal_order`], [`audit`] |
//! | ask what an activation can represent | [`check_universal`], [`check_tolerance`], [`lemmas`] |
//!
//! Values of every [`Format`] travel as `f64`. An [`Execution`] is one exact way to compute a
//! neuron, and a [`Scope`] is the set of executions that an answer covers. Long calls take a
//! [`Progress`], through which another thread can watch or cancel them.
//!
//! # Construct a network
//!
//! ```
//! use exactnet::{Activation, Backend, Format, Function, Layout, Matrix, Progress, Scope, Table};
//!
//! let (format, progress) = (Format::FLOAT16, Progress::default());
//! let x = Matrix::new(vec![-1.0, 0.0, 65504.0], 1)?;
//! let y = Matrix::new(vec![3.0, f64::INFINITY, -0.5], 1)?;
//! let table = Table::new(x, y, &format)?;
//! let gelu = Activation::correctly_rounded(Function::Gelu, format, &progress)?;
//! let network = exactnet::construct(&table, &gelu, &Scope::PORTABLE, Layout::Sparse, &progress)?;
//!
//! let backend = Backend::fastest();
//! let outputs = exactnet::evaluate(&network, &table.inputs, &Default::default(), 0, backend, &progress)?;
//! assert_eq!(outputs.into_values(), [3.0, f64::INFINITY, -0.5]);
//! # Ok::<(), exactnet::Error>(())
//! ```
//!
//! # Verify a network at some inputs
//!
//! This network adds its three inputs, and the order matters.
//!
//! ```
//! use exactnet::{
//!     Activation, Bound, Format, Function, Layer, Matrix, Network, Progress, Scope,
//!     Table, Verdict, output_bounds, verify,
//! };
//!
//! let (format, scope, progress) = (Format::FLOAT16, Scope::PORTABLE, Progress::default());
//! let relu = Activation::correctly_rounded(Function::Relu, format, &progress)?;
//! let network = Network::new(vec![Layer::dense(3, &[1.0; 3], &[0.0])?], relu)?;
//! let x = Matrix::new(vec![2048.0, 1.0, 1.0], 3)?;
//! let bounds = output_bounds(&network, &x, &scope, &progress)?;
//! assert_eq!(bounds, [[Bound::between(2048.0, 2050.0)]]);
//!
//! let table = Table::new(x, Matrix::new(vec![2050.0], 1)?, &format)?;
//! let verdict = verify(&network, &table, &scope, &progress)?;
//! let Verdict::Refuted(run) = verdict else { panic!() };
//! assert_eq!(run.got, [2048.0]);
//! # Ok::<(), exactnet::Error>(())
//! ```
//!
//! # Verify a network on a box of inputs
//!
//! This one has the outputs `x + 2` and `−x`. A property is stated by what would violate it.
//!
//! ```
//! use exactnet::{
//!     Activation, Bound, Case, Format, Function, Inequality, Layer, Matrix,
//!     Network, Progress, Scope, box_bounds, verify_classes, verify_property,
//! };
//!
//! let (scope, progress) = (Scope::PORTABLE, Progress::default());
//! let relu = Activation::correctly_rounded(Function::Relu, Format::FLOAT32, &progress)?;
//! let network = Network::new(vec![Layer::dense(1, &[1.0, -1.0], &[2.0, 0.0])?], relu)?;
//! let inputs = vec![Bound::between(0.0, 1.0)];
//! assert!(box_bounds(&network, &inputs, &scope, &progress)?[0].least > 1.0);
//!
//! // Variable 0 is the input, so this says: first output − second output ≤ 0.
//! let overtaken = Inequality::new(vec![(1, 1.into()), (2, (-1).into())], 0.into(), false);
//! let case = Case { inputs, clauses: vec![vec![overtaken]] };
//! let verdict = verify_property(&network, &[case], &scope, None, &progress)?;
//! assert!(verdict.is_proved());
//!
//! // At x = −3, the second output is the greater in every execution.
//! let classes = verify_classes(&network, &Matrix::new(vec![-3.0], 1)?, &scope, &progress)?;
//! assert!(classes[0].class == 1 && classes[0].verdict.is_proved());
//! # Ok::<(), exactnet::Error>(())
//! ```

pub use exactnet_activation::{
    Activation, Formula, Function, Kernel, Margin, Member, NamedCall, Perturbation, RealFunction,
    Tolerance, audit, probe_inputs, spelled_name,
};
pub use exactnet_base::{ConstructionStage, Error, Progress, Result, Verdict, exceed};
pub use exactnet_construct::{Layout, MOST_SAMPLED_POINTS, construct};
pub use exactnet_float::simd::{
    Backend, Element, F32Subset, LaneOperation, reset_environment, with_default_environment,
    with_flushing,
};
pub use exactnet_float::{
    Bound, Datapath, Encoding, Engine, Format, FormatLayout, Operator, Overflow, Rounding,
    ScaleFormat, bracket_ratio, print,
};
pub use exactnet_graph::{
    Claim, Elementwise, Layer, Matrix, Network, NetworkScope, NodeArrays, Operation, Origin, Plan,
    Table, Tensor, activation_from_bytes, activation_to_bytes, graph_from_json, load_activation,
    read_file, read_tensors, save_bytes,
};
pub use exactnet_matmul::{
    BlockFormat, Fault, Judgement, MAX_EXCESS, MatmulBox, Operands, Product, ProductScope,
    Revealed, RevealedMatmul, Scales, Signature, Standard, Tile, reveal_matmul, reveal_order,
};
pub use exactnet_orders::{Enumeration, Estimate, Found, Reach, Sum};
pub use exactnet_paper::*;
pub use exactnet_prove::{
    Case, ClassVerdict, Counterexample, Doubt, Evaluator, Inequality, Neurons, Proof,
    PropertyVerdict, Remainder, Stop, TableVerdict, Values, are_full, box_bounds, evaluate,
    is_worth_a_trial, output_bounds, trace,
};
pub use exactnet_reference::{Comparison, KernelJudgement, Traced, TracedArray, View};
pub use exactnet_search::{
    Difference, find_difference, find_difference_in_box, verify, verify_classes, verify_property,
};
pub use exactnet_sum::{
    BiasPosition, Execution, Freedom, NamedScope, Narrowed, Order, Scope, ScopeKind, Tree,
};
