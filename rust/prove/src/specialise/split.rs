//! Halving a set of inputs again and again, and specialising the network to each half.
//!
//! Running `N` inputs through a network of size `N` costs `N²`. If each half needs about half of
//! the network, as when the network looks its input up, this costs `N log N`.
//!
//! A result rests on two things here: the halves make up the set, and each is specialised with
//! bounds that hold at all of its inputs. Whether and where to halve is left to [`super::guess`].

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;

use exactnet_activation::Activation;
use exactnet_base::{Progress, Result};
use exactnet_float::Bound;
use exactnet_graph::{Network, Spans};
use exactnet_sum::{NeuronBounder, Roundings};

use super::guess::{Aim, has_plateau};
use super::{Stage, Subnetwork};

/// Additions to spend on a neuron while specialising. Bounds that are too loose only cost time.
const BUDGET: usize = 100;
/// The same for an activation without a plateau, where only a tight bound makes a neuron constant.
const BUDGET_WITHOUT_PLATEAU: usize = 1000;

pub struct Splitter<'a> {
    pub activation: &'a Activation,
    /// No end is NaN in the rows that are visited.
    pub inputs: Spans<'a>,
    /// Must cover every execution that the subnetworks are used for.
    pub roundings: Roundings,
    /// Sets of up to this many inputs are not split further.
    pub batch: usize,
    pub progress: &'a Progress,
    /// A guess, which only steers the work.
    pub(super) has_plateau: bool,
}

impl<'a> Splitter<'a> {
    pub fn new(
        activation: &'a Activation,
        inputs: Spans<'a>,
        roundings: Roundings,
        batch: usize,
        progress: &'a Progress,
    ) -> Self {
        let has_plateau = inputs.low.rows() > batch && has_plateau(activation);
        Self { activation, inputs, roundings, batch, progress, has_plateau }
    }

    /// Consecutive ranges that make up the network's layers, wherever the cuts were guessed.
    pub fn parts(&self, network: &Network, rows: usize) -> Vec<Range<usize>> {
        let depth = network.depth();
        let cuts = self.guess_cuts(network, rows).into_iter().filter(|&cut| cut < depth);
        let ends = Vec::from_iter(cuts.chain([0, depth]).collect::<BTreeSet<usize>>());
        ends.windows(2).map(|ends| ends[0]..ends[1]).collect()
    }

    /// Calls `visit` on disjoint sets that make up `rows`, each with a subnetwork that holds there.
    pub fn visit<T: Send>(
        &self,
        subnetwork: &Subnetwork,
        rows: &[u32],
        visit: &(impl Fn(&Subnetwork, &[u32]) -> Result<Vec<T>> + Sync),
    ) -> Result<Vec<T>> {
        match self.is_worth_halving(subnetwork, rows)? {
            true => self.descend(subnetwork, rows, Aim::Terms, visit),
            false => visit(subnetwork, rows),
        }
    }

    fn descend<T: Send>(
        &self,
        subnetwork: &Subnetwork,
        rows: &[u32],
        aim: Aim,
        visit: &(impl Fn(&Subnetwork, &[u32]) -> Result<Vec<T>> + Sync),
    ) -> Result<Vec<T>> {
        if !self.can_halve(subnetwork, rows.len()) {
            return visit(subnetwork, rows);
        }
        let (low, high) = self.halve(subnetwork, rows, aim);
        let descend = |rows: &[u32]| {
            if self.should_wait(rows.len()) {
                return self.descend(subnetwork, rows, aim, visit);
            }
            let smaller = self.specialise(subnetwork, rows)?;
            let aim = self.aim(smaller.is_some());
            self.descend(smaller.as_ref().unwrap_or(subnetwork), rows, aim, visit)
        };
        let (low, high) = rayon::join(|| descend(&low), || descend(&high));
        let mut results = low?;
        results.append(&mut high?);
        Ok(results)
    }

    pub(crate) fn halve(
        &self,
        subnetwork: &Subnetwork,
        rows: &[u32],
        aim: Aim,
    ) -> (Vec<u32>, Vec<u32>) {
        let is_lower = self.choose_lower_half(subnetwork, rows, aim);
        let (mut low, mut high) = (Vec::new(), Vec::new());
        for (place, &row) in rows.iter().enumerate() {
            if is_lower[place] { low.push(row) } else { high.push(row) }
        }
        (low, high)
    }

    pub(crate) fn specialise(
        &self,
        subnetwork: &Subnetwork,
        rows: &[u32],
    ) -> Result<Option<Subnetwork>> {
        let (extents, bounder) = (&self.inputs.extents(rows), &mut self.bounder());
        let features = &self.features(subnetwork, rows, extents, bounder)?;
        subnetwork.specialise(extents, features, self.activation, bounder, self.progress)
    }

    pub(crate) fn bounder(&self) -> NeuronBounder {
        NeuronBounder::new(
            self.roundings,
            if self.has_plateau { BUDGET } else { BUDGET_WITHOUT_PLATEAU },
        )
    }

    /// A first-stage neuron's result at one row.
    pub(crate) fn feature(
        &self,
        first: Stage,
        neuron: usize,
        row: u32,
        bounder: &mut NeuronBounder,
    ) -> Bound {
        self.activation.range(first.bound(neuron, |source| self.inputs.at(row, source), bounder))
    }

    /// Bounds on each first-stage neuron that hold at all of the rows.
    fn features(
        &self,
        subnetwork: &Subnetwork,
        rows: &[u32],
        extents: &[Bound],
        bounder: &mut NeuronBounder,
    ) -> Result<Vec<Bound>> {
        let first = subnetwork.stage(0);
        let must_be_tight = subnetwork.is_split_by_features() && self.has_gaps(extents, rows.len());
        let scanned = vec![OnceCell::new(); extents.len()];
        let is_two_valued = |input: usize| {
            *scanned[input].get_or_init(|| self.is_two_valued(input, extents[input], rows))
        };
        let bound = |neuron| {
            self.progress.check()?;
            let mut over = |end: fn(Bound) -> Bound| {
                self.activation.range(first.bound(neuron, |source| end(extents[source]), bounder))
            };
            if let [only] = first.row(neuron) {
                // Between a truth value's two ends lies GELU's dip, which no row reaches.
                let is_at_ends = self.has_plateau && is_two_valued(only.source as usize);
                if is_at_ends || must_be_tight {
                    let ends =
                        over(|it| Bound::of(it.least)).hull(over(|it| Bound::of(it.greatest)));
                    // A neuron that is extreme at the ends of its input needs no look at the rest.
                    if is_at_ends || ends == over(|extent| extent) {
                        return Ok(ends);
                    }
                }
            }
            Ok(match must_be_tight {
                true => rows.iter().map(|&row| self.feature(first, neuron, row, bounder)).collect(),
                false => over(|extent| extent),
            })
        };
        (0..first.rows()).map(bound).collect()
    }

    /// Whether an input varies, and is just one end of its extent at each of the rows.
    fn is_two_valued(&self, input: usize, extent: Bound, rows: &[u32]) -> bool {
        let ends = [extent.least, extent.greatest].map(Bound::of);
        !extent.is_single() && rows.iter().all(|&row| ends.contains(&self.inputs.at(row, input)))
    }
}
