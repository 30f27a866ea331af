//! A real function, whichever way it is computed.

use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::Arc;

use exactnet_base::{Error, Progress, Result, reject};
use exactnet_float::Format;

use crate::{Formula, Function};

/// A real function of one variable. It parses from a name or from a formula.
///
/// ```
/// # use exactnet_real::{Function, RealFunction};
/// # use exactnet_float::Format;
/// assert!(matches!("gelu".parse()?, RealFunction::BuiltIn(Function::Gelu)));
/// let leaky: RealFunction = "leaky_relu(x, 0.25)".parse()?;
/// assert_eq!(leaky.round(-2.0, &Format::FLOAT32)?, -0.5);
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Clone, Debug)]
pub enum RealFunction {
    /// It is quicker than its formula, and never fails.
    BuiltIn(Function),
    Formula(Arc<Formula>),
}

impl From<Function> for RealFunction {
    fn from(function: Function) -> Self {
        Self::BuiltIn(function)
    }
}

impl From<Formula> for RealFunction {
    fn from(formula: Formula) -> Self {
        let built_in = formula.name().and_then(|name| name.parse().ok());
        built_in.map_or_else(|| Self::Formula(formula.into()), Self::BuiltIn)
    }
}

impl FromStr for RealFunction {
    type Err = Error;

    /// A name, in any case and with `-` for `_`, or else a formula.
    fn from_str(text: &str) -> Result<Self> {
        let word = text.trim().to_ascii_lowercase().replace('-', "_");
        if let Some(name) = Formula::names().find(|&name| name == word) {
            return Ok(Formula::named(name).into());
        }
        let is_word = word.chars().all(|c| c.is_alphanumeric() || c == '_');
        match text.parse::<Formula>() {
            Err(Error::Input(_)) if is_word => {
                let names = Vec::from_iter(Formula::names()).join(", ");
                reject!("unknown activation {text:?}; use a formula in x, or one of {names}")
            }
            formula => Ok(formula?.into()),
        }
    }
}

impl RealFunction {
    /// Every named function, the built-in ones first.
    pub fn all_named() -> Vec<Self> {
        let others = Formula::names().filter(|name| name.parse::<Function>().is_err());
        Function::all()
            .into_iter()
            .map(Self::from)
            .chain(others.map(|it| Formula::named(it).into()))
            .collect()
    }

    pub fn formula(&self) -> Arc<Formula> {
        match self {
            Self::BuiltIn(function) => function.formula().clone(),
            Self::Formula(formula) => formula.clone(),
        }
    }

    /// The value of the format nearest to the real value at `x`, or NaN where there is none.
    #[inline]
    pub fn round(&self, x: f64, format: &Format) -> Result<f64> {
        match self {
            Self::BuiltIn(function) => Ok(function.round(x, format)),
            Self::Formula(formula) => formula.round(x, format),
        }
    }

    /// [`Self::round`] for many inputs.
    pub fn round_each(
        &self,
        inputs: &[f64],
        format: &Format,
        progress: &Progress,
    ) -> Result<Vec<f64>> {
        match self {
            Self::BuiltIn(function) => {
                Ok(function.round_estimates(inputs, function.estimates(inputs, format), format))
            }
            Self::Formula(formula) => Ok(formula.round_each(inputs, format, true, progress)?.0),
        }
    }
}

impl Display for RealFunction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::BuiltIn(function) => function.fmt(f),
            Self::Formula(formula) => formula.fmt(f),
        }
    }
}
