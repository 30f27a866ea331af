//! Matrix products to the bit, for testing the kernels that compute them.
//!
//! A [`Product`] computes the result of one execution, bounds the results of a scope, and decides
//! whether a kernel's result is legal. [`reveal_matmul`] finds out how a kernel adds, just by
//! calling it, and [`reveal_order`] does so for a single sum.
//!
//! ```
//! use exactnet_float::{Bound, Format};
//! use exactnet_base::Progress;
//! use exactnet_matmul::Product;
//! use exactnet_sum::Scope;
//! use ndarray::array;
//!
//! let (a, b) = (array![[[2048.0, 1.0, 1.0]]], array![[[1.0], [1.0], [1.0]]]);
//! let product = Product::new([a, b], None, Format::FLOAT16, Format::FLOAT16)?;
//! let bounds = product.bounds(&Scope::PORTABLE.into(), &Progress::default())?;
//! assert_eq!(bounds, [Bound::between(2048.0, 2050.0)]);
//! # Ok::<(), exactnet_base::Error>(())
//! ```

mod bounds;
mod check;
mod errors;
mod evaluate;
mod excess;
mod explain;
mod infinities;
mod magnitudes;
mod mistakes;
mod ordinary;
mod product;
mod quantize;
mod reveal;
mod rows;
mod scaled_bounds;
mod scales;
mod scope;
mod search;
mod sections;
mod split_bounds;

pub use check::{Fault, Judgement, Standard};
pub use excess::{Ending, MAX_EXCESS, Real};
pub use product::Product;
pub use quantize::BlockFormat;
pub use reveal::{
    MatmulBox, Operands, Revealed, RevealedMatmul, Signature, Tile, reveal_matmul, reveal_order,
};
pub use scales::Scales;
pub use scope::ProductScope;
