//! How much a scope's least accurate ordinary kernels err on a few elements.

use std::num::NonZeroUsize;

use exactnet_base::{Error, Progress, Random, Result};
use exactnet_float::simd::Backend;
use exactnet_float::{Engine, Format, power_of_two};
use exactnet_sum::{BiasPosition, Execution, Freedom, Narrowed, Order};
use ndarray::s;

use crate::excess::{Ending, MOST_ORDINARY_ERROR, Real, discounted, greatest};
use crate::{Product, ProductScope};

/// The sums that the ordinary kernels compute: this many, or fewer to keep within `MOST_TERMS`.
const SUMS: std::ops::RangeInclusive<usize> = 8..=128;
const MOST_TERMS: usize = 1 << 21;
/// Lanes err more than one running sum does if the terms' signs alternate.
const LANES: [usize; 2] = [4, 32];

/// The elements that show how coarse a result is: those whose terms cancel most.
const CANCELLING: usize = 32;

/// The elements of a result on which the ordinary kernels run.
pub(crate) struct Sample {
    /// The result's worst elements, which may be hard for any kernel, and as many others.
    pub elements: Vec<usize>,
    sums: Sums,
    /// The sums that cancel most, and the greatest error on them. A small result has none.
    cancelling: Option<(Sums, f64)>,
}

/// Some elements of a product, each as a product of its own.
struct Sums {
    product: Product,
    reals: Vec<Real>,
}

struct Kernel {
    execution: Execution,
    /// Whether it applies the scales to the operands.
    dequantizes: bool,
    /// The format that it narrows to. Float64 leaves a sum as it is.
    result: Format,
}

impl Sample {
    /// `measures` has each element's error in `c`, and how much its terms cancel.
    pub fn new(product: &Product, c: &[f64], measures: &[(f32, f32)], ending: &Ending) -> Self {
        let count = (MOST_TERMS / product.terms()).clamp(*SUMS.start(), *SUMS.end());
        let mut elements = greatest(measures.iter().map(|it| it.0), count / 2);
        let others = product.spread(count).into_iter().filter(|it| !elements.contains(it));
        elements.extend(others.take(count - elements.len()).collect::<Vec<_>>());
        let cancelling = (c.len().min(2 * count) >= 2 * CANCELLING).then(|| {
            let chosen = greatest(measures.iter().map(|it| it.1), CANCELLING);
            let sums = Sums::new(product, &chosen, CANCELLING);
            let both = chosen.iter().zip(&sums.reals);
            let error =
                both.map(|(&it, &real)| ending.greatest_error(c[it], real)).fold(0.0, f64::max);
            (sums, error)
        });
        Self { sums: Sums::new(product, &elements, count), elements, cancelling }
    }

    /// The greatest error of the scope's ordinary kernels, as a share of the scale.
    pub fn ordinary_error(&self, scope: &ProductScope, progress: &Progress) -> Result<f64> {
        let (product, ending) = (&self.sums.product, &self.sums.product.ending(scope));
        if let Some(execution) = scope.sums.only_execution() {
            let kernel = Kernel { execution, dequantizes: false, result: product.result };
            return self.sums.error(&kernel, ending, progress);
        }
        let mut worst = ending.unit();
        for kernel in product.ordinary_kernels(scope) {
            let mut error = self.sums.error(&kernel, ending, progress)?;
            // Flushing may rightly lose a whole sum.
            if !kernel.execution.flush_subnormals {
                error = error.min(MOST_ORDINARY_ERROR);
            }
            let coarse = product.coarse_rounding(&kernel.execution).filter(|_| !kernel.dequantizes);
            if let Some((rounding, (sums, own))) = coarse.zip(self.cancelling.as_ref()) {
                error = discounted(error, rounding, [*own, sums.error(&kernel, ending, progress)?]);
            }
            worst = worst.max(error);
        }
        if scope.splits > 1 {
            let size = product.terms().div_ceil(scope.splits);
            let of_split = self.split_error(scope, size, product.result, progress)?;
            worst = worst.max(of_split.min(MOST_ORDINARY_ERROR));
        }
        Ok(worst)
    }

    /// The error of split-K in blocks of this size, whose sums and totals are rounded to `result`.
    pub fn split_error(
        &self,
        scope: &ProductScope,
        size: usize,
        result: Format,
        progress: &Progress,
    ) -> Result<f64> {
        let execution = Execution {
            narrow_every: NonZeroUsize::new(size),
            narrowed: Narrowed::Both,
            bias_position: BiasPosition::First,
            ..scope.sums.plainest()
        };
        let kernel = Kernel { execution, dequantizes: self.sums.product.scales.is_some(), result };
        self.sums.error(&kernel, &self.sums.product.ending(scope), progress)
    }
}

impl Sums {
    /// A few sums could all be accurate by luck. So if there are fewer than `count` elements, they
    /// come again with their terms shuffled.
    fn new(whole: &Product, elements: &[usize], count: usize) -> Self {
        let repeated: Vec<usize> = elements.iter().copied().cycle().take(count).collect();
        let (mut product, mut random) = (whole.sample(&repeated), Random::new(0));
        for index in elements.len()..repeated.len() {
            for block in whole.blocks() {
                let mut a = product.a.slice_mut(s![index, 0, block.clone()]);
                let mut b = product.b.slice_mut(s![index, block, 0]);
                for last in 1..a.len() {
                    let other = random.below(last + 1);
                    a.swap(last, other);
                    b.swap(last, other);
                }
            }
        }
        let reals = (0..repeated.len()).map(|index| product.real(index)).collect();
        Self { product, reals }
    }

    /// The kernel's greatest error. A kernel that does not suit the product adds none.
    fn error(&self, kernel: &Kernel, ending: &Ending, progress: &Progress) -> Result<f64> {
        let own = Product { result: kernel.result, ..self.product.clone() };
        let product = if kernel.dequantizes { own.dequantized() } else { own };
        let sums = match product.evaluate(&kernel.execution, Backend::current(), progress) {
            Err(Error::Input(_)) => Vec::new(),
            sums => sums?,
        };
        let errors =
            sums.into_iter().zip(&self.reals).map(|(sum, &real)| ending.error_of_sum(sum, real));
        Ok(errors.fold(ending.unit(), f64::max))
    }
}

impl Product {
    /// The last place of the execution's sums, as a share, if it is coarser than float32's.
    /// An engine cuts, and so may lose all of it.
    fn coarse_rounding(&self, execution: &Execution) -> Option<f64> {
        let precision = execution.dot_product_precision(self.formats, &Format::FLOAT64).ok()?;
        let of_engine = precision.engine.map_or(u32::MAX, |it| it.datapath.result_bits);
        let bits = precision.accumulator.fraction_bits().min(of_engine);
        (bits < Format::FLOAT32.fraction_bits()).then(|| power_of_two(-(bits as i32)))
    }

    fn ordinary_kernels(&self, scope: &ProductScope) -> Vec<Kernel> {
        let of = |product: &Self, dequantizes| {
            let executions = product.ordinary_executions(scope).into_iter();
            executions.map(move |execution| Kernel {
                execution,
                dequantizes,
                result: Format::FLOAT64,
            })
        };
        let dequantizing = self.scales.is_some().then(|| of(&self.dequantized(), true));
        of(self, false).chain(dequantizing.into_iter().flatten()).collect()
    }

    /// One running sum in each arithmetic, and a few other orders in those without an engine.
    fn ordinary_executions(&self, scope: &ProductScope) -> Vec<Execution> {
        // A bias does the most harm where it comes first.
        let may_lead = scope.sums.bias_position().is_none_or(|it| it == BiasPosition::Leaf);
        let position = if may_lead && self.scales.is_none() {
            BiasPosition::First
        } else {
            BiasPosition::Last
        };
        let mut plain = scope.without(Freedom::Fma).without(Freedom::Flushing);
        plain.sums = plain.sums.with_bias_at(position);
        let mut kernels = self.arithmetics(&plain);
        kernels
            .retain(|it| it.accumulator != Some(Format::FLOAT64) || *it == plain.sums.plainest());
        let lanes = LANES.into_iter().filter(|&count| count < self.block_size()).map(|count| {
            let count = NonZeroUsize::new(count).expect("it is not zero");
            Order::Lanes { count, combine: Box::new(Order::LeftToRight) }
        });
        let scalar: Vec<Execution> =
            kernels.iter().filter(|it| it.engine.is_none()).cloned().collect();
        if self.scales.is_none() {
            for order in [Order::RightToLeft].into_iter().chain(lanes) {
                kernels.extend(scalar.iter().map(|it| it.with_order(order.clone())));
            }
        }
        if scope.sums.allows(Freedom::Flushing) && self.may_have_subnormals() {
            let widest = scalar.last().expect("a scope has an arithmetic without an engine");
            kernels.push(Execution { flush_subnormals: true, ..widest.clone() });
        }
        // These round to nearest once in several terms, so they err less than a running sum does.
        kernels.retain(|it| it.engine != Some(Engine::Mi100));
        kernels
    }
}
