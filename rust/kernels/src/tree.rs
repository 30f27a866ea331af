//! One dense layer, a tile of points by neurons at a time. Each lane is a sum of its own.

use exactnet_float::simd::{Aligned, Simd, WithSimd};
use exactnet_float::{Arithmetic, Precision};
use exactnet_sum::{BiasPosition, Instruction};

use crate::Layer;
use crate::LayerPlan;
use crate::lane::Lane;
use crate::operations::{Operations, Vector};

/// A weight for each neuron of a tile.
type Weights<T> = Aligned<<T as Lane>::Panel>;

/// The running sums of some points, each a few vectors wide.
type Tile<V, const ACROSS: usize, const POINTS: usize> = [[V; ACROSS]; POINTS];

/// A piece of a neuron's program, which does these things in this order. Choosing among kinds of
/// piece would take a jump that the CPU often mispredicts. Runs take the terms one after another,
/// and the bias is a term too.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Run {
    /// Sets the running sum aside and starts another.
    starts: bool,
    adds: usize,
    fuses: usize,
    /// Adds the sum of two terms.
    adds_pair: bool,
    /// Adds this many of the sums set aside last.
    resumes: usize,
    /// Rounds the running sum to the format.
    narrows: bool,
}

/// The parts of a run after its start, in their order.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Part {
    Adds,
    Fuses,
    Pair,
    Resumes,
    Narrowing,
}

impl Run {
    fn goes_past(&self, part: Part) -> bool {
        let parts = [
            (Part::Fuses, self.fuses > 0),
            (Part::Pair, self.adds_pair),
            (Part::Resumes, self.resumes > 0),
            (Part::Narrowing, self.narrows),
        ];
        parts.into_iter().any(|(own, is_used)| is_used && own > part)
    }
}

/// The last run if it goes no further than this part, and otherwise a new one.
fn ending_by(runs: &mut Vec<Run>, part: Part) -> &mut Run {
    if runs.last().is_none_or(|last| last.goes_past(part)) {
        runs.push(Run::default());
    }
    runs.last_mut().expect("there is a run")
}

#[derive(Debug)]
pub struct TreeLayer<T: Lane> {
    pub inputs: usize,
    pub outputs: usize,
    pub precision: Precision,
    /// What the weights and biases have been multiplied by.
    pub factor: f64,
    /// The least magnitude of one of them that is not zero.
    pub least_weight: f64,
    /// Whether any product is fused.
    pub fuses: bool,
    /// Whether a sum is rounded to the format on the way, though the accumulator is wider.
    pub narrows: bool,
    runs: Vec<Run>,
    /// The most sums that are set aside at once.
    depth: usize,
    /// Each term's input. The bias has the one past the last, which is always 1.
    columns: Vec<usize>,
    /// For each panel of neurons, the weights of each term.
    panels: Vec<Weights<T>>,
}

impl<T: Lane> TreeLayer<T> {
    /// `None` if the kernels cannot follow the plan.
    pub fn new(layer: &Layer, plan: &LayerPlan) -> Option<Self> {
        let (inputs, outputs, precision) = (layer.inputs(), layer.outputs(), plan.precision);
        let (factor, program) = (T::factor(&precision)?, plan.summation.full_program());
        let is_wider = precision.accumulator != precision.format;
        let narrows = is_wider && program.narrows_blocks();
        // Without NaN, the format could not show that a sum is in doubt.
        if narrows && !precision.format.has_nan()
            || is_wider && program.bias_position() == BiasPosition::AfterNarrowing
        {
            return None;
        }
        let mut instructions = program.instructions().to_vec();
        match program.bias_position() {
            BiasPosition::First => instructions.insert(0, Instruction::Start(Instruction::BIAS)),
            BiasPosition::Leaf => {}
            _ => instructions.push(Instruction::Add(Instruction::BIAS)),
        }
        let (mut runs, mut columns) = (Vec::new(), Vec::new());
        for instruction in instructions {
            let start = Run { starts: true, ..Run::default() };
            match instruction {
                Instruction::Start(_) => runs.push(start),
                Instruction::Add(_) => ending_by(&mut runs, Part::Adds).adds += 1,
                Instruction::Fuse(_) => ending_by(&mut runs, Part::Fuses).fuses += 1,
                Instruction::Resume if runs.last() == Some(&Run { adds: 1, ..start }) => {
                    runs.pop();
                    // A run has room for one pair, so it must end before that part.
                    ending_by(&mut runs, Part::Fuses).adds_pair = true;
                }
                Instruction::Resume => ending_by(&mut runs, Part::Resumes).resumes += 1,
                Instruction::Narrow if narrows => {
                    // Likewise, it narrows only once.
                    ending_by(&mut runs, Part::Resumes).narrows = true
                }
                Instruction::Narrow => {}
                Instruction::EngineStep { .. } => return None,
            }
            columns.extend(instruction.term().map(|term| (term as usize).min(inputs)));
        }

        let depths = runs.iter().scan(0, |depth, run| {
            let deepest = *depth + usize::from(run.starts);
            *depth = deepest - run.resumes;
            Some(deepest)
        });
        let depth = depths.max().unwrap_or(0);

        let mut places = vec![0; inputs + 1];
        columns.iter().enumerate().for_each(|(place, &column)| places[column] = place);
        let mut panels = vec![Weights::<T>::default(); outputs.div_ceil(T::PANEL) * places.len()];
        let mut least_weight = f64::INFINITY;
        for row in 0..outputs {
            let panel = &mut panels[row / T::PANEL * places.len()..];
            let weights =
                layer.row(row).map(|(column, weight)| (column, precision.operand(weight)));
            let all = weights.chain([(inputs as u32, precision.bias(layer.bias()[row]))]);
            for (column, weight) in all.filter(|&(_, weight)| weight != 0.0) {
                panel[places[column as usize]].0.as_mut()[row % T::PANEL] = T::of(weight * factor);
                least_weight = least_weight.min((weight * factor).abs());
            }
        }
        let fuses = runs.iter().any(|run| run.fuses > 0);
        Some(Self {
            inputs,
            outputs,
            precision,
            factor,
            least_weight,
            fuses,
            narrows,
            runs,
            depth,
            columns,
            panels,
        })
    }
}

/// A layer's sums for some rows of inputs.
pub struct Sums<'a, O: Operations> {
    pub layer: &'a TreeLayer<O::Lane>,
    pub operations: O,
    pub x: &'a [O::Lane],
}

impl<O: Operations> WithSimd for Sums<'_, O> {
    type Output = Vec<O::Lane>;

    /// A tile is `ACROSS` registers wide, and has as many points as fill half of the registers.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        if const { S::F32_LANES == 16 } {
            self.run::<S, 2, 8>(simd)
        } else if const { S::F32_LANES == 8 } {
            self.run::<S, 4, 2>(simd)
        } else {
            self.run::<S, 8, 1>(simd)
        }
    }
}

/// Kept apart, or the compiler merges it with the copy of a whole panel into one call of `memcpy`.
#[inline(never)]
fn copy_start<T: Lane>(panel: T::Panel, to: &mut [T]) {
    to.copy_from_slice(&panel.as_ref()[..to.len()]);
}

impl<T: Lane, O: Operations<Lane = T>> Sums<'_, O> {
    #[inline(always)]
    fn run<S: Simd, const ACROSS: usize, const POINTS: usize>(self, simd: S) -> Vec<T> {
        let TreeLayer { inputs, outputs, ref columns, ref panels, .. } = *self.layer;
        let mut sums = vec![T::default(); self.x.len() / inputs * outputs];
        let (mut packed, mut stack) = (vec![[T::of(1.0); POINTS]; columns.len()], Vec::new());
        for (x, sums) in self.x.chunks(POINTS * inputs).zip(sums.chunks_mut(POINTS * outputs)) {
            // A last, short run repeats its last row.
            let rows: [&[T]; POINTS] =
                std::array::from_fn(|point| &x[(point * inputs).min(x.len() - inputs)..][..inputs]);
            for (term, &column) in
                packed.iter_mut().zip(columns).filter(|&(_, &column)| column < inputs)
            {
                term.iter_mut().zip(rows).for_each(|(x, row)| *x = row[column]);
            }
            for (start, panel) in (0..).step_by(T::PANEL).zip(panels.chunks(columns.len())) {
                let tile = self.tile::<S, ACROSS, POINTS>(simd, panel, &packed, &mut stack);
                for (sums, vectors) in sums.chunks_mut(outputs).zip(tile) {
                    let mut lanes = T::Panel::default();
                    T::vectors_mut::<S>(&mut lanes).copy_from_slice(&vectors);
                    match sums.get_mut(start..start + T::PANEL) {
                        Some(whole) => whole.copy_from_slice(lanes.as_ref()),
                        None => copy_start(lanes, &mut sums[start..]),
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
        weights: &[Weights<T>],
        inputs: &[[T; POINTS]],
        stack: &mut Vec<Aligned<Tile<Vector<O, S>, ACROSS, POINTS>>>,
    ) -> Tile<Vector<O, S>, ACROSS, POINTS> {
        let (operations, mut sums) =
            (self.operations, [[T::default().splat(simd); ACROSS]; POINTS]);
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
                operations.product(simd, T::vectors::<S>(&$weights.0)[$part], $x.splat(simd))
            };
        }
        let (mut next, mut depth) = (0, 0);
        stack.resize(self.layer.depth, Aligned(sums));
        for run in &self.layer.runs {
            if run.starts {
                let (w, x, waiting) = (&weights[next], &inputs[next], &mut stack[depth].0);
                each!(
                    |i, j| waiting[i][j] = std::mem::replace(&mut sums[i][j], product!(w, x[i], j))
                );
                (next, depth) = (next + 1, depth + 1);
            }
            if let count @ 1.. = run.adds {
                for (w, x) in weights[next..][..count].iter().zip(&inputs[next..][..count]) {
                    each!(
                        |i, j| sums[i][j] = operations.sum(simd, sums[i][j], product!(w, x[i], j))
                    );
                }
                next += count;
            }
            if let count @ 1.. = run.fuses {
                for (w, x) in weights[next..][..count].iter().zip(&inputs[next..][..count]) {
                    let w = T::vectors::<S>(&w.0);
                    each!(|i, j| sums[i][j] =
                        operations.fuse(simd, w[j], x[i].splat(simd), sums[i][j]));
                }
                next += count;
            }
            if run.adds_pair {
                let (w, x) = (&weights[next..][..2], &inputs[next..][..2]);
                each!(|i, j| {
                    let pair = operations.sum(
                        simd,
                        product!(w[0], x[0][i], j),
                        product!(w[1], x[1][i], j),
                    );
                    sums[i][j] = operations.sum(simd, sums[i][j], pair)
                });
                next += 2;
            }
            for _ in 0..run.resumes {
                depth -= 1;
                let waiting = &stack[depth].0;
                each!(|i, j| sums[i][j] = operations.sum(simd, waiting[i][j], sums[i][j]));
            }
            if run.narrows {
                let mut panels = [T::Panel::default(); POINTS];
                each!(|i, j| T::vectors_mut::<S>(&mut panels[i])[j] = sums[i][j]);
                for panel in &mut panels {
                    T::narrow(self.layer, panel.as_mut());
                }
                let factor = T::of(self.layer.factor).splat(simd);
                each!(|i, j| sums[i][j] = T::mul(simd, T::vectors::<S>(&panels[i])[j], factor));
            }
        }
        sums
    }
}
