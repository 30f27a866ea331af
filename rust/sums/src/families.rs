//! The orders that kernels commonly use.

use std::num::NonZeroUsize;

use exactnet_reduction::Order;

/// Those of lanes and of blocks for `n` terms, the simplest first.
pub fn grouped_orders(n: usize) -> Vec<Order> {
    let powers = || (1..=12).map(|power| 1 << power);
    let fitting = |mut sizes: Vec<usize>| {
        sizes.sort_unstable();
        sizes.dedup();
        sizes.into_iter().filter(|size| (2..n).contains(size)).filter_map(NonZeroUsize::new)
    };
    let mut orders = Vec::new();
    // Unrolling by three or six is common too.
    for count in fitting(powers().chain([3, 6, 12, 24, 48, 96]).collect()) {
        let combines = [Order::LeftToRight, Order::Pairwise, Order::by_halves(count.get())];
        let distinct = if count.get() <= 3 { 1 } else { combines.len() };
        let lanes = |combine| Order::Lanes { count, combine: Box::new(combine) };
        orders.extend(combines.into_iter().take(distinct).map(lanes));
    }
    // Threads take equal shares.
    let shares = (2..=16).chain([32, 64]).flat_map(|threads| [n / threads, n.div_ceil(threads)]);
    for size in fitting(powers().chain(shares).collect()) {
        let blocks = |combine| Order::Blocks { size, combine: Box::new(combine) };
        orders.extend([Order::LeftToRight, Order::Pairwise].map(blocks));
    }
    orders
}
