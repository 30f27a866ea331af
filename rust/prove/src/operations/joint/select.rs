//! The rules of copying values.

use exactnet_base::Result;
use exactnet_float::Bound;
use exactnet_graph::{Node, Select};

use super::tangents::Tangents;
use super::{Joint, Run};
use crate::allowance::Allowance;
use crate::domains::lines::line::Line;

impl Joint for Select {
    fn results(&self, _: &Run, x: &[f64], y: &mut Vec<f64>) -> Result<()> {
        y.extend(selected(self, x, |constant| constant));
        Ok(())
    }

    fn ranges(&self, _: &Allowance, _: &Node, x: &[Bound]) -> Vec<Bound> {
        selected(self, x, Bound::of).collect()
    }

    fn tangents(&self, _: &Allowance, _: &Node, x: &[Bound], tangents: &mut Tangents) {
        for source in self.sources.iter().map(|&source| source as usize) {
            match source.checked_sub(x.len()).map(|index| self.constants[index]) {
                None => tangents.push_linear([(source, 1.0)], 0.0),
                Some(offset) => tangents.push([], [Line { slope: 0.0, offset }; 2], true),
            }
        }
    }

    fn is_curved(&self) -> bool {
        false
    }
}

fn selected<T: Copy>(
    select: &Select,
    x: &[T],
    of_constant: fn(f64) -> T,
) -> impl Iterator<Item = T> {
    let constant = move |source: usize| of_constant(select.constants[source - x.len()]);
    let sources = select.sources.iter().map(|&source| source as usize);
    sources.map(move |source| x.get(source).copied().unwrap_or_else(|| constant(source)))
}
