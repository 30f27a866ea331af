//! Finding what a black-box matrix product computes, or a single sum.
//!
//! With every row of `a` alike, and every column of `b`, two elements of the result differ only if
//! they are summed differently. Random trials of that kind sort the elements into tiles. Each tile
//! then gets an execution that replays its trials.

mod black_box;
mod engine;
mod fma;
mod operands;
mod order;
mod probe;
mod solve;
mod tree;
mod trials;

use exactnet_base::{Error, Result, reject};
use exactnet_float::{Format, power_of_two, same};
use exactnet_orders::narrower_operands;
use exactnet_sum::{BiasPosition, Execution, Narrowed, Order, Scope};

use self::black_box::BlackBox;
pub use self::black_box::MatmulBox;
pub use self::operands::{Operands, Signature};
pub use self::order::{Revealed, reveal_order};
use self::trials::Trials;

const TRIALS: u64 = 160;

/// Some elements of the result, which are all computed alike.
#[derive(Clone, Debug)]
pub struct Tile {
    pub execution: Execution,
    /// Zero terms to append. With FMA, a product that first meets one is rounded by itself.
    pub padding: usize,
    /// The execution in a few words.
    pub description: String,
}

/// What [`reveal_matmul`] found out, and how many calls that took.
pub struct RevealedMatmul {
    pub tiles: Vec<Tile>,
    /// The index of each element's tile, row by row.
    pub tile_of: Vec<u8>,
    pub calls: usize,
}

/// Finds how a function computes each element of a matrix product, just by calling it.
///
/// The function returns values of `result`.
///
/// ```
/// # use exactnet_float::Format;
/// # use exactnet_matmul::{Operands, Signature, reveal_matmul};
/// let mut kernel = |Operands { a, b, .. }| {
///     let products = a.iter().zip(&b).map(|(&a, &b)| a as f32 * b as f32);
///     Ok(vec![products.sum::<f32>().into()])
/// };
/// let signature = Signature::new([1, 8, 1], false, Format::FLOAT32);
/// let revealed = reveal_matmul(&mut kernel, signature, Format::FLOAT32)?;
/// assert_eq!(revealed.tiles[0].description, "left to right, float32");
/// # Ok::<(), exactnet_base::Error>(())
/// ```
pub fn reveal_matmul(
    function: &mut MatmulBox,
    signature: Signature,
    result: Format,
) -> Result<RevealedMatmul> {
    let shape = signature.shape;
    if shape.contains(&0) {
        reject!("a product to reveal needs a row, a term and a column");
    }
    let mut black_box = BlackBox { function, signature, result, calls: 0 };
    let base = find_operands(&mut black_box)?;
    let (all, tile_of) = Trials::by_tile(&mut black_box, TRIALS)?;
    let mut tiles = Vec::new();
    for (index, trials) in (0..).zip(&all) {
        let row = tile_of
            .chunks(shape[2])
            .enumerate()
            .max_by_key(|(_, row)| row.iter().filter(|&&it| it == index).count());
        let (row, tiles_in_row) = row.expect("there is a row");
        let columns = (0..shape[2]).filter(|&column| tiles_in_row[column] == index).collect();
        let mut search =
            TileSearch { black_box: &mut black_box, row, columns, trials, base: &base };
        tiles.push(search.explain()?);
    }
    Ok(RevealedMatmul { tiles, tile_of, calls: black_box.calls })
}

/// The paper's arithmetic, with the rounding of operands that products with 1 show.
fn find_operands(black_box: &mut BlackBox) -> Result<Execution> {
    let (Signature { shape: [_, k, _], format, .. }, result) =
        (black_box.signature, black_box.result);
    let mut forms = narrower_operands(&format);
    // Each rounding treats the values around one of these ties in its own way.
    let mut steps: Vec<f64> =
        forms.iter().map(|it| power_of_two(-(it.0.fraction_bits() as i32))).collect();
    steps.dedup();
    let around_ties =
        |step: f64| [0.5, 0.75, 1.25, 1.5].map(|part| format.round(1.0 + part * step));
    let (mut is_changed, mut terms) = (false, vec![0.0; k + 1]);
    for x in steps.into_iter().flat_map(around_ties) {
        terms[0] = x;
        let got = black_box.sums((0, &[0]), std::slice::from_ref(&terms), 1.0)?[0];
        forms.retain(|(operands, mode)| same(got, result.round(operands.round_by(x, *mode))));
        is_changed |= !same(got, result.round(x));
    }
    Ok(match forms.first().filter(|_| is_changed) {
        Some(&(operands, rounding)) => {
            Execution { operands: Some(operands), rounding, ..Execution::default() }
        }
        None => Execution::default(),
    })
}

/// The search for one tile's execution, which probes some of its elements in one row.
struct TileSearch<'a, 'b, 'c> {
    black_box: &'a mut BlackBox<'b, 'c>,
    row: usize,
    columns: Vec<usize>,
    trials: &'a Trials,
    /// An execution that rounds the operands as the black box was found to.
    base: &'a Execution,
}

impl TileSearch<'_, '_, '_> {
    fn explain(&mut self) -> Result<Tile> {
        let no_tree = match self.by_tree() {
            Err(Error::Unexplained(reason)) => reason,
            outcome => return outcome,
        };
        let found = match self.by_engine()? {
            None => self.by_common_order()?,
            found => found,
        };
        match found {
            Some(execution) => self.tile(execution, 0),
            None => Err(Error::Unexplained(format!(
                "nothing that was tried reproduces element ({}, {}): {no_tree}; and no matrix engine or common order does either",
                self.row, self.columns[0]
            ))),
        }
    }

    /// Tries the orders that kernels commonly use. That is the last resort, since the probes for a
    /// tree need terms that swallow others, which a narrow format may lack.
    fn by_common_order(&self) -> Result<Option<Execution>> {
        let scope = Scope::with_accumulator(Format::FLOAT32).with_operands(self.base.operands);
        let whole = self.trials.product.common_executions(&scope.into());
        let mut candidates = whole.clone();
        for execution in whole {
            if let Order::Blocks { size, .. } = execution.order {
                candidates.extend(splits(&execution.with_order(Order::LeftToRight), size.get()));
            }
        }
        self.trials.first_to_replay(candidates, 0)
    }

    /// The places to try for a bias that is not a leaf.
    fn bias_positions(&self) -> &'static [BiasPosition] {
        if self.black_box.signature.has_bias {
            &BiasPosition::BESIDE_THE_TREE
        } else {
            &[BiasPosition::Last]
        }
    }

    fn tile(&self, execution: Execution, padding: usize) -> Result<Tile> {
        let Signature { shape: [_, k, _], has_bias, format, .. } = self.black_box.signature;
        let description = execution.in_words(&format, k, padding, has_bias)?;
        Ok(Tile { execution, padding, description })
    }
}

fn unexplained(reason: impl std::fmt::Display) -> Error {
    Error::Unexplained(format!("no binary tree explains the function: {reason}"))
}

/// Each kind of split-K, with blocks of this size.
fn splits(execution: &Execution, size: usize) -> [Execution; 3] {
    let narrow_every = size.try_into().ok();
    Narrowed::ALL.map(|narrowed| Execution { narrow_every, narrowed, ..execution.clone() })
}
