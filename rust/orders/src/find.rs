//! A tree that produces a wanted result.

use exactnet_base::{Error, Progress, Result};
use exactnet_float::same;
use exactnet_sum::{Addition, Order, Scope, Tree};
use rayon::prelude::*;

use crate::reachable::Sets;
use crate::unordered::UnorderedSum;
use crate::{Estimate, Sum, common_orders};

impl Sum {
    /// An order that produces `result`, or `None` if no tree does. A named order is preferred.
    pub fn find_order(
        &self,
        result: f64,
        scope: &Scope,
        progress: &Progress,
    ) -> Result<Option<Order>> {
        self.format.require(result, || "the result".to_owned())?;
        let ambiguity = match self.only_arithmetic(scope) {
            Err(error) if scope.plainest().accumulator.is_some() => Some(error),
            arithmetic => arithmetic.map(|_| None)?,
        };
        let (sum, scope) = self.restated(scope)?;
        if !sum.outer_bound(&scope)?.includes(result) {
            return Ok(None);
        }
        let found =
            sum.search(result, &Scope::from(scope.plainest()).under_every_tree(), progress)?;
        match ambiguity.filter(|_| found.is_none()) {
            // Only another arithmetic of the scope produces it, which an order alone cannot
            // express.
            Some(error) if sum.reachable(&scope, progress)?.iter().any(|&x| same(x, result)) => {
                Err(error)
            }
            _ => Ok(found),
        }
    }

    /// [`Self::find_order`] for a restated sum and one arithmetic.
    fn search(&self, result: f64, scope: &Scope, progress: &Progress) -> Result<Option<Order>> {
        let gives_result = |order: &Order| {
            progress.check()?;
            Ok::<_, Error>(same(
                self.evaluate(&scope.plainest().with_order(order.clone()))?,
                result,
            ))
        };
        let first_of = |orders: Vec<Order>| {
            let outcomes = orders.into_par_iter().map(|it| Ok(gives_result(&it)?.then_some(it)));
            outcomes.find_map_first(Result::transpose).transpose()
        };
        // A familiar order is the better answer, and is found at any length.
        let mut familiar = common_orders(self.products.len());
        let others = familiar.split_off(Order::FAMILIAR.len());
        if let Some(order) = first_of(familiar)? {
            return Ok(Some(order));
        }
        let unordered = UnorderedSum::new(self, scope)?;
        let sets = match Sets::new(&unordered, progress) {
            Err(limit @ Error::Limit(_)) => {
                if let Some(order) = first_of(others)? {
                    return Ok(Some(order));
                }
                let Estimate { lowest, highest, .. } = self.estimate(scope, progress)?;
                return match [lowest, highest].into_iter().find(|found| same(found.result, result))
                {
                    Some(found) => Ok(Some(found.order)),
                    // The exact bounds reach further than the sets, and may still rule it out.
                    None if self.bounds_exclude(result, scope, progress)? => Ok(None),
                    None => Err(limit),
                };
            }
            sets => sets?,
        };
        let finishes_so = |&sum: &f64| unordered.finish(sum).any(|x| same(x, result));
        let Some(sum) = sets.sums_of(unordered.subsets.whole()).into_iter().find(finishes_so)
        else {
            return Ok(None);
        };
        let order = Tree::from_additions(&sets.trace(sum, self.products.len() as u32)).into();
        assert!(gives_result(&order)?, "the tree gives its result");
        Ok(Some(order))
    }

    fn bounds_exclude(&self, result: f64, scope: &Scope, progress: &Progress) -> Result<bool> {
        match self.bounds(scope, progress) {
            Err(Error::Limit(_)) => Ok(false),
            bounds => Ok(!bounds?.includes(result)),
        }
    }
}

/// How a sum came about: two subsets with their sums, the running one first.
type Origin = [(usize, f64); 2];

impl Sets<'_> {
    /// The last addition that leads to this sum of the subset, or `None` if it has just one term.
    fn origin(&self, subset: usize, sum: f64) -> Option<Origin> {
        let (unordered, subsets) = (self.sum, &self.sum.subsets);
        let by_join = unordered.joining_groups(subset).find_map(|group| {
            let (single, rest) = (subsets.single(group), subset - subsets.single(group));
            let x =
                self.sums_of(rest).into_iter().find(|&x| same(unordered.join(x, group), sum))?;
            Some([(rest, x), (single, f64::NAN)])
        });
        let gives_sum = |&[(_, x), (_, y)]: &Origin| {
            let mut found = false;
            unordered.round(unordered.plus(x, y), |result| found |= same(result, sum));
            found
        };
        by_join.or_else(|| {
            let (sums, mut parts) = (&self.operands, Vec::new());
            let splits = subsets.splits(subset, sums, &mut parts);
            // The bias, as the first group, has to stay on the left.
            let parts = splits.parts().map(|[a, b]| if b % 2 == 1 { (b, a) } else { (a, b) });
            let mut pairs = parts.flat_map(|(a, b)| {
                sums[a].iter().flat_map(move |&x| sums[b].iter().map(move |&y| [(a, x), (b, y)]))
            });
            pairs.find(gives_sum)
        })
    }

    /// The additions of a tree of `n` terms that produces this sum.
    fn trace(&self, sum: f64, n: u32) -> Vec<Addition> {
        let mut unused: Vec<_> =
            self.sum.groups.iter().map(|group| group.terms.iter().copied()).collect();
        // `None` stands for an addition that waits for its operands, and as a node, for the bias.
        let mut pending = vec![Some((self.sum.subsets.whole(), sum))];
        let (mut nodes, mut additions) = (Vec::<Option<u32>>::new(), Vec::new());
        while let Some(task) = pending.pop() {
            let node = match task.map(|(subset, sum)| (subset, self.origin(subset, sum))) {
                Some((_, Some([left, right]))) => {
                    pending.extend([None, Some(right), Some(left)]);
                    continue;
                }
                Some((single, None)) => {
                    self.sum.subsets.lone_group(single).and_then(|group| unused[group].next())
                }
                None => match (nodes.pop().flatten(), nodes.pop().flatten()) {
                    (Some(right), Some(left)) => {
                        additions.push((left, right));
                        Some(n + additions.len() as u32 - 1)
                    }
                    (right, left) => right.or(left),
                },
            };
            nodes.push(node);
        }
        additions
    }
}
