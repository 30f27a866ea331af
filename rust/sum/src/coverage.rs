//! The roundings that cover a scope.

use exactnet_base::{Result, reject};
use exactnet_float::{Format, Overflow, Precision, Rounding};

use crate::cutting::Cutting;
use crate::roundings::Accumulation;
use crate::{BiasPosition, DotProductRoundings, Execution, Freedom, Roundings, Scope};

impl Scope {
    /// Roundings that, taken over every tree, include all executions of this scope.
    pub fn roundings(&self, format: &Format) -> Result<Roundings> {
        let mut roundings = self.of_own_arithmetic(format)?;
        for execution in &self.alternatives {
            roundings = roundings.or(Self::from(execution.clone()).of_own_arithmetic(format)?);
        }
        Ok(roundings.with_short_cuts())
    }

    /// The same for a dot product of values of `format`, whose sum is narrowed to `result`.
    pub fn dot_product_roundings(
        &self,
        format: &Format,
        result: &Format,
    ) -> Result<DotProductRoundings> {
        let Execution { narrow_every, engine, operands, rounding, .. } = self.plainest;
        let is_any_tree = self.allows(Freedom::Tree) && narrow_every.is_none() && engine.is_none();
        if !is_any_tree || !self.alternatives.is_empty() {
            reject!("a product takes one Execution, or a scope of every order");
        }
        let wide = self.plainest.precision(format)?.accumulator;
        // The sum is a neuron in the accumulator's format, with narrower operands.
        let operands = operands.or((wide != *format).then(|| format.without_saturation()));
        let mut sums = self.clone().with_operands(operands);
        sums.plainest.accumulator = None;
        let narrowing =
            Execution { rounding, flush_subnormals: self.may_flush(), ..Execution::default() };
        let narrowing = Self::from(narrowing).roundings(result)?;
        let (bias_joins, bias_follows) = self.bias_joins_or_follows(wide != *result);
        Ok(DotProductRoundings {
            sums: sums.roundings(&wide)?,
            // The bias need not be a value of the result's format, so `f64` could round twice.
            result: Roundings { bias_joins, bias_follows, holds_products: false, ..narrowing },
            may_be_finer: self.allows(Freedom::Accumulator) && wide != *result,
        })
    }

    pub(crate) fn may_fuse(&self) -> bool {
        self.plainest.fma || self.allows(Freedom::Fma)
    }

    fn may_flush(&self) -> bool {
        self.plainest.flush_subnormals || self.allows(Freedom::Flushing)
    }

    /// Whether the bias may be a term of the sum, and whether it may be added to the narrowed sum.
    /// Unless `narrows`, a sum has the result's format already.
    fn bias_joins_or_follows(&self, narrows: bool) -> (bool, bool) {
        match self.bias_position() {
            Some(BiasPosition::AfterNarrowing) => (false, true),
            Some(BiasPosition::Last) => (narrows, !narrows),
            Some(BiasPosition::First | BiasPosition::Leaf) => (true, false),
            None => (true, narrows),
        }
    }

    fn of_own_arithmetic(&self, format: &Format) -> Result<Roundings> {
        let Precision { accumulator, operands, operand_rounding, rounding, engine, .. } =
            self.plainest.precision(format)?;
        let is_wider = accumulator != *format;
        let (bias_joins, bias_follows) = self.bias_joins_or_follows(is_wider);
        let is_mixed = self.allows(Freedom::Accumulator);
        let mut cutting = engine.map(|stepper| Cutting::new(&stepper, false));
        for execution in self.optional_engines(format) {
            let stepper = *execution.precision(format)?.stepper();
            let is_covered =
                is_mixed && stepper.accumulator == *format && stepper.rounds_to_nearest;
            cutting = either(cutting, Some(Cutting::new(&stepper, is_covered)));
        }
        let is_paper = !self.may_fuse() && !bias_joins && !is_wider && cutting.is_none();
        let fixed = Roundings {
            format: *format,
            accumulation: if is_paper { Accumulation::Paper } else { Accumulation::Fixed },
            wider: is_wider.then_some(accumulator),
            bias_joins,
            bias_follows,
            modes: [rounding; 2],
            operands,
            operand_modes: [operand_rounding; 2],
            cutting,
            may_keep_operands: false,
            may_flush: self.may_flush(),
            may_stay_wide: false,
            holds_products: false,
            sums_round_once: false,
        };
        if is_mixed {
            let mut wider = self.optional_accumulators(format).filter(|it| !is_implied(it, format));
            let only = wider.next();
            assert!(wider.next().is_none(), "bounds cover one wider format besides float64");
            return Ok(Roundings { wider: only, ..fixed }.mixed());
        }
        Ok(if self.plainest.narrow_every.is_some() && is_wider { fixed.mixed() } else { fixed })
    }
}

pub(crate) fn either(a: Option<Cutting>, b: Option<Cutting>) -> Option<Cutting> {
    a.into_iter().chain(b).reduce(Cutting::or)
}

/// Whether mixed roundings cover this accumulator without naming it. They always allow rounding to
/// the format, and the ends of an exact value are float64 already.
fn is_implied(accumulator: &Format, format: &Format) -> bool {
    [Format::FLOAT64, *format].contains(accumulator)
}

impl Roundings {
    /// The same, where any value may also stay exact or be rounded to the format.
    pub(crate) fn mixed(self) -> Self {
        let wider = self.wider.filter(|wider| !is_implied(wider, &self.format));
        let accumulation = Accumulation::Mixed;
        Self { accumulation, wider, bias_joins: true, bias_follows: false, ..self }
    }

    /// Roundings that include both.
    fn or(self, other: Self) -> Self {
        let sums_alike = (self.accumulation, self.wider) == (other.accumulation, other.wider);
        let [a, b] = [self, other].map(|each| if sums_alike { each } else { each.mixed() });
        let differ = |a: Option<Format>, b| a.zip(b).is_some_and(|(a, b)| a != b);
        let common = |a: Option<Format>, b| match (a, b) {
            (Some(a), Some(b)) if a != b => Some(a.common_part(&b)),
            _ => a.or(b),
        };
        // Every mode, in any format that has more values, produces a result between these two.
        let or_any = |same: bool, modes| if same { modes } else { [Rounding::Down, Rounding::Up] };
        Self {
            wider: common(a.wider, b.wider),
            bias_joins: a.bias_joins || b.bias_joins,
            bias_follows: a.bias_follows || b.bias_follows,
            modes: or_any(a.modes == b.modes && !differ(a.wider, b.wider), a.modes),
            operand_modes: or_any(
                a.operand_modes == b.operand_modes && !differ(a.operands, b.operands),
                a.operand_modes,
            ),
            cutting: either(a.cutting, b.cutting),
            operands: common(a.operands, b.operands),
            may_keep_operands: a.may_keep_operands || a.operands != b.operands,
            may_flush: a.may_flush || b.may_flush,
            ..a
        }
    }

    fn with_short_cuts(self) -> Self {
        let Self { format, wider, .. } = self;
        let holds_products = format.fraction_bits() <= 24
            && format.max_exponent() <= 500
            && format.least_exponent() >= -500;
        let is_harmless = |wider: Format| {
            wider.fraction_bits() >= 2 * format.fraction_bits() + 3
                && wider.min_exponent() <= format.min_exponent()
        };
        let sums_round_once = holds_products
            && self.is_plain_nearest()
            && wider.is_none_or(is_harmless)
            && !self.may_flush
            && format.overflow() != Overflow::Nan;
        Self { holds_products, sums_round_once, ..self }
    }
}
