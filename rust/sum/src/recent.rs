//! The bounds that this thread found last. A constructed network has the same few sums of truth
//! values at nearly every input, and finding one here is quicker than bounding it again.

use std::cell::RefCell;
use std::hash::Hasher;
use std::sync::atomic::{AtomicU64, Ordering};

use exactnet_float::Bound;
use rustc_hash::FxHasher;

use crate::Roundings;

const SLOTS: usize = 1 << 11;

/// All that a bound depends on, apart from its products.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Key {
    /// From [`number_of`].
    pub roundings: u64,
    /// `None` for [`Roundings::affine`], which has no budget.
    pub budget: Option<usize>,
    pub bias: f64,
}

#[derive(Clone)]
struct Slot {
    key: Key,
    products: Vec<(f64, Bound)>,
    bound: Bound,
}

#[derive(Default)]
struct Recent {
    /// The roundings that were numbered last.
    numbered: Option<(Roundings, u64)>,
    /// A sum has one slot to be in.
    slots: Vec<Slot>,
}

thread_local! {
    static RECENT: RefCell<Recent> = RefCell::default();
}

/// A number that stands for the roundings in a key. No other roundings get it, on any thread, and
/// an empty slot has zero.
pub fn number_of(roundings: &Roundings) -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    RECENT.with_borrow_mut(|Recent { numbered, .. }| {
        numbered.take_if(|(known, _)| known != roundings);
        numbered.get_or_insert_with(|| (*roundings, NEXT.fetch_add(1, Ordering::Relaxed))).1
    })
}

/// The bound that is remembered for a sum, or else the one that `find` returns.
#[inline]
pub fn or_else(key: Key, products: &[(f64, Bound)], find: impl FnOnce() -> Bound) -> Bound {
    let mut hasher = FxHasher::default();
    hasher.write_u64(key.bias.to_bits());
    for (weight, input) in products {
        // Values of a narrow format have only high bits, and the hash needs some low ones.
        let [w, least, greatest] = [*weight, input.least, input.greatest].map(f64::to_bits);
        hasher.write_u64(w.rotate_left(22) ^ least.rotate_left(43) ^ greatest);
    }
    let place = hasher.finish() as usize % SLOTS;
    let is_it = |slot: &&Slot| slot.key == key && slot.products == products;
    let known = RECENT.with_borrow(|it| it.slots.get(place).filter(is_it).map(|it| it.bound));
    known.unwrap_or_else(|| {
        let bound = find();
        RECENT.with_borrow_mut(|Recent { slots, .. }| {
            slots.resize_with(SLOTS, || Slot { key: Key::default(), products: Vec::new(), bound });
            (slots[place].key, slots[place].bound) = (key, bound);
            products.clone_into(&mut slots[place].products);
        });
        bound
    })
}
