use std::ops::Range;

use exactnet_base::{Result, exceed, reject};
use exactnet_float::{Arithmetic, Format, Precision, print};

/// The weights and biases of one layer, with a row for each neuron.
///
/// It stores them as compressed sparse rows: columns ascend within a row, and no weight is zero.
///
/// ```
/// # use exactnet_kernels::Layer;
/// let layer = Layer::dense(3, &[0.0, 2.0, 0.0, 1.0, 0.0, -1.0], &[0.5, 0.0])?;
/// assert_eq!((layer.inputs(), layer.outputs()), (3, 2));
/// assert_eq!(Vec::from_iter(layer.row(1)), [(0, 1.0), (2, -1.0)]);
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    inputs: usize,
    indptr: Vec<u32>,
    indices: Vec<u32>,
    data: Vec<f64>,
    bias: Vec<f64>,
}

/// The most inputs, outputs and weights of a layer. An order has the same limit on its terms.
const SIZE_LIMIT: usize = 1 << 28;

impl Layer {
    /// `weights` contains one row of `inputs` weights for each bias.
    pub fn dense(inputs: usize, weights: &[f64], bias: &[f64]) -> Result<Self> {
        check_size(inputs, bias.len(), weights.len())?;
        if weights.len() != inputs * bias.len() {
            let rows = weights.len() / inputs;
            reject!("there are {rows} rows of weights but {} biases", bias.len());
        }
        let count = weights.iter().filter(|&&weight| weight != 0.0).count();
        Self::of_rows(inputs, count, weights.chunks(inputs).map(|row| row.iter().copied()), bias)
    }

    /// `rows` must have `inputs` weights for each bias, of which at most `count` are not zero.
    pub fn of_rows(
        inputs: usize,
        count: usize,
        rows: impl Iterator<Item = impl Iterator<Item = f64>>,
        bias: &[f64],
    ) -> Result<Self> {
        check_size(inputs, bias.len(), count)?;
        let mut layer = LayerBuilder::default();
        layer.0.indices.reserve_exact(count);
        layer.0.data.reserve_exact(count);
        for (row, &bias) in rows.zip(bias) {
            layer.push((0..).zip(row), bias);
        }
        Ok(layer.finish(inputs))
    }

    /// From compressed sparse rows, as SciPy has them. Columns may come in any order within a row,
    /// and weights may be zero.
    pub fn sparse(
        inputs: usize,
        indptr: &[u32],
        indices: &[u32],
        data: &[f64],
        bias: &[f64],
    ) -> Result<Self> {
        check_size(inputs, bias.len(), data.len())?;
        if indptr.len() != bias.len() + 1 {
            reject!(
                "indptr has {} entries; {} biases need one more than that many",
                indptr.len(),
                bias.len()
            );
        }
        if indices.len() != data.len() {
            reject!("there are {} indices but {} weights", indices.len(), data.len());
        }
        if indptr[0] != 0 || !indptr.is_sorted() || indptr[bias.len()] as usize != data.len() {
            reject!("indptr must rise from 0 to the number of weights, {}", data.len());
        }
        if let Some(column) = indices.iter().find(|&&column| column as usize >= inputs) {
            reject!("a weight is in column {column}, but the layer has {inputs} inputs");
        }
        let mut layer = LayerBuilder::default();
        let mut weights = Vec::new();
        for (row, ends) in indptr.windows(2).enumerate() {
            weights.clear();
            weights.extend((ends[0] as usize..ends[1] as usize).map(|i| (indices[i], data[i])));
            weights.sort_by_key(|&(column, _)| column);
            if let Some(pair) = weights.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                reject!("row {row} has two weights in column {}", pair[0].0);
            }
            layer.push(weights.iter().copied(), bias[row]);
        }
        Ok(layer.finish(inputs))
    }

    pub fn inputs(&self) -> usize {
        self.inputs
    }

    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    pub fn indptr(&self) -> &[u32] {
        &self.indptr
    }

    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    pub fn data(&self) -> &[f64] {
        &self.data
    }

    pub fn bias(&self) -> &[f64] {
        &self.bias
    }

    /// The columns and weights of one neuron.
    #[inline]
    pub fn row(&self, row: usize) -> impl Iterator<Item = (u32, f64)> {
        let span = self.indptr[row] as usize..self.indptr[row + 1] as usize;
        self.indices[span.clone()].iter().copied().zip(self.data[span].iter().copied())
    }

    /// These neurons as a layer of their own, with `change` applied to each parameter.
    pub fn part(&self, neurons: Range<usize>, mut change: impl FnMut(f64) -> f64) -> Self {
        let mut part = LayerBuilder::default();
        for row in neurons {
            let bias = change(self.bias[row]);
            part.push(self.row(row).map(|(column, weight)| (column, change(weight))), bias);
        }
        part.finish(self.inputs)
    }

    /// Fails unless all parameters are finite values of the format.
    pub fn require(&self, index: usize, format: &Format) -> Result<()> {
        for (row, &bias) in self.bias.iter().enumerate() {
            format.require_parameter(bias, || format!("bias[{row}] of layer {index}"))?;
            for (column, weight) in self.row(row) {
                format.require_parameter(weight, || {
                    format!("weights[{row}, {column}] of layer {index}")
                })?;
            }
        }
        Ok(())
    }

    /// Fails if a weight overflows when it is rounded to the operands' format. It would turn a zero
    /// input into NaN, and zero terms are left out of sums.
    pub fn require_operands(&self, precision: &Precision) -> Result<()> {
        let Some(operands) = precision.operands else { return Ok(()) };
        match self.data().iter().find(|&&weight| !precision.operand(weight).is_finite()) {
            Some(&weight) => reject!("the weight {} overflows {operands}", print(weight)),
            None => Ok(()),
        }
    }
}

fn check_size(inputs: usize, outputs: usize, weights: usize) -> Result<()> {
    if inputs == 0 || outputs == 0 {
        reject!(
            "the layer has {inputs} inputs and {outputs} outputs; it needs at least one of each"
        );
    }
    if inputs.max(outputs).max(weights) > SIZE_LIMIT {
        exceed!("a layer may have at most {SIZE_LIMIT} inputs, outputs and weights");
    }
    Ok(())
}

/// Collects a layer neuron by neuron.
#[derive(Debug)]
pub struct LayerBuilder(Layer);

impl Default for LayerBuilder {
    fn default() -> Self {
        Self(Layer {
            inputs: 0,
            indptr: vec![0],
            indices: Vec::new(),
            data: Vec::new(),
            bias: Vec::new(),
        })
    }
}

impl LayerBuilder {
    /// Adds a neuron with these weights, by ascending column, and returns its index.
    pub fn push(&mut self, weights: impl IntoIterator<Item = (u32, f64)>, bias: f64) -> u32 {
        let layer = &mut self.0;
        let start = layer.indices.len();
        for (column, weight) in weights.into_iter().filter(|&(_, weight)| weight != 0.0) {
            layer.indices.push(column);
            layer.data.push(weight);
        }
        assert!(layer.indices[start..].is_sorted_by(|a, b| a < b), "columns ascend");
        layer.indptr.push(layer.data.len().try_into().expect("a layer has under 2³² weights"));
        layer.bias.push(bias);
        layer.bias.len() as u32 - 1
    }

    pub fn finish(self, inputs: usize) -> Layer {
        assert!(self.0.indices.iter().all(|&column| (column as usize) < inputs), "columns exist");
        Layer { inputs, ..self.0 }
    }
}
