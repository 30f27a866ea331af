//! The orders, block sizes and executions that a search tries. Every search takes them from here.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use exactnet_float::{Format, Rounding};
use exactnet_sum::{Execution, Freedom, Order, Scope};

/// The random orders that the plainest arithmetic gets at the least.
const RANDOM_ORDERS: u64 = 24;
/// More random orders bring the candidates up to this number.
const CANDIDATES: usize = 128;

/// Executions of the scope that are worth trying on sums of about `terms` terms. Each is valid for
/// any number of terms. The plainest come first, so a caller that is short of time takes a prefix.
///
/// ```
/// # use exactnet_float::Format;
/// # use exactnet_sum::{Execution, Freedom, Scope};
/// let (scope, format) = (Scope::PORTABLE.with(Freedom::Engines), Format::FLOAT16);
/// let candidates = exactnet_orders::candidates(&scope, &format, 100);
/// assert!(candidates.iter().all(|it| scope.contains(it, &format)));
/// assert_eq!(candidates[0], Execution::default());
/// assert!(candidates.iter().any(|it| it.fma && it.order.to_string().starts_with("lanes(8")));
/// ```
pub fn candidates(scope: &Scope, format: &Format, terms: usize) -> Vec<Execution> {
    let arithmetics = scope.arithmetics(format);
    if !scope.allows(Freedom::Tree) {
        return arithmetics;
    }
    // An engine adds only from left to right.
    let mut scalar: Vec<&Execution> = arithmetics.iter().filter(|it| it.engine.is_none()).collect();
    let mut all: Vec<_> = arithmetics.iter().map(|it| it.with_order(Order::LeftToRight)).collect();
    let Some(&plainest) = scalar.first() else { return all };
    let mut add = |arithmetics: &[&Execution], order: Order| {
        all.extend(arithmetics.iter().map(|it| it.with_order(order.clone())));
    };
    add(&scalar, Order::RightToLeft);

    // The other orders go to ever fewer arithmetics, and the last to the plainest with and without
    // flushing.
    let mut plainest_two = scalar.clone();
    plainest_two.dedup_by_key(|it| it.flush_subnormals);
    add(&plainest_two, Order::Pairwise);
    scalar.retain(|it| {
        (it.bias_position, it.flush_subnormals)
            == (plainest.bias_position, plainest.flush_subnormals)
    });
    likeliest_orders(terms).for_each(|order| add(&scalar, order));
    (0..RANDOM_ORDERS).for_each(|seed| add(&plainest_two, Order::Random { seed }));
    let more = (RANDOM_ORDERS..).map(|seed| plainest.with_order(Order::Random { seed }));
    all.extend(more.take(CANDIDATES.saturating_sub(all.len())));
    all
}

/// The few of [`common_orders`] that most kernels use: a SIMD register's lanes, two threads, and
/// blocks that suit a cache.
fn likeliest_orders(n: usize) -> impl Iterator<Item = Order> {
    let lanes = below(n, [4, 8, 16, 32]).map(|count| lanes(count, Order::by_halves(count.get())));
    lanes.chain(below(n, [n.div_ceil(2), 128, 256]).map(|size| blocks(size, Order::LeftToRight)))
}

/// The orders in which libraries commonly add `n` terms, the simplest first.
pub fn common_orders(n: usize) -> Vec<Order> {
    let powers = || (1..=12).map(|power| 1 << power);
    let mut orders = Order::FAMILIAR.to_vec();
    // Unrolling by three or six is common too.
    for count in below(n, powers().chain([3, 6, 12, 24, 48, 96])) {
        let combines = [Order::LeftToRight, Order::Pairwise, Order::by_halves(count.get())];
        let distinct = if count.get() <= 3 { 1 } else { combines.len() };
        orders.extend(combines.into_iter().take(distinct).map(|combine| lanes(count, combine)));
    }
    let shares = thread_counts().flat_map(|threads| [n / threads, n.div_ceil(threads)]);
    for size in below(n, powers().chain(shares)) {
        orders.extend([Order::LeftToRight, Order::Pairwise].map(|combine| blocks(size, combine)));
    }
    orders.extend(below(n, cache_sizes()).map(|size| blocks(size, Order::LeftToRight)));
    orders
}

/// Likely sizes for the blocks of a split-K sum of `n` terms, descending from `n` itself.
pub fn split_sizes(n: usize) -> Vec<usize> {
    let powers = (1..usize::BITS).map(|power| 1 << power);
    let shares = thread_counts().map(|threads| n.div_ceil(threads));
    let between = below(n, powers.chain(shares).chain(cache_sizes())).map(NonZeroUsize::get);
    [n].into_iter().chain(between.rev()).chain((n > 1).then_some(1)).collect()
}

/// The ways in which kernels round operands of `format` before they multiply them, the finest first.
pub fn narrower_operands(format: &Format) -> Vec<(Format, Rounding)> {
    let formats = [Format::FLOAT32, Format::TF32, Format::FLOAT16, Format::BFLOAT16].into_iter();
    let modes = [Rounding::NearestEven, Rounding::TowardZero, Rounding::NearestAway];
    let narrower = formats.filter(|it| format.contains(it) && it != format);
    narrower.flat_map(|it| modes.map(|mode| (it, mode))).collect()
}

/// The numbers of threads among which a sum is commonly shared out.
fn thread_counts() -> impl Iterator<Item = usize> {
    (2..=16).chain([32, 64])
}

/// The sizes of block that libraries choose to suit a cache.
fn cache_sizes() -> impl Iterator<Item = usize> {
    (32..=1024).step_by(32)
}

/// The distinct sizes from 2 to `n - 1`, ascending. Any other size leaves a sum ungrouped.
fn below(
    n: usize,
    sizes: impl IntoIterator<Item = usize>,
) -> impl DoubleEndedIterator<Item = NonZeroUsize> {
    let sizes = sizes.into_iter().filter(|size| (2..n).contains(size));
    sizes.filter_map(NonZeroUsize::new).collect::<BTreeSet<_>>().into_iter()
}

fn lanes(count: NonZeroUsize, combine: Order) -> Order {
    Order::Lanes { count, combine: Box::new(combine) }
}

fn blocks(size: NonZeroUsize, combine: Order) -> Order {
    Order::Blocks { size, combine: Box::new(combine) }
}
