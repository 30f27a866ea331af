//! Checks of the layers after the first. They are small networks, which the prover verifies.

use exactnet_activation::Activation;
use exactnet_base::{Progress, Result};
use exactnet_construct::{Blueprint, Targets};
use exactnet_float::{Bound, exponent_of, lowest_bit};
use exactnet_graph::{Layer, LayerBuilder, Matrix, Network, Table};
use exactnet_search::verify;
use exactnet_sum::Scope;

pub struct Parts<'a> {
    pub blueprint: &'a Blueprint,
    pub activation: &'a Activation,
    pub progress: &'a Progress,
}

impl Parts<'_> {
    /// Whether the parts work for these cuts, leaves of up to `fan_in` conditions, and the targets.
    pub fn serve(&self, cuts: &[[Bound; 2]], fan_in: usize, targets: &Targets) -> Result<bool> {
        Ok(self.compare(cuts)? && self.select(fan_in)? && self.emit(targets)?)
    }

    fn compare(&self, cuts: &[[Bound; 2]]) -> Result<bool> {
        let Blueprint { signal, chains, funnels, .. } = self.blueprint;
        let format = self.activation.format();
        let roundings = Scope::ANY_ORDER.roundings(format)?;
        // The pre-activations with which the cuts enter each side of each funnel.
        let mut entries = vec![[Bound::EMPTY; 2]; funnels.len()];
        for (sides, chain) in cuts.iter().zip(chains) {
            for (side, &values) in sides.iter().enumerate() {
                let entry = &mut entries[chain.funnel][side ^ chain.below];
                *entry = entry.hull(roundings.affine(chain.first.weight, values, chain.first.bias));
            }
        }
        for (funnel, sides) in funnels.iter().zip(entries) {
            for (sums, outputs) in sides.into_iter().zip([[*signal, 0.0], [0.0, *signal]]) {
                if sums == Bound::EMPTY {
                    continue;
                }
                let inputs = self.activation.drive(|activation| activation.range(sums))?;
                let (ends, outputs) =
                    ((inputs.least, inputs.greatest), Matrix::new(outputs.into(), 2)?);
                if !(inputs.is_finite()
                    && self.ends_in(funnel, &Table::of_pieces(&[], outputs, ends, format)?)?)
                {
                    return Ok(false);
                }
            }
        }
        Ok(chains.len() == cuts.len() && funnels.iter().all(|it| it.len() == funnels[0].len()))
    }

    /// The scope has every order, so for neurons that read all comparators with one weight it
    /// matters only how many are on.
    fn select(&self, fan_in: usize) -> Result<bool> {
        let Blueprint { signal, selector, levels, .. } = self.blueprint;
        let first_on = |count| (0..fan_in).map(move |i| if i < count { *signal } else { 0.0 });
        let outside = Matrix::new((1..=fan_in).flat_map(first_on).collect(), fan_in)?;
        let inside = Matrix::new(vec![0.0; fan_in], fan_in)?;
        let has_one_weight = |row| {
            let weights: Vec<f64> = selector[0].row(row).map(|(_, weight)| weight).collect();
            weights.is_empty() || weights == vec![weights[0]; fan_in]
        };
        Ok(self.ends_in(selector, &self.table(inside, levels)?)?
            && self.ends_in(selector, &self.table(outside, &vec![0.0; levels.len()])?)?
            && (0..selector[0].outputs()).all(has_one_weight))
    }

    fn emit(&self, Targets { values, powers }: &Targets) -> Result<bool> {
        let Blueprint { levels, outputs, .. } = self.blueprint;
        let has_power = |range: &Bound| {
            levels.iter().any(|&x| range.includes(x.abs()) && exponent_of(x) == lowest_bit(x))
        };
        let table = self.table(Matrix::new(levels.clone(), levels.len())?, values)?;
        Ok(powers.iter().all(has_power) && self.proves(vec![outputs.clone()], &table)?)
    }

    /// A table with the same targets in every row.
    fn table(&self, inputs: Matrix, targets: &[f64]) -> Result<Table> {
        let targets = Matrix::new(targets.repeat(inputs.rows()), targets.len())?;
        Table::new(inputs, targets, self.activation.format())
    }

    /// Whether hidden layers stay finite, and the last has the targets, which all rows share.
    fn ends_in(&self, hidden: &[Layer], table: &Table) -> Result<bool> {
        for depth in 1..=hidden.len() {
            // Outputs that copy the last layer. After an earlier one they are biases alone, which
            // zero weights turn into NaN unless that layer is finite.
            let mut outputs = LayerBuilder::default();
            for (column, &target) in (0..).zip(table.targets.row(0)) {
                match depth == hidden.len() {
                    true => outputs.push([(column, 1.0)], 0.0),
                    false => outputs.push([], target),
                };
            }
            let outputs = outputs.finish(hidden[depth - 1].outputs());
            if !self.proves([&hidden[..depth], &[outputs]].concat(), table)? {
                return Ok(false);
            }
        }
        Ok(!hidden.is_empty())
    }

    fn proves(&self, layers: Vec<Layer>, table: &Table) -> Result<bool> {
        let network = Network::new(layers, self.activation.clone())?;
        Ok(verify(&network, table, &Scope::ANY_ORDER, self.progress)?.is_proved())
    }
}
