//! Random operands on which two ways of summing are likely to differ, even after narrowing.

use exactnet_base::{Error, Random, Result};
use exactnet_float::{Format, Rounding, power_of_two, print, same};
use exactnet_orders::operands::{cancelling_products, roomy_exponent};
use ndarray::Array3;

use super::black_box::{BlackBox, Question};
use crate::Product;

const MOST_TILES: usize = 64;

/// Dot products, and what the black box makes of each in one tile.
pub struct Trials {
    pub product: Product,
    pub results: Vec<f64>,
}

type Trial = (Vec<f64>, Question);

impl Trials {
    /// The trials of each tile, and the tile of each element.
    pub fn by_tile(black_box: &mut BlackBox, count: u64) -> Result<(Vec<Self>, Vec<u8>)> {
        let [m, k, n] = black_box.shape;
        let trials: Vec<Trial> =
            (0..count).map(|seed| draw(black_box, seed, k, black_box.has_bias)).collect();
        let (mut tile_of, mut histories) = (vec![0u8; m * n], vec![Vec::new()]);
        for (index, (weights, question)) in trials.iter().enumerate() {
            let mut call = || black_box.call(weights, std::slice::from_ref(question), None);
            let results = call()?;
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
                require_alike(&results, &call()?, n)?;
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
        let product = as_product(black_box, &trials)?;
        Ok((
            histories
                .into_iter()
                .map(|results| Self { product: product.clone(), results })
                .collect(),
            tile_of,
        ))
    }

    /// Trials at one element, with no bias, in which only the first `terms` products are not zero.
    pub fn of_first_terms(
        black_box: &mut BlackBox,
        element: usize,
        terms: usize,
        count: u64,
    ) -> Result<Self> {
        let seeds = (0..count).map(|seed| seed + count * terms as u64);
        let trials: Vec<Trial> = seeds.map(|seed| draw(black_box, seed, terms, false)).collect();
        let mut results = Vec::new();
        for (weights, question) in &trials {
            results.push(black_box.call(weights, std::slice::from_ref(question), None)?[element]);
        }
        Ok(Self { product: as_product(black_box, &trials)?, results })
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

fn as_product(black_box: &BlackBox, trials: &[Trial]) -> Result<Product> {
    let (count, k) = (trials.len(), black_box.shape[1]);
    let a = Array3::from_shape_fn((count, 1, k), |(i, _, term)| trials[i].0[term]);
    let b = Array3::from_shape_fn((count, k, 1), |(i, term, _)| trials[i].1.0[term]);
    let bias =
        black_box.has_bias.then(|| Array3::from_shape_fn((count, 1, 1), |(i, ..)| trials[i].1.1));
    Product::new([a, b], bias, black_box.format, black_box.result)
}

/// Small products among large ones that cancel in pairs. No operand is subnormal, since kernels
/// flush those in some of their steps and not in others.
fn draw(black_box: &BlackBox, seed: u64, terms: usize, has_bias: bool) -> Trial {
    let (BlackBox { format, result, .. }, mut random) = (black_box, Random::new(seed));
    let (least, greatest) = (format.min_exponent().max(-40), format.max_exponent().min(20) - 1);
    // Half of the trials may overflow a narrowed partial sum, which shows that there is one.
    let safe = roomy_exponent(result, terms).min(2 * greatest);
    let large = if seed.is_multiple_of(2) {
        safe
    } else {
        random.below(2 * greatest.max(0) as usize + 1) as i32
    };
    let depth = random.below(format.fraction_bits().max(26) as usize + 4) as i32;
    let small = (large - depth).max(result.min_exponent());
    let value = |random: &mut Random, exponent: i32| {
        let exponent = (exponent - random.below(3) as i32).clamp(least, greatest.max(least));
        format.round_by(random.significand() * power_of_two(exponent), Rounding::TowardZero)
    };
    let mut products =
        cancelling_products(&mut random, terms, (terms - 1) / 2, |random, is_large| {
            let exponent = if is_large { large } else { small };
            (value(random, exponent / 2), value(random, exponent - exponent / 2))
        });
    let bias = if has_bias { value(&mut random, small + (seed % 3) as i32 * 2) } else { 0.0 };
    random.shuffle(&mut products);
    products.resize(black_box.shape[1], (0.0, 0.0));
    let (weights, terms) = products.into_iter().unzip();
    (weights, (terms, bias))
}

/// Values of `format` that each of these roundings treats in its own way.
pub fn telling_operands(forms: &[(Format, Rounding)], format: &Format) -> Vec<f64> {
    let mut places: Vec<i32> = forms.iter().map(|(it, _)| -(it.fraction_bits() as i32)).collect();
    places.dedup();
    let beside_ties = |place| [0.5, 0.75, 1.25, 1.5].map(|part| 1.0 + part * power_of_two(place));
    places.into_iter().flat_map(beside_ties).map(|x| format.round(x)).collect()
}
