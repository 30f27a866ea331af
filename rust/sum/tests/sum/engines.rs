//! The bounds on a range of inputs hold what each engine gives at every input in it.

use exactnet_base::Random;
use exactnet_float::{Bound, Datapath, Engine, Format, Rounding};
use exactnet_sum::{BiasPosition, Execution, Freedom, NeuronBounder, Scope};

use crate::draws::{Compiled, Draws};

fn compare(cases: u64) {
    let (mut draws, mut single) = (Draws(Random::new(0)), 0);
    for _ in 0..cases {
        let format = draws.among(&[
            Format::FLOAT16,
            Format::BFLOAT16,
            Format::FLOAT8_E5M2,
            Format::FLOAT8_E4M3FN,
        ]);
        let (execution, terms) = (draws.on_an_engine(&format), draws.among(&[1, 1, 2, 3]));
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

        let neuron = Compiled::new(&execution, &format, terms);
        let Compiled(arithmetic, program) = &neuron;
        let mut scopes = vec![Scope::from(execution.clone())];
        if !matches!(execution.engine, Some(Engine::Custom(_)))
            && execution.rounding == Rounding::NearestEven
        {
            let named = [Scope::PORTABLE, Scope::with_accumulator(arithmetic.accumulator)]
                .map(|it| it.with(Freedom::Engines));
            scopes.extend(named.map(|it| {
                if execution.flush_subnormals { it.with(Freedom::Flushing) } else { it }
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
            let products: Vec<_> = weights.iter().copied().zip(x.iter().copied()).collect();
            let got = neuron.run(&products, bias);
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

/// The engines keep just enough bits for a lone product, so that a cut often changes a result.
#[test]
fn a_neuron_with_one_input_is_bounded_at_every_input_of_a_range() {
    let (mut draws, mut reached) = (Draws(Random::new(0)), 0);
    for _ in 0..40_000 {
        let format = &Format::ieee(draws.among(&[4, 5]), draws.among(&[1, 2, 3])).unwrap();
        let kept_bits = 2 * format.fraction_bits() + draws.among(&[1, 2, 3, 4, 6]);
        let execution = Execution {
            engine: Some(Engine::Custom(Datapath { block_size: 4, kept_bits, result_bits: 23 })),
            accumulator: Some(draws.among(&[Format::FLOAT16, Format::FLOAT32])),
            bias_position: BiasPosition::First,
            ..Execution::default()
        };
        // Another arithmetic in a second layer lets each operation choose.
        let scope = match draws.below(4) {
            0 => Scope::from(execution.clone()),
            _ => Scope::any_of(&[execution.clone(), Execution::default()]),
        };
        let (weight, first) = (draws.value(format), format.rank(draws.value(format)));
        let last = (first + draws.among(&[0, 2, 3, 5, 12, 60])).min(format.greatest_rank());
        let inputs = Bound::between(format.at_rank(first), format.at_rank(last));
        let shift = 2f64.powi(draws.below(25) as i32 - 12) * draws.0.significand();
        let bias = format.round_by(weight * inputs.least * shift, Rounding::TowardZero);
        let bias = draws.among(&[bias, bias, bias, 0.0]);

        let bound = scope.roundings(format).unwrap().affine(weight, inputs, bias);
        let neuron = Compiled::new(&execution, format, 1);
        let at = |x| Bound::of(neuron.run(&[(weight, x)], bias));
        let seen: Bound = (first..=last).map(|rank| at(format.at_rank(rank))).collect();
        assert!(bound.encloses(seen), "{format}, {scope}: {weight:e} · {inputs:?} + {bias:e}");
        reached += usize::from(bound == seen);
    }
    assert!(reached > 30_680, "only {reached} bounds are reached");
}
