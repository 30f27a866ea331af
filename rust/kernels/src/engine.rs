//! One dense layer on a matrix engine, a panel of neurons at a time.

use std::ops::Range;

use exactnet_float::simd::{Aligned, Backend, F32Lanes, Simd, WithSimd};
use exactnet_float::{Arithmetic, Factors, Precision};
use exactnet_sum::{Instruction, Program, Summands};

use crate::Layer;
use crate::LayerPlan;
use crate::lane::Lane;

const PANEL: usize = 32;

#[derive(Debug)]
pub struct EngineLayer {
    inputs: usize,
    outputs: usize,
    precision: Precision,
    program: Program,
    /// For each panel of neurons, the weights of each input.
    weights: Vec<Aligned<Factors<PANEL>>>,
    biases: Vec<[f32; PANEL]>,
}

impl EngineLayer {
    /// Whether lanes can do the additions and the narrowing around the engine's steps.
    pub fn has(precision: &Precision) -> bool {
        F32Lanes::new(*precision, Backend::Portable).is_some()
    }

    pub fn new(layer: &Layer, plan: &LayerPlan) -> Self {
        let (inputs, outputs, precision) = (layer.inputs(), layer.outputs(), plan.precision);
        let mut biases = vec![[0.0; PANEL]; outputs.div_ceil(PANEL)];
        let mut weights = Vec::with_capacity(biases.len() * inputs);
        let mut panel = vec![[0.0; PANEL]; inputs];
        for (start, biases) in (0..).step_by(PANEL).zip(&mut biases) {
            panel.fill([0.0; PANEL]);
            for (lane, row) in (start..outputs.min(start + PANEL)).enumerate() {
                biases[lane] = precision.bias(layer.bias()[row]) as f32;
                for (column, weight) in layer.row(row) {
                    panel[column as usize][lane] = precision.operand(weight);
                }
            }
            weights.extend(panel.iter().map(|&lanes| Aligned(precision.stepper().factors(lanes))));
        }
        Self { inputs, outputs, precision, program: plan.summation.full_program(), weights, biases }
    }

    /// The pre-activations for some rows of inputs. A zero is always +0.
    pub fn pre_activations<T: Lane>(&self, x: &[T], backend: Backend) -> Vec<T> {
        let Self { inputs, outputs, ref precision, .. } = *self;
        let lanes =
            &F32Lanes::new(*precision, backend).expect("there are lanes for this precision");
        let factor = |&x: &T| precision.stepper().factors([precision.operand(x.into())]);
        let x: Vec<_> = x.iter().map(factor).collect();
        let mut results = vec![T::default(); x.len() / inputs * outputs];
        for (index, (weights, biases)) in self.weights.chunks(inputs).zip(&self.biases).enumerate()
        {
            for (x, results) in x.chunks(inputs).zip(results.chunks_mut(outputs)) {
                let sums = backend.run(Panel { layer: self, lanes, weights, biases, x });
                let sums = backend.vectorise(
                    #[inline(always)]
                    || self.program.bias_position().finish(lanes, sums, *biases),
                );
                for (result, sum) in results[index * PANEL..].iter_mut().zip(sums) {
                    *result = T::of(f64::from(sum + 0.0));
                }
            }
        }
        results
    }
}

/// The operands of a panel of neurons at one point.
struct Panel<'a> {
    layer: &'a EngineLayer,
    lanes: &'a F32Lanes,
    weights: &'a [Aligned<Factors<PANEL>>],
    biases: &'a [f32; PANEL],
    x: &'a [Factors<1>],
}

impl WithSimd for Panel<'_> {
    type Output = [f32; PANEL];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let program = &self.layer.program;
        narrow_lanes(program.sum(&mut Running(self, simd), false, &mut Vec::new()))
    }
}

/// Steps compute in `f64`, so sums stay in that type between them.
struct Running<'a, S>(Panel<'a>, S);

#[inline(always)]
fn narrow_lanes(sums: [f64; PANEL]) -> [f32; PANEL] {
    sums.map(|sum| sum as f32)
}

impl<S: Simd> Summands for Running<'_, S> {
    type Sum = [f64; PANEL];

    #[inline]
    fn term(&mut self, index: u32) -> Self::Sum {
        if index == Instruction::BIAS { self.0.biases.map(f64::from) } else { [0.0; PANEL] }
    }

    /// Like `narrow`, it is rare, and inlining it would slow the loop of steps.
    #[inline(never)]
    fn add(&mut self, a: Self::Sum, b: Self::Sum) -> Self::Sum {
        self.1.vectorize(
            #[inline(always)]
            || self.0.lanes.add(narrow_lanes(a), narrow_lanes(b)).map(f64::from),
        )
    }

    fn fuse(&mut self, _: Self::Sum, _: u32) -> Self::Sum {
        unreachable!("an engine takes its products in steps")
    }

    #[inline(always)]
    fn step(&mut self, sum: Self::Sum, terms: Range<u32>) -> Self::Sum {
        let Self(Panel { layer, x, weights, .. }, simd) = *self;
        let block = terms.map(|term| (x[term as usize], &weights[term as usize].0));
        let mut sums = layer.precision.stepper().step_lanes(simd, sum, block);
        if layer.precision.flush_subnormals {
            let least = layer.precision.accumulator.least_normal();
            for sum in &mut sums {
                *sum = if sum.abs() < least { 0.0 } else { *sum };
            }
        }
        sums
    }

    #[inline(never)]
    fn narrow(&mut self, sum: Self::Sum) -> Self::Sum {
        self.1.vectorize(
            #[inline(always)]
            || self.0.lanes.narrow(narrow_lanes(sum)).map(f64::from),
        )
    }
}
