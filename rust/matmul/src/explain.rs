//! Coarser arithmetics that would make a wrong result legal.
//!
//! Bounds over every order with 16-bit partial sums are so wide that they would explain real bugs
//! too. So those arithmetics are tried only in the orders that kernels use.

use exactnet_base::{Progress, Result};
use exactnet_float::{Bound, Format, Rounding};
use exactnet_orders::{narrower_operands, split_sizes};
use exactnet_sum::{Narrowed, Scope};

use crate::Product;

/// Elements on which an explanation is tried before it is tried on all of them.
const SAMPLE: usize = 24;
const MOST_BLOCKS: usize = 1024;
const SIXTEEN_BITS: [Format; 2] = [Format::FLOAT16, Format::BFLOAT16];

struct WrongResult<'a> {
    product: &'a Product,
    c: &'a [f64],
    /// The worst element comes first.
    sample: Vec<usize>,
    progress: &'a Progress,
}

impl Product {
    /// `worst` is an element that the scope at hand rules out.
    pub(crate) fn explain(
        &self,
        c: &[f64],
        worst: usize,
        progress: &Progress,
    ) -> Result<Option<String>> {
        let sample = [worst].into_iter().chain(self.spread(SAMPLE)).collect();
        let wrong = WrongResult { product: self, c, sample, progress };
        for explain in [
            WrongResult::another_order,
            WrongResult::flushing,
            WrongResult::operands,
            WrongResult::accumulator,
            WrongResult::narrowed_sums,
        ] {
            if let Some(explanation) = explain(&wrong)? {
                return Ok(Some(explanation));
            }
        }
        Ok(None)
    }

    /// What a kernel accumulates in if it is not coarse.
    fn usual_accumulator(&self) -> Format {
        let holds = |it: &Format| it.contains(&self.format) && self.require_bias(it).is_ok();
        Some(Format::FLOAT32).filter(holds).unwrap_or(Format::FLOAT64)
    }

    /// The usual scope, with an accumulator that holds the bias too.
    fn fine_scope(&self) -> Scope {
        self.scope_with(self.usual_accumulator())
    }

    /// For each way of narrowing, split-K with any order in each block. The bias comes first or last.
    fn split_bounds(
        &self,
        size: usize,
        ways: &[(Format, Narrowed)],
        progress: &Progress,
    ) -> Result<Vec<Vec<Bound>>> {
        let rounding_to = |format| Scope::ANY_ORDER.roundings(&format);
        let (wide, result) = (rounding_to(self.usual_accumulator())?, rounding_to(self.result)?);
        let biases: Vec<Bound> =
            (0..self.elements()).map(|it| Bound::of(self.operands(it).1)).collect();
        let add = |a, b| wide.finish(loose_sum(a, b));
        let mut totals =
            vec![biases.iter().map(|&bias| [bias, Bound::ZERO]).collect::<Vec<_>>(); ways.len()];
        for start in (0..self.terms()).step_by(size) {
            let block = self.part(start..self.terms().min(start + size), *wide.format());
            let sums = block.bounds_by(&block.fine_scope(), self.is_small(), progress)?;
            for (totals, &(format, narrowed)) in totals.iter_mut().zip(ways) {
                let narrow = rounding_to(format)?;
                let unless = |spared, x| if narrowed == spared { x } else { narrow.finish(x) };
                for (totals, &sum) in totals.iter_mut().zip(&sums) {
                    let sum = unless(Narrowed::Total, sum);
                    *totals = totals.map(|total| unless(Narrowed::Blocks, add(total, sum)));
                }
            }
        }
        let finish = |([first, last], &bias): ([Bound; 2], &Bound)| {
            result.finish(first.hull(add(last, bias)))
        };
        Ok(totals
            .into_iter()
            .map(|totals| totals.into_iter().zip(&biases).map(finish).collect())
            .collect())
    }
}

impl WrongResult<'_> {
    /// If the scope was narrower than the usual one, the result may need nothing coarser.
    fn another_order(&self) -> Result<Option<String>> {
        let accumulator = self.product.usual_accumulator();
        let scope = Scope::with_accumulator(accumulator).with_engines();
        let is_legal = self.is_legal(self.product, &scope)?;
        Ok(is_legal.then(|| format!("another order or engine with a {accumulator} accumulator")))
    }

    fn flushing(&self) -> Result<Option<String>> {
        let scope = self.product.fine_scope().with_optional_flushing();
        Ok(self.is_legal(self.product, &scope)?.then(|| "subnormals flushed to zero".to_owned()))
    }

    fn operands(&self) -> Result<Option<String>> {
        for (format, mode) in narrower_operands(&self.product.format) {
            if self.is_usual(&self.product.converted(format, |x| format.round_by(x, mode)))? {
                let name =
                    if format == Format::TF32 { "TF32".to_owned() } else { format.to_string() };
                return Ok(Some(match mode {
                    Rounding::NearestEven => format!("{name} operands"),
                    _ => format!("{name} operands rounded {mode}"),
                }));
            }
        }
        Ok(None)
    }

    /// Operands that the accumulator does not hold are rounded to it.
    fn accumulator(&self) -> Result<Option<String>> {
        for format in SIXTEEN_BITS.into_iter().filter(|it| self.c.iter().all(|&x| it.holds(x))) {
            let product = match format.contains(&self.product.format) {
                true => self.product,
                false => &self.product.converted(format, |x| format.round(x)),
            };
            let scope = Scope::with_accumulator(format).with_engines();
            if let Some(found) = product.find_execution(self.c, &scope, self.progress)? {
                return Ok(Some(format!("a 16-bit accumulator ({found})")));
            }
        }
        Ok(None)
    }

    fn narrowed_sums(&self) -> Result<Option<String>> {
        let k = self.product.terms();
        let sizes = split_sizes(k).into_iter().filter(|&size| k.div_ceil(size) <= MOST_BLOCKS);
        let ways =
            SIXTEEN_BITS.map(|format| Narrowed::ALL.map(|narrowed| (format, narrowed))).concat();
        for size in sizes {
            let bounds = |it: &Product, ways: &[_]| it.split_bounds(size, ways, self.progress);
            if let Some((format, _)) = self.first_within(self.product, ways.clone(), bounds)? {
                return Ok(Some(match size == k {
                    true => format!("sums narrowed to {format}"),
                    false => format!("partial sums narrowed to {format}, in blocks of {size}"),
                }));
            }
        }
        Ok(None)
    }

    fn is_usual(&self, product: &Product) -> Result<bool> {
        self.is_legal(product, &product.fine_scope())
    }

    fn is_legal(&self, product: &Product, scope: &Scope) -> Result<bool> {
        let bounds =
            |it: &Product, _: &[()]| Ok(vec![it.bounds_by(scope, it.is_small(), self.progress)?]);
        Ok(self.first_within(product, vec![()], bounds)?.is_some())
    }

    /// The first of some ways to compute the product whose `bounds` hold all of the result.
    fn first_within<W>(
        &self,
        product: &Product,
        mut ways: Vec<W>,
        bounds: impl Fn(&Product, &[W]) -> Result<Vec<Vec<Bound>>>,
    ) -> Result<Option<W>> {
        // The worst element ends most attempts, and the sample nearly all the others.
        for chosen in [Some(&self.sample[..1]), Some(&self.sample), None] {
            let found =
                bounds(&chosen.map_or_else(|| product.clone(), |it| product.sample(it)), &ways)?;
            // Bounds that allow anything, as after an overflow, explain nothing.
            let explains = |(place, bound): (usize, &Bound)| {
                let value = self.c[chosen.map_or(place, |it| it[place])];
                bound.includes(value) && (bound.is_finite() || !value.is_finite())
            };
            let mut holds = found.iter().map(|bounds| bounds.iter().enumerate().all(explains));
            ways.retain(|_| holds.next() == Some(true));
            if ways.is_empty() {
                break;
            }
        }
        Ok(ways.into_iter().next())
    }
}

/// Bounds `a + b`. The bound is anything if `∞ − ∞` is possible, or an operand has no numbers.
fn loose_sum(a: Bound, b: Bound) -> Bound {
    let is_plain = a.has_numbers() && b.has_numbers() && !a.may_oppose(b);
    if is_plain { a.plus(b) } else { Bound::ANYTHING }
}
