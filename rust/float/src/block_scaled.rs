//! The B200's instructions that apply block scales within a step.

use std::str::FromStr;

use exactnet_base::{Error, Result, reject};

use crate::step::Factors;
use crate::{Engine, Format, Stepper, binade, power_of_two};

/// The FP4 products that are added exactly, before they are lined up.
const GROUP: usize = 16;
const GROUPS_IN_A_STEP: usize = 4;

/// The formats in which such an instruction takes its scales.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScaleFormat {
    /// The powers of two from 2⁻¹²⁷ to 2¹²⁷.
    E8M0,
    /// The positive values of float8_e4m3fn.
    E4M3,
}

impl FromStr for ScaleFormat {
    type Err = Error;

    fn from_str(dtype: &str) -> Result<Self> {
        match dtype {
            "float8_e8m0fnu" => Ok(Self::E8M0),
            "float8_e4m3fn" => Ok(Self::E4M3),
            _ => reject!("{dtype} is not a format for block scales"),
        }
    }
}

/// One such instruction, for formats of operands and of scales, and a size of block.
#[derive(Clone, Copy, Debug)]
pub struct ScaledStepper {
    stepper: Stepper,
    scales: ScaleFormat,
    block: usize,
    has_groups: bool,
}

impl ScaledStepper {
    /// `None` if the engine has no instruction for these.
    pub fn new(stepper: &Stepper, scales: ScaleFormat, block: usize) -> Option<Self> {
        let widths = [stepper.operands, stepper.other_operands].map(|format| format.width());
        let has_groups = widths == [4, 4];
        let exists = match (scales, block) {
            (ScaleFormat::E8M0, 32) => widths[0] <= 8,
            (_, GROUP) => has_groups,
            _ => false,
        };
        let stepper = match has_groups {
            true => {
                Stepper { kept: power_of_two(-35), zero_binade: power_of_two(-139), ..*stepper }
            }
            false => *stepper,
        };
        (exists && stepper.engine == Engine::B200 && stepper.accumulator == Format::FLOAT32)
            .then_some(Self { stepper, scales, block, has_groups })
    }

    /// Adds all products of `a` and `b` to `sum`. `scales` returns the two scales of a block.
    pub fn add(&self, sum: f64, [a, b]: [&[f64]; 2], scales: impl Fn(usize) -> [f64; 2]) -> f64 {
        let scale_at = |term: usize| {
            let [of_a, of_b] = scales(term / self.block).map(|it| self.factor(it));
            of_a.times(of_b)
        };
        let length = if self.has_groups { GROUP * GROUPS_IN_A_STEP } else { self.block };
        let steps = a.chunks(length).zip(b.chunks(length)).zip((0..).step_by(length));
        steps.fold(sum, |sum, ((a, b), start)| {
            if self.has_groups {
                let groups = a.chunks(GROUP).zip(b.chunks(GROUP)).enumerate();
                let terms = groups.map(|(i, (a, b))| (group(a, b), scale_at(start + GROUP * i)));
                return self.stepper.step_factors(sum, terms);
            }
            let scale = scale_at(start);
            let products = a.iter().zip(b).map(|(&a, &b)| self.stepper.factors_of_pair(a, b));
            self.stepper.step_factors(sum, products.map(|(a, b)| (a.times(scale), b)))
        })
    }

    fn factor(&self, scale: f64) -> Factors<1> {
        match self.scales {
            ScaleFormat::E8M0 => Factors::new(scale, scale),
            ScaleFormat::E4M3 => Factors::new(scale, binade(scale, &Format::FLOAT8_E4M3FN)),
        }
    }
}

/// A group is lined up by its scales alone, even if its products cancel.
fn group(a: &[f64], b: &[f64]) -> Factors<1> {
    let products = a.iter().zip(b).map(|(a, b)| a * b);
    Factors::new(products.clone().sum(), f64::from(products.into_iter().any(|it| it != 0.0)))
}
