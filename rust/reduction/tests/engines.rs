//! The bounds on a range of inputs hold what each engine gives at every input in it.

use exactnet_float::{Arithmetic, Bound, Datapath, Engine, Format, Rounding};
use exactnet_reduction::{BiasPosition, Execution, Neuron, NeuronBounder, Scope, Summation};
use rand_core::RngCore;
use rand_pcg::Pcg64;

struct Draws(Pcg64);

impl Draws {
    fn below(&mut self, bound: i64) -> i64 {
        (self.0.next_u64() % bound as u64) as i64
    }

    fn among<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as i64) as usize]
    }

    /// Any finite value, often a small one or one with few bits.
    fn value(&mut self, format: &Format) -> f64 {
        let most = self.among(&[
            format.greatest_rank(),
            format.greatest_rank(),
            3 << format.fraction_bits(),
        ]);
        let bits = self.among(&[0, format.fraction_bits() - 1, format.fraction_bits()]);
        format.at_rank(self.below(most + 1) >> bits << bits) * self.among(&[1.0, -1.0])
    }

    /// A value that makes a tie or cancels beside `x`, or that is far from it.
    fn beside(&mut self, format: &Format, x: f64) -> f64 {
        let shift = self.among(&[0, 0, 1 + format.fraction_bits() as i32, 22, 24, 26]);
        let near = -x * 2f64.powi(shift * self.among(&[1, -1]));
        let far = self.value(format);
        self.among(&[format.round_by(near, Rounding::TowardZero), far, 0.0])
    }

    fn execution(&mut self, format: &Format) -> Execution {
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
}

fn compare(cases: u64) {
    let (mut draws, mut single) = (Draws(Pcg64::new(0, 0)), 0);
    for _ in 0..cases {
        let format = draws.among(&[
            Format::FLOAT16,
            Format::BFLOAT16,
            Format::FLOAT8_E5M2,
            Format::FLOAT8_E4M3FN,
        ]);
        let (execution, terms) = (draws.execution(&format), draws.among(&[1, 1, 2, 3]));
        let weights: Vec<f64> = (0..terms)
            .map(|_| draws.value(&format))
            .map(|w| if w == 0.0 { 1.0 } else { w })
            .collect();
        let mut ranks = Vec::new();
        for _ in 0..terms {
            let (first, length) =
                (format.rank(draws.value(&format)), draws.among(&[0, 1, 2, 40, 9000]));
            ranks.push((first, (first + length).min(format.greatest_rank())));
        }
        let inputs: Vec<_> = ranks
            .iter()
            .map(|&(a, b)| Bound::between(format.at_rank(a), format.at_rank(b)))
            .collect();
        let end = draws.among(&[inputs[0].least, inputs[0].greatest]);
        let bias = draws.beside(&format, weights[0] * end);

        let arithmetic = &execution.precision(&format).unwrap();
        let program = Summation::new(&execution, arithmetic, terms).unwrap().full_program();
        let mut scopes = vec![Scope::from(execution.clone())];
        if !matches!(execution.engine, Some(Engine::Custom(_)))
            && execution.rounding == Rounding::NearestEven
        {
            let named = [Scope::PORTABLE, Scope::with_accumulator(arithmetic.accumulator)]
                .map(Scope::with_engines);
            scopes.extend(named.map(|it| {
                if execution.flush_subnormals { it.with_optional_flushing() } else { it }
            }));
        }
        let bound = |scope: &Scope| {
            let products = weights.iter().copied().zip(inputs.iter().copied());
            NeuronBounder::new(scope.roundings(&format).unwrap(), 1000).bound(products, bias)
        };
        let bounds: Vec<Bound> = scopes.iter().map(bound).collect();
        single += u64::from(bounds[0].is_single());
        let [least, greatest] =
            program.extremes(arithmetic, |i| (weights[i], inputs[i]), Bound::of(bias));
        for _ in 0..24 {
            let mut draw = |&(first, last): &(i64, i64)| {
                let any = first + draws.below(last - first + 1);
                format.at_rank(
                    draws
                        .among(&[first, first + 1, first + 2, last - 1, last, any])
                        .clamp(first, last),
                )
            };
            let x: Vec<f64> = ranks.iter().map(&mut draw).collect();
            let term = |i: usize| (weights[i], arithmetic.operand(x[i]));
            let got = program
                .run(Neuron { arithmetic, bias: arithmetic.bias(bias), term }, &mut Vec::new());
            let holds =
                bounds.iter().all(|bound| bound.includes(got)) && !(got < least || got > greatest);
            assert!(
                holds,
                "{format}, {execution}: {weights:?} · {x:?} + {bias:e} = {got:e}, from {inputs:?} in {bounds:?}"
            );
        }
    }
    assert!(single > cases / 5, "only {single} bounds are a single value");
}

#[test]
fn some_neurons() {
    compare(40_000);
}

#[test]
#[ignore = "slow"]
fn many_neurons() {
    compare(4_000_000);
}
