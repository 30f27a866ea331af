//! Coarser arithmetics that would make a wrong result legal.
//!
//! Bounds over every order with 16-bit partial sums are so wide that they would explain real bugs
//! too. So those arithmetics are tried only in the orders that kernels use.

use exactnet_float::{Bound, Format, Rounding};
use exactnet_job::{Progress, Result};
use exactnet_reduction::{Narrowed, Scope};

use crate::Product;
use crate::element::{Rule, exact_sum};

/// Elements on which an explanation is tried before it is tried on all of them.
const SAMPLE: usize = 24;
const SIXTEEN_BITS: [Format; 2] = [Format::FLOAT16, Format::BFLOAT16];

/// A result that needs explaining.
struct Case<'a> {
    product: &'a Product,
    c: &'a [f64],
    sample: Vec<usize>,
    /// What a kernel accumulates in if it is not coarse.
    accumulator: Format,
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
        let holds =
            |format: &Format| format.contains(&self.format) && self.require_bias(format).is_ok();
        let accumulator = Some(Format::FLOAT32).filter(holds).unwrap_or(Format::FLOAT64);
        let sample = [worst].into_iter().chain(self.spread(SAMPLE)).collect();
        let case = Case { product: self, c, sample, accumulator, progress };
        // If the scope was narrower than this, the result needs nothing coarser to explain it.
        if case.is_legal(self, |product, by_terms| case.bounds(product, by_terms))? {
            return Ok(Some(format!("another order or engine with a {accumulator} accumulator")));
        }
        for explain in [Case::operands, Case::accumulator, Case::narrowed_sums] {
            if let Some(explanation) = explain(&case)? {
                return Ok(Some(explanation));
            }
        }
        Ok(None)
    }
}

impl Case<'_> {
    fn operands(&self) -> Result<Option<String>> {
        let own = self.product.format;
        let formats = [Format::FLOAT32, Format::TF32].into_iter().chain(SIXTEEN_BITS);
        for format in formats.filter(|format| own.contains(format) && *format != own) {
            for mode in [Rounding::NearestEven, Rounding::TowardZero, Rounding::NearestAway] {
                let product = self.product.converted(format, |x| format.round_by(x, mode));
                let accumulator = if product.require_bias(&Format::FLOAT32).is_ok() {
                    Format::FLOAT32
                } else {
                    self.accumulator
                };
                let case = Case { sample: self.sample.clone(), accumulator, ..*self };
                if case.is_legal(&product, |product, by_terms| case.bounds(product, by_terms))? {
                    let name =
                        if format == Format::TF32 { "TF32".to_owned() } else { format.to_string() };
                    let how = if mode == Rounding::NearestEven {
                        String::new()
                    } else {
                        format!(" rounded {mode}")
                    };
                    return Ok(Some(format!("{name} operands{how}")));
                }
            }
        }
        Ok(None)
    }

    fn accumulator(&self) -> Result<Option<String>> {
        for accumulator in SIXTEEN_BITS.into_iter().filter(|it| it.contains(&self.product.format)) {
            let scope = Scope::with_accumulator(accumulator).with_engines();
            if let Some(found) = self.product.find_execution(self.c, &scope, self.progress)? {
                return Ok(Some(format!("a 16-bit accumulator ({found})")));
            }
        }
        Ok(None)
    }

    fn narrowed_sums(&self) -> Result<Option<String>> {
        let k = self.product.terms();
        let powers = (0..usize::BITS).map(|power| 1 << power);
        let shares = (1..=16).chain([32, 64]).map(|parts| k.div_ceil(parts));
        let mut sizes: Vec<usize> =
            powers.chain(shares).chain((32..=1024).step_by(32)).filter(|&size| size <= k).collect();
        sizes.sort_unstable_by(|a, b| b.cmp(a));
        sizes.dedup();
        for size in sizes {
            for format in SIXTEEN_BITS {
                for narrowed in Narrowed::ALL {
                    let bounds = |product: &Product, by_terms| {
                        self.split_bounds(product, by_terms, size, format, narrowed)
                    };
                    if self.is_legal(self.product, bounds)? {
                        return Ok(Some(match size == k {
                            true => format!("sums narrowed to {format}"),
                            false => {
                                format!("partial sums narrowed to {format}, in blocks of {size}")
                            }
                        }));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Whether `c` lies within the bounds, which are found term by term if `bounds` is told so.
    fn is_legal(
        &self,
        product: &Product,
        bounds: impl Fn(&Product, bool) -> Result<Vec<Bound>>,
    ) -> Result<bool> {
        // The first few elements end most attempts.
        for elements in [&self.sample[..self.sample.len().min(3)], &self.sample] {
            let found = bounds(&product.sample(elements), true)?;
            if !found.iter().zip(elements).all(|(bound, &element)| bound.includes(self.c[element]))
            {
                return Ok(false);
            }
        }
        let found = bounds(product, product.is_small())?;
        // Bounds that allow anything, as after an overflow, explain nothing.
        let explains = |(bound, &c): (&Bound, &f64)| {
            bound.includes(c) && (bound.is_finite() || !c.is_finite())
        };
        Ok(found.iter().zip(self.c).all(explains))
    }

    fn bounds(&self, product: &Product, by_terms: bool) -> Result<Vec<Bound>> {
        let scope = Scope::with_accumulator(self.accumulator).with_engines();
        product.bounds_by(&Rule::new(product, &scope)?, by_terms, self.progress)
    }

    /// Split-K with any order in each block. The bias comes first or last.
    fn split_bounds(
        &self,
        product: &Product,
        by_terms: bool,
        size: usize,
        format: Format,
        narrowed: Narrowed,
    ) -> Result<Vec<Bound>> {
        let [narrow, wide, result] =
            [format, self.accumulator, product.result].map(|it| Scope::ANY_ORDER.roundings(&it));
        let (narrow, wide, result) = (narrow?, wide?, result?);
        let of_blocks = if narrowed == Narrowed::Total { self.accumulator } else { format };
        let biases: Vec<Bound> =
            (0..product.elements()).map(|it| Bound::of(product.operands(it).1)).collect();
        let add = |a, b| wide.finish(exact_sum(a, b));
        let mut totals: Vec<[Bound; 2]> = biases.iter().map(|&bias| [bias, Bound::ZERO]).collect();
        for start in (0..product.terms()).step_by(size) {
            let block = product.part(start..product.terms().min(start + size), of_blocks);
            for (totals, sum) in totals.iter_mut().zip(self.bounds(&block, by_terms)?) {
                *totals = totals.map(|total| match narrowed {
                    Narrowed::Blocks => add(total, sum),
                    _ => narrow.finish(add(total, sum)),
                });
            }
        }
        let ends = totals.into_iter().zip(biases);
        Ok(ends.map(|([first, last], bias)| result.finish(first.hull(add(last, bias)))).collect())
    }
}
