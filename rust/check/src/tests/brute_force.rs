//! Every result of a neuron, from the definitions in the docs, in integers.

use std::collections::BTreeSet;

use crate::format::{FLOAT16, FLOAT32, Format, Overflow};
use crate::neuron::Kind;

/// A finite value counts units of 2⁻⁷⁰.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Value {
    Finite(i128),
    Infinite(i128),
    Nan,
}
use Value::*;

const POINT: i32 = 70;
const FLOAT64: Format = Format::new(52, -1022, f64::MAX);

type Set = BTreeSet<Value>;

fn units(x: f64) -> i128 {
    (x * 2f64.powi(POINT)) as i128
}

fn exponent(x: i128, format: &Format) -> i32 {
    let least = format.least_normal.log2() as i32;
    x.abs().checked_ilog2().map_or(least, |bit| least.max(bit as i32 - POINT))
}

fn truncate(x: i128, exponent: i32) -> i128 {
    x - x % (1 << (exponent + POINT).max(0))
}

fn round(x: Value, format: &Format) -> Value {
    let beyond = |sign: i128| match format.overflow {
        Overflow::Infinity => Infinite(sign),
        Overflow::Nan => Nan,
        Overflow::Saturate => Finite(sign * units(format.greatest)),
    };
    let Finite(x) = x else { return if let Infinite(sign) = x { beyond(sign) } else { Nan } };
    let place = 1 << (exponent(x, format) - format.fraction_bits + POINT).max(0);
    let (whole, rest) = (x.abs() / place, x.abs() % place);
    let size = place * (whole + i128::from(2 * rest + whole % 2 > place));
    if size > units(format.greatest) { beyond(x.signum()) } else { Finite(size * x.signum()) }
}

fn add(a: Value, b: Value) -> Value {
    match (a, b) {
        (Finite(a), Finite(b)) => Finite(a + b),
        (Finite(_), other) | (other, Finite(_)) => other,
        _ if a == b => a,
        _ => Nan,
    }
}

fn sums(a: &Set, b: &Set) -> Set {
    a.iter().flat_map(|&a| b.iter().map(move |&b| add(a, b))).collect()
}

pub struct Model {
    pub format: Format,
    pub kind: Kind,
    pub may_flush: bool,
    /// The bits that each engine keeps of a term, and of a float32 sum.
    pub engines: &'static [(i32, i32)],
}

impl Model {
    fn flushed(&self, mut set: Set) -> Set {
        let is_tiny = |x: &_| matches!(x, Finite(x) if x.abs() < units(self.format.least_normal));
        if self.may_flush && set.iter().any(is_tiny) {
            set.insert(Finite(0));
        }
        set
    }

    fn narrowed(&self, set: &Set) -> Set {
        let set = self.flushed(set.clone());
        self.flushed(set.into_iter().map(|x| round(x, &self.format)).collect())
    }

    fn adjusted(&self, mut set: Set) -> Set {
        if self.kind == Kind::AnyOrder {
            return self.narrowed(&set);
        }
        for format in [FLOAT64, FLOAT32, self.format] {
            set.extend(set.clone().into_iter().map(|x| round(x, &format)));
        }
        self.flushed(set)
    }

    /// One step of each engine, with each accumulator.
    fn steps(&self, products: &[(f64, f64)], sum: Value, results: &mut Set) {
        for &(kept, sum_bits) in self.engines {
            for (accumulator, zero) in [(FLOAT32, -108), (FLOAT16, 4)] {
                let Finite(sum) = round(sum, &accumulator) else {
                    results.insert(round(sum, &accumulator));
                    continue;
                };
                let of_factor = |x| exponent(units(x), &self.format);
                let of_sum = if sum == 0 { zero - kept } else { exponent(sum, &accumulator) };
                let of_products = products.iter().map(|&(w, x)| of_factor(w) + of_factor(x));
                let top = of_products.fold(of_sum, i32::max);
                // The step may have zero products as well.
                for top in [top, top.max(zero - kept)] {
                    let terms = products.iter().map(|&(w, x)| units(w * x)).chain([sum]);
                    let total = terms.map(|term| truncate(term, top - kept)).sum();
                    results.insert(match zero {
                        4 => round(Finite(total), &FLOAT16),
                        _ => Finite(truncate(total, exponent(total, &FLOAT32) - sum_bits)),
                    });
                }
            }
        }
    }

    /// No factor is zero.
    pub fn results(&self, products: &[(f64, f64)], bias: f64) -> Vec<f64> {
        let bias = self.flushed([Finite(units(bias))].into());
        let leaf = |&(w, x): &(f64, f64)| {
            let vanishes = self.may_flush && w.abs().min(x.abs()) < self.format.least_normal;
            [Finite(units(w * x))].into_iter().chain(vanishes.then_some(Finite(0))).collect()
        };
        let mut leaves: Vec<Set> = products.iter().map(leaf).collect();
        leaves.extend((self.kind != Kind::AnyOrder).then(|| bias.clone()));

        let mut reached = vec![Set::from([Finite(0)])];
        for set in 1..1_usize << leaves.len() {
            let mut values = Set::new();
            if set.is_power_of_two() {
                values = leaves[set.ilog2() as usize].clone();
            }
            for part in (1..=set).filter(|part| part & set == *part) {
                if part < set - part {
                    values.extend(sums(&reached[part], &reached[set - part]));
                }
                if part >> products.len() == 0 && !self.engines.is_empty() {
                    let chosen = (0..products.len()).filter(|i| part >> i & 1 == 1);
                    let block: Vec<_> = chosen.map(|i| products[i]).collect();
                    for &sum in &reached[set - part] {
                        self.steps(&block, sum, &mut values);
                    }
                }
            }
            reached.push(self.adjusted(values));
        }
        let root = reached.pop().unwrap();
        let root = if self.kind == Kind::AnyOrder { sums(&root, &bias) } else { root };
        let number = |x| match x {
            Finite(x) => x as f64 / 2f64.powi(POINT),
            Infinite(sign) => sign as f64 * f64::INFINITY,
            Nan => f64::NAN,
        };
        self.narrowed(&root).into_iter().map(number).collect()
    }
}
