//! The first cause that fits a wrong result: a coarser arithmetic, or a common mistake.
//!
//! A cause fits if the result would pass both tests with it, that of the bounds and that of the
//! excess. Bounds over every order with 16-bit partial sums are so wide that they would explain
//! real bugs too. So those arithmetics are tried only in the orders that kernels use.

use exactnet_base::{Progress, Result};
use exactnet_float::{Bound, Engine, Format, Rounding};
use exactnet_orders::{narrower_operands, split_sizes};
use exactnet_sum::{Freedom, Narrowed};

use crate::excess::{Ending, MAX_EXCESS};
use crate::ordinary::Sample;
use crate::{Product, ProductScope};

/// Elements on which a cause is tried before it is tried on all of them.
const FEW: usize = 24;
const MOST_BLOCKS: usize = 1024;
const SIXTEEN_BITS: [Format; 2] = [Format::FLOAT16, Format::BFLOAT16];

pub(crate) struct WrongResult<'a> {
    pub product: &'a Product,
    pub c: &'a [f64],
    /// The elements on which a cause is tried first, starting with the worst.
    pub few: Vec<usize>,
    sample: &'a Sample,
    most_excess: f64,
    /// The usual scope, with an accumulator that represents the bias too.
    pub fine: ProductScope,
    /// The greatest error that passes in that scope, as a share of the scale.
    pub tolerance: f64,
    pub progress: &'a Progress,
}

impl Product {
    /// What a kernel accumulates in if it is not coarse.
    pub(crate) fn usual_accumulator(&self) -> Format {
        Some(self.wide()).filter(|it| self.require_bias(it).is_ok()).unwrap_or(Format::FLOAT64)
    }

    pub(crate) fn fine_scope(&self) -> ProductScope {
        self.scope_with(self.usual_accumulator())
    }
}

impl<'a> WrongResult<'a> {
    pub fn new(
        product: &'a Product,
        c: &'a [f64],
        worst: usize,
        sample: &'a Sample,
        most_excess: f64,
        progress: &'a Progress,
    ) -> Result<Self> {
        let few = [worst].into_iter().chain(sample.elements.iter().copied().take(FEW / 2));
        let few = few.chain(product.spread(FEW / 2)).collect();
        // A cause must pass the usual test, however much the caller's allows.
        let (fine, most_excess) = (product.fine_scope(), most_excess.min(MAX_EXCESS));
        let tolerance = most_excess * sample.ordinary_error(&fine, progress)?;
        Ok(Self { product, c, few, sample, most_excess, fine, tolerance, progress })
    }

    /// The first cause that fits, in words that complete "The whole result would be legal with".
    pub fn cause(&self) -> Result<Option<String>> {
        for explain in [
            Self::another_order,
            Self::flushing,
            Self::operands,
            // This reproduces every bit of the result, which is better evidence than a fit.
            Self::accumulator,
            Self::truncation,
            Self::lost_tail,
            Self::lost_bias,
            Self::transposition,
            Self::constant_factor,
            // This fits the most results, so it comes last.
            Self::narrowed_sums,
        ] {
            if let Some(cause) = explain(self)? {
                return Ok(Some(cause));
            }
        }
        Ok(None)
    }

    /// If the scope was narrower than the usual one, the result may need nothing coarser.
    fn another_order(&self) -> Result<Option<String>> {
        let fits = self.fits_in(self.product, &self.fine.without(Freedom::Flushing))?;
        let accumulator = self.product.usual_accumulator();
        Ok(fits.then(|| format!("another order or engine with a {accumulator} accumulator")))
    }

    fn flushing(&self) -> Result<Option<String>> {
        let Product { a, b, formats, .. } = self.product;
        let [a, b] =
            [(a, formats[0]), (b, formats[1])].map(|(x, it)| x.mapv(|x| it.flush(x)).into());
        let flushed = &Product { a, b, ..self.product.clone() };
        if self.fits(flushed)? {
            let is_like_mi200 = formats.iter().all(|it| Engine::Mi200.datapath(it).is_some());
            let like = if is_like_mi200 { ", as on an MI200" } else { "" };
            return Ok(Some(format!(
                "subnormal operands flushed to zero{like}, which a scope with may_flush_subnormals allows"
            )));
        }
        let scope = &self.fine.with(Freedom::Flushing);
        let fits = self.fits_in(flushed, scope)? || self.fits_in(self.product, scope)?;
        Ok(fits.then(|| "subnormals flushed to zero".to_owned()))
    }

    fn operands(&self) -> Result<Option<String>> {
        let dequantized = self.product.scales.is_some().then(|| self.product.dequantized());
        let (product, when) = match &dequantized {
            Some(product) => (product, " after scaling"),
            None => (self.product, ""),
        };
        for (format, mode) in narrower_operands(&product.format) {
            if self.fits(&product.converted(format, |x| format.round_by(x, mode)))? {
                let name =
                    if format == Format::TF32 { "TF32".to_owned() } else { format.to_string() };
                return Ok(Some(match mode {
                    Rounding::NearestEven => format!("{name} operands{when}"),
                    _ => format!("{name} operands rounded {mode}{when}"),
                }));
            }
        }
        Ok(None)
    }

    fn truncation(&self) -> Result<Option<String>> {
        let ending = Ending { truncates: true, ..self.product.ending(&self.fine) };
        let fits = self.passes(self.product, &self.fine, &ending, self.tolerance)?;
        Ok(fits.then(|| format!("a sum that is truncated to {}, and not rounded", ending.format)))
    }

    /// Operands that the accumulator cannot represent are rounded to it.
    fn accumulator(&self) -> Result<Option<String>> {
        let holds_result = |it: &Format| self.c.iter().all(|&x| it.holds(x));
        for format in
            SIXTEEN_BITS.into_iter().filter(|it| self.product.scales.is_some() || holds_result(it))
        {
            let product = match format.contains(&self.product.format) {
                true => self.product,
                false => &self.product.converted(format, |x| format.round(x)),
            };
            let scope = product.scope_with(format).without(Freedom::Flushing);
            if let Some(found) = product.first_to_give(
                self.c,
                &self.few,
                product.likely_executions(&scope),
                self.progress,
            )? {
                return Ok(Some(format!("a 16-bit accumulator ({found})")));
            }
        }
        Ok(None)
    }

    fn narrowed_sums(&self) -> Result<Option<String>> {
        let (product, k) = (self.product, self.product.terms());
        if product.scales.is_some() || !self.errs_widely()? {
            return Ok(None);
        }
        let ways =
            SIXTEEN_BITS.map(|format| Narrowed::ALL.map(|narrowed| (format, narrowed))).concat();
        for size in split_sizes(k).into_iter().filter(|&size| k.div_ceil(size) <= MOST_BLOCKS) {
            // One block that is narrowed shows in the values of the result, unless a bias follows.
            let shows = |format: &Format| {
                let is_held = product.bias.is_some() || self.c.iter().all(|&x| format.holds(x));
                is_held && !format.contains(&product.result)
            };
            let ways =
                ways.iter().copied().filter(|(format, _)| size < k || shows(format)).collect();
            let bounds = |it: &Product, ways: &[_]| it.split_bounds(size, ways, self.progress);
            let Some((format, _)) = self.first_within(product, ways, false, bounds)? else {
                continue;
            };
            let of_split = self.sample.split_error(&self.fine, size, format, self.progress)?;
            let tolerance = self.tolerance.max(self.most_excess * of_split);
            if self.is_accurate(product, &product.ending(&self.fine), tolerance)? {
                return Ok(Some(match size == k {
                    true => format!("sums narrowed to {format}"),
                    false => format!("partial sums narrowed to {format}, in blocks of {size}"),
                }));
            }
        }
        Ok(None)
    }

    /// Whether a tenth of the elements err comparably to the worst. Narrowing spares few elements,
    /// and its bounds are wide enough to hide a small mistake in one tile too.
    fn errs_widely(&self) -> Result<bool> {
        let errors =
            self.product.errors(self.c, &self.product.ending(&self.fine), self.progress)?;
        let worst = errors.iter().copied().fold(0.0, f32::max);
        Ok(10 * errors.iter().filter(|&&error| 50.0 * error >= worst).count() >= errors.len())
    }

    /// Whether the result would pass as that of another product.
    pub fn fits(&self, product: &Product) -> Result<bool> {
        self.fits_in(product, &product.fine_scope())
    }

    fn fits_in(&self, product: &Product, scope: &ProductScope) -> Result<bool> {
        self.passes(product, scope, &product.ending(scope), self.tolerance)
    }

    fn passes(
        &self,
        product: &Product,
        scope: &ProductScope,
        ending: &Ending,
        tolerance: f64,
    ) -> Result<bool> {
        let bounds = |it: &Product, _: &[()]| Ok(vec![it.bounds(scope, self.progress)?]);
        Ok(self.is_accurate(product, ending, tolerance)?
            && self.first_within(product, vec![()], ending.truncates, bounds)?.is_some())
    }

    fn is_accurate(&self, product: &Product, ending: &Ending, tolerance: f64) -> Result<bool> {
        let error = |&it: &usize| product.error(ending, self.c[it], product.real(it));
        Ok(self.few.iter().map(error).all(|error| error <= tolerance)
            && product
                .errors(self.c, ending, self.progress)?
                .iter()
                .all(|&it| it <= tolerance as f32))
    }

    /// The first of some ways to compute the product whose `bounds` contain the whole result. If it
    /// `is_truncated`, they may contain the next value away from zero instead.
    fn first_within<W>(
        &self,
        product: &Product,
        mut ways: Vec<W>,
        is_truncated: bool,
        bounds: impl Fn(&Product, &[W]) -> Result<Vec<Vec<Bound>>>,
    ) -> Result<Option<W>> {
        let format = product.result;
        // The worst element ends most attempts, and the few nearly all the others.
        let samples = [&self.few[..1], &self.few].map(|it| (product.sample(it), it.to_vec()));
        let sections = product.sections().into_iter().map(|it| product.section(&it));
        for (part, elements) in samples.into_iter().chain(sections) {
            let found = bounds(&part, &ways)?;
            // Bounds that allow anything, as after an overflow, explain nothing.
            let explains = |(place, bound): (usize, &Bound)| {
                let value = self.c[elements[place]];
                let outward = || format.next_up(value.abs()).copysign(value);
                (bound.includes(value) || is_truncated && bound.includes(outward()))
                    && (bound.is_finite() || !value.is_finite())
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
