//! The scales of a quantised product, and how one execution applies them.

use std::ops::Range;

use exactnet_base::{Result, reject};
use exactnet_float::{Arithmetic, Format, Precision, ScaleFormat};
use exactnet_sum::{BiasPosition, Execution};
use ndarray::{Array3, s};

use crate::Product;
use crate::product::Stack;

/// Each block of terms is multiplied by a scale of its row and one of its column.
#[derive(Clone, Debug)]
pub struct Scales {
    /// Rows by blocks.
    pub(crate) a: Stack,
    /// Blocks by columns.
    pub(crate) b: Stack,
    pub(crate) block: usize,
    pub(crate) format: Option<ScaleFormat>,
    /// One more scale for all of `a`, and one for all of `b`, as NVFP4 has.
    pub(crate) overall: [f64; 2],
}

impl Scales {
    /// Each scale must be a finite value of float32. Those of the blocks are at least zero, and are
    /// values of `format` if that is given. The `overall` ones are positive.
    pub fn new(
        [a, b]: [Array3<f64>; 2],
        block: usize,
        format: Option<ScaleFormat>,
        overall: [f64; 2],
    ) -> Self {
        Self { a: a.into(), b: b.into(), block, format, overall }
    }

    #[inline]
    pub(crate) fn of_block(&self, (matrix, row, column): Place, block: usize) -> [f64; 2] {
        [self.a[[matrix, row, block]], self.b[[matrix, block, column]]]
    }

    /// The scales of the first `terms` terms.
    pub(crate) fn of_first(&self, terms: usize) -> Self {
        let blocks = terms.div_ceil(self.block);
        let a = self.a.clone().slice_move(s![.., .., ..blocks]);
        Self { a, b: self.b.clone().slice_move(s![.., ..blocks, ..]), ..*self }
    }
}

/// An element's matrix, row and column.
pub(crate) type Place = (usize, usize, usize);

impl Product {
    pub fn with_scales(self, scales: Scales) -> Result<Self> {
        let ((count, m, n), blocks) = (self.shape(), self.terms().div_ceil(scales.block.max(1)));
        let shapes = [scales.a.dim(), scales.b.dim()];
        if scales.block == 0 || shapes != [(count, m, blocks), (count, blocks, n)] {
            reject!("the shapes of the scales do not fit the product");
        }
        if !Format::FLOAT32.contains(&self.format) {
            reject!("scales need operands that fit in float32, not {}", self.format);
        }
        Ok(Self { scales: Some(scales), ..self })
    }

    /// The terms of each block. Without scales, all terms form one.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (k, size) = (self.terms(), self.block_size());
        (0..k).step_by(size).map(move |start| start..k.min(start + size))
    }

    pub(crate) fn block_size(&self) -> usize {
        self.scales.as_ref().map_or(usize::MAX, |scales| scales.block).min(self.terms())
    }

    /// The scale of an operand of `a`, whose place is given as in the stack.
    #[inline]
    pub(crate) fn scale_of_a(&self, (matrix, row, term): Place) -> f64 {
        self.scales.as_ref().map_or(1.0, |it| it.a[[matrix, row, term / it.block]] * it.overall[0])
    }

    #[inline]
    pub(crate) fn scale_of_b(&self, (matrix, term, column): Place) -> f64 {
        let scales = self.scales.as_ref();
        scales.map_or(1.0, |it| it.b[[matrix, term / it.block, column]] * it.overall[1])
    }

    /// What a kernel multiplies if it applies the scales to the operands first. These stay in
    /// bfloat16 if that represents them all, as it does those of the block formats.
    pub(crate) fn dequantized(&self) -> Self {
        let (mut a, mut b, single) = (self.a.clone(), self.b.clone(), Format::FLOAT32);
        a.indexed_iter_mut().for_each(|(place, x)| *x = single.mul(*x, self.scale_of_a(place)));
        b.indexed_iter_mut().for_each(|(place, x)| *x = single.mul(*x, self.scale_of_b(place)));
        let is_short = a.iter().chain(&b).all(|&x| Format::BFLOAT16.holds(x));
        let format = if is_short { Format::BFLOAT16 } else { single };
        Self { a, b, scales: None, format, formats: [format; 2], ..self.clone() }
    }
}

/// The float32 arithmetic around the sums of the blocks.
#[derive(Clone, Copy)]
pub(crate) struct Scaling {
    pub precision: Precision,
    fma: bool,
    bias_position: BiasPosition,
    overall: f64,
}

impl Scaling {
    pub fn new(scales: &Scales, execution: &Execution, result: Format) -> Result<Self> {
        let Execution { fma, bias_position, rounding, flush_subnormals, .. } = *execution;
        let plain = Precision::plain(result, rounding);
        let precision = Precision { accumulator: Format::FLOAT32, flush_subnormals, ..plain };
        let overall = precision.mul(scales.overall[0], scales.overall[1]);
        if execution.narrow_every.is_some() {
            reject!("a product with scales cannot have narrow_every");
        }
        if bias_position == BiasPosition::Leaf {
            reject!("with scales, the bias is not a leaf");
        }
        if bias_position == BiasPosition::First && overall != 1.0 {
            reject!("the bias cannot come first, since a scale of the whole tensor would scale it");
        }
        Ok(Self { precision, fma, bias_position, overall })
    }

    pub fn start(&self, bias: f64) -> f64 {
        if self.bias_position == BiasPosition::First { bias } else { 0.0 }
    }

    pub fn add(&self, total: f64, [of_a, of_b]: [f64; 2], sum: f64) -> f64 {
        let (arithmetic, scale) = (&self.precision, self.precision.mul(of_a, of_b));
        match self.fma {
            true => arithmetic.fma(scale, sum, total),
            false => arithmetic.add(total, arithmetic.mul(scale, sum)),
        }
    }

    pub fn finish(&self, total: f64, bias: f64) -> f64 {
        self.bias_position.finish(&self.precision, self.precision.mul(total, self.overall), bias)
    }
}
