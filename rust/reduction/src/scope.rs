use std::fmt::{self, Display};

use exactnet_float::Format;
use exactnet_job::Result;

use crate::{BiasPosition, Execution, Roundings};

/// The executions that a proof covers.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    One(Execution),
    /// The paper's arithmetic under every tree.
    AnyOrder {
        may_flush: bool,
    },
    /// Every tree, with the bias anywhere, and each product and partial sum rounded to the format,
    /// to float32 or float64 where that holds the format, or not at all.
    Portable {
        may_flush: bool,
    },
}

impl Scope {
    pub const PORTABLE: Self = Self::Portable { may_flush: false };

    pub fn kind(&self) -> &'static str {
        match self {
            Self::One(_) => "one-execution",
            Self::AnyOrder { .. } => "any-order",
            Self::Portable { may_flush: false } => "portable",
            Self::Portable { may_flush: true } => "portable-flushing",
        }
    }

    /// Roundings that, taken over every tree, include all executions of this scope.
    pub fn roundings(&self, format: &Format) -> Result<Roundings> {
        Ok(match self {
            Self::AnyOrder { may_flush } => Roundings::paper(*format, *may_flush),
            Self::Portable { may_flush } => {
                let single = Some(Format::FLOAT32).filter(|single| single.contains(format));
                Roundings::mixed(*format, single, *may_flush)
            }
            Self::One(execution) => {
                let accumulator = execution.precision(format)?.accumulator;
                let bias_first = execution.bias_position == BiasPosition::First;
                if execution.fma || bias_first || accumulator != *format {
                    Roundings::mixed(*format, Some(accumulator), execution.flush_subnormals)
                } else {
                    Roundings::paper(*format, execution.flush_subnormals)
                }
            }
        })
    }
}

impl Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (text, may_flush) = match self {
            Self::One(execution) => return execution.fmt(f),
            Self::AnyOrder { may_flush } => {
                ("every summation order, with each operation rounded to the format", may_flush)
            }
            Self::Portable { may_flush } => (
                "every summation order, with the bias added anywhere, \
                 with or without FMA and float32 or float64 accumulation",
                may_flush,
            ),
        };
        write!(f, "{text}{}", if *may_flush { ", and subnormals flushed or not" } else { "" })
    }
}
