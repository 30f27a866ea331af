//! Universality of every implementation within a tolerance, by construction.
//!
//! No one network serves them all, since its last layer would pass the error on. But they fall into
//! a few classes by their result at one input, the *pin*. A class is a band that is exact there,
//! which gives the construction a level. Each implementation then has its own class's network.

use exactnet_activation::{Activation, Tolerance};
use exactnet_base::{Progress, Result, Verdict};
use exactnet_construct::PROBES;
use exactnet_float::{Bound, print};

use crate::universal::Universality;
use crate::{ActivationVerdict, Domain, Grounds};

/// Each class takes a search of its own.
const MOST_CLASSES: usize = 33;

/// Proves that each implementation within the tolerance has networks for all tables on the domain,
/// under every order. It refutes nothing, which [`crate::check_tolerance`] does.
pub fn check_universal_within(
    tolerance: &Tolerance,
    domain: &Domain,
    progress: &Progress,
) -> Result<ActivationVerdict> {
    let format = tolerance.reference.format();
    if !tolerance.reference.is_tabulated() {
        let reason = "a construction needs a whole table, in a format of up to 16 bits";
        return Ok(Verdict::Unknown(Grounds::new(reason)));
    }
    'pins: for pin in PROBES.into_iter().filter(|&pin| format.holds(pin)) {
        let results = tolerance.range(Bound::of(pin));
        if !results.is_finite() {
            continue;
        }
        let results = format.values_at(format.rank(results.least)..=format.rank(results.greatest));
        if results.len() > MOST_CLASSES {
            continue;
        }
        for &result in &results {
            let band = class(tolerance, pin, result)?;
            if !Universality::new(&band, domain, progress).is_constructed()? {
                continue 'pins;
            }
        }
        let reason = format!(
            "each is universal there under every order at once, by a construction for each possible \
             result at {} ({} in all)",
            print(pin),
            results.len()
        );
        let grounds = Grounds { witnesses: vec![("pin", pin)], ..Grounds::new(reason) };
        return Ok(Verdict::Proved(grounds.by("construction")));
    }
    Ok(Verdict::Unknown(Grounds::new("no construction was found that serves each of them")))
}

/// The band of the implementations that have this result at the pin.
fn class(tolerance: &Tolerance, pin: f64, result: f64) -> Result<Activation> {
    let format = tolerance.reference.format();
    let at = |x: f64| if x == pin { Bound::of(result) } else { tolerance.range(Bound::of(x)) };
    let ranges: Vec<Bound> = format.values_by_pattern().map(at).collect();
    // No proof lets a neuron reach an input at which it may be NaN, so NaN alone stands for those.
    let edge = |end: fn(Bound) -> f64| {
        let bits =
            |&range: &Bound| format.to_bits(if range.nan_possible { f64::NAN } else { end(range) });
        Activation::from_edge(&Vec::from_iter(ranges.iter().map(bits)), *format)
    };
    Activation::any_of(&[edge(|range| range.least)?, edge(|range| range.greatest)?])
}
