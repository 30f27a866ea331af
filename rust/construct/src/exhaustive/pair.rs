//! Is there a neuron that tells two inputs apart and stays in range on the whole domain?

use exactnet_activation::Activation;
use exactnet_base::{Progress, Result};
use exactnet_float::{Arithmetic, Bound};
use exactnet_sum::Execution;

use super::rectangle::{Affine, Judgement, Rectangle, branch_and_bound};
use super::{Line, SearchOutcome, Step};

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
    /// `accepts` takes. The pair is ruled out as soon as one member cannot tell it apart.
    pub fn run(&self, pair: [f64; 2], accepts: impl Fn(Step) -> bool) -> Result<SearchOutcome> {
        if self.activation.is_sampled() {
            return Ok(SearchOutcome::Undecided);
        }
        let (search, members) = (self.search(pair, accepts)?, self.activation.members().len());
        if members == 1 || matches!(search, SearchOutcome::Found(_)) {
            return Ok(search);
        }
        for member in 0..members {
            let alone = PairSearch { activation: &self.activation.only(member), ..*self };
            if alone.search(pair, |_| true)? == SearchOutcome::RuledOut {
                return Ok(SearchOutcome::RuledOut);
            }
        }
        Ok(SearchOutcome::Undecided)
    }

    fn search(&self, pair: [f64; 2], accepts: impl Fn(Step) -> bool) -> Result<SearchOutcome> {
        let activation = self.activation;
        let affine = Affine::new(self.execution, activation.format())?;
        // Each rectangle is tested at these points: the domain's ends, and the last few points at
        // which a neuron left the range, since those are likely to rule out whole rectangles too.
        let ends = |&(line, allowed): &(&Line, Bound)| {
            [line.hull().least, line.hull().greatest].map(|x| (x, allowed))
        };
        let mut checkpoints: Vec<(f64, Bound)> = self.limits.iter().flat_map(ends).collect();
        branch_and_bound(activation.format(), self.progress, |rectangle| {
            let sums = pair.map(|x| affine.over(rectangle, x));
            let results = sums.map(|sums| activation.range(sums));
            // Equal sums can still give different results, if the activation tells `−0` from `+0`
            // or one NaN from another.
            let is_ambiguous =
                |x| sums[0].includes(x) && !activation.range(Bound::of(x)).is_single();
            if results[0].hull(results[1]).is_single()
                || (gives_equal_sums(&affine, rectangle, pair, sums)
                    && !(is_ambiguous(0.0) || is_ambiguous(f64::NAN)))
            {
                return Judgement::RuledOut;
            }
            let mut scale = pair[0].abs().max(pair[1].abs());
            for &(x, allowed) in &checkpoints {
                let results = activation.range(affine.over(rectangle, x));
                if results.is_disjoint_from(allowed) {
                    return Judgement::RuledOut;
                }
                scale = if allowed.encloses(results) { scale } else { scale.max(x.abs()) };
            }
            let Some(step) = rectangle.only_step() else { return Judgement::Split(scale) };
            match self.first_out_of_range(&affine, step) {
                None if results[0].is_disjoint_from(results[1]) && accepts(step) => {
                    Judgement::Accepted
                }
                None => Judgement::Undecided,
                Some((x, allowed)) => {
                    if !activation.range(affine.over(rectangle, x)).is_disjoint_from(allowed) {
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
        affine: &Affine,
        Step { weight, bias }: Step,
    ) -> Option<(f64, Bound)> {
        let mut queries = 0;
        let outside = self.limits.iter().find_map(|&(line, allowed)| {
            let outside = line.first_failing(|inputs| {
                queries += 1;
                let ends = [inputs.least, inputs.greatest].map(|x| affine.at(weight, x, bias));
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
    affine: &Affine,
    rectangle: Rectangle,
    pair: [f64; 2],
    sums: [Bound; 2],
) -> bool {
    let Rectangle { weights, biases } = rectangle;
    let format = &affine.precision.format;
    let [a, b] = pair.map(|x| affine.precision.operand(x));
    if a == b || sums[0].hull(sums[1]).is_single() {
        return true;
    }
    let products = pair.map(|x| affine.over(Rectangle { weights, biases: Bound::ZERO }, x));
    let products = products[0].hull(products[1]);
    if products.is_single() && affine.rounds_products {
        return true;
    }
    if !affine.precision.rounding.is_nearest() {
        return false;
    }
    // The bias swallows a product below half its last place. Where the product is not rounded to
    // the format first, a margin covers that rounding and the accumulator's.
    let (largest, bias) = (products.magnitude(), biases.least.abs().min(biases.greatest.abs()));
    let gap = bias - format.next_down(bias);
    let most = if affine.rounds_products { largest } else { 2.0 * format.next_up(largest) };
    let may_be_flushed = affine.precision.flush_subnormals && gap <= 4.0 * format.least_normal();
    !products.nan_possible && 2.0 * most < gap && (affine.rounds_products || !may_be_flushed)
}
