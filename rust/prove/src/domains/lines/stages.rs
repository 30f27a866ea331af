//! Building a relaxation on one box, a stage at a time.

use exactnet_float::Bound;
use exactnet_graph::Node;
use exactnet_sum::NeuronBounder;

use super::ascent::Tuner;
use super::backward::{Link, Stage};
use super::line::{Enclosure, LARGEST};
use super::{Relaxation, Relaxer};
use crate::operations::Pointwise;
use crate::operations::affine::weights::Sum;
use crate::operations::joint::joint;

/// In a wider stage of a graph or of a sparse network, only the sums whose lines are bent get a pass backwards.
const MOST_TIGHTENED: usize = 1024;

/// Lines around one value.
#[derive(Clone, Copy)]
pub struct Enclosed {
    pub enclosure: Enclosure,
    /// Whether a narrower range of the base would give no better lines.
    pub is_straight: bool,
}

/// A node's result before it is enclosed. Whether a sum is worth bounding tightly depends on the
/// steps that follow it, so it waits until another kind of node reads it or the walk ends.
#[derive(Clone)]
pub struct Unsettled<'a> {
    pub source: Source<'a>,
    pub steps: Vec<(&'a dyn Pointwise, &'a Node)>,
    pub feeds_a_layer: bool,
}

/// What the steps start from. The numbers are those of stages.
#[derive(Clone)]
pub enum Source<'a> {
    Input,
    Stage(usize),
    /// A stage that was left wide, and that each of its readers may see rounded or not.
    WideStage(usize),
    Layer(&'a Node, usize),
    Joint(&'a Node, Vec<usize>),
}

impl<'a> From<Source<'a>> for Unsettled<'a> {
    fn from(source: Source<'a>) -> Self {
        Self { source, steps: Vec::new(), feeds_a_layer: false }
    }
}

/// How closely a relaxation follows the network.
#[derive(Clone, Copy)]
pub enum Detail<'a> {
    /// With a budget, each neuron is also bounded term by term.
    Lines(Option<usize>),
    /// It lists the bends. With a search, the sums that bend are bounded with slopes of their own.
    Bends(Option<Tuner<'a>>),
}

/// The relaxation on one box, while it is built.
pub struct Lines<'a> {
    pub relaxer: &'a Relaxer<'a>,
    pub relaxation: Relaxation,
    inputs: &'a [Bound],
    around: Option<&'a Relaxation>,
    detail: Detail<'a>,
}

impl<'a> Lines<'a> {
    pub fn new(
        relaxer: &'a Relaxer,
        inputs: &'a [Bound],
        around: Option<&'a Relaxation>,
        detail: Detail<'a>,
    ) -> Self {
        Self { relaxer, relaxation: Relaxation::new(inputs, relaxer.share), inputs, around, detail }
    }

    pub fn term_bounder(&self) -> Option<NeuronBounder> {
        let Detail::Lines(budget) = self.detail else { return None };
        Some(NeuronBounder::new(self.relaxer.allowance.sum_roundings, budget?))
    }

    /// A result that has several readers is settled once, so that they share its errors.
    pub fn for_readers<'u>(
        &mut self,
        result: Unsettled<'u>,
        number: usize,
    ) -> Option<Unsettled<'u>> {
        let allowance = self.relaxer.allowance;
        if allowance.network.graph().readers(number) < 2 {
            return Some(result);
        }
        let (stage, is_wide) =
            (self.settle(&result)?, number > 0 && allowance.roundings.may_stay_wide());
        Some(if is_wide { Source::WideStage(stage) } else { Source::Stage(stage) }.into())
    }

    /// Encloses a result, and returns the number of its stage.
    pub fn settle(&mut self, unsettled: &Unsettled) -> Option<usize> {
        self.relaxer.progress.check().ok()?;
        let converts =
            unsettled.feeds_a_layer && self.relaxer.allowance.roundings.operand_format().is_some();
        match unsettled.source {
            Source::Input => self.add_input(unsettled),
            Source::Stage(stage) if unsettled.steps.is_empty() && !converts => Some(stage),
            Source::Stage(stage) | Source::WideStage(stage) => self.add_copy(stage, unsettled),
            Source::Layer(node, operand) => self.add_layer(node, operand, unsettled),
            Source::Joint(node, ref operands) => self.add_joint(node, operands, unsettled),
        }
    }

    fn add_input(&mut self, unsettled: &Unsettled) -> Option<usize> {
        let (relaxer, inputs) = (self.relaxer, self.inputs);
        let enclose = |(column, &input): (usize, &Bound)| {
            let own = Enclosure::along(1.0, 0.0, input);
            Some(relaxer.after_steps(unsettled, column, own, input)?.enclosure)
        };
        let all: Vec<Enclosure> = inputs.iter().enumerate().map(enclose).collect::<Option<_>>()?;
        let columns = varying(&all);
        let with_room =
            |&column: &usize| all[column].with_room(relaxer.share, inputs[column].magnitude());
        let stage = Stage {
            enclosures: columns.iter().map(with_room).collect(),
            columns,
            links: Vec::new(),
            bends: Vec::new(),
        };
        Some(self.relaxation.push(
            stage,
            [inputs.to_vec(), all.iter().map(|it| it.range).collect()],
            [],
        ))
    }

    fn add_copy(&mut self, stage: usize, unsettled: &Unsettled) -> Option<usize> {
        let (x, roundings) =
            (self.relaxation.values(stage).to_vec(), &self.relaxer.allowance.roundings);
        let sum =
            |&x| Sum::of_products([(Bound::of(1.0), x)].into_iter(), roundings, self.relaxer.share);
        let own = |column: usize, sum: &Sum| {
            let error = match unsettled.source {
                Source::WideStage(_) => roundings.narrowing_distance(x[column].magnitude()),
                _ => 0.0,
            };
            let tightened = self.relaxer.allowance.around(sum.range, error);
            let enclosure = Enclosure::along(1.0, 0.0, x[column].refined(tightened)).widened(error);
            Some(Enclosed { enclosure, is_straight: true })
        };
        let links = |relaxation: &Relaxation, columns: &[usize]| {
            vec![relaxation.sparse_link(stage, columns.iter().map(|&it| [(it, 1.0)].into_iter()))]
        };
        self.add_stage(x.iter().map(sum).collect(), unsettled, own, links)
    }

    /// Adds a stage whose bases are these exact sums. `own` encloses a column before its steps, and
    /// `links` has the weights of the sums in some columns.
    pub fn add_stage(
        &mut self,
        mut sums: Vec<Sum>,
        unsettled: &Unsettled,
        mut own: impl FnMut(usize, &Sum) -> Option<Enclosed>,
        links: impl Fn(&Relaxation, &[usize]) -> Vec<Link>,
    ) -> Option<usize> {
        let Self { relaxer, relaxation, around, detail, .. } = self;
        let mut enclose = |column: usize, sum: &Sum| {
            let own = own(column, sum)?;
            let lines = relaxer.after_steps(
                unsettled,
                column,
                own.enclosure.or_flat(sum.range),
                sum.range,
            )?;
            Some(Enclosed { is_straight: own.is_straight && lines.is_straight, ..lines })
        };
        let tightens_all = (relaxer.is_dense_chain || sums.len() <= MOST_TIGHTENED)
            && (around.is_none() || relaxer.has_curved_joints);
        // The terms of a tangent depend on the box, so around this one the base was another sum.
        let has_own_bases = matches!(
            unsettled.source,
            Source::Joint(node, _) if joint(node).is_some_and(|it| it.is_curved())
        );

        let mut values: Vec<Option<Enclosed>> = vec![None; sums.len()];
        for (column, (sum, value)) in sums.iter_mut().zip(&mut values).enumerate() {
            if let Some(around) = around {
                let (known_sum, known_value) = around.ranges_at(relaxation.stage_count(), column);
                if !has_own_bases {
                    sum.range = sum.range.refined(known_sum);
                }
                let flat = Enclosed { enclosure: Enclosure::flat(known_value), is_straight: true };
                *value = known_value.point().map(|_| flat);
            }
            if value.is_none() && !tightens_all {
                *value = enclose(column, sum).filter(|value| value.is_straight);
            }
        }
        let open: Vec<usize> = (0..sums.len()).filter(|&column| values[column].is_none()).collect();
        let shares = relaxation.tighten(&links, &open, &mut sums, relaxer.progress)?;
        for &column in &open {
            values[column] = Some(enclose(column, &sums[column])?);
        }
        if let Detail::Bends(Some(tuner)) = detail
            && relaxation.bends().next().is_some()
        {
            let is_bent = |column: &usize| values[*column].is_some_and(|it| !it.is_straight);
            let bent = Vec::from_iter(open.iter().copied().filter(is_bent));
            if !bent.is_empty() {
                relaxation.tune(&links, &bent, &mut sums, &*tuner(relaxation))?;
            }
            for column in bent {
                values[column] = Some(enclose(column, &sums[column])?);
            }
        }

        let all: Vec<Enclosure> = values.iter().flatten().map(|value| value.enclosure).collect();
        let columns = varying(&all);
        // The stage's bases leave out what the constant values add to each sum.
        let on_base = |&column: &usize| {
            let (Sum { fixed, magnitude, .. }, mut lines) = (sums[column], all[column]);
            lines.below.offset += lines.below.slope * fixed;
            lines.above.offset += lines.above.slope * fixed;
            lines.with_room(relaxer.share, 3.0 * magnitude)
        };
        let enclosures = columns.iter().map(on_base).collect();
        let is_curved = |column: usize| values[column].is_some_and(|value| !value.is_straight);
        let bend = |(place, &column): (usize, &usize)| {
            (is_curved(column) && relaxer.progress.check().is_ok()).then_some(())?;
            let sum = &sums[column];
            let own = own(column, sum)?.enclosure.or_flat(sum.range);
            relaxer.bend(unsettled, (place, column), own, sum)
        };
        let bends = match detail {
            Detail::Lines(_) => Vec::new(),
            Detail::Bends(_) => columns.iter().enumerate().filter_map(bend).collect(),
        };
        let stage = Stage { links: links(relaxation, &columns), columns, enclosures, bends };
        let gaps = open.iter().zip(shares).filter(|&(&column, _)| is_curved(column));
        let gaps =
            gaps.map(|(&column, shares)| (column, all[column].gap(sums[column].range), shares));
        let ranges =
            [sums.iter().map(|it| it.range).collect(), all.iter().map(|it| it.range).collect()];
        Some(relaxation.push(stage, ranges, gaps))
    }
}

impl Relaxer<'_> {
    /// One value after its steps. If a layer reads it, it is the operand that the products share.
    #[inline]
    pub fn after_steps(
        &self,
        unsettled: &Unsettled,
        column: usize,
        own: Enclosure,
        base: Bound,
    ) -> Option<Enclosed> {
        let roundings = &self.allowance.roundings;
        let is_in_reach = |it: &Enclosure| it.range.is_finite() && it.range.magnitude() <= LARGEST;
        let (mut enclosure, mut is_straight) = (Some(own).filter(is_in_reach)?, true);
        for (step, node) in &unsettled.steps {
            let next = step.enclose(self, node, column, enclosure.range)?;
            is_straight &= next.is_straight;
            enclosure = Some(enclosure.then(next.enclosure, base)).filter(is_in_reach)?;
        }
        if unsettled.feeds_a_layer && roundings.operand_format().is_some() {
            let x = enclosure.range;
            let converted = Enclosure::along(1.0, 0.0, roundings.converted(x));
            Some(converted).filter(is_in_reach)?;
            if roundings.converts_alike() {
                enclosure =
                    enclosure.then(converted.widened(roundings.conversion_distance(x)), base);
            }
        }
        Some(Enclosed { enclosure, is_straight })
    }
}

/// The places of the values that are not constant.
fn varying(enclosures: &[Enclosure]) -> Vec<usize> {
    (0..enclosures.len()).filter(|&place| enclosures[place].range.point().is_none()).collect()
}
