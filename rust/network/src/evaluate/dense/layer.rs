//! One dense layer, a tile of points by neurons at a time. Each lane is a sum of its own.

use exactnet_float::simd::{Simd, WithSimd};
use exactnet_reduction::{BiasPosition, Execution, Instruction, Program, Tree};

use super::rounding::Rounding;
use crate::Layer;

/// The neurons of a tile.
pub const PANEL: usize = 32;

/// A weight for each neuron of a tile, within whole cache lines.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Weights([f32; PANEL]);

/// These take the terms one after another, and the bias is a term too.
#[derive(Clone, Copy, Debug)]
enum Operation {
    /// Sets the running sum aside and starts another.
    Start,
    Add(usize),
    /// Adds the sum of two terms.
    AddPair,
    /// Adds the sum set aside last.
    Resume,
}

#[derive(Debug)]
pub struct DenseLayer {
    inputs: usize,
    pub outputs: usize,
    operations: Vec<Operation>,
    /// The most sums that are set aside at once.
    depth: usize,
    /// Each term's input. The bias has the one past the last, which is always 1.
    columns: Vec<usize>,
    /// For each run of `PANEL` neurons, the weights of each term.
    panels: Vec<Weights>,
    /// The least magnitude of a weight that is not zero.
    pub least_weight: f32,
}

impl DenseLayer {
    pub fn new(layer: &Layer, tree: &Tree, execution: &Execution, factor: f32) -> Self {
        let (inputs, outputs) = (layer.inputs(), layer.outputs());
        let mut instructions =
            Program::new(tree, 0..inputs as u32, execution).instructions().to_vec();
        match execution.bias_position {
            BiasPosition::First => instructions.insert(0, Instruction::Start(inputs as u32)),
            _ => instructions.push(Instruction::Add(inputs as u32)),
        }
        let (mut operations, mut columns) = (Vec::new(), Vec::new());
        for instruction in instructions {
            match (instruction, &mut operations[..]) {
                (Instruction::Resume, [.., start @ Operation::Start, Operation::Add(1)]) => {
                    *start = Operation::AddPair;
                    operations.pop();
                }
                (Instruction::Resume, _) => operations.push(Operation::Resume),
                (Instruction::Start(_), _) => operations.push(Operation::Start),
                (_, [.., Operation::Add(count)]) => *count += 1,
                _ => operations.push(Operation::Add(1)),
            }
            columns.extend(instruction.term().map(|term| term as usize));
        }

        let depths = operations.iter().scan(0, |depth, operation| {
            *depth += usize::from(matches!(operation, Operation::Start));
            *depth -= usize::from(matches!(operation, Operation::Resume));
            Some(*depth)
        });
        let depth = depths.max().unwrap_or(0);

        let mut places = vec![0; inputs + 1];
        columns.iter().enumerate().for_each(|(place, &column)| places[column] = place);
        let mut panels = vec![Weights([0.0; PANEL]); outputs.div_ceil(PANEL) * places.len()];
        for row in 0..outputs {
            let panel = &mut panels[row / PANEL * places.len()..];
            for (column, weight) in layer.row(row).chain([(inputs as u32, layer.bias()[row])]) {
                panel[places[column as usize]].0[row % PANEL] = weight as f32 * factor;
            }
        }
        let least_weight =
            panels.iter().map(|lanes| least_magnitude(&lanes.0)).fold(f32::INFINITY, f32::min);
        Self { inputs, outputs, operations, depth, columns, panels, least_weight }
    }
}

/// A layer's sums for some rows of inputs.
pub struct Sums<'a, R> {
    pub layer: &'a DenseLayer,
    pub rounding: R,
    pub x: &'a [f32],
}

impl<R: Rounding> WithSimd for Sums<'_, R> {
    type Output = Vec<f32>;

    /// A tile is `ACROSS` registers wide, and has as many points as fill half of the registers.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f32> {
        if const { S::F32_LANES == 16 } {
            self.run::<S, 2, 8>(simd)
        } else if const { S::F32_LANES == 8 } {
            self.run::<S, 4, 2>(simd)
        } else {
            self.run::<S, 8, 1>(simd)
        }
    }
}

impl<R: Rounding> Sums<'_, R> {
    #[inline(always)]
    fn run<S: Simd, const ACROSS: usize, const POINTS: usize>(self, simd: S) -> Vec<f32> {
        let DenseLayer { inputs, outputs, ref columns, ref panels, .. } = *self.layer;
        let mut sums = vec![0.0; self.x.len() / inputs * outputs];
        let (mut packed, mut stack) = (vec![[1.0; POINTS]; columns.len()], Vec::new());
        for (x, sums) in self.x.chunks(POINTS * inputs).zip(sums.chunks_mut(POINTS * outputs)) {
            // A last, short run repeats its last row.
            let rows: [&[f32]; POINTS] =
                std::array::from_fn(|point| &x[(point * inputs).min(x.len() - inputs)..][..inputs]);
            for (term, &column) in
                packed.iter_mut().zip(columns).filter(|&(_, &column)| column < inputs)
            {
                term.iter_mut().zip(rows).for_each(|(x, row)| *x = row[column]);
            }
            for (start, panel) in (0..).step_by(PANEL).zip(panels.chunks(columns.len())) {
                let tile = self.tile::<S, ACROSS, POINTS>(simd, panel, &packed, &mut stack);
                for (sums, vectors) in sums.chunks_mut(outputs).zip(tile) {
                    let mut lanes = [0.0; PANEL];
                    S::as_mut_simd_f32s(&mut lanes).0.copy_from_slice(&vectors);
                    match sums[start..].first_chunk_mut() {
                        Some(whole) => *whole = lanes,
                        None => sums[start..].copy_from_slice(&lanes[..outputs - start]),
                    }
                }
            }
        }
        sums
    }

    #[inline(always)]
    fn tile<S: Simd, const ACROSS: usize, const POINTS: usize>(
        &self,
        simd: S,
        weights: &[Weights],
        inputs: &[[f32; POINTS]],
        stack: &mut Vec<[[S::f32s; ACROSS]; POINTS]>,
    ) -> [[S::f32s; ACROSS]; POINTS] {
        let (rounding, mut sums) = (self.rounding, [[simd.splat_f32s(0.0); ACROSS]; POINTS]);
        // Macros, since a closure would be compiled without the vector instructions.
        macro_rules! each {
            (|$point:ident, $part:ident| $body:expr) => {
                for $point in 0..POINTS {
                    for $part in 0..ACROSS {
                        $body;
                    }
                }
            };
        }
        macro_rules! product {
            ($weights:expr, $x:expr, $part:ident) => {
                rounding.product(simd, S::as_simd_f32s(&$weights.0).0[$part], simd.splat_f32s($x))
            };
        }
        let (mut next, mut depth) = (0, 0);
        stack.resize(self.layer.depth, sums);
        for &operation in &self.layer.operations {
            match operation {
                Operation::Start => {
                    let (w, x, waiting) = (&weights[next], &inputs[next], &mut stack[depth]);
                    each!(|i, j| waiting[i][j] =
                        std::mem::replace(&mut sums[i][j], product!(w, x[i], j)));
                    (next, depth) = (next + 1, depth + 1);
                }
                Operation::Add(count) => {
                    for (w, x) in weights[next..][..count].iter().zip(&inputs[next..][..count]) {
                        each!(|i, j| sums[i][j] =
                            rounding.sum(simd, sums[i][j], product!(w, x[i], j)));
                    }
                    next += count;
                }
                Operation::AddPair => {
                    let (w, x) = (&weights[next..][..2], &inputs[next..][..2]);
                    each!(|i, j| {
                        let pair = rounding.sum(
                            simd,
                            product!(w[0], x[0][i], j),
                            product!(w[1], x[1][i], j),
                        );
                        sums[i][j] = rounding.sum(simd, sums[i][j], pair)
                    });
                    next += 2;
                }
                Operation::Resume => {
                    depth -= 1;
                    let waiting = &stack[depth];
                    each!(|i, j| sums[i][j] = rounding.sum(simd, waiting[i][j], sums[i][j]));
                }
            }
        }
        sums
    }
}

/// Of the values that are not zero. Infinite if there are none.
#[inline(always)]
pub fn least_magnitude(values: &[f32]) -> f32 {
    // Subtracting one wraps zero around to the greatest integer, so it is never the least.
    let below = values.iter().map(|x| x.abs().to_bits().wrapping_sub(1));
    f32::from_bits(below.fold(f32::INFINITY.to_bits() - 1, u32::min) + 1)
}
