//! Seeded values and executions, and running a neuron in one.

use exactnet_base::Random;
use exactnet_float::{Arithmetic, Datapath, Engine, Format, Precision, Rounding};
use exactnet_sum::{BiasPosition, Execution, Narrowed, Neuron, Order, Program, Summation};

pub struct Draws(pub Random);

impl Draws {
    pub fn below(&mut self, bound: i64) -> i64 {
        self.0.below(bound as usize) as i64
    }

    pub fn among<T: Clone>(&mut self, choices: &[T]) -> T {
        self.0.among(choices)
    }

    /// Any finite value, often a small one or one with few bits.
    pub fn value(&mut self, format: &Format) -> f64 {
        let most = self.among(&[
            format.greatest_rank(),
            format.greatest_rank(),
            3 << format.fraction_bits(),
        ]);
        let bits = self.among(&[0, format.fraction_bits() - 1, format.fraction_bits()]);
        format.at_rank(self.below(most + 1) >> bits << bits) * self.among(&[1.0, -1.0])
    }

    /// A value that makes a tie or cancels beside `x`, or that is far from it.
    pub fn beside(&mut self, format: &Format, x: f64) -> f64 {
        let shift = self.among(&[0, 0, 1 + format.fraction_bits() as i32, 22, 24, 26]);
        let near = -x * 2f64.powi(shift * self.among(&[1, -1]));
        let far = self.value(format);
        self.among(&[format.round_by(near, Rounding::TowardZero), far, 0.0])
    }

    pub fn on_an_engine(&mut self, format: &Format) -> Execution {
        loop {
            let (block_size, kept_bits) = (1 + self.below(3) as u32, 1 + self.below(40) as u32);
            let result_bits = 23 - self.among(&[0, 0, 10, 20]);
            let named = self.among(&Engine::NAMED);
            let execution = Execution {
                engine: Some(self.among(&[
                    named,
                    named,
                    Engine::Custom(Datapath { block_size, kept_bits, result_bits }),
                ])),
                accumulator: Some(self.among(&[Format::FLOAT32, Format::FLOAT32, Format::FLOAT16])),
                bias_position: self.among(&BiasPosition::BESIDE_THE_TREE),
                flush_subnormals: self.below(6) == 0,
                rounding: if self.below(6) == 0 {
                    self.among(&Rounding::ALL)
                } else {
                    Rounding::NearestEven
                },
                ..Execution::default()
            };
            if execution.precision(format).is_ok() {
                return execution;
            }
        }
    }

    /// Any execution that suits the format. Each choice is often the plain one.
    pub fn execution(&mut self, format: &Format) -> Execution {
        let (exponent_bits, fraction_bits) = (format.exponent_bits(), format.fraction_bits());
        let changed =
            |exponent_bits, fraction_bits| Format::ieee(exponent_bits, fraction_bits).ok();
        let accumulators = [
            changed(exponent_bits, fraction_bits + 1),
            changed(exponent_bits + 1, fraction_bits + 2),
            changed(exponent_bits + 1, 2 * fraction_bits + 1),
            Some(Format::FLOAT32),
            Some(Format::FLOAT64),
        ];
        let operands =
            [changed(exponent_bits, fraction_bits - 1), changed(exponent_bits - 1, fraction_bits)];
        loop {
            let mut execution = Execution {
                order: self.order(),
                fma: self.below(2) == 0,
                accumulator: self.sometimes(2, &accumulators).flatten(),
                bias_position: self.among(&[
                    BiasPosition::Last,
                    BiasPosition::Last,
                    BiasPosition::First,
                    BiasPosition::AfterNarrowing,
                    BiasPosition::Leaf,
                ]),
                flush_subnormals: self.below(4) == 0,
                rounding: self.sometimes(3, &Rounding::ALL).unwrap_or(Rounding::NearestEven),
                operands: self.sometimes(6, &operands).flatten(),
                narrow_every: self.sometimes(5, &[1, 2, 3]).and_then(std::num::NonZero::new),
                narrowed: self.among(&Narrowed::ALL),
                ..Execution::default()
            };
            if [Format::FLOAT16, Format::BFLOAT16].contains(format) && self.below(3) == 0 {
                let Execution { narrow_every, narrowed, .. } = execution;
                execution = Execution { narrow_every, narrowed, ..self.on_an_engine(format) };
                execution.order = self.among(&["left-to-right", "blocks(5)"]).parse().unwrap();
            }
            if execution.precision(format).and_then(|it| Summation::new(&execution, &it, 2)).is_ok()
            {
                return execution;
            }
        }
    }

    pub fn order(&mut self) -> Order {
        let seed = self.below(1000) as u64;
        self.among(&[Order::LeftToRight, Order::Random { seed }])
    }

    /// One of the choices, about once in so many `draws`.
    fn sometimes<T: Clone>(&mut self, draws: i64, choices: &[T]) -> Option<T> {
        (self.below(draws) == 0).then(|| self.among(choices))
    }
}

/// A neuron's program, built once for any number of runs.
pub struct Compiled(pub Precision, pub Program);

impl Compiled {
    pub fn new(execution: &Execution, format: &Format, terms: usize) -> Self {
        let arithmetic = execution.precision(format).unwrap();
        Self(arithmetic, Summation::new(execution, &arithmetic, terms).unwrap().full_program())
    }

    pub fn run(&self, products: &[(f64, f64)], bias: f64) -> f64 {
        let Self(arithmetic, program) = self;
        let term = |index: usize| (products[index].0, arithmetic.operand(products[index].1));
        program.run(Neuron { arithmetic, bias: arithmetic.bias(bias), term }, &mut Vec::new())
    }
}

/// The neuron's result, from a program that has only the terms in these columns.
pub fn run_columns(
    execution: &Execution,
    format: &Format,
    products: &[(f64, f64)],
    bias: f64,
    columns: &[u32],
) -> f64 {
    let arithmetic = execution.precision(format).unwrap();
    let summation = Summation::new(execution, &arithmetic, products.len()).unwrap();
    let kept = Vec::from_iter(columns.iter().map(|&column| products[column as usize]));
    Compiled(arithmetic, summation.program(columns.iter().copied())).run(&kept, bias)
}

pub fn run(execution: &Execution, format: &Format, products: &[(f64, f64)], bias: f64) -> f64 {
    Compiled::new(execution, format, products.len()).run(products, bias)
}
