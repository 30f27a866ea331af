//! The rules of a convolution, which are those of its layer at each site.

use exactnet_base::Result;
use exactnet_float::Bound;
use exactnet_graph::{Convolution, Node, Operands};
use rayon::prelude::*;

use super::intervals::by_totals;
use crate::domains::intervals::Intervals;
use crate::domains::lines::{Lines, Unsettled};
use crate::domains::values::{Evaluator, Values};
use crate::operations::Rules;

/// The kernels take about this many gathered inputs at a time.
const INPUTS_AT_ONCE: usize = 1 << 18;
/// A convolution of up to this many products is bounded term by term.
const FEW_PRODUCTS: usize = 1 << 20;

impl Rules for Convolution {
    fn values(&self, run: &Evaluator, node: &Node, x: Operands<Values>) -> Result<Values> {
        let (x, inputs, sites) = (x.only().doubles(), self.inputs(), self.sites());
        let (points, terms) = (x.len() / inputs, self.layer.inputs());
        let all = Vec::from_iter((0..sites).flat_map(|site| (0..points).map(move |it| (it, site))));
        let mut results = vec![0.0; points * node.width];
        for (group, compiled) in run.layers[node.layer].groups.iter().enumerate() {
            let (neurons, layer) =
                (self.neurons(group), compiled.own_part().unwrap_or(&self.layer));
            for block in all.chunks(INPUTS_AT_ONCE.div_ceil(terms).max(64)) {
                run.progress.check()?;
                let mut patches = Vec::with_capacity(block.len() * terms);
                for at_site in block.chunk_by(|a, b| a.1 == b.1) {
                    let mut sources = Vec::with_capacity(terms);
                    self.sources(at_site[0].1, group).for_each(|source| sources.push(source));
                    for &(point, _) in at_site {
                        let x = &x[point * inputs..][..inputs];
                        patches.extend(sources.iter().map(|source| source.map_or(0.0, |it| x[it])));
                    }
                }
                let sums =
                    compiled.sums(layer, Values::Doubles(patches), run.backend, run.progress)?;
                for (&(point, site), sums) in block.iter().zip(sums.doubles().chunks(neurons.len()))
                {
                    for (neuron, &sum) in neurons.clone().zip(sums) {
                        results[point * node.width + self.place(site, neuron)] = sum;
                    }
                }
            }
        }
        Ok(Values::Doubles(results))
    }

    fn intervals(
        &self,
        domain: &mut Intervals,
        node: &Node,
        x: Operands<Vec<Bound>>,
    ) -> Result<Vec<Bound>> {
        let (x, allowance, progress) = (x.only(), domain.allowance, domain.progress);
        let is_small = node.width.saturating_mul(self.layer.inputs()) <= FEW_PRODUCTS;
        let parts: Result<Vec<_>> = if is_small && allowance.fold(node).is_none() {
            let by_terms = |(site, group)| {
                domain.by_terms(node, self.neurons(group), patch(self, site, group, &x))
            };
            self.patches().into_iter().map(by_terms).collect()
        } else {
            let by_totals = |(site, group)| {
                progress.check()?;
                Ok(by_totals(allowance, node, self.neurons(group), &patch(self, site, group, &x)))
            };
            self.patches().into_par_iter().map(by_totals).collect()
        };
        Ok(placed(self, &parts?))
    }

    fn lines<'a>(
        &'a self,
        domain: &mut Lines,
        node: &'a Node,
        x: Operands<Unsettled<'a>>,
    ) -> Option<Unsettled<'a>> {
        self.layer.lines(domain, node, x)
    }
}

/// The layer's inputs at one site, for one group.
pub fn patch(convolution: &Convolution, site: usize, group: usize, x: &[Bound]) -> Vec<Bound> {
    let mut patch = Vec::with_capacity(convolution.layer.inputs());
    convolution.sources(site, group).for_each(|it| patch.push(it.map_or(Bound::ZERO, |it| x[it])));
    patch
}

/// The results of the [`Convolution::patches`], in the order of the convolution's result.
pub fn placed<T: Copy>(convolution: &Convolution, parts: &[Vec<T>]) -> Vec<T> {
    let at = |place| {
        let (site, group, neuron) = convolution.at_place(place);
        parts[site * convolution.windows.groups + group][neuron - convolution.neurons(group).start]
    };
    (0..convolution.outputs()).map(at).collect()
}
