//! Separating points: finite `η` with `σ(η⁻) ∉ {σ(η), σ(η⁺)}` or `σ(η⁺) ∉ {σ(η), σ(η⁻)}`.
//!
//! That is the same as `σ(η⁻) ≠ σ(η⁺)`. NaN counts as one value. In a band, the point must
//! separate under every mixture of members.

use std::ops::RangeInclusive;

use exactnet_activation::{Activation, Member};
use exactnet_base::{Progress, Result, exceed, reject};
use exactnet_construct::exhaustive::first_index;
use exactnet_float::{Bound, Format, same};
use rayon::prelude::*;

use crate::band::Band;
use crate::sweep::sweepable;

const BLOCK: i64 = 4096;
const MOST_QUERIES: usize = 100_000;

/// The binades that have separating points among these ranks, ascending, each with its count. The
/// subnormals of each sign count as a binade, and so does zero.
pub fn count_separating(
    activation: &Activation,
    ranks: RangeInclusive<i64>,
    progress: &Progress,
) -> Result<Vec<(Bound, u64)>> {
    let format = activation.format();
    let ranks = sweepable(interior(format, ranks))?;
    progress.begin("sweeping", ranks.size_hint().0);
    let (mut next, mut binades) = (*ranks.start(), Vec::new());
    while next <= *ranks.end() {
        let (first, last) = format.binade_of(next).into_inner();
        let count = |block| Ok(in_block(activation, block, progress)?.count() as u64);
        let count = blocks(next..=last.min(*ranks.end())).map(count).sum::<Result<u64>>()?;
        binades.extend((count > 0).then_some((format.span_of_ranks(first, last), count)));
        next = last + 1;
    }
    Ok(binades)
}

/// All separating points among these ranks, ascending: the inputs whose two neighbours in the
/// format get different results.
///
/// ```
/// # use exactnet_activation::{Activation, Function};
/// # use exactnet_paper::list_separating;
/// # use exactnet_float::Format;
/// # use exactnet_base::Progress;
/// let (format, progress) = (Format::FLOAT8_E5M2, Progress::default());
/// let relu = Activation::correctly_rounded(Function::Relu, format, &progress)?;
/// assert_eq!(list_separating(&relu, format.ranks_between(-1.0, 0.0), &progress)?, [0.0]);
/// # Ok::<(), exactnet_base::Error>(())
/// ```
pub fn list_separating(
    activation: &Activation,
    ranks: RangeInclusive<i64>,
    progress: &Progress,
) -> Result<Vec<f64>> {
    let format = activation.format();
    let ranks = sweepable(interior(format, ranks))?;
    progress.begin("sweeping", ranks.size_hint().0);
    let list =
        |block| Ok(in_block(activation, block, progress)?.map(|r| format.at_rank(r)).collect());
    Ok(blocks(ranks).map(list).collect::<Result<Vec<Vec<f64>>>>()?.concat())
}

/// The least separating point among these ranks. Runs on which the activation is constant are
/// passed over, so one that changes across the interval yields a point by bisection.
pub fn find_separating(activation: &Activation, ranks: RangeInclusive<i64>) -> Result<Option<f64>> {
    if activation.is_sampled() {
        reject!("bisection needs a function's range, and this is {activation}; sweep it instead");
    }
    activation
        .drive(|activation| bisect(activation, interior(activation.format(), ranks.clone())))?
}

fn bisect(activation: &Activation, ranks: RangeInclusive<i64>) -> Result<Option<f64>> {
    let mut queries = 0;
    let may_separate = |first: i64, last: i64| {
        queries += 1;
        let is_found =
            || activation.at_rank(first - 1).is_disjoint_from(activation.at_rank(first + 1));
        (queries <= MOST_QUERIES || activation.is_tabulated())
            && if first == last { is_found() } else { varies(activation, first, last) }
    };
    let found =
        (!ranks.is_empty()).then(|| first_index(*ranks.start(), *ranks.end(), may_separate));
    match found.flatten() {
        None if queries > MOST_QUERIES && !activation.is_tabulated() => exceed!(
            "{MOST_QUERIES} range queries found no separating point and did not rule one out"
        ),
        found => Ok(found.map(|rank| activation.format().at_rank(rank))),
    }
}

/// The ranks without the two ends of the format, which lack a finite neighbour.
fn interior(format: &Format, ranks: RangeInclusive<i64>) -> RangeInclusive<i64> {
    let last = format.greatest_rank() - 1;
    (-last).max(*ranks.start())..=last.min(*ranks.end())
}

fn blocks(ranks: RangeInclusive<i64>) -> impl IndexedParallelIterator<Item = (i64, i64)> {
    let (start, end) = (*ranks.start(), *ranks.end());
    let count = ranks.size_hint().0.div_ceil(BLOCK as usize);
    let firsts = (0..count).into_par_iter().map(move |block| start + block as i64 * BLOCK);
    firsts.map(move |first| (first, end.min(first + BLOCK - 1)))
}

fn varies(activation: &Activation, first: i64, last: i64) -> bool {
    !activation.over_ranks(first - 1, last + 1).is_single()
}

/// The ranks of a block's separating points.
fn in_block(
    activation: &Activation,
    (first, last): (i64, i64),
    progress: &Progress,
) -> Result<impl Iterator<Item = i64>> {
    progress.advance((last - first + 1) as usize)?;
    let inputs = || activation.format().values_at(first - 1..=last + 1);
    let marks: Vec<bool> = match activation.members() {
        _ if !varies(activation, first, last) => Vec::new(),
        // The results of a single function compare directly.
        [member @ Member::Computed(_)] => {
            let results = member.results(&inputs(), activation.format(), progress)?;
            results.iter().zip(&results[2..]).map(|(&below, &above)| !same(below, above)).collect()
        }
        _ => {
            let results = activation.hulls(&inputs())?;
            results.windows(3).map(|three| three[0].is_disjoint_from(three[2])).collect()
        }
    };
    Ok((first..).zip(marks).filter_map(|(rank, mark)| mark.then_some(rank)))
}
