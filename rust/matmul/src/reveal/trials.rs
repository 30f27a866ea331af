//! Random dot products, what a black box returns for them, and the executions that replay that.

use exactnet_base::{Error, Progress, Result};
use exactnet_float::{Format, print, same};
use exactnet_sum::Execution;
use ndarray::Array3;

use super::black_box::BlackBox;
use super::operands::{Operands, Signature};
use crate::Product;
use crate::evaluate::Plan;

const MOST_TILES: usize = 64;

pub struct Trials {
    /// A stack of dot products.
    pub product: Product,
    results: Vec<f64>,
}

impl Trials {
    /// `formats` are those of the operands and of the result.
    pub fn run(
        trials: Vec<Operands>,
        formats: [Format; 2],
        black_box: impl FnMut(&Operands) -> Result<f64>,
    ) -> Result<Self> {
        let results = trials.iter().map(black_box).collect::<Result<_>>()?;
        Ok(Self { product: stacked(&trials, formats)?, results })
    }

    /// The trials of each tile, and the tile of each element.
    pub fn by_tile(black_box: &mut BlackBox, count: u64) -> Result<(Vec<Self>, Vec<u8>)> {
        let Signature { shape: [m, k, n], format, .. } = black_box.signature;
        let trials: Vec<_> = (0..count).map(|seed| draw(black_box, seed, k)).collect();
        let (mut tile_of, mut histories) = (vec![0u8; m * n], vec![Vec::new()]);
        for (index, trial) in trials.iter().enumerate() {
            let results = black_box.call(trial)?;
            // The distinct pairs of an element's tile so far and its result now. Each becomes a
            // new tile.
            let mut seen: Vec<(u8, f64)> = Vec::new();
            for (tile, &result) in tile_of.iter_mut().zip(&results) {
                let place =
                    seen.iter().position(|&(old, known)| old == *tile && same(known, result));
                seen.extend(place.is_none().then_some((*tile, result)));
                *tile = place.unwrap_or(seen.len() - 1) as u8;
                if seen.len() > MOST_TILES {
                    break;
                }
            }
            if index % 16 == 0 || seen.len() > histories.len() {
                require_alike(&results, &black_box.call(trial)?, n)?;
            }
            if seen.len() > MOST_TILES {
                return Err(Error::Unexplained(format!(
                    "the function computes its elements in more than {MOST_TILES} different ways"
                )));
            }
            let extended =
                |&(old, result): &(u8, f64)| [&histories[usize::from(old)][..], &[result]].concat();
            histories = seen.iter().map(extended).collect();
        }
        let product = stacked(&trials, [format, black_box.result])?;
        let of_tile = |results| Self { product: product.clone(), results };
        Ok((histories.into_iter().map(of_tile).collect(), tile_of))
    }

    /// Trials at one element, with no bias, in which only the first `terms` products are not zero.
    pub fn of_first_terms(
        black_box: &mut BlackBox,
        element: usize,
        terms: usize,
        count: u64,
    ) -> Result<Self> {
        let seeds = (0..count).map(|seed| seed + count * terms as u64);
        let mut trials: Vec<_> = seeds.map(|seed| draw(black_box, seed, terms)).collect();
        trials.iter_mut().flat_map(|it| &mut it.bias).for_each(|bias| bias.fill(0.0));
        let formats = [black_box.signature.format, black_box.result];
        Self::run(trials, formats, |trial| Ok(black_box.call(trial)?[element]))
    }

    /// The execution's result and the black box's, where they first differ. Only the first `terms`
    /// products are not zero.
    pub fn first_miss(&self, execution: &Execution, terms: usize) -> Result<Option<[f64; 2]>> {
        let plan = Plan::of_first_terms(&self.product, execution, terms)?;
        let mut both = (0..).zip(&self.results).map(|(i, &result)| [plan.element(i), result]);
        Ok(both.find(|&[ours, theirs]| !same(ours, theirs)))
    }

    pub fn replay_under(&self, execution: &Execution, terms: usize) -> bool {
        matches!(self.first_miss(execution, terms), Ok(None))
    }

    /// The first candidate that reproduces every result, once this many zero terms are appended.
    pub fn first_to_replay(
        &self,
        candidates: impl IntoIterator<Item = Execution>,
        padding: usize,
    ) -> Result<Option<Execution>> {
        self.product.padded(padding).first_to_give(
            &self.results,
            &[],
            candidates,
            &Progress::default(),
        )
    }
}

fn require_alike(first: &[f64], second: &[f64], columns: usize) -> Result<()> {
    match (0..first.len()).find(|&element| !same(first[element], second[element])) {
        None => Ok(()),
        Some(element) => Err(Error::Unexplained(format!(
            "the function varies from call to call: on the same operands, element ({}, {}) was {} and then {}",
            element / columns,
            element % columns,
            print(first[element]),
            print(second[element]),
        ))),
    }
}

fn stacked(trials: &[Operands], [format, result]: [Format; 2]) -> Result<Product> {
    let (count, k) = (trials.len(), trials[0].a.len());
    let a = Array3::from_shape_fn((count, 1, k), |(i, _, term)| trials[i].a[[0, term]]);
    let b = Array3::from_shape_fn((count, k, 1), |(i, term, _)| trials[i].b[[term, 0]]);
    let biases: Vec<f64> = trials.iter().flat_map(|it| &it.bias).map(|bias| bias[0]).collect();
    Product::new([a, b], Array3::from_shape_vec((count, 1, 1), biases).ok(), format, result)
}

/// The accumulator is not known yet. It may be a little wider than float32, as an engine is.
fn draw(black_box: &BlackBox, seed: u64, terms: usize) -> Operands {
    let fraction_bits = black_box.signature.format.fraction_bits().max(26);
    black_box.signature.trial(seed, terms, &black_box.result, fraction_bits)
}
