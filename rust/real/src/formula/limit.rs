//! The limits of a formula at the infinities, from how fast each of its parts grows or vanishes.
//!
//! Below, `t` is `|x|`. An *order* is an exponent of `t`. `None` always means that nothing was derived.

use exactnet_float::power_of_two;

use super::graph::{Graph, Node};
use crate::interval::{Elementary, End, Precise, Quick, Ratio};

/// Stands for "faster than any power", and its inverse for "slower than any power".
const RAPID: f64 = power_of_two(200);

/// A function that behaves like `scale · t^order`.
///
/// With an exact order, its ratio to that power converges to a member of `scale`. Otherwise it is
/// outgrown by the power at the upper end of `order`; and if `scale` has one sign, then it has that
/// sign in the end, and outgrows the power at the lower end.
#[derive(Clone)]
struct Term {
    scale: Precise,
    order: Quick,
}

impl Term {
    fn like(sign: f64, orders: [f64; 2]) -> Self {
        Self { scale: Precise::of(sign), order: Quick::between(orders) }
    }

    fn sign(&self) -> Option<f64> {
        let is_positive = self.scale.is_positive();
        (is_positive || self.scale.is_negative()).then_some(if is_positive { 1.0 } else { -1.0 })
    }

    fn vanishes(&self) -> bool {
        self.order.is_negative() || (self.order.is_zero() && self.scale.is_zero())
    }

    /// Its sign, if it goes to an infinity.
    fn diverges(&self) -> Option<f64> {
        self.sign().filter(|_| self.order.is_positive())
    }

    fn plus(self, other: Self) -> Self {
        if self.order.is_exact() && other.order.is_exact() && self.order.low == other.order.low {
            return Self { scale: self.scale.plus(&other.scale), ..self };
        }
        match () {
            _ if other.order.is_at_most(&self.order) => self,
            _ if self.order.is_at_most(&other.order) => other,
            _ => {
                let sign = self.sign().filter(|_| self.sign() == other.sign()).unwrap_or(0.0);
                Self { scale: Precise::of(sign), order: self.order.max(&other.order) }
            }
        }
    }

    fn times(&self, other: &Self) -> Self {
        Self { scale: self.scale.times(&other.scale), order: self.order.plus(&other.order) }
    }
}

/// A function for large `t`: a constant, plus a term unless the function ends up constant.
#[derive(Clone)]
struct Tail {
    constant: Precise,
    rest: Option<Term>,
}

impl Tail {
    /// A term that converges is moved into the constant.
    fn new(constant: Precise, terms: impl IntoIterator<Item = Term>) -> Self {
        match terms.into_iter().reduce(Term::plus) {
            Some(Term { scale, order }) if order.is_zero() => {
                Self { constant: constant.plus(&scale), rest: Some(Term::like(0.0, [0.0; 2])) }
            }
            rest => Self { constant, rest },
        }
    }

    fn of(constant: f64, term: Term) -> Self {
        Self::new(Precise::of(constant), [term])
    }

    fn constant_term(&self) -> Option<Term> {
        let scale = self.constant.clone();
        (!scale.is_zero()).then(|| Term { scale, order: Quick::of(0.0) })
    }

    /// The whole function as one term, unless it ends up as exactly zero.
    fn leading(&self) -> Option<Term> {
        self.constant_term().into_iter().chain(self.rest.clone()).reduce(Term::plus)
    }

    fn sign(&self) -> Option<f64> {
        self.leading().map_or(Some(0.0), |term| term.sign())
    }

    fn converges(&self) -> bool {
        self.rest.as_ref().is_none_or(Term::vanishes)
    }

    fn plus(&self, other: &Self) -> Self {
        Self::new(self.constant.plus(&other.constant), self.rest.iter().chain(&other.rest).cloned())
    }

    fn times(&self, other: &Self) -> Self {
        // Beside a growing factor, the rest of the other one would only blur the order.
        if !(self.converges() && other.converges()) {
            let product = self.leading().zip(other.leading()).map(|(a, b)| a.times(&b));
            return Self::new(Precise::of(0.0), product);
        }
        let (own, theirs) = (self.rest.clone(), other.rest.clone());
        let pairs = [
            own.clone().zip(theirs.clone()),
            own.zip(other.constant_term()),
            theirs.zip(self.constant_term()),
        ];
        let terms = pairs.into_iter().flatten().map(|(a, b)| a.times(&b));
        Self::new(self.constant.times(&other.constant), terms)
    }

    fn scaled(&self, factor: f64) -> Self {
        self.times(&Self::new(Precise::of(factor), None))
    }

    fn is_less_than(&self, other: &Self) -> Option<bool> {
        Some(self.plus(&other.scaled(-1.0)).sign()? < 0.0)
    }

    /// A smooth function of this one, given its value and its slope at this one's limit.
    fn to_first_order(&self, value: Precise, slope: Precise) -> Option<Self> {
        let is_smooth = self.rest.is_none() || slope.is_defined();
        let rest =
            self.rest.iter().map(|it| Term { scale: it.scale.times(&slope), order: it.order });
        (self.converges() && value.is_defined() && is_smooth).then(|| Self::new(value, rest))
    }

    fn inverse(&self) -> Option<Self> {
        let (one, term) = (Precise::of(1.0), self.leading().filter(|term| term.sign().is_some())?);
        let value = one.over(&self.constant);
        let inverse = Term { scale: one.over(&term.scale), order: term.order.negated() };
        let slope = value.squared().negated();
        self.to_first_order(value, slope).or_else(|| Some(Self::of(0.0, inverse)))
    }

    /// As a constant with this function's precision.
    fn log_two(&self) -> Self {
        let two = Ratio::of(2.0).with_precision(self.constant.low.precision());
        Self::new(Precise::exactly(two).apply(Elementary::Log), None)
    }

    fn power(&self, exponent: &Self) -> Option<Self> {
        if self.rest.is_none() && self.constant.is_zero() && exponent.sign()? > 0.0 {
            return Some(self.clone());
        }
        // With a constant exponent, the order of a term that grows or vanishes is multiplied by it.
        if let Some(term) =
            self.leading().filter(|it| it.scale.is_positive() && !it.order.is_zero())
            && exponent.rest.is_none()
        {
            let order = term.order.times(&exponent.constant.to_doubles());
            return Some(Self::of(
                0.0,
                Term { scale: term.scale.power(&exponent.constant), order },
            ));
        }
        self.apply(Elementary::Log)?.times(exponent).apply(Elementary::Exp)
    }

    fn apply(&self, function: Elementary) -> Option<Self> {
        use Elementary::*;
        let value = self.constant.apply(function);
        let slope = function.slope(&self.constant, &value);
        if let Some(smooth) = self.to_first_order(value, slope) {
            return Some(smooth);
        }
        let (term, one) = (self.leading()?, Self::new(Precise::of(1.0), None));
        // The argument of an exponential must outgrow `log t` for that to outgrow every power.
        let rate = if term.order.low > 0.0 { RAPID } else { 0.0 };
        let decay = |sign| Term::like(sign, [f64::NEG_INFINITY, -rate]);
        Some(match (function, term.diverges()) {
            (LogOnePlus, _) => self.plus(&one).apply(Log)?,
            (Log2, _) => self.apply(Log)?.times(&self.log_two().inverse()?),
            (Exp2, _) => self.times(&self.log_two()).apply(Exp)?,
            (Atan, Some(sign)) => {
                let pi = Self::new(Precise::between(self.constant.low.pi()), None);
                pi.scaled(0.5 * sign).plus(&self.inverse()?.apply(Atan)?.scaled(-1.0))
            }
            (Log, _) if term.scale.is_positive() => {
                let order = term.order.abs();
                let sign = if term.order.is_positive() { 1.0 } else { -1.0 };
                let most = if order.high.is_finite() { 1.0 / RAPID } else { f64::INFINITY };
                Self::of(0.0, order.is_positive().then(|| Term::like(sign, [0.0, most]))?)
            }
            (Sqrt, _) if term.scale.is_positive() => {
                let order = term.order.times(&Quick::of(0.5));
                Self::of(0.0, Term { scale: term.scale.apply(Sqrt), order })
            }
            (Sin | Cos, _) => Self::of(0.0, Term::like(0.0, [0.0, 1.0 / RAPID])),
            (Softsign, _) => self.times(&self.scaled(self.sign()?).plus(&one).inverse()?),
            (Tanhshrink, _) => self.plus(&self.apply(Tanh)?.scaled(-1.0)),
            (ExpMinusOne, _) => self.apply(Exp)?.plus(&one.scaled(-1.0)),
            (Exp, Some(1.0)) => Self::of(0.0, Term::like(1.0, [rate, f64::INFINITY])),
            (Softplus, Some(1.0)) => self.plus(&Self::of(0.0, decay(1.0))),
            (Exp | Softplus, Some(_)) => Self::of(0.0, decay(1.0)),
            (Tanh | Erf, Some(sign)) => Self::of(sign, decay(-sign)),
            (Erfc, Some(sign)) => Self::of(1.0 - sign, decay(sign)),
            _ => return None,
        })
    }
}

impl Graph {
    /// An interval that contains the limit as `x` goes to the infinity of this sign. An infinite limit
    /// is both of its ends. A limit of zero comes with the side from which it is approached.
    pub fn limit(&self, sign: f64, precision: u64) -> Option<(Precise, Option<f64>)> {
        let mut tails: Vec<Option<Tail>> = Vec::new();
        for &node in &self.nodes {
            tails.push(self.tail(node, &tails, sign, precision));
        }
        let tail = tails.pop()??;
        let limit = match tail.converges() {
            true => tail.constant.clone(),
            false => Precise::of(tail.rest.as_ref()?.diverges()? * f64::INFINITY),
        };
        Some((limit, tail.sign()))
    }

    fn tail(&self, node: Node, tails: &[Option<Tail>], sign: f64, precision: u64) -> Option<Tail> {
        let of = |index: usize| tails[index].as_ref();
        let exact = |x| Ratio::of(x).with_precision(precision);
        Some(match node {
            Node::Input => {
                let term = Term { scale: Precise::exactly(exact(sign)), order: Quick::of(1.0) };
                Tail::new(Precise::exactly(exact(0.0)), [term])
            }
            Node::Pi => Tail::new(Precise::between(exact(0.0).pi()), None),
            Node::Number(index) => Tail::new(self.number_at(index, precision), None),
            Node::Negate(a) => of(a)?.scaled(-1.0),
            Node::Abs(a) => of(a)?.scaled(of(a)?.sign()?),
            Node::Square(a) => of(a)?.times(of(a)?),
            Node::Apply(function, a) => of(a)?.apply(function)?,
            Node::Add(a, b) => of(a)?.plus(of(b)?),
            Node::Subtract(a, b) => of(a)?.plus(&of(b)?.scaled(-1.0)),
            Node::Multiply(a, b) => of(a)?.times(of(b)?),
            Node::Divide(a, b) => of(a)?.times(&of(b)?.inverse()?),
            Node::Power(a, b) => of(a)?.power(of(b)?)?,
            Node::Max(a, b) => of(if of(a)?.is_less_than(of(b)?)? { b } else { a })?.clone(),
            Node::Min(a, b) => of(if of(a)?.is_less_than(of(b)?)? { a } else { b })?.clone(),
            Node::Choose([a, b, then, otherwise]) => {
                of(if of(a)?.is_less_than(of(b)?)? { then } else { otherwise })?.clone()
            }
        })
        .map(|tail| tail.with_precision(precision))
    }
}

impl Tail {
    /// Constants that the rules above introduce have a low precision, which must not spread.
    fn with_precision(self, precision: u64) -> Self {
        let zero = Precise::exactly(Ratio::of(0.0).with_precision(precision));
        Self { constant: self.constant.plus(&zero), ..self }
    }
}
