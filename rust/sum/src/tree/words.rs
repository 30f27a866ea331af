//! A tree in the words of those who write kernels.

use crate::{Order, Tree};

const CHAIN: &str = "left to right";
const IRREGULAR: &str = "an irregular tree";
/// Deeper or longer descriptions would be harder to read than the tree.
const DEPTH: usize = 4;
const MOST_PARTS: usize = 8;
const MOST_LANES: usize = 256;

impl Tree {
    /// A short description, such as "16 lanes, in blocks of 256".
    pub fn in_words(&self) -> String {
        self.canonical().words(1, DEPTH)
    }

    /// Describes a canonical tree, each of whose terms stands for `unit` terms.
    fn words(&self, unit: usize, depth: usize) -> String {
        let named = [
            (Order::LeftToRight, CHAIN),
            (Order::RightToLeft, "right to left"),
            (Order::Pairwise, "pairwise"),
            (Order::NumpyFrom2_3, "numpy's order"),
            (Order::NumpyUpTo2_2, "the order of numpy up to 2.2"),
        ];
        let is =
            |order: &Order| order.tree(self.term_count()).is_ok_and(|it| it.canonical() == *self);
        if let Some((_, name)) = named.iter().find(|(order, _)| is(order)) {
            return (*name).to_owned();
        }
        let shapes = [Self::as_blocks, Self::as_lanes, Self::as_runs];
        let words =
            shapes.iter().filter(|_| depth > 0).find_map(|shape| shape(self, unit, depth - 1));
        words.unwrap_or_else(|| IRREGULAR.to_owned())
    }

    fn as_blocks(&self, unit: usize, depth: usize) -> Option<String> {
        self.block_sizes().into_iter().find_map(|size| {
            let (mut blocks, top) = self.parts(|term| term / size)?;
            let last = blocks.pop_if(|last| last.term_count() < size);
            blocks.iter().all(|block| *block == blocks[0]).then_some(())?;
            let inside = blocks[0].words(unit, depth);
            let mut words = format!(
                "{inside}, in blocks of {}{}",
                size * unit,
                top.as_remark(size * unit, depth)
            );
            if let Some(last) = last.filter(|last| last.words(unit, depth) != inside) {
                // One block and a different rest are better described as two runs.
                (blocks.len() > 1).then_some(())?;
                words += &format!(
                    " (the last {}: {})",
                    last.term_count() * unit,
                    last.words(unit, depth)
                );
            }
            Some(words)
        })
    }

    fn as_lanes(&self, _: usize, depth: usize) -> Option<String> {
        (2..=MOST_LANES.min(self.term_count() / 2)).rev().find_map(|count| {
            let (lanes, top) = self.parts(|term| term % count)?;
            let is_chain = |lane: &Self| lane.words(1, 0) == CHAIN;
            lanes.iter().all(is_chain).then(|| format!("{count} lanes{}", top.as_remark(1, depth)))
        })
    }

    /// How the sums of lanes or blocks are added, unless that is from left to right.
    fn as_remark(&self, unit: usize, depth: usize) -> String {
        let by_halves = Order::by_halves(self.term_count()).tree(self.term_count());
        match self.words(unit, depth) {
            words if words == CHAIN => String::new(),
            _ if by_halves.is_ok_and(|it| it.canonical() == *self) => {
                " (added by halves)".to_owned()
            }
            words => format!(" (added: {words})"),
        }
    }

    /// Consecutive runs of terms that join the sum one after another, as a loop's remainders do.
    fn as_runs(&self, unit: usize, depth: usize) -> Option<String> {
        let (n, extents, additions) = (self.term_count(), self.extents(), self.additions());
        let (mut starts, mut node) = (Vec::new(), extents.len() - 1);
        while let Some(&(left, right)) = node.checked_sub(n).map(|index| &additions[index]) {
            let (rest, run) = (extents[left as usize], extents[right as usize]);
            if rest.least > 0 || rest.greatest + 1 != rest.count {
                break;
            }
            starts.push((run.least, run.count));
            node = left as usize;
        }
        // A chain at the start is one run, and so are lone terms that follow one another.
        while starts
            .pop_if(|&mut (start, count)| {
                count == 1 && self.first_terms(start + 1).words(1, 0) == CHAIN
            })
            .is_some()
        {}
        starts.reverse();
        let mut runs: Vec<(usize, bool)> =
            starts.iter().map(|&(start, count)| (start, count == 1)).collect();
        runs.dedup_by(|later, earlier| later.1 && earlier.1);
        (1..=MOST_PARTS).contains(&runs.len()).then_some(())?;
        let (parts, _) = self.parts(|term| starts.partition_point(|&(start, _)| start <= term))?;
        let mut words = format!("{} terms: {}", runs[0].0 * unit, parts[0].words(unit, depth));
        for (index, &(start, is_lone)) in runs.iter().enumerate() {
            let count = runs.get(index + 1).map_or(n, |next| next.0) - start;
            let part = &parts[starts.partition_point(|&(other, _)| other <= start)];
            let how = if is_lone { "one by one".to_owned() } else { part.words(unit, depth) };
            words += &format!("; then {}: {how}", count * unit);
        }
        Some(format!("({words})"))
    }
}
