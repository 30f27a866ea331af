//! Sets of executions. The named scopes are defined here and nowhere else.

use exactnet_float::{Engine, Format};

use crate::{BiasPosition, Execution, Order};

/// The accumulators of [`Freedom::Accumulator`], besides the format itself.
pub(crate) const WIDE_ACCUMULATORS: [Format; 2] = [Format::FLOAT32, Format::FLOAT64];

/// A set of executions, which a proof or a bound covers: its plainest execution, and the ways in
/// which the others may differ from that.
///
/// ```
/// # use exactnet_float::Format;
/// # use exactnet_sum::{Execution, Order, Scope};
/// let kernel = Execution { fma: true, ..Execution::paper(Order::Pairwise) };
/// assert!(Scope::PORTABLE.contains(&kernel, &Format::FLOAT16));
/// assert!(!Scope::ANY_ORDER.contains(&kernel, &Format::FLOAT16));
///
/// let just_one = Scope::from(Execution::default());
/// assert_eq!(just_one.under_every_tree(), Scope::ANY_ORDER);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Scope {
    /// Each field that a freedom leaves open has its default, so that equal scopes compare equal.
    pub(crate) plainest: Execution,
    /// A bit for each [`Freedom`].
    freedoms: u8,
    /// Further arithmetics, any of which a neuron may have instead.
    pub(crate) alternatives: Vec<Execution>,
}

/// A choice that a scope leaves open. Each neuron and each operation makes its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freedom {
    /// The terms are added along any tree.
    Tree = 1,
    /// A product is rounded or stays exact.
    Fma = 2,
    /// The bias joins anywhere, or follows the narrowing.
    Bias = 4,
    /// A product or partial sum stays exact, or is rounded to the format, or to float32 or float64
    /// if that contains the format, or to several of them in turn.
    Accumulator = 8,
    /// A subnormal operand or result stays or becomes zero.
    Flushing = 16,
    /// Each named engine that takes the operands' format may add any groups of terms.
    Engines = 32,
}

impl Scope {
    /// The paper's arithmetic under every tree.
    pub const ANY_ORDER: Self = Self::around_the_paper(Freedom::Tree as u8);

    /// What libraries do on hardware that rounds to nearest.
    pub const PORTABLE: Self = Self::around_the_paper(
        Freedom::Tree as u8 | Freedom::Fma as u8 | Freedom::Bias as u8 | Freedom::Accumulator as u8,
    );

    const fn around_the_paper(freedoms: u8) -> Self {
        Self { plainest: Execution::paper(Order::LeftToRight), freedoms, alternatives: Vec::new() }
    }

    /// Every tree, with the arithmetic of any of these executions, of which there is at least one.
    pub fn any_of(executions: &[Execution]) -> Self {
        let first = Self::from(executions[0].clone()).with(Freedom::Tree);
        Self { alternatives: executions[1..].to_vec(), ..first }
    }

    /// What ordinary kernels do: every tree, with each product exact or rounded to the accumulator.
    pub fn with_accumulator(accumulator: Format) -> Self {
        let mut scope = Self::PORTABLE.without(Freedom::Accumulator);
        scope.plainest.accumulator = Some(accumulator);
        scope
    }

    /// The same, with one more choice left open.
    pub fn with(mut self, freedom: Freedom) -> Self {
        let plainest = &mut self.plainest;
        match freedom {
            Freedom::Tree => plainest.order = Order::LeftToRight,
            Freedom::Fma => plainest.fma = false,
            Freedom::Bias => plainest.bias_position = BiasPosition::Last,
            Freedom::Accumulator => plainest.accumulator = None,
            Freedom::Flushing => plainest.flush_subnormals = false,
            Freedom::Engines => plainest.engine = None,
        }
        Self { freedoms: self.freedoms | freedom as u8, ..self }
    }

    /// The same, with this choice made as in the plainest execution.
    pub fn without(self, freedom: Freedom) -> Self {
        Self { freedoms: self.freedoms & !(freedom as u8), ..self }
    }

    pub fn with_bias_at(mut self, position: BiasPosition) -> Self {
        self.plainest.bias_position = position;
        self.without(Freedom::Bias)
    }

    pub fn with_operands(mut self, operands: Option<Format>) -> Self {
        self.plainest.operands = operands;
        self
    }

    /// The same arithmetic, whatever the tree.
    pub fn under_every_tree(&self) -> Self {
        self.clone().with(Freedom::Tree)
    }

    pub fn allows(&self, freedom: Freedom) -> bool {
        self.freedoms & freedom as u8 != 0
    }

    /// The execution that takes the simplest of each choice.
    pub fn plainest(&self) -> Execution {
        self.plainest.clone()
    }

    /// The plainest execution, and then the other arithmetics of [`Self::any_of`].
    pub fn stated_arithmetics(&self) -> Vec<Execution> {
        [&self.plainest].into_iter().chain(&self.alternatives).cloned().collect()
    }

    /// The execution, if the scope has just one.
    pub fn only_execution(&self) -> Option<Execution> {
        (self.freedoms == 0).then(|| self.plainest())
    }

    /// Whether a tree is all that it takes to single out an execution.
    pub fn has_one_arithmetic(&self) -> bool {
        self.freedoms & !(Freedom::Tree as u8) == 0 && self.alternatives.is_empty()
    }

    /// Where the bias is added, unless that is left open.
    pub fn bias_position(&self) -> Option<BiasPosition> {
        (!self.allows(Freedom::Bias)).then_some(self.plainest.bias_position)
    }

    /// The formats that a value may be rounded to, but need not be, before it is narrowed.
    pub fn optional_accumulators(&self, format: &Format) -> impl Iterator<Item = Format> {
        let is_open = self.allows(Freedom::Accumulator);
        WIDE_ACCUMULATORS.into_iter().filter(move |wide| is_open && wide.contains(format))
    }

    /// Whether some execution uses an engine.
    pub fn has_engines(&self, format: &Format) -> bool {
        self.arithmetics(format).iter().any(|execution| execution.engine.is_some())
    }

    /// Whether the execution, on values of `format`, is certain to be one of the scope's.
    pub fn contains(&self, execution: &Execution, format: &Format) -> bool {
        let Ok(precision) = execution.precision(format) else { return false };
        let is_any_tree = self.allows(Freedom::Tree);
        // Split-K is a tree in which some partial sums are rounded to the format.
        let is_any_split =
            is_any_tree && self.allows(Freedom::Accumulator) && execution.engine.is_none();
        let is_in_sum = is_any_tree
            && execution.engine.is_some()
            && (self.plainest.bias_position, execution.bias_position)
                == (BiasPosition::Leaf, BiasPosition::Last);
        let split = |it: &Execution| it.narrow_every.map(|size| (size, it.narrowed));
        self.arithmetics(format).iter().any(|own| {
            own.precision(format).is_ok_and(|own| own == precision)
                && own.fma == execution.fma
                && (own.order == execution.order || is_any_tree)
                && (own.bias_position == execution.bias_position
                    || self.allows(Freedom::Bias)
                    || is_in_sum)
                && (split(own) == split(execution) || is_any_split && own.narrow_every.is_none())
        })
    }

    /// Each arithmetic in which all operations choose alike, the plainest first.
    pub fn arithmetics(&self, format: &Format) -> Vec<Execution> {
        let mut all = vec![self.plainest()];
        if self.allows(Freedom::Fma) {
            all.push(Execution { fma: true, ..self.plainest() });
        }
        let narrow = all.clone();
        for wide in self.optional_accumulators(format).filter(|wide| wide != format) {
            all.extend(narrow.iter().map(|it| Execution { accumulator: Some(wide), ..it.clone() }));
        }
        all.extend(self.optional_engines(format));
        if self.allows(Freedom::Bias) {
            let placed = |it: &Execution| {
                BiasPosition::BESIDE_THE_TREE
                    .map(|bias_position| Execution { bias_position, ..it.clone() })
            };
            all = all.iter().flat_map(placed).collect();
        }
        if self.allows(Freedom::Flushing) {
            all.extend(
                all.clone().into_iter().map(|it| Execution { flush_subnormals: true, ..it }),
            );
        }
        [all, self.alternatives.clone()].concat()
    }

    /// An execution for each distinct engine and accumulator that the scope allows but need not use.
    pub(crate) fn optional_engines(&self, format: &Format) -> Vec<Execution> {
        let operands = self.plainest.operands.unwrap_or(*format);
        let mut engines = Engine::NAMED.to_vec();
        engines.retain(|it| self.allows(Freedom::Engines) && it.is_in_hardware(&operands));
        engines.dedup_by_key(|engine| engine.datapath(&operands));
        let accumulators = match self.allows(Freedom::Accumulator) {
            true => vec![Format::FLOAT32, Format::FLOAT16],
            false => vec![self.plainest.accumulator.unwrap_or(*format)],
        };
        let with = |accumulator| {
            let plain = Execution { accumulator: Some(accumulator), ..self.plainest() };
            // An engine has no leaves. There a bias within the sum is where the sum starts.
            let plain = match plain.bias_position {
                BiasPosition::Leaf => Execution { bias_position: BiasPosition::First, ..plain },
                _ => plain,
            };
            engines.iter().map(move |&it| Execution { engine: Some(it), ..plain.clone() })
        };
        accumulators.into_iter().flat_map(with).filter(|it| it.precision(format).is_ok()).collect()
    }
}

impl From<Execution> for Scope {
    fn from(execution: Execution) -> Self {
        Self { plainest: execution, freedoms: 0, alternatives: Vec::new() }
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
            may_flush_subnormals: scope.allows(Freedom::Flushing),
            accumulator: scope.plainest.accumulator,
            bias_in_sum: scope.plainest.bias_position == BiasPosition::Leaf,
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
        let scope = if named.bias_in_sum { scope.with_bias_at(BiasPosition::Leaf) } else { scope };
        let scope =
            if named.kind == ScopeKind::Hardware { scope.with(Freedom::Engines) } else { scope };
        if named.may_flush_subnormals { scope.with(Freedom::Flushing) } else { scope }
    }
}
