use std::ops::Range;

use exactnet_base::{Result, reject};
use exactnet_float::{Format, lowest_bit, print};
use ndarray::{ArcArray, Array3, ArrayView1, Axis, Ix3, s};

use crate::Scales;
use crate::scales::Place;

/// Matrices of equal shape, along the first axis. A clone shares the values.
pub(crate) type Stack = ArcArray<f64, Ix3>;

/// `a · b + bias`, for each of a stack of matrices. Any of the values may be infinite or NaN.
///
/// The elements of the result are numbered matrix by matrix, and row by row.
///
/// ```
/// # use exactnet_float::{Engine, Format};
/// # use exactnet_float::simd::Backend;
/// # use exactnet_base::Progress;
/// # use exactnet_matmul::Product;
/// # use exactnet_sum::Execution;
/// let a = ndarray::array![[[2048.0, 1.0, 1.0]]];
/// let b = ndarray::array![[[1.0], [1.0], [1.0]]];
/// let product = Product::new([a, b], None, Format::FLOAT16, Format::FLOAT16)?;
///
/// let (backend, progress) = (Backend::fastest(), Progress::default());
/// let h100 = Execution { engine: Some(Engine::H100), ..Execution::default() };
/// assert_eq!(product.evaluate(&h100, backend, &progress)?, [2050.0]);
/// assert_eq!(product.evaluate(&Execution::default(), backend, &progress)?, [2048.0]);
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Product {
    pub(crate) a: Stack,
    pub(crate) b: Stack,
    /// For each matrix, one row that serves all rows, or as many as the result has.
    pub(crate) bias: Option<Stack>,
    pub(crate) scales: Option<Scales>,
    /// The formats of `a` and of `b`.
    pub(crate) formats: [Format; 2],
    /// A format that contains both.
    pub(crate) format: Format,
    pub(crate) result: Format,
    /// If this is a section, the elements of the product that it was cut from.
    pub(crate) elements_of_whole: Option<usize>,
}

impl Product {
    /// The operands must be values of `format`. Each element is rounded to `result` in the end.
    pub fn new(
        [a, b]: [Array3<f64>; 2],
        bias: Option<Array3<f64>>,
        format: Format,
        result: Format,
    ) -> Result<Self> {
        let ((count, m, k), (others, rows, n)) = (a.dim(), b.dim());
        let fits = |bias: &Array3<f64>| [(count, 1, n), (count, m, n)].contains(&bias.dim());
        if (count, k) != (others, rows) || !bias.as_ref().is_none_or(fits) {
            reject!("the shapes of a, b and the bias do not make a product");
        }
        if k == 0 {
            reject!("a product needs at least one term");
        }
        let (a, b, bias) = (a.into(), b.into(), bias.map(Into::into));
        let formats = [format; 2];
        Ok(Self { a, b, bias, scales: None, formats, format, result, elements_of_whole: None })
    }

    /// The same, where `b` has a format of its own.
    pub fn with_format_of_b(self, of_b: Format) -> Self {
        let of_a = self.formats[0];
        Self { formats: [of_a, of_b], format: of_a.holding_both(&of_b), ..self }
    }

    /// Float32 if that represents the operands, and else float64.
    pub(crate) fn wide(&self) -> Format {
        if Format::FLOAT32.contains(&self.format) { Format::FLOAT32 } else { Format::FLOAT64 }
    }

    /// The matrices, rows and columns of the result.
    pub(crate) fn shape(&self) -> (usize, usize, usize) {
        (self.a.dim().0, self.a.dim().1, self.b.dim().2)
    }

    pub fn elements(&self) -> usize {
        let (count, m, n) = self.shape();
        count * m * n
    }

    /// The number of products that are added up for one element.
    pub fn terms(&self) -> usize {
        self.a.dim().2
    }

    #[inline]
    pub(crate) fn place(&self, element: usize) -> Place {
        let (_, m, n) = self.shape();
        (element / n / m, element / n % m, element % n)
    }

    /// The two vectors and the bias of one element.
    pub(crate) fn operands(&self, element: usize) -> ([ArrayView1<'_, f64>; 2], f64) {
        let (matrix, row, column) = self.place(element);
        let vectors = [self.a.slice(s![matrix, row, ..]), self.b.slice(s![matrix, .., column])];
        (vectors, self.bias_at((matrix, row, column)))
    }

    /// The bias of one element, or zero if there is none.
    #[inline]
    pub(crate) fn bias_at(&self, (matrix, row, column): Place) -> f64 {
        self.bias.as_ref().map_or(0.0, |bias| bias[[matrix, row.min(bias.dim().1 - 1), column]])
    }

    pub(crate) fn require_bias(&self, accumulator: &Format) -> Result<()> {
        match self.bias.iter().flatten().find(|&&bias| !accumulator.holds(bias)) {
            Some(&bias) => {
                reject!("the bias {} is not a value of the accumulator, {accumulator}", print(bias))
            }
            None => Ok(()),
        }
    }

    /// The same with each operand changed into a value of `format`.
    pub(crate) fn converted(&self, format: Format, convert: impl Fn(f64) -> f64) -> Self {
        let [a, b] = [&self.a, &self.b].map(|operands| operands.mapv(&convert).into());
        Self { a, b, format, formats: [format; 2], ..self.clone() }
    }

    /// Some of each element's terms, without the bias and the scales.
    pub(crate) fn part(&self, terms: Range<usize>, result: Format) -> Self {
        let a = self.a.clone().slice_move(s![.., .., terms.clone()]);
        let b = self.b.clone().slice_move(s![.., terms, ..]);
        Self { a, b, bias: None, scales: None, result, ..*self }
    }

    /// Some elements, each as a product of its own.
    pub(crate) fn sample(&self, elements: &[usize]) -> Self {
        let (count, k) = (elements.len(), self.terms());
        let operands: Vec<_> = elements.iter().map(|&element| self.operands(element)).collect();
        let of_elements = |scales: &Scales| {
            let blocks = scales.a.dim().2;
            let both = |i: usize, block| scales.of_block(self.place(elements[i]), block);
            let a = Stack::from_shape_fn((count, 1, blocks), |(i, _, block)| both(i, block)[0]);
            let b = Stack::from_shape_fn((count, blocks, 1), |(i, block, _)| both(i, block)[1]);
            Scales { a, b, ..*scales }
        };
        Self {
            scales: self.scales.as_ref().map(of_elements),
            a: Stack::from_shape_fn((count, 1, k), |(i, _, term)| operands[i].0[0][term]),
            b: Stack::from_shape_fn((count, k, 1), |(i, term, _)| operands[i].0[1][term]),
            bias: self
                .bias
                .as_ref()
                .map(|_| Stack::from_shape_fn((count, 1, 1), |(i, ..)| operands[i].1)),
            ..*self
        }
    }

    /// With this many more terms, which are zero.
    pub(crate) fn padded(&self, zeros: usize) -> Self {
        let (count, m, n) = self.shape();
        let pad = |operands: &Stack, axis, shape| {
            let zeros = Array3::zeros(shape);
            ndarray::concatenate(Axis(axis), &[operands.view(), zeros.view()])
                .expect("they fit")
                .into()
        };
        Self {
            a: pad(&self.a, 2, (count, m, zeros)),
            b: pad(&self.b, 1, (count, zeros, n)),
            ..self.clone()
        }
    }

    /// Up to this many elements, spread over all rows and columns.
    pub(crate) fn spread(&self, most: usize) -> Vec<usize> {
        let count = self.elements();
        if count <= most {
            return (0..count).collect();
        }
        // Multiples of the golden ratio fall evenly, whatever the length of a row.
        (0..most)
            .map(|i| ((i as f64 * 0.618_033_988_749_895).fract() * count as f64) as usize)
            .collect()
    }
}

/// The exponent of the lowest bit that is set in any of the values, but at most 0.
pub(crate) fn finest_bit<'a>(values: impl IntoIterator<Item = &'a f64>) -> i32 {
    let numbers = values.into_iter().filter(|x| x.is_finite() && **x != 0.0);
    numbers.fold(0, |finest, &x| lowest_bit(x).min(finest))
}
