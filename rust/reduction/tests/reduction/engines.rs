//! The bounds on a range of inputs hold what each engine gives at every input in it.

use exactnet_float::{Bound, Engine, Format, Rounding};
use exactnet_job::Random;
use exactnet_reduction::{NeuronBounder, Scope, Summation};

use crate::draws::{Draws, run};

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
            let products: Vec<_> = weights.iter().copied().zip(x.iter().copied()).collect();
            let got = run(&execution, &format, &products, bias);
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
