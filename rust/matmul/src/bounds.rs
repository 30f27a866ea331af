//! Bounds on every element of a product.

use exactnet_base::{Progress, Result};
use exactnet_float::simd::Backend;
use exactnet_float::{Bound, Format, power_of_two};
use exactnet_sum::{DotProductRoundings, Freedom, Totals};
use rayon::prelude::*;

use crate::infinities::Infinities;
use crate::magnitudes::{Lines, Magnitudes};
use crate::{Product, ProductScope};

/// A product with up to this many terms in all is bounded term by term. That is tighter than
/// bounding from totals, and far slower.
const MOST_SINGLE_TERMS: usize = 1 << 16;
/// The same limit for 8-bit operands. There, bounding term by term is several times tighter, since
/// many products lie on an engine's grid.
const MOST_SINGLE_8_BIT_TERMS: usize = 1 << 24;

impl Product {
    /// For each element, bounds that contain it in every execution of the scope.
    pub fn bounds(&self, scope: &ProductScope, progress: &Progress) -> Result<Vec<Bound>> {
        if let Some(execution) = scope.sums.only_execution() {
            let results = self.evaluate(&execution, Backend::current(), progress)?;
            return Ok(results.into_iter().map(Bound::of).collect());
        }
        self.bounds_within(&self.with_broader(scope), self.is_small(), progress)
    }

    pub(crate) fn is_small(&self) -> bool {
        let is_short = self.formats.iter().all(|format| format.width() <= 8);
        self.size() <= if is_short { MOST_SINGLE_8_BIT_TERMS } else { MOST_SINGLE_TERMS }
    }

    /// A small product goes through its elements twice.
    pub(crate) fn begin_bounding(&self, progress: &Progress) {
        progress.begin("bounding", self.elements() * (1 + usize::from(self.is_small())));
    }

    fn size(&self) -> usize {
        self.elements_of_whole.unwrap_or(self.elements()).saturating_mul(self.terms())
    }

    /// The scope, and then those that contain it. Each kind of scope has its own rules, and those
    /// of a broader one are sometimes the tighter. In a large product only an engine's can be.
    fn with_broader(&self, scope: &ProductScope) -> Vec<ProductScope> {
        let mut all = vec![scope.clone()];
        let mut widen = |by: fn(&ProductScope) -> ProductScope| {
            for wider in all.iter().map(by).collect::<Vec<_>>() {
                if !all.contains(&wider) {
                    all.push(wider);
                }
            }
        };
        widen(|it| it.with(Freedom::Engines));
        widen(ProductScope::with_every_engine);
        if self.size() <= MOST_SINGLE_TERMS {
            widen(|it| it.with(Freedom::Flushing));
            widen(|it| it.with(Freedom::Fma).with(Freedom::Bias));
            let usual = [self.format, Format::FLOAT32, Format::FLOAT64];
            let is_usual = scope.sums.plainest().accumulator.is_none_or(|it| usual.contains(&it));
            if is_usual
                && self.formats == [self.format; 2]
                && self.require_bias(&self.format).is_ok()
            {
                widen(|it| it.with(Freedom::Fma).with(Freedom::Bias).with(Freedom::Accumulator));
            }
        }
        all
    }

    /// For the first of the scopes, which each of the others contains.
    pub(crate) fn bounds_within(
        &self,
        scopes: &[ProductScope],
        by_terms: bool,
        progress: &Progress,
    ) -> Result<Vec<Bound>> {
        let all = scopes.iter().map(|scope| self.roundings(scope)).collect::<Result<Vec<_>>>()?;
        self.require_bias(all[0].accumulator())?;
        let mut bounds = vec![Bound::ANYTHING; self.elements()];
        if self.elements_of_whole.is_none() {
            self.begin_bounding(progress);
        }
        if let Some(scales) = &self.scales {
            self.bound_scaled(scales, &scopes[0], &mut bounds, progress)?;
            return Ok(bounds);
        }
        self.by_totals(&all, scopes[0].splits, &mut bounds, progress)?;
        if scopes[0].splits > 1 {
            return Ok(bounds);
        }
        let is_open = |bound: &Bound| !bound.is_single() && (by_terms || *bound == Bound::ANYTHING);
        let has_open = !by_terms && bounds.contains(&Bound::ANYTHING);
        let infinities = has_open.then(|| Infinities::new(self, &all)).flatten();
        bounds.par_iter_mut().enumerate().filter(|(_, bound)| is_open(bound)).try_for_each_init(
            || all.iter().map(DotProductRoundings::bounder).collect::<Vec<_>>(),
            |bounders, (element, bound)| {
                let ([a, b], bias) = self.operands(element);
                let deciding = infinities.as_ref().and_then(|it| it.at(self.place(element)));
                for (roundings, bounder) in all.iter().zip(bounders) {
                    if !bound.is_single() {
                        let factors = |term: usize| (a[term], b[term]);
                        *bound = bound.refined(match deciding.clone() {
                            Some(terms) => roundings.bound_terms(terms.map(factors), bias, bounder),
                            None => roundings.bound_terms((0..a.len()).map(factors), bias, bounder),
                        });
                    }
                }
                progress.advance(1)
            },
        )?;
        Ok(bounds)
    }

    /// From `a · b` and `|a| · |b|` in float64. An element that may overflow is left as it is.
    fn by_totals(
        &self,
        all: &[DotProductRoundings],
        splits: usize,
        bounds: &mut [Bound],
        progress: &Progress,
    ) -> Result<()> {
        let (lines, terms) =
            (Lines::new([&self.a, &self.b], self.least_normals()), self.terms() as f64);
        // In any order, a float64 dot product errs by less than this share of its terms' sizes,
        // and by a step for each term that underflows.
        let share = (terms + 4.0) * power_of_two(-53) * 1.001;
        let underflow =
            if self.format.least_exponent() < -500 { terms * power_of_two(-1073) } else { 0.0 };
        let narrowings = 2.0 * splits as f64 - 1.0;
        self.by_rows(
            bounds,
            |_, x, _| x.abs(),
            progress,
            |rows, bounds| {
                let spans = (splits > 1).then(|| rows.spans());
                for (index, (place, sum, magnitude)) in rows.elements().enumerate() {
                    let (bias, [row, column]) = (self.bias_at(place), lines.at(place));
                    if !(magnitude.is_finite() && bias.is_finite()) {
                        // A part's sum may saturate in the result's format, and `f64` itself may overflow.
                        if splits > 1
                            && self.result.is_ieee_style()
                            && self.wide() == Format::FLOAT32
                        {
                            bounds[index] = not_finite(&all[0], sum, bias);
                        }
                        continue;
                    }
                    let unit = (row.unit() * column.unit()).min(power_of_two(1023));
                    let is_exact = magnitude < unit * power_of_two(53);
                    let rounding = if is_exact { 0.0 } else { share * magnitude + underflow };
                    let (nominal, flushable) = self.beside_subnormals([row, column]);
                    let count = row.not_zero.min(column.not_zero).into();
                    let bound = |roundings: &DotProductRoundings| {
                        let error = rounding + if roundings.may_flush() { flushable } else { 0.0 };
                        let sum = Bound::between(sum - error, sum + error);
                        let totals =
                            Totals { sum, magnitude: magnitude + rounding, count, nominal };
                        let Some(spans) = &spans else {
                            return roundings.bound_totals(totals, unit, bias);
                        };
                        let span = spans[index] + 2.0 * error;
                        roundings.bound_split_totals(totals, unit, bias, (narrowings, span))
                    };
                    // The others cannot stand in for the first, since its terms may bound it better.
                    if let Some(own) = bound(&all[0]) {
                        bounds[index] = all[1..].iter().filter_map(bound).fold(own, Bound::refined);
                    }
                }
            },
        )
    }

    /// Below these sizes, an operand of `a` or of `b` may be subnormal to an engine.
    pub(crate) fn least_normals(&self) -> [f64; 2] {
        self.formats.map(|format| format.least_normal().max(self.format.least_normal()))
    }

    /// The greatest size that a product with a subnormal operand counts as, and twice the most that
    /// flushing such operands can change the sum.
    #[inline]
    pub(crate) fn beside_subnormals(&self, lines: [Magnitudes; 2]) -> (f64, f64) {
        let (normals, mut nominal, mut flushable) = (self.least_normals(), 0.0, 0.0);
        for (own, other) in [(0, 1), (1, 0)].into_iter().filter(|it| lines[it.0].subnormal > 0) {
            let size = normals[own] * lines[other].largest.max(normals[other]);
            nominal = size.max(nominal);
            flushable += 2.0 * f64::from(lines[own].subnormal) * size;
        }
        (nominal, flushable)
    }
}

/// For an element whose real sum or bias is not finite. An overflow on the way may make it NaN.
pub(crate) fn not_finite(roundings: &DotProductRoundings, sum: f64, bias: f64) -> Bound {
    let bound = roundings.bound_terms([(sum, 1.0)].into_iter(), bias, &mut roundings.bounder());
    Bound { nan_possible: true, ..bound }
}
