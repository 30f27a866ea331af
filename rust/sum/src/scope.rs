//! Sets of executions. The named scopes are defined here and nowhere else.

use std::fmt::{self, Display};
use std::num::NonZeroUsize;

use exactnet_float::{Engine, Format, Rounding};

use crate::{BiasPosition, Execution, Narrowed, Order};

/// A set of executions, which a proof or a bound covers: the trees and the arithmetics that it
/// allows.
///
/// Where a field leaves a choice, each neuron and each operation makes its own.
///
/// ```
/// # use exactnet_sum::{Execution, Scope};
/// // Any order, FMA or not, any usual accumulator, and tensor cores too.
/// let hardware = Scope::PORTABLE.with_engines();
/// assert_eq!(hardware.only_execution(), None);
///
/// let just_one = Scope::from(Execution::default());
/// assert_eq!(just_one.under_every_tree(), Scope::ANY_ORDER);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Scope {
    /// `None` allows every tree.
    pub order: Option<Order>,
    pub fma: Choice,
    pub accumulator: Accumulator,
    /// `None` lets the bias join anywhere, or follow the narrowing.
    pub bias_position: Option<BiasPosition>,
    pub flush_subnormals: Choice,
    pub rounding: Rounding,
    pub operands: Option<Format>,
    pub narrow_every: Option<NonZeroUsize>,
    pub narrowed: Narrowed,
    pub engines: Engines,
    /// Further arithmetics, any of which a neuron may have instead.
    pub alternatives: Vec<Execution>,
}

/// Whether the executions of a scope do something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    Never,
    Either,
    Always,
}

/// The matrix engines that may add some of the terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engines {
    Only(Option<Engine>),
    /// Each named one that has the operands' format, on any groups of terms, or none.
    Named,
}

/// How products and partial sums are rounded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accumulator {
    /// Each is rounded to this format, or without one to the network's own.
    Fixed(Option<Format>),
    /// Each stays exact, or is rounded to the network's format or to one of these that holds it,
    /// or to several of them in turn.
    Mixed(&'static [Format]),
}

impl Scope {
    /// The paper's arithmetic under every tree.
    pub const ANY_ORDER: Self =
        Self::every_tree(Choice::Never, Accumulator::Fixed(None), Some(BiasPosition::Last));

    /// What libraries do on hardware that rounds to nearest.
    pub const PORTABLE: Self = Self::every_tree(
        Choice::Either,
        Accumulator::Mixed(&[Format::FLOAT32, Format::FLOAT64]),
        None,
    );

    /// Rounding to nearest, with no flushing, narrower operands, split-K or engine.
    const fn every_tree(
        fma: Choice,
        accumulator: Accumulator,
        bias_position: Option<BiasPosition>,
    ) -> Self {
        Self {
            order: None,
            fma,
            accumulator,
            bias_position,
            flush_subnormals: Choice::Never,
            rounding: Rounding::NearestEven,
            operands: None,
            narrow_every: None,
            narrowed: Narrowed::Blocks,
            engines: Engines::Only(None),
            alternatives: Vec::new(),
        }
    }

    /// Another spelling of `Scope::from(execution)`.
    #[expect(non_snake_case, reason = "programs for the first release build a scope by this name")]
    pub fn One(execution: Execution) -> Self {
        execution.into()
    }

    /// Every tree, with the arithmetic of any of these executions, of which there is at least one.
    pub fn any_of(executions: &[Execution]) -> Self {
        let first = Self::from(executions[0].clone()).under_every_tree();
        Self { alternatives: executions[1..].to_vec(), ..first }
    }

    /// The plainest execution, and then the other arithmetics of [`Self::any_of`].
    pub fn stated_arithmetics(&self) -> Vec<Execution> {
        [self.plainest()].into_iter().chain(self.alternatives.iter().cloned()).collect()
    }

    /// What ordinary kernels do: every tree, with each product exact or rounded to the accumulator.
    pub fn with_accumulator(accumulator: Format) -> Self {
        Self { accumulator: Accumulator::Fixed(Some(accumulator)), ..Self::PORTABLE }
    }

    /// The same, where the bias is one more term of the sum, and so never follows the narrowing.
    pub fn with_bias_in_the_sum(self) -> Self {
        Self { bias_position: Some(BiasPosition::Leaf), ..self }
    }

    /// The same, where tensor cores may also add any groups of terms.
    pub fn with_engines(self) -> Self {
        Self { engines: Engines::Named, ..self }
    }

    /// The same, where any subnormal operand or result may also become zero.
    pub fn with_optional_flushing(self) -> Self {
        Self { flush_subnormals: Choice::Either, ..self }
    }

    /// The same arithmetic, whatever the tree.
    pub fn under_every_tree(&self) -> Self {
        Self { order: None, ..self.clone() }
    }

    /// The execution that takes the simplest of each choice.
    pub fn plainest(&self) -> Execution {
        Execution {
            order: self.order.clone().unwrap_or(Order::LeftToRight),
            fma: self.fma == Choice::Always,
            accumulator: match self.accumulator {
                Accumulator::Fixed(accumulator) => accumulator,
                Accumulator::Mixed(_) => None,
            },
            bias_position: self.bias_position.unwrap_or(BiasPosition::Last),
            flush_subnormals: self.flush_subnormals == Choice::Always,
            rounding: self.rounding,
            operands: self.operands,
            narrow_every: self.narrow_every,
            narrowed: self.narrowed,
            engine: if let Engines::Only(engine) = self.engines { engine } else { None },
        }
    }

    /// The execution, if the scope has just one.
    pub fn only_execution(&self) -> Option<Execution> {
        (self.order.is_some() && self.has_one_arithmetic()).then(|| self.plainest())
    }

    /// Whether a tree is all that it takes to single out an execution.
    pub fn has_one_arithmetic(&self) -> bool {
        self.under_every_tree() == Self::from(self.plainest()).under_every_tree()
    }

    /// Each arithmetic in which all operations choose alike, the plainest first.
    pub fn arithmetics(&self, format: &Format) -> Vec<Execution> {
        let (plainest, mut all) = (self.plainest(), Vec::new());
        if !self.alternatives.is_empty() {
            return self.stated_arithmetics();
        }
        let wider = self.accumulator.optional(format).filter(|wide| wide != format).map(Some);
        let accumulators: Vec<_> = [plainest.accumulator].into_iter().chain(wider).collect();
        let positions =
            self.bias_position.map_or(BiasPosition::BESIDE_THE_TREE.to_vec(), |only| vec![only]);
        let engines = self.optional_engines(format);
        for &flush_subnormals in self.flush_subnormals.options() {
            let mut add = |execution: Execution| {
                let with = |&bias_position| Execution {
                    bias_position,
                    flush_subnormals,
                    ..execution.clone()
                };
                all.extend(positions.iter().map(with));
            };
            for &accumulator in &accumulators {
                for &fma in self.fma.options() {
                    add(Execution { fma, accumulator, ..plainest.clone() });
                }
            }
            engines.iter().cloned().for_each(&mut add);
        }
        all
    }

    /// An execution for each distinct engine and accumulator that the scope allows but need not use.
    pub(crate) fn optional_engines(&self, format: &Format) -> Vec<Execution> {
        let operands = self.operands.unwrap_or(*format);
        let mut engines =
            if self.engines == Engines::Named { Engine::NAMED.to_vec() } else { Vec::new() };
        engines.retain(|engine| engine.datapath(&operands).is_some());
        engines.dedup_by_key(|engine| engine.datapath(&operands));
        let accumulators = match self.accumulator {
            Accumulator::Fixed(accumulator) => vec![accumulator.unwrap_or(*format)],
            Accumulator::Mixed(_) => vec![Format::FLOAT32, Format::FLOAT16],
        };
        let with = |accumulator| {
            let accumulator = Some(accumulator);
            engines.iter().map(move |&it| Execution {
                engine: Some(it),
                accumulator,
                ..self.plainest()
            })
        };
        accumulators.into_iter().flat_map(with).filter(|it| it.precision(format).is_ok()).collect()
    }

    /// Whether an engine may be at work in some layer.
    pub fn has_engines(&self, format: &Format) -> bool {
        self.stated_arithmetics().iter().any(|execution| execution.engine.is_some())
            || !self.optional_engines(format).is_empty()
    }
}

/// A scope over every tree, as users name it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NamedScope {
    pub kind: ScopeKind,
    pub may_flush_subnormals: bool,
    /// In place of the kind's own accumulators.
    pub accumulator: Option<Format>,
    pub bias_in_sum: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeKind {
    AnyOrder,
    Portable,
    Hardware,
}

const KINDS: [(&str, ScopeKind); 3] = [
    ("any-order", ScopeKind::AnyOrder),
    ("portable", ScopeKind::Portable),
    ("hardware", ScopeKind::Hardware),
];

exactnet_base::spelled!(ScopeKind, "scope", KINDS);

impl NamedScope {
    /// The name of a scope, if it has one.
    pub fn of(scope: &Scope) -> Option<Self> {
        let named = |(_, kind)| Self {
            kind,
            may_flush_subnormals: scope.flush_subnormals == Choice::Either,
            accumulator: scope.plainest().accumulator,
            bias_in_sum: scope.bias_position == Some(BiasPosition::Leaf),
        };
        KINDS.into_iter().map(named).find(|&named| Scope::from(named) == *scope)
    }
}

impl From<NamedScope> for Scope {
    fn from(named: NamedScope) -> Self {
        let scope = match named.accumulator {
            Some(accumulator) => Self::with_accumulator(accumulator),
            None if named.kind == ScopeKind::AnyOrder => Self::ANY_ORDER,
            None => Self::PORTABLE,
        };
        let scope = if named.bias_in_sum { scope.with_bias_in_the_sum() } else { scope };
        let scope = if named.kind == ScopeKind::Hardware { scope.with_engines() } else { scope };
        if named.may_flush_subnormals { scope.with_optional_flushing() } else { scope }
    }
}

impl From<Execution> for Scope {
    fn from(execution: Execution) -> Self {
        let Execution { fma, accumulator, bias_position, flush_subnormals, .. } = execution;
        let fixed = |is_on| if is_on { Choice::Always } else { Choice::Never };
        Self {
            order: Some(execution.order),
            fma: fixed(fma),
            accumulator: Accumulator::Fixed(accumulator),
            bias_position: Some(bias_position),
            flush_subnormals: fixed(flush_subnormals),
            rounding: execution.rounding,
            operands: execution.operands,
            narrow_every: execution.narrow_every,
            narrowed: execution.narrowed,
            engines: Engines::Only(execution.engine),
            alternatives: Vec::new(),
        }
    }
}

impl Choice {
    pub fn options(self) -> &'static [bool] {
        match self {
            Self::Never => &[false],
            Self::Either => &[false, true],
            Self::Always => &[true],
        }
    }
}

impl Accumulator {
    /// The formats that a value may be rounded to, but need not be, before it is narrowed.
    pub fn optional(self, format: &Format) -> impl Iterator<Item = Format> {
        let formats = if let Self::Mixed(formats) = self { formats } else { &[] };
        formats.iter().copied().filter(|wide| wide.contains(format))
    }
}

impl Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.alternatives.is_empty() {
            let describe = |it| format!("in any layer, {}", Self::from(it).under_every_tree());
            let each: Vec<String> = self.stated_arithmetics().into_iter().map(describe).collect();
            return f.write_str(&each.join("; "));
        }
        match &self.order {
            Some(order) => write!(f, "the order {order}")?,
            None => f.write_str("every summation order")?,
        }
        if let Some(size) = self.narrow_every {
            write!(f, " within blocks of {size}")?;
            f.write_str(match self.narrowed {
                Narrowed::Blocks => " that are narrowed",
                Narrowed::Total => " whose running total is narrowed",
                Narrowed::Both => " that are narrowed, as is their running total",
            })?;
        }
        match self.engines {
            Engines::Only(None) => {}
            Engines::Only(Some(engine)) => write!(f, " on {engine}")?,
            Engines::Named => f.write_str(", on tensor cores or not")?,
        }
        if let Some(operands) = self.operands {
            write!(f, ", {operands} operands")?;
        }
        if self.bias_position.is_none() {
            f.write_str(", with the bias added anywhere")?;
        }
        f.write_str(match self.fma {
            Choice::Never => "",
            Choice::Either => ", with or without FMA",
            Choice::Always => ", FMA",
        })?;
        match self.accumulator {
            Accumulator::Fixed(Some(accumulator)) => write!(f, ", a {accumulator} accumulator")?,
            Accumulator::Fixed(None) if self.order.is_none() && self.fma == Choice::Never => {
                f.write_str(", with each operation rounded to the format")?;
            }
            Accumulator::Fixed(None) => {}
            Accumulator::Mixed(formats) => {
                let names: Vec<_> = formats.iter().map(Format::to_string).collect();
                write!(f, " and {} accumulation", names.join(" or "))?;
            }
        }
        f.write_str(match self.bias_position {
            Some(BiasPosition::First) => ", the bias first",
            Some(BiasPosition::AfterNarrowing) => ", the bias after narrowing",
            Some(BiasPosition::Leaf) if self.order.is_none() => ", the bias as one of the terms",
            Some(BiasPosition::Leaf) => ", the bias as the last term of the tree",
            Some(BiasPosition::Last) | None => "",
        })?;
        if self.rounding != Rounding::NearestEven {
            write!(f, ", rounding {}", self.rounding)?;
        }
        f.write_str(match self.flush_subnormals {
            Choice::Never => "",
            Choice::Either => ", and subnormals flushed or not",
            Choice::Always => ", subnormals flushed",
        })
    }
}
