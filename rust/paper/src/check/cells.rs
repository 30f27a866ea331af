//! Checks of the first layer. Its neurons have one input each, so their bounds need no prover.

use std::collections::BTreeSet;

use exactnet_activation::Activation;
use exactnet_base::{Progress, Result};
use exactnet_construct::{Condition, Feature, Leaf};
use exactnet_float::Bound;
use exactnet_graph::Table;
use exactnet_sum::Scope;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// First-layer neurons, each of which claims a cell for its result at each of the table's points.
pub struct Cells<'a> {
    pub table: &'a Table,
    pub features: &'a [Feature],
    pub progress: &'a Progress,
}

impl Cells<'_> {
    /// Whether the cells ascend, lie within `allowed`, and contain the results as claimed.
    pub fn enclose(&self, activation: &Activation, allowed: Bound) -> Result<bool> {
        let roundings = Scope::ANY_ORDER.roundings(activation.format())?;
        let is_right = |activation: &Activation,
                        Feature { axis, step, cells, cell_of }: &Feature| {
            let fits = |run: &[(f64, u32)]| {
                let inputs = run.iter().map(|&(x, _)| Bound::of(x)).collect();
                let results = activation.range(roundings.affine(step.weight, inputs, step.bias));
                cells[run[0].1 as usize].encloses(results)
            };
            let rows = self.table.distinct_rows().iter().enumerate();
            let claims: Vec<_> = rows
                .map(|(point, &row)| (self.table.inputs.row(row)[*axis], cell_of[point]))
                .collect();
            cells.iter().all(|&cell| cell.has_numbers() && allowed.encloses(cell))
                && cells.is_sorted_by(|a, b| a.is_apart_from(*b) && a.least < b.least)
                && claims
                    .par_chunk_by(|a, b| a.1 == b.1)
                    .all(|run| fits(run) || run.chunks(1).all(fits))
        };
        for feature in self.features {
            self.progress.check()?;
            if !activation.drive(|activation| is_right(activation, feature))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether any two points lie in different cells of some feature.
    pub fn distinguish(&self) -> bool {
        let mut groups = vec![Vec::from_iter(0..self.table.distinct_rows().len())];
        for Feature { cell_of, .. } in self.features {
            groups.iter_mut().for_each(|group| group.sort_by_key(|&point| cell_of[point]));
            let parts = groups.iter().flat_map(|it| it.chunk_by(|&a, &b| cell_of[a] == cell_of[b]));
            groups = parts.filter(|part| part.len() > 1).map(Vec::from).collect();
        }
        groups.iter().all(|group| group.len() == 1)
    }

    /// For each cut that a leaf tests, its feature's results below the cut and above it.
    pub fn sides_of_cuts(&self, leaves: &[Leaf]) -> Vec<[Bound; 2]> {
        let conditions = leaves.iter().flat_map(|leaf| &leaf.conditions);
        let cuts = BTreeSet::from_iter(conditions.map(|it| (it.cut.feature, it.cut.cell)));
        let sides = |(feature, cell): (u32, u32)| {
            let (below, above) = self.features[feature as usize].cells.split_at(cell as usize + 1);
            [below, above].map(|cells| cells[0].hull(cells[cells.len() - 1]))
        };
        cuts.into_iter().map(sides).collect()
    }

    /// Whether each point has a leaf, and meets the conditions of that leaf alone.
    pub fn isolate(&self, leaves: &[Leaf]) -> Result<bool> {
        let mut points: Vec<usize> = leaves.iter().map(|leaf| leaf.point as usize).collect();
        points.sort_unstable();
        let has_all = points.into_iter().eq(0..self.table.distinct_rows().len());
        Ok(has_all && self.isolate_among(leaves, leaves.iter().collect())?)
    }

    /// Halves `leaves`, and keeps the `candidates` whose conditions one of their points may meet.
    fn isolate_among(&self, leaves: &[Leaf], mut candidates: Vec<&Leaf>) -> Result<bool> {
        self.progress.check()?;
        let mut extents = FxHashMap::default();
        let mut may_hold = |&Condition { cut, side }: &Condition| {
            let &mut (least, greatest) = extents.entry(cut.feature).or_insert_with(|| {
                let cell_of = &self.features[cut.feature as usize].cell_of;
                let cells = leaves.iter().map(|leaf| cell_of[leaf.point as usize]);
                cells.fold((u32::MAX, 0), |(a, b), cell| (cell.min(a), cell.max(b)))
            });
            if side == 0 { least <= cut.cell } else { greatest > cut.cell }
        };
        candidates.retain(|leaf| leaf.conditions.iter().all(&mut may_hold));
        if let [leaf] = leaves {
            return Ok(matches!(candidates[..], [only] if only.point == leaf.point));
        }
        let (first, second) = leaves.split_at(leaves.len() / 2);
        Ok(self.isolate_among(first, candidates.clone())?
            && self.isolate_among(second, candidates)?)
    }
}
