//! Deciding whether two inputs that the search did not separate rule out every network.

use exactnet_activation::Activation;
use exactnet_base::{Error, Progress, Result, Verdict};
use exactnet_float::{Bound, Overflow};
use exactnet_graph::{LayerBuilder, Network, Table};
use exactnet_sum::{BiasPosition, Execution, Freedom, Scope};

use super::affine::affine_fit;
use crate::exhaustive::{Existence, FatalResults, Line, PairSearch, common_axis, rows_on_axis};
use crate::{UnseparatedPair, overflow_remark, show_pair};

pub struct Diagnosis<'a> {
    pub table: &'a Table,
    pub activation: &'a Activation,
    pub scope: &'a Scope,
    pub progress: &'a Progress,
}

impl Diagnosis<'_> {
    /// Most tables that fail do so nearest to zero, and looking there first spares the search.
    pub fn early_refusal(&self) -> Result<Option<UnseparatedPair>> {
        let rows = self.table.distinct_rows();
        let pair = (self.table.inputs.columns() == 1).then(|| self.innermost_pair(rows, 0));
        let Some(pair) = pair.flatten() else { return Ok(None) };
        // Searching a whole band is slow, and a pair that one member cannot separate is ruled out.
        let first = Diagnosis { activation: &self.activation.only(0), ..*self };
        for execution in self.executions() {
            if first.rules_out(pair, rows, 0, &execution)? {
                return Ok(Some(UnseparatedPair { rows: pair }));
            }
        }
        Ok(None)
    }

    /// A network of one layer if the table is affine, since that needs no activation. Otherwise the
    /// error that says whether no network exists or none was found.
    pub fn resolve(&self, unseparated: UnseparatedPair) -> Result<Network> {
        let Self { table, activation, .. } = *self;
        let Some(axis) = common_axis(unseparated.rows.map(|row| table.inputs.row(row))) else {
            return Err(unseparated.failure(table));
        };
        let rows: Vec<u32> = rows_on_axis(table, axis).collect();
        for execution in self.executions() {
            let (forms, mut may_be_affine) = (self.forms_on_an_axis(&execution), false);
            for form in &forms {
                let fits = self.affine_fits(&rows, axis, form)?;
                may_be_affine |= !fits.contains(&Verdict::Refuted(()));
                if let Some(network) = self.one_layer(&fits, axis)? {
                    return Ok(network);
                }
            }
            if may_be_affine {
                continue;
            }
            for pair in self.innermost_pair(&rows, axis).into_iter().chain([unseparated.rows]) {
                let is_ruled_out = |activation: &Activation| {
                    let this = Diagnosis { activation, ..*self };
                    let outcomes = forms.iter().map(|form| this.rules_out(pair, &rows, axis, form));
                    Ok(!outcomes.collect::<Result<Vec<_>>>()?.contains(&false))
                };
                if is_ruled_out(activation)? {
                    let remark = overflow_remark(activation, self.progress, is_ruled_out)?;
                    let pair = pair.map(|row| table.inputs.row(row).to_vec());
                    let message = format!(
                        "no network reproduces this table: under {execution}, no neuron with \
                         {activation} distinguishes {} without causing a NaN or an overflow that \
                         spoils the output. These inputs have different targets, and a single \
                         affine layer does not fit the table{remark}",
                        show_pair(&pair),
                    );
                    return Err(Error::NotRepresentable { pair, message });
                }
            }
        }
        Err(unseparated.failure(table))
    }

    /// Executions that any network for the scope must suit. The search does not cover engines.
    fn executions(&self) -> Vec<Execution> {
        let plainest = self.scope.plainest();
        let flushing = Execution { flush_subnormals: true, ..plainest.clone() };
        let both =
            [plainest].into_iter().chain(self.scope.allows(Freedom::Flushing).then_some(flushing));
        both.filter(|it| it.engine.is_none()).collect()
    }

    /// What a neuron may do with its one product that is not zero. Among several inputs, it
    /// depends on the tree whether that is fused with a bias that comes first or is a leaf.
    fn forms_on_an_axis(&self, execution: &Execution) -> Vec<Execution> {
        let is_open = self.table.inputs.columns() > 1
            && execution.fma
            && matches!(execution.bias_position, BiasPosition::First | BiasPosition::Leaf);
        let form = |fma| Execution { fma, bias_position: BiasPosition::First, ..execution.clone() };
        if is_open { vec![form(true), form(false)] } else { vec![execution.clone()] }
    }

    fn affine_fits(
        &self,
        rows: &[u32],
        axis: usize,
        execution: &Execution,
    ) -> Result<Vec<Existence>> {
        let Self { table, activation, progress, .. } = *self;
        let fit = |output: usize| {
            let entry = |&row: &u32| (table.inputs.row(row)[axis], table.targets.row(row)[output]);
            affine_fit(
                &rows.iter().map(entry).collect::<Vec<_>>(),
                execution,
                activation.format(),
                progress,
            )
        };
        (0..table.targets.columns()).map(fit).collect()
    }

    fn one_layer(&self, fits: &[Existence], axis: usize) -> Result<Option<Network>> {
        let mut layer = LayerBuilder::default();
        for fit in fits {
            let Verdict::Proved(neuron) = fit else { return Ok(None) };
            layer.push([(axis as u32, neuron.weight)], neuron.bias);
        }
        Network::new(vec![layer.finish(self.table.inputs.columns())], self.activation.clone())
            .map(Some)
    }

    /// The neighbours with different targets that are nearest to zero.
    fn innermost_pair(&self, rows: &[u32], axis: usize) -> Option<[u32; 2]> {
        let Table { inputs, targets, .. } = self.table;
        let size =
            |pair: &[u32; 2]| pair.map(|row| inputs.row(row)[axis].abs()).iter().sum::<f64>();
        let pairs = rows.windows(2).rev().map(|pair| [pair[0], pair[1]]);
        pairs
            .filter(|&[a, b]| targets.row(a) != targets.row(b))
            .min_by(|a, b| size(a).total_cmp(&size(b)))
    }

    fn rules_out(
        &self,
        pair: [u32; 2],
        rows: &[u32],
        axis: usize,
        execution: &Execution,
    ) -> Result<bool> {
        let Self { table, activation, progress, .. } = *self;
        let x = |row: u32| table.inputs.row(row)[axis];
        // Rounding to a format of operands may turn an infinite hidden value into a finite one.
        let keeps_infinities = activation.format().overflow() == Overflow::Infinity
            && self.scope.stated_arithmetics().iter().all(|it| it.operands.is_none());
        let lines = [true, false].map(|is_finite| {
            let has_finite = |&&row: &&u32| table.targets.row(row).iter().any(|y| y.is_finite());
            let points = rows.iter().filter(|row| has_finite(row) == is_finite).map(|&row| x(row));
            let allowed =
                FatalResults::of(activation).allowed(activation, is_finite && keeps_infinities);
            (Line::of_points(points), allowed)
        });
        let limits: Vec<_> =
            lines.iter().filter_map(|(line, range)| Some((line.as_ref()?, *range))).collect();
        let is_ruled_out = |more: &[(&Line, Bound)]| -> Result<bool> {
            let limits = &[&limits, more].concat();
            let search = PairSearch { activation, execution, limits, progress };
            Ok(search.run(pair.map(x), |_| true)? == Verdict::Refuted(()))
        };
        if is_ruled_out(&[])? {
            return Ok(true);
        }
        if FatalResults::of(activation) != FatalResults::Nan || !keeps_infinities {
            return Ok(false);
        }
        // A hidden value that is +∞ at two points gives them one output. So at each end of the
        // table, one of two points with different targets must stay below it.
        let differ = |pair: &&[u32]| table.targets.row(pair[0]) != table.targets.row(pair[1]);
        let ends = [rows.windows(2).find(differ), rows.windows(2).rfind(differ)];
        let [Some(lowest), Some(highest)] = ends else { return Ok(false) };
        let below_infinity = Bound::between(f64::NEG_INFINITY, activation.format().greatest());
        for spared in lowest.iter().flat_map(|&a| highest.iter().map(move |&b| [a, b])) {
            let line = Line::of_points(spared.map(x)).expect("there are points");
            if !is_ruled_out(&[(&line, below_infinity)])? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
