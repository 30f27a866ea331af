//! Neurons for every pair of an interval, with one recipe for each binade.
//!
//! Of two inputs, call `a` the one of greater magnitude. With `w` a power of two and the bias
//! `η − w·a`, which is exact, `a` lands on `η` and the other input at a known distance from it.
//! One range query then decides a whole class of pairs.

mod scale;

use exactnet_base::{Progress, Result};
use exactnet_construct::exhaustive::Affine;
use exactnet_float::{Bound, Format, exponent_of, lowest_bit, power_of_two};
use exactnet_sum::{Roundings, Scope};

use self::scale::Scale;
use crate::band::Band;

const ANCHORS: [f64; 5] = [0.0, 1.0, 0.5, 2.0, 0.25];
const MOST_RECIPES: usize = 2_000_000;

/// The pairs whose `a` has this sign and one of these magnitudes, at one of these distances.
#[derive(Clone, Copy, Debug)]
struct PairClass {
    sign: f64,
    magnitudes: Bound,
    /// The space between each `a` and its neighbour towards zero.
    gap: f64,
    /// Powers of two. The greatest may be infinite.
    distances: Bound,
}

/// How to choose the neuron for a pair. With `orientation = 1`, `a` goes to `anchor` and the other
/// input below it. With `−1`, all is negated.
#[derive(Clone, Copy, Debug)]
struct Recipe {
    scale: Scale,
    anchor: f64,
    orientation: f64,
}

/// A recipe for each class of pairs, and so a neuron for each pair of the interval.
#[derive(Clone, Debug)]
pub struct Cover {
    format: Format,
    recipes: Vec<(PairClass, Recipe)>,
}

/// The results on `a`'s side of a class and on the other, given the pre-activations.
type Sides = [Bound; 2];

impl Cover {
    /// Shows that the interval is distinguishable with results in `allowed`, or returns a pair of
    /// neighbours from a class for which no recipe was found.
    pub(crate) fn of_pairs(
        band: &impl Band,
        domain: Bound,
        allowed: Bound,
        progress: &Progress,
    ) -> Result<std::result::Result<Self, [f64; 2]>> {
        let mut search = RecipeSearch::new(band, domain, allowed, progress)?;
        let (mut pending, mut recipes) = (classes(band.format(), domain), Vec::new());
        while let Some(class) = pending.pop() {
            if let Some((recipe, _)) = search.find(&class, false)? {
                recipes.push((class, recipe));
                continue;
            }
            let near = exponent_of(class.distances.least);
            let far = exponent_of(class.distances.greatest.min(class.magnitudes.greatest));
            if far - near < 2 {
                let a = class.magnitudes.least;
                return Ok(Err([class.sign * (a - class.gap) + 0.0, class.sign * a]));
            }
            let middle = power_of_two(near.midpoint(far));
            let Bound { least, greatest, .. } = class.distances;
            let halves = [Bound::between(middle, greatest), Bound::between(least, middle)];
            pending.extend(halves.map(|distances| PairClass { distances, ..class }));
        }
        Ok(Ok(Self { format: *band.format(), recipes }))
    }

    /// For every two neighbours, a neuron with finite results that parts all lesser from all
    /// greater inputs. Each entry contains the results on the two sides for a whole binade.
    pub(crate) fn of_cuts(
        band: &impl Band,
        domain: Bound,
        progress: &Progress,
    ) -> Result<Option<Vec<Sides>>> {
        let mut search = RecipeSearch::new(band, domain, band.format().finite(), progress)?;
        let sides = |class| search.find(class, true).map(|found| found.map(|(_, sides)| sides));
        classes(band.format(), domain).iter().rev().map(sides).collect()
    }

    /// The neuron for two different points of the interval.
    pub fn neuron(&self, pair: [f64; 2]) -> Option<Affine> {
        let [c, a] = if pair[0].abs() > pair[1].abs() { [pair[1], pair[0]] } else { pair };
        let format = &self.format;
        // Rounded down, so that the real distance is below the next power of two.
        let distance = exactnet_float::bracket_sum(a.abs(), -c * a.signum()).0;
        let (class, recipe) = self.recipes.iter().find(|(class, _)| {
            class.magnitudes.includes(class.sign * a)
                && (class.distances.least..class.distances.greatest).contains(&distance)
        })?;
        let scale = recipe.scale.for_input(a.abs(), format)?;
        let bias = format.add(recipe.anchor, -format.mul(scale, a.abs()));
        Some(Affine {
            weight: recipe.orientation * class.sign * scale,
            bias: recipe.orientation * bias + 0.0,
        })
    }
}

/// A class for each sign and binade, the one nearest to zero last. A class omits the first value of
/// its binade and takes in that of the next, so that all its values are equally spaced.
fn classes(format: &Format, domain: Bound) -> Vec<PairClass> {
    let mut classes = Vec::new();
    for exponent in (format.min_exponent()..=format.max_exponent()).rev() {
        let start = if exponent == format.min_exponent() { 0.0 } else { power_of_two(exponent) };
        let gap = power_of_two(exponent - format.fraction_bits() as i32);
        for (sign, side) in [(-1.0, -domain), (1.0, domain)] {
            // An `a` needs another point of the domain that is no further out.
            let least = format.next_up(start.max(side.least));
            let magnitudes = Bound::between(least, power_of_two(exponent + 1).min(side.greatest));
            let distances = Bound::between(gap, f64::INFINITY);
            let is_real = magnitudes.has_numbers() && side.least < side.greatest;
            classes.extend(is_real.then_some(PairClass { sign, magnitudes, gap, distances }));
        }
    }
    classes
}

struct RecipeSearch<'a, B> {
    band: &'a B,
    roundings: Roundings,
    domain: Bound,
    allowed: Bound,
    progress: &'a Progress,
    /// The exponent of the last weight that worked. Neighbouring classes need much the same weight,
    /// so the search starts there.
    last_exponent: i32,
    tried: usize,
}

impl<'a, B: Band> RecipeSearch<'a, B> {
    fn new(band: &'a B, domain: Bound, allowed: Bound, progress: &'a Progress) -> Result<Self> {
        let roundings = Scope::ANY_ORDER.roundings(band.format())?;
        Ok(Self { band, roundings, domain, allowed, progress, last_exponent: 0, tried: 0 })
    }

    fn find(&mut self, class: &PairClass, as_cut: bool) -> Result<Option<(Recipe, Sides)>> {
        let format = self.band.format();
        // These keep `w·a` exact and finite.
        let least = format.least_exponent() - exponent_of(class.gap).min(0);
        let most = format.max_exponent() - exponent_of(class.magnitudes.greatest).max(0);
        let mut exponents: Vec<i32> = (least..=most).collect();
        exponents.sort_by_key(|exponent| (exponent - self.last_exponent).abs());
        let powers = exponents.into_iter().map(|exponent| Scale::Power(power_of_two(exponent)));
        let choices = Scale::choices(format).filter(|_| class.gap == format.least_positive());
        for scale in powers.chain(choices) {
            self.progress.spend(40);
            self.progress.check()?;
            let recipes = ANCHORS
                .map(|anchor| [-1.0, 1.0].map(|orientation| Recipe { scale, anchor, orientation }));
            for &recipe in recipes.as_flattened() {
                self.tried += 1;
                if self.tried > MOST_RECIPES {
                    return Ok(None);
                }
                if let Some(sides) = self.check(class, recipe, as_cut) {
                    if !scale.keeps_neighbours_apart(class.magnitudes, format) {
                        break;
                    }
                    self.last_exponent = exponent_of(scale.ends()[1]);
                    return Ok(Some((recipe, sides)));
                }
            }
        }
        Ok(None)
    }

    fn check(
        &self,
        class: &PairClass,
        Recipe { scale, anchor, orientation }: Recipe,
        as_cut: bool,
    ) -> Option<Sides> {
        let (format, roundings) = (self.band.format(), &self.roundings);
        let (scales, scale) = (scale.ends(), scale.power());
        let grid = scale.map_or(class.gap, |scale| scale * class.gap);
        let reach = power_of_two(format.fraction_bits() as i32 + 1) * grid;
        let is_exact = anchor == 0.0
            || (scale.is_some()
                && lowest_bit(anchor) >= exponent_of(grid)
                && anchor <= reach.min(format.greatest()));
        if !is_exact || scales[1] * class.magnitudes.greatest > format.greatest() {
            return None;
        }
        let over_scales =
            |inputs| scales.map(|w| roundings.product(w, inputs)).into_iter().collect();
        let products: Bound = over_scales(class.magnitudes);
        let biases = roundings.last_add(Bound::of(anchor), -products);
        let inputs = if class.sign > 0.0 { self.domain } else { -self.domain };
        let all = roundings.last_add(over_scales(inputs), biases);

        let near = scale.map_or(grid, |scale| scale * class.distances.least);
        let far = scale.map_or(f64::INFINITY, |scale| scale * class.distances.greatest);
        let below = |distance: f64| format.add(anchor, -distance);
        let (here, other) = match as_cut {
            true => (Bound::between(anchor, all.greatest), all.least),
            false => (Bound::of(anchor), below(far.min(2.0 * products.greatest)).max(all.least)),
        };
        let results = |sums: Bound| self.band.range(if orientation > 0.0 { sums } else { -sums });
        let other = Bound::between(other.min(below(near)), below(near));
        let sides =
            (!all.nan_possible && other.has_numbers()).then(|| [here, other].map(results))?;
        (sides[0].is_apart_from(sides[1]) && self.allowed.encloses(results(all))).then_some(sides)
    }
}
