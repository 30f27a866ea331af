//! Bounds on a network's outputs, at points and on a box: intervals, joined with linear bounds.

use exactnet_base::{Progress, Result};
use exactnet_float::Bound;
use exactnet_graph::{Matrix, Network, NetworkScope, Spans};
use rayon::prelude::*;

use crate::allowance::Allowance;
use crate::boxes::{halves, input_to_split, of_point, snapped};
use crate::domains::intervals::{Effort, interval_bounds};
use crate::domains::lines::{Detail, Relaxation, Relaxer};

/// Networks of up to this many weights are bounded term by term on every box.
const FEW_WEIGHTS: usize = 256;
/// A box is split into at most this many parts, and into fewer the larger the network is.
const MOST_PARTS: usize = 512;
const MOST_WEIGHTS_IN_ALL_PARTS: usize = 1 << 23;

/// For each row of `inputs`, bounds that contain each output in every execution of the scope.
pub fn output_bounds(
    network: &Network,
    inputs: &Matrix,
    scope: impl Into<NetworkScope>,
    progress: &Progress,
) -> Result<Vec<Vec<Bound>>> {
    let scope = &scope.into();
    network.require_evaluable(inputs)?;
    progress.begin("bounding", inputs.rows());
    let allowance = &Allowance::new(network, scope, progress)?;
    let bounds = interval_bounds(
        allowance,
        Spans::of_points(inputs),
        scope,
        Effort::Proportionate,
        progress,
    )?;
    let mut rows: Vec<(u32, Vec<Bound>)> = (0..).zip(bounds).collect();
    tighten(allowance, inputs, &mut rows, scope, progress)?;
    Ok(rows.into_iter().map(|(_, bounds)| bounds).collect())
}

/// Narrows the bounds at these rows of `inputs`, wherever they are still open.
pub(crate) fn tighten(
    allowance: &Allowance,
    inputs: &Matrix,
    rows: &mut [(u32, Vec<Bound>)],
    scope: &NetworkScope,
    progress: &Progress,
) -> Result<()> {
    let is_open = |bounds: &[Bound]| !bounds.iter().all(|bound| bound.is_single());
    let open: Vec<_> = rows.iter_mut().filter(|(_, bounds)| is_open(bounds)).collect();
    if open.is_empty() {
        return Ok(());
    }
    let bounder = BoxBounder::new(allowance, scope, progress);
    if bounder.relaxer.as_ref().is_none_or(|it| it.is_sparse) {
        return Ok(());
    }
    progress.begin("bounding linearly", open.len());
    open.into_par_iter().try_for_each(|(row, bounds)| {
        if let Some(relaxation) = bounder.relax(&of_point(inputs.row(*row)), None) {
            intersect(bounds, relaxation.outputs());
        }
        progress.advance(1)
    })
}

fn intersect(bounds: &mut [Bound], others: &[Bound]) {
    bounds.iter_mut().zip(others).for_each(|(bound, &other)| *bound = bound.refined(other));
}

/// Bounds that contain each output at every finite value of the format in a box, in every execution
/// of the scope. The ends of the box may be any numbers.
pub fn box_bounds(
    network: &Network,
    inputs: &[Bound],
    scope: impl Into<NetworkScope>,
    progress: &Progress,
) -> Result<Vec<Bound>> {
    let scope = &scope.into();
    scope.require(network)?;
    let whole = snapped(inputs, network)?;
    let allowance = Allowance::new(network, scope, progress)?;
    let bounder = BoxBounder::new(&allowance, scope, progress);
    // In a graph, most values get a pass backwards through stages that no dense kernel speeds up.
    let passes = if network.graph().is_chain() { 1 } else { network.graph().size().div_ceil(16) };
    let most = (MOST_WEIGHTS_IN_ALL_PARTS / passes / network.work().max(1)).min(MOST_PARTS);
    progress.begin("bounding", most);
    let mut parts = vec![bounder.bound_part(whole, None)?];
    loop {
        let hull = |output: usize| parts.iter().map(|part| part.outputs[output]).collect();
        let bounds: Vec<Bound> = (0..network.outputs()).map(hull).collect();
        // Only splitting a part that reaches an end of the bounds can narrow them.
        let reaches_an_end = |(own, all): (&Bound, &Bound)| {
            own.nan_possible || own.least == all.least || own.greatest == all.greatest
        };
        let mut room = most.saturating_sub(parts.len());
        let is_chosen = |part: &mut BoundedPart| {
            let mut ends = part.outputs.iter().zip(&bounds).filter(|(_, all)| !all.is_single());
            let is_chosen = room > 0 && part.split.is_some() && ends.any(reaches_an_end);
            room -= usize::from(is_chosen);
            is_chosen
        };
        let chosen: Vec<BoundedPart> = parts.extract_if(.., is_chosen).collect();
        if chosen.is_empty() {
            return Ok(bounds);
        }
        let halves = chosen.par_iter().flat_map(|part| {
            let halves = halves(&part.inputs, part.split.expect("it was chosen"), network.format());
            halves.into_par_iter().map(|half| bounder.bound_part(half, Some(&part.outputs)))
        });
        parts.append(&mut halves.collect::<Result<_>>()?);
        progress.advance(chosen.len())?;
    }
}

struct BoundedPart {
    inputs: Vec<Bound>,
    outputs: Vec<Bound>,
    /// The input at which to halve it, unless it is one point.
    split: Option<usize>,
}

/// Bounds a network on one box after another. Their ends are values of the format.
pub(crate) struct BoxBounder<'a> {
    pub network: &'a Network,
    pub allowance: &'a Allowance<'a>,
    pub scope: &'a NetworkScope,
    pub progress: &'a Progress,
    pub relaxer: Option<Relaxer<'a>>,
}

impl<'a> BoxBounder<'a> {
    pub fn new(allowance: &'a Allowance, scope: &'a NetworkScope, progress: &'a Progress) -> Self {
        let (network, relaxer) = (allowance.network, Relaxer::new(allowance, progress));
        Self { network, allowance, scope, progress, relaxer }
    }

    pub fn is_small(&self) -> bool {
        self.network.work() <= FEW_WEIGHTS
    }

    /// `None` if the network is too large for that, or some value may not be finite.
    pub fn relax(&self, inputs: &[Bound], around: Option<&Relaxation>) -> Option<Relaxation> {
        // Bounding term by term is slow, and gains little unless it can close an interval.
        let is_narrow = self.network.format().width() <= 16;
        let is_point = inputs.iter().all(|input| input.point().is_some());
        let by_terms = (is_narrow && is_point) || self.is_small();
        let budget = by_terms.then(|| Effort::Quick.budget(1));
        self.relaxer.as_ref()?.relax(inputs, around, Detail::Lines(budget))
    }

    /// By intervals alone, which also follow infinities and NaN.
    pub fn intervals(&self, inputs: &[Bound], effort: Effort) -> Result<Vec<Bound>> {
        let (low, high) = inputs.iter().map(|input| (input.least, input.greatest)).unzip();
        let spans = Spans {
            low: &Matrix::new(low, inputs.len())?,
            high: &Matrix::new(high, inputs.len())?,
        };
        Ok(interval_bounds(self.allowance, spans, self.scope, effort, self.progress)?
            .swap_remove(0))
    }

    fn bound_part(&self, inputs: Vec<Bound>, known: Option<&[Bound]>) -> Result<BoundedPart> {
        let relaxation = self.relax(&inputs, None);
        let count = inputs.len();
        let mut blame = vec![0.0; count];
        let mut outputs = known.map_or(vec![Bound::ANYTHING; self.network.outputs()], Vec::from);
        if let Some(relaxation) = &relaxation {
            intersect(&mut outputs, relaxation.outputs());
            let terms: Vec<_> =
                (count..count + outputs.len()).map(|output| [(output, 1.0)]).collect();
            for (_, own) in relaxation.planes_below(&Vec::from_iter(terms.iter().map(|it| &it[..])))
            {
                blame.iter_mut().zip(own).for_each(|(all, own)| *all += own);
            }
        }
        let split = input_to_split(&inputs, &blame);
        if known.is_none() {
            intersect(&mut outputs, &self.intervals(&inputs, Effort::Proportionate)?);
        } else if relaxation.is_none() || split.is_none() || self.is_small() {
            intersect(&mut outputs, &self.intervals(&inputs, Effort::Brief)?);
        }
        Ok(BoundedPart { inputs, outputs, split })
    }
}
