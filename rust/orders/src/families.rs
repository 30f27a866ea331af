//! The orders, and the sizes of block, that kernels commonly use.

use std::num::NonZeroUsize;

use exactnet_sum::Order;

/// The numbers of threads among which a sum is commonly shared out.
fn thread_counts() -> impl Iterator<Item = usize> {
    (2..=16).chain([32, 64])
}

/// The sizes of block that libraries choose to suit a cache.
fn cache_sizes() -> impl Iterator<Item = usize> {
    (32..=1024).step_by(32)
}

/// Likely sizes for the blocks of a split-K sum of `n` terms, descending from `n` itself.
pub fn split_sizes(n: usize) -> Vec<usize> {
    let powers = (0..usize::BITS).map(|power| 1 << power);
    let shares = thread_counts().map(|threads| n.div_ceil(threads));
    let mut sizes: Vec<usize> = powers.chain(shares).chain(cache_sizes()).chain([n]).collect();
    sizes.retain(|&size| size <= n);
    sizes.sort_unstable_by(|a, b| b.cmp(a));
    sizes.dedup();
    sizes
}

/// The orders that add `n` terms in blocks that suit a cache, from left to right.
pub fn cache_block_orders(n: usize) -> impl Iterator<Item = Order> {
    let sizes = cache_sizes().filter(move |&size| size < n).filter_map(NonZeroUsize::new);
    sizes.map(|size| Order::Blocks { size, combine: Box::new(Order::LeftToRight) })
}

/// The common orders that add `n` terms in lanes or in blocks, the simplest first.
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
    let shares = thread_counts().flat_map(|threads| [n / threads, n.div_ceil(threads)]);
    for size in fitting(powers().chain(shares).collect()) {
        let blocks = |combine| Order::Blocks { size, combine: Box::new(combine) };
        orders.extend([Order::LeftToRight, Order::Pairwise].map(blocks));
    }
    orders
}
