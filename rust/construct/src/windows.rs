//! The stages for a table with one input, which need fewer layers.
//!
//! A leaf is a *window*: a run of points between two cuts. The comparators read the input itself, so
//! there are no features. They end in any two ranges of values that one neuron can select on, so
//! there is no signal either.

use exactnet_base::{Error, Result};
use exactnet_float::{Bound, power_of_two};
use exactnet_graph::Layer;
use exactnet_sum::NeuronBounder;

use crate::candidates::{Gap, magnitude};
use crate::chains::{Chain, ChainFinder, Ending};
use crate::circuit::{Circuit, Node};
use crate::context::{Affine, BUDGET, Context, Source, State};
use crate::emit::Emitter;
use crate::points::Points;
use crate::search::Path;
use crate::select::{Selected, landings, reached};
use crate::{failure, peaks};

/// A window's *shape* says, for each of its comparators, which of the two ends it has inside.
const SHAPES: [&[usize]; 5] = [&[0], &[1], &[0, 1], &[0, 0], &[1, 1]];
/// With comparators of this many steps, a network has four layers.
const SHORT: usize = 2;
/// A peak serves one point, so it suits only runs of up to this many points on average.
const LONGEST_RUNS: usize = 4;
/// A table with fewer cuts than this counts as having so many, since its network is small anyway.
const FEW_CUTS: usize = 64;
/// Every choice of [`Selectors::inside`], the best first.
const ANY_WAY: &[Option<usize>] = &[None, Some(0), Some(1)];

/// `None` if no chains were found, as for an activation that wraps long intervals around.
pub fn build(context: &Context, points: &Points, emitter: &Emitter) -> Result<Option<Vec<Layer>>> {
    // Guesses at a sampled activation's range improve only where inputs share their neurons.
    if context.activation.is_sampled() || context.landmarks.offs.is_empty() {
        return Ok(None);
    }
    let windows = Windows::new(context, points, emitter);
    context.progress.begin("comparing", windows.leaves.len());
    let Some(cut) = hardest(context, &windows.cuts) else { return Ok(None) };
    let seed = windows.seed(cut, ANY_WAY)?;
    let steps = seed.as_ref().map_or(usize::MAX, |seed| seed.path.steps.len());
    let is_shallow =
        |layers: &Option<Vec<Layer>>| layers.as_ref().is_some_and(|it| it.len() <= SHORT + 2);

    let short = windows.write(seed.as_ref().filter(|_| steps <= SHORT))?;
    if is_shallow(&short) {
        return Ok(short);
    }
    if points.all().len() <= LONGEST_RUNS * windows.cuts.len().max(FEW_CUTS)
        && let Some(layers) = peaks::build(context, points, emitter)?
    {
        return Ok(Some(layers));
    }
    // A chain that was made for an easy cut may not suit the others. One for the format's hardest does.
    let (least, greatest) = (context.format.least_positive(), context.format.greatest());
    let worst = State::new([Bound::between(-greatest, 0.0), Bound::between(least, greatest)]);
    if steps <= SHORT + 1 && cut != worst {
        let seed = windows.seed(worst, ANY_WAY)?.filter(|seed| seed.path.steps.len() <= SHORT);
        let layers = windows.write(seed.as_ref())?;
        if is_shallow(&layers) {
            return Ok(layers);
        }
    }
    let layers = if steps <= SHORT { short } else { windows.write(seed.as_ref())? };
    // Ends that work both ways are narrower, and so easier to pass on to a longer chain's depth.
    match layers.is_none() && seed.is_some_and(|seed| seed.path.end.inside.is_some()) {
        true => windows.write(windows.seed(cut, &[None])?.as_ref()),
        false => Ok(layers),
    }
}

struct Windows<'a> {
    context: &'a Context<'a>,
    emitter: &'a Emitter,
    cuts: Vec<State>,
    /// The runs whose target is not zero. Run `i` lies between the cuts `i − 1` and `i`.
    leaves: Vec<usize>,
    targets: Vec<&'a [f64]>,
}

/// The first chain, which decides how all of them end.
struct Seed {
    cut: State,
    path: Path<Selectors>,
}

impl<'a> Windows<'a> {
    fn new(context: &'a Context<'a>, points: &'a Points, emitter: &'a Emitter) -> Self {
        let values: Vec<Bound> = points.all().map(|point| points.at(point, 0)).collect();
        let is_start = |&point: &u32| point == 0 || !points.agree(&[point - 1, point]);
        let starts: Vec<u32> = points.all().filter(is_start).collect();
        let cuts = starts[1..].iter().map(|&start| State::cut(&values, start as usize)).collect();
        let leaves: Vec<usize> =
            (0..starts.len()).filter(|&run| !points.has_zero_target(starts[run])).collect();
        let targets = leaves.iter().map(|&run| points.target(starts[run])).collect();
        Self { context, emitter, cuts, leaves, targets }
    }

    fn seed(&self, cut: State, insides: &[Option<usize>]) -> Result<Option<Seed>> {
        let Self { context, emitter, .. } = *self;
        // Inputs far from zero land on a coarse grid. They cannot fit a gap that has zero inside it.
        let opens = |step| {
            let [low, high] = Gap::new([0, 1].map(|side| cut.sums(context, step, side))).edges();
            low >= 0.0 || high <= 0.0
        };
        let goal = |state: &State| Selectors::find(context, state.sides, insides, &emitter.needs);
        Ok(context.search_briefly(&cut, SHORT, opens, goal)?.map(|path| Seed { cut, path }))
    }

    fn write(&self, seed: Option<&Seed>) -> Result<Option<Vec<Layer>>> {
        let (Self { context, emitter, cuts, leaves, targets }, mut circuit) =
            (self, Circuit::new(1));
        match seed.map(|seed| add(context, &mut circuit, seed, cuts, leaves)) {
            Some(Ok(selected)) => emitter.write(&mut circuit, context, &selected, targets)?,
            None | Some(Err(Error::Construction { .. })) => return Ok(None),
            Some(Err(error)) => return Err(error),
        };
        Ok(Some(circuit.finish()))
    }
}

/// A cut at zero that is as hard as any of these: it has their least gap, and reaches as far to each
/// side as any of them does, once that is scaled to this gap.
fn hardest(context: &Context, cuts: &[State]) -> Option<State> {
    let gaps = || cuts.iter().map(|cut| Gap::new(cut.sides));
    let least = gaps().map(|gap| magnitude(gap.size())).min()?;
    let scaled = |gap: Gap| {
        let (edge, scale) = (gap.below.greatest, power_of_two(least - magnitude(gap.size())));
        Bound::between((gap.below.least - edge) * scale, (gap.above.greatest - edge) * scale)
    };
    let (all, gap) = (gaps().map(scaled).collect::<Bound>(), power_of_two(least));
    let [low, high] = [all.least, all.greatest.max(gap)].map(|end| context.around(end)[0]);
    Some(State::new([Bound::between(low, 0.0), Bound::between(gap.min(high), high)]))
}

/// Adds the comparators.
fn add(
    context: &Context,
    circuit: &mut Circuit,
    Seed { cut: seed, path: Path { steps, end: selectors } }: &Seed,
    cuts: &[State],
    leaves: &[usize],
) -> Result<Selected> {
    let (&last, before) = steps.split_last().expect("a path has a step");
    let stuck = || failure!(Compare, "found no step that passes a comparator's two ends on");
    let state = before.iter().try_fold(*seed, |state, &step| context.advance(step, &state));
    let state = state.ok_or_else(stuck)?;
    let ends = selectors.ends;
    let lands =
        |side: usize, sums| context.activate(sums).is_some_and(|it| ends[side].encloses(it));
    let narrow = [0, 1].map(|side| state.sums(context, last, side));
    let ending = Ends { ends, sums: context.activation.drive(|_| context.widen(narrow, lands))? };
    let mut finder = ChainFinder::new(context, &ending);
    // The seed's last step is its end, like that of any later chain, unless it has no other.
    match before {
        [] => finder.keep(seed, Path { steps: vec![last], end: None })?,
        _ => finder.keep(seed, Path { steps: before.to_vec(), end: Some(last) })?,
    }

    // For each leaf, its chains and the end that each has inside it.
    let (mut chains, mut windows) = (Vec::<(usize, Chain)>::new(), Vec::new());
    for &leaf in leaves {
        context.progress.advance(1)?;
        let mut window = Vec::new();
        for (cut, side) in [(leaf.wrapping_sub(1), 1), (leaf, 0)] {
            let Some(state) = cuts.get(cut) else { continue };
            let below = selectors.inside.map(|end| end ^ side);
            if below.is_some() || chains.last().is_none_or(|(last, _)| *last != cut) {
                chains.push((cut, finder.chain(state, below)?));
            }
            window.push((chains.len() - 1, chains[chains.len() - 1].1.below ^ side));
        }
        window.sort_by_key(|&(_, end)| end);
        windows.push(window);
    }

    context.progress.begin("assembling", 1);
    let mut funnels = finder.funnels;
    funnels.iter_mut().for_each(|funnel| funnel.steps.extend(funnel.end));
    let depth = funnels.iter().map(|funnel| funnel.steps.len()).fold(0, usize::max);
    for funnel in funnels.iter_mut().filter(|funnel| funnel.steps.len() < depth) {
        let keeper = context.fit(&State::new(ends), ending.sums).ok_or_else(stuck)?;
        funnel.steps.resize(depth, keeper);
    }
    let nodes =
        Vec::from_iter(chains.iter().map(|(_, it)| it.add(circuit, Node::input(0), &funnels)));
    let (layer, landings) = (depth + 2, selectors.landings.clone());
    let light = move |circuit: &mut Circuit, leaf: usize, level: usize| {
        let window: &Vec<(usize, usize)> = &windows[leaf];
        let is_own = |shape: &&[usize]| window.iter().map(|(_, end)| end).eq(shape.iter());
        let shape = SHAPES.iter().position(is_own).expect("every shape is listed");
        let step = landings[level].and_then(|it| it[shape]).expect("it is reached");
        let term = |&(chain, end): &(usize, usize)| (nodes[chain], sign(ends, end) * step.weight);
        circuit.neuron(layer, window.iter().map(term), step.bias)
    };
    Ok(Selected { layer, reached: reached(&selectors.landings), light: Box::new(light) })
}

/// The two ranges in which all comparators end.
struct Ends {
    ends: [Bound; 2],
    /// Pre-activations that produce them.
    sums: [Bound; 2],
}

impl Ending for Ends {
    type End = Option<Affine>;

    fn after(&self, context: &Context, state: &State) -> Option<Self::End> {
        context.fit(state, self.sums).map(Some)
    }

    fn serves(&self, context: &Context, end: Self::End, side: usize, values: Bound) -> bool {
        let last = end.map_or(Some(values), |step| context.apply(step, values));
        last.is_some_and(|last| self.ends[side].encloses(last))
    }
}

/// The neurons that select a window from its comparators.
struct Selectors {
    ends: [Bound; 2],
    /// The end that a comparator must have inside a window. If either will do, the two windows
    /// beside a cut share its comparator.
    inside: Option<usize>,
    /// For each level that is reached, a step for each of the [`SHAPES`] that can occur.
    landings: Vec<Option<[Option<Affine>; SHAPES.len()]>>,
}

impl Selectors {
    fn find(
        context: &Context,
        ends: [Bound; 2],
        insides: &[Option<usize>],
        needs: &[u64],
    ) -> Option<Self> {
        insides.iter().find_map(|&inside| {
            let occurs = |shape: &[usize]| inside.is_none_or(|end| !shape.contains(&(1 - end)));
            let land = |level: usize| {
                let mut steps = [None; SHAPES.len()];
                for (step, shape) in steps.iter_mut().zip(SHAPES).filter(|it| occurs(it.1)) {
                    let (window, level) =
                        (Window { ends, shape }, &context.landmarks.levels[level]);
                    let may_fit = |&off: &Bound| window.may_fit([level.inputs, off]);
                    context.landmarks.offs.iter().any(may_fit).then_some(())?;
                    *step = Some(context.land(&window, 0, level)?);
                }
                Some(steps)
            };
            Some(Self { ends, inside, landings: landings(context, needs, land)? })
        })
    }
}

/// The sign with which a comparator that has this end inside a window rises on leaving it.
fn sign(ends: [Bound; 2], inside: usize) -> f64 {
    if ends[inside].least < ends[1 - inside].least { 1.0 } else { -1.0 }
}

/// A window's comparators. Side 0 is inside it. Outside it, exactly one of them has its other end.
struct Window {
    ends: [Bound; 2],
    shape: &'static [usize],
}

impl Window {
    /// Whether its sides are about as narrow as the targets, relative to the gap between them.
    /// That is far quicker than trying steps, and few states of a search pass it.
    fn may_fit(&self, targets: [Bound; 2]) -> bool {
        let sides = self.outline();
        let spread = |pair: [Bound; 2], side: usize| pair[side].width() / Gap::new(pair).size();
        sides[0].is_apart_from(sides[1])
            && (0..2).all(|side| spread(sides, side) <= 2.0 * spread(targets, side) + 0.01)
    }

    /// For each case on one side, each comparator's sign and value.
    fn cases(&self, side: usize) -> impl Iterator<Item = impl Iterator<Item = (f64, Bound)>> {
        let Self { ends, shape } = *self;
        (0..if side == 0 { 1 } else { shape.len() }).map(move |case| {
            shape.iter().enumerate().map(move |(place, &end)| {
                (sign(ends, end), ends[end ^ usize::from(side == 1 && place == case)])
            })
        })
    }
}

impl Source for Window {
    fn outline(&self) -> [Bound; 2] {
        let add = |sum: Bound, (sign, x): (f64, Bound)| sum.plus(if sign > 0.0 { x } else { -x });
        [0, 1].map(|side| self.cases(side).map(|terms| terms.fold(Bound::ZERO, add)).collect())
    }

    fn sums(&self, context: &Context, step: Affine, side: usize) -> Bound {
        let mut bounder = NeuronBounder::new(context.roundings, BUDGET);
        let term = |(sign, value)| (sign * step.weight, value);
        self.cases(side).map(|terms| bounder.bound(terms.map(term), step.bias)).collect()
    }
}
