//! All implementations within some error of a reference, and particular ones to try.

use std::fmt::{self, Display};

use exactnet_base::{Progress, Random, Result, counted, reject};
use exactnet_float::{Bound, print};

use crate::{Activation, Ulps};

/// All implementations whose result, at each input, is within a margin of the reference's. A finite
/// result stays finite.
///
/// ```
/// # use exactnet_activation::{Activation, Function, Margin, Perturbation, Tolerance};
/// # use exactnet_float::{Bound, Format};
/// # use exactnet_base::Progress;
/// let progress = Progress::default();
/// let reference = Activation::correctly_rounded(Function::Relu, Format::FLOAT8_E5M2, &progress)?;
/// let margin = Margin::Steps(1);
/// let tolerance = Tolerance { reference, margin, exact_zero: true, at_infinity: true };
/// assert_eq!(tolerance.range(Bound::of(6.0)), Bound::between(5.0, 7.0));
///
/// let too_high = tolerance.perturbed(Perturbation::Up, 0)?;
/// assert_eq!(too_high.map(&[-6.0, 6.0], &progress)?, [0.0, 7.0]);
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tolerance {
    pub reference: Activation,
    pub margin: Margin,
    /// Whether the result is zero wherever the reference's is.
    pub exact_zero: bool,
    /// Whether the bound holds at `±∞`. Otherwise any result is possible there.
    pub at_infinity: bool,
}

/// How far a result may be off.
#[derive(Clone, Debug)]
pub enum Margin {
    /// Values of the format, from the reference's result.
    Steps(u32),
    /// From the real value, as [`Tolerance::in_ulps`] makes it.
    Ulps(Ulps),
}

/// How [`Tolerance::perturbed`] chooses among the results that are allowed at each input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Perturbation {
    Random,
    Up,
    Down,
    /// Going out from zero, each result is kept for as long as the bound allows.
    Flatten,
}

const PERTURBATIONS: [(&str, Perturbation); 4] = [
    ("random", Perturbation::Random),
    ("up", Perturbation::Up),
    ("down", Perturbation::Down),
    ("flatten", Perturbation::Flatten),
];

exactnet_base::spelled!(Perturbation, "perturbation", PERTURBATIONS);

impl Tolerance {
    /// The implementations that are up to `count` ulps from the real function that `reference` rounds.
    pub fn in_ulps(
        reference: Activation,
        count: f64,
        exact_zero: bool,
        at_infinity: bool,
        progress: &Progress,
    ) -> Result<Self> {
        let margin = Margin::Ulps(Ulps::new(&reference, count, exact_zero, progress)?);
        Ok(Self { reference, margin, exact_zero, at_infinity })
    }

    /// Contains all that any of the implementations returns for any of the `inputs`.
    pub fn range(&self, inputs: Bound) -> Bound {
        if !self.at_infinity && inputs.has_numbers() && inputs.magnitude().is_infinite() {
            return Bound::ANYTHING;
        }
        match &self.margin {
            Margin::Ulps(Ulps { bands: Some([possible, _]), .. }) => possible.range(inputs),
            _ => self.around(self.reference.range(inputs)),
        }
    }

    fn around(&self, exact: Bound) -> Bound {
        if !exact.has_numbers() || (self.exact_zero && exact.magnitude() == 0.0) {
            return exact;
        }
        let format = self.reference.format();
        let steps = match &self.margin {
            Margin::Steps(steps) => *steps,
            Margin::Ulps(ulps) => return ulps.around(exact, format),
        };
        let raised = |y: f64| {
            let rank = format.rank(y).saturating_add(steps.into());
            format.at_rank(rank.min(format.greatest_rank())).max(y)
        };
        Bound { least: -raised(-exact.least), greatest: raised(exact.greatest), ..exact }
    }

    /// One such implementation, around the reference's first member. It returns NaN at `±∞` if the
    /// bound does not hold there.
    pub fn perturbed(&self, how: Perturbation, seed: u64) -> Result<Activation> {
        let format = self.reference.format();
        let Some(mut outputs) = self.reference.members()[0].table().map(<[f64]>::to_vec) else {
            reject!("only a whole table can be perturbed, which needs a format of up to 16 bits");
        };
        let (mut random, exact) = (Random::scrambled(seed), outputs.clone());
        let allowed = |rank| match &self.margin {
            Margin::Ulps(Ulps { bands: Some([_, sure]), .. }) => {
                sure.range(Bound::of(format.at_rank(rank)))
            }
            _ => self.around(Bound::of(exact[format.to_bits(format.at_rank(rank)) as usize])),
        };
        let mut choose = |rank, before: f64| {
            let Bound { least, greatest, .. } = Some(allowed(rank)).filter(|y| y.has_numbers())?;
            let (first, count) =
                (format.rank(least), format.rank(greatest) - format.rank(least) + 1);
            Some(match how {
                Perturbation::Random => format.at_rank(first + random.below(count as usize) as i64),
                Perturbation::Flatten if (least..=greatest).contains(&before) => before,
                Perturbation::Flatten if before > greatest => least,
                Perturbation::Down => least,
                Perturbation::Up | Perturbation::Flatten => greatest,
            })
        };
        let at_zero = choose(0, exact[0]).unwrap_or(f64::NAN);
        outputs[format.to_bits(-0.0) as usize] = at_zero;
        outputs[0] = at_zero;
        for sign in [1, -1] {
            let mut result = at_zero;
            for rank in (1..=format.rank(format.top())).map(|rank| sign * rank) {
                let x = format.at_rank(rank);
                let is_bounded = self.at_infinity || x.is_finite();
                result = choose(rank, result).filter(|_| is_bounded).unwrap_or(f64::NAN);
                outputs[format.to_bits(x) as usize] = result;
            }
        }
        let bits: Vec<u64> = outputs.into_iter().map(|y| format.to_bits(y)).collect();
        Activation::from_table(&bits, *format)
    }
}

impl Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let reference = &self.reference;
        let margin = match (&self.margin, reference.real_function()) {
            (Margin::Steps(steps), _) => format!("{} of {reference}", counted(steps, "step")),
            (Margin::Ulps(ulps), function) => {
                let function = function.expect("ulps have a real function");
                format!("{} of the real {function}", counted(print(ulps.count), "ulp"))
            }
        };
        let zero = if self.exact_zero { "its zeros exact" } else { "no exact zero" };
        let ends = if self.at_infinity { "the bound holding" } else { "any results" };
        let format = reference.format();
        write!(f, "within {margin} in {format} ({zero}, {ends} at ±inf)")
    }
}
