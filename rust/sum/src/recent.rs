//! The bounds that this thread found last. A constructed network has the same few sums of truth
//! values at nearly every input, and finding one here is quicker than bounding it again.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};

use exactnet_float::Bound;
use rustc_hash::FxBuildHasher;

use crate::Roundings;

const SLOTS: usize = 1 << 11;

#[derive(Default)]
struct Recent {
    /// The roundings that were numbered last.
    numbered: Option<(Roundings, u64)>,
    /// A key, which says all that its bound depends on, has one slot to be in.
    slots: Vec<(Vec<u64>, Bound)>,
}

thread_local! {
    static RECENT: RefCell<Recent> = RefCell::default();
}

/// A number that stands for the roundings in a key. No other roundings get it, on any thread.
pub fn number_of(roundings: &Roundings) -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    RECENT.with_borrow_mut(|Recent { numbered, .. }| {
        numbered.take_if(|(known, _)| known != roundings);
        numbered.get_or_insert_with(|| (*roundings, NEXT.fetch_add(1, Ordering::Relaxed))).1
    })
}

/// The bound that is remembered for the key, or else the one that `find` returns.
#[inline]
pub fn or_else(key: &[u64], find: impl FnOnce() -> Bound) -> Bound {
    let slot = FxBuildHasher.hash_one(key) as usize % SLOTS;
    let known = RECENT.with_borrow(|it| it.slots.get(slot).filter(|it| it.0 == key).map(|it| it.1));
    known.unwrap_or_else(|| {
        let bound = find();
        RECENT.with_borrow_mut(|Recent { slots, .. }| {
            slots.resize(SLOTS, (Vec::new(), Bound::EMPTY));
            key.clone_into(&mut slots[slot].0);
            slots[slot].1 = bound;
        });
        bound
    })
}
