//! Matrix products: what one execution gives, what a scope allows, and what a black box does.

mod bounds;
mod check;
mod element;
mod evaluate;
mod explain;
mod product;
mod reveal;
mod search;

pub use check::Violation;
pub use product::Product;
pub use reveal::{MatmulBox, RevealedMatmul, Tile, reveal_matmul};
