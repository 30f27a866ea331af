//! The search for a neuron that distinguishes two inputs and stays in range on the whole domain.

use exactnet_activation::Activation;
use exactnet_base::{Progress, Result, Verdict};
use exactnet_float::{Arithmetic, Bound};
use exactnet_sum::Execution;

use super::rectangle::{Evaluator, Judgement, Rectangle, branch_and_bound};
use super::{Affine, Existence, Line};

/// The most range queries for checking that one neuron stays in range on the whole domain.
const MOST_QUERIES: usize = 1 << 18;

pub struct PairSearch<'a> {
    pub activation: &'a Activation,
    pub execution: &'a Execution,
    /// Parts of the domain, each with the results that are allowed on it.
    pub limits: &'a [(&'a Line, Bound)],
    pub progress: &'a Progress,
}

impl PairSearch<'_> {
    /// A neuron that is found works under every mixture of a band's members, and is one that
    /// `accepts` takes. The pair is ruled out as soon as one member cannot distinguish it.
    pub fn run(&self, pair: [f64; 2], accepts: impl Fn(Affine) -> bool) -> Result<Existence> {
        if self.activation.is_sampled() {
            return Ok(Verdict::Unknown(()));
        }
        let (search, members) = (self.search(pair, accepts)?, self.activation.members().len());
        if members == 1 || matches!(search, Verdict::Proved(_)) {
            return Ok(search);
        }
        for member in 0..members {
            let alone = PairSearch { activation: &self.activation.only(member), ..*self };
            if alone.search(pair, |_| true)? == Verdict::Refuted(()) {
                return Ok(Verdict::Refuted(()));
            }
        }
        Ok(Verdict::Unknown(()))
    }

    fn search(&self, pair: [f64; 2], accepts: impl Fn(Affine) -> bool) -> Result<Existence> {
        let activation = self.activation;
        let evaluator = Evaluator::new(self.execution, activation.format())?;
        // Each rectangle is tested at these points: the domain's ends, and the last few points at
        // which a neuron left the range, since those are likely to rule out whole rectangles too.
        let ends = |&(line, allowed): &(&Line, Bound)| {
            [line.hull().least, line.hull().greatest].map(|x| (x, allowed))
        };
        let mut checkpoints: Vec<(f64, Bound)> = self.limits.iter().flat_map(ends).collect();
        branch_and_bound(activation.format(), self.progress, |rectangle| {
            let sums = pair.map(|x| evaluator.over(rectangle, x));
            let results = sums.map(|sums| activation.range(sums));
            // Equal sums can still give different results, if the activation distinguishes `−0`
            // from `+0` or one NaN from another.
            let is_ambiguous =
                |x| sums[0].includes(x) && !activation.range(Bound::of(x)).is_single();
            if results[0].hull(results[1]).is_single()
                || (gives_equal_sums(&evaluator, rectangle, pair, sums)
                    && !(is_ambiguous(0.0) || is_ambiguous(f64::NAN)))
            {
                return Judgement::RuledOut;
            }
            let mut scale = pair[0].abs().max(pair[1].abs());
            for &(x, allowed) in &checkpoints {
                let results = activation.range(evaluator.over(rectangle, x));
                if results.is_disjoint_from(allowed) {
                    return Judgement::RuledOut;
                }
                scale = if allowed.encloses(results) { scale } else { scale.max(x.abs()) };
            }
            let Some(neuron) = rectangle.only_neuron() else { return Judgement::Split(scale) };
            match self.first_out_of_range(&evaluator, neuron) {
                None if results[0].is_disjoint_from(results[1]) && accepts(neuron) => {
                    Judgement::Accepted
                }
                None => Judgement::Undecided,
                Some((x, allowed)) => {
                    if !activation.range(evaluator.over(rectangle, x)).is_disjoint_from(allowed) {
                        return Judgement::Undecided;
                    }
                    checkpoints.truncate(2 * self.limits.len() + 3);
                    checkpoints.insert(2 * self.limits.len(), (x, allowed));
                    Judgement::RuledOut
                }
            }
        })
    }

    /// A point at which the neuron is not known to be in range, and the range there.
    fn first_out_of_range(
        &self,
        evaluator: &Evaluator,
        Affine { weight, bias }: Affine,
    ) -> Option<(f64, Bound)> {
        let mut queries = 0;
        let outside = self.limits.iter().find_map(|&(line, allowed)| {
            let outside = line.first_failing(|inputs| {
                queries += 1;
                let ends = [inputs.least, inputs.greatest].map(|x| evaluator.at(weight, x, bias));
                let sums = Bound::of(ends[0]).hull(Bound::of(ends[1]));
                queries <= MOST_QUERIES
                    && (!sums.nan_possible || inputs.point().is_some())
                    && allowed.encloses(self.activation.range(sums))
            });
            outside.map(|x| (x, allowed))
        });
        self.progress.spend(5 * queries);
        outside
    }
}

/// Whether each neuron of the rectangle gives both inputs one pre-activation.
fn gives_equal_sums(
    evaluator: &Evaluator,
    rectangle: Rectangle,
    pair: [f64; 2],
    sums: [Bound; 2],
) -> bool {
    let Rectangle { weights, biases } = rectangle;
    let format = &evaluator.precision.format;
    let [a, b] = pair.map(|x| evaluator.precision.operand(x));
    if a == b || sums[0].hull(sums[1]).is_single() {
        return true;
    }
    let products = pair.map(|x| evaluator.over(Rectangle { weights, biases: Bound::ZERO }, x));
    let products = products[0].hull(products[1]);
    if products.is_single() && evaluator.rounds_products {
        return true;
    }
    if !evaluator.precision.rounding.is_nearest() {
        return false;
    }
    // The bias swallows a product below half its last place. Where the product is not rounded to
    // the format first, a margin covers that rounding and the accumulator's.
    let (largest, bias) = (products.magnitude(), biases.least.abs().min(biases.greatest.abs()));
    let gap = bias - format.next_down(bias);
    let most = if evaluator.rounds_products { largest } else { 2.0 * format.next_up(largest) };
    let may_be_flushed = evaluator.precision.flush_subnormals && gap <= 4.0 * format.least_normal();
    !products.nan_possible && 2.0 * most < gap && (evaluator.rounds_products || !may_be_flushed)
}
