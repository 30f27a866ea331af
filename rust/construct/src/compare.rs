//! Stage 3: for each cut, a chain of neurons that ends in exactly 0 on one side and one level on
//! the other.
//!
//! Few cuts need a search. The steps of a chain after its first are kept as a *funnel*, with the
//! pre-activations that it accepts. Another cut then needs only a first step that lands in those.

use exactnet_base::Result;
use exactnet_float::{Bound, furthest, print};

use crate::candidates::{Gap, magnitude};
use crate::circuit::{Circuit, Node};
use crate::context::{Affine, Context, State};
use crate::landmarks::Plateau;
use crate::partition::{Condition, Cut, Leaf};
use crate::separate::Feature;
use crate::{distinct, failure};

/// The last step of a chain in both polarities: `fork[i]` gives the level on side `i`, and zero on
/// the other.
type Fork = [Affine; 2];

/// How the network writes a truth value: exactly zero for false, and `level` for true. `fork[0]`
/// negates such a value, and `fork[1]` copies it to the next layer.
pub struct Signal {
    pub level: f64,
    pub plateau: Plateau,
    pub fork: Fork,
}

impl Signal {
    pub fn find(context: &Context) -> Result<Self> {
        if context.landmarks.zeros.is_empty() {
            return Err(failure!(
                Compare,
                "found no input at which the activation is exactly zero"
            ));
        }
        let signal = |&plateau: &Plateau| {
            let state = State::new([Bound::ZERO, Bound::of(plateau.value)]);
            Some(Self { level: plateau.value, plateau, fork: fork(context, &state, &plateau)? })
        };
        let found = context.landmarks.levels.iter().find_map(signal);
        found.ok_or_else(|| {
            failure!(Compare, "found no value of the activation that can serve as a signal")
        })
    }
}

fn fork(context: &Context, state: &State, level: &Plateau) -> Option<Fork> {
    Some([context.land(state, 0, level)?, context.land(state, 1, level)?])
}

pub struct Funnel {
    /// Pre-activations that the rest of the chain is known to tell apart.
    accepted: [Bound; 2],
    pub steps: Vec<Affine>,
    pub fork: Fork,
}

pub struct Chain {
    pub first: Affine,
    pub funnel: usize,
    /// The side of the funnel that takes the values below the cut.
    pub below: usize,
}

/// A chain for each cut, ascending. All funnels have the same number of steps.
pub struct Comparators {
    cuts: Vec<Cut>,
    chains: Vec<Chain>,
    funnels: Vec<Funnel>,
}

impl Comparators {
    /// Adds the comparators and their features, which read `input(axis)`. Returns, for each leaf,
    /// the neurons of which some is on exactly outside it.
    pub fn add(
        &self,
        circuit: &mut Circuit,
        input: impl Fn(usize) -> Node,
        features: &[Feature],
        leaves: &[Leaf],
    ) -> Vec<Vec<Node>> {
        let mut sources = vec![None; features.len()];
        let before_fork = |(cut, chain): (&Cut, &Chain)| {
            let Feature { axis, step, .. } = features[cut.feature as usize];
            let source = sources[cut.feature as usize]
                .get_or_insert_with(|| circuit.chain(input(axis), &[step]));
            let first = circuit.chain(*source, &[chain.first]);
            circuit.chain(first, &self.funnels[chain.funnel].steps)
        };
        let ends: Vec<Node> = self.cuts.iter().zip(&self.chains).map(before_fork).collect();

        let conditions = leaves.iter().flat_map(|leaf| &leaf.conditions);
        let violations = distinct(conditions.map(|condition| condition.opposite()));
        let detector = |&Condition { cut, side }: &Condition| {
            let index = self.cuts.partition_point(|&other| other < cut);
            let Chain { funnel, below, .. } = self.chains[index];
            circuit.chain(ends[index], &[self.funnels[funnel].fork[below ^ side]])
        };
        let detectors: Vec<Node> = violations.iter().map(detector).collect();
        let detector_of = |condition: &Condition| {
            detectors[violations.partition_point(|&other| other < condition.opposite())]
        };
        leaves.iter().map(|leaf| leaf.conditions.iter().map(detector_of).collect()).collect()
    }
}

pub fn compare(
    context: &Context,
    signal: &Signal,
    features: &[Feature],
    leaves: &[Leaf],
) -> Result<Comparators> {
    let cuts = distinct(leaves.iter().flat_map(|leaf| &leaf.conditions).map(|it| it.cut));
    let state_of =
        |cut: &Cut| State::cut(&features[cut.feature as usize].cells, cut.cell as usize + 1);
    let states: Vec<State> = cuts.iter().map(state_of).collect();
    let (chains, funnels) = chains(context, signal, &states)?;
    Ok(Comparators { cuts, chains, funnels })
}

/// A chain for each state, and the funnels that they share.
pub fn chains(
    context: &Context,
    signal: &Signal,
    states: &[State],
) -> Result<(Vec<Chain>, Vec<Funnel>)> {
    context.progress.begin("comparing", states.len());
    let mut finder = ChainFinder { context, signal, funnels: Vec::new(), recent: Vec::new() };
    // The hardest cut goes first: its chain sets the depth, and its funnel serves most other cuts.
    if let Some(state) = states.iter().max_by_key(|state| hardness(state)) {
        finder.chain(state)?;
    }
    let chain = |state| context.progress.advance(1).and_then(|()| finder.chain(state));
    let chains = states.iter().map(chain).collect::<Result<_>>()?;

    let depth = finder.depth();
    let mut funnels = finder.funnels;
    for funnel in funnels.iter_mut().filter(|funnel| funnel.steps.len() < depth) {
        funnel.steps.push(funnel.fork[1]);
        funnel.steps.resize(depth, signal.fork[1]);
        funnel.fork = signal.fork;
    }
    Ok((chains, funnels))
}

/// How many bits wider than the gap the two sides are, together.
fn hardness(state: &State) -> i32 {
    let gap = Gap::new(state.sides);
    let bits = |side: Bound| (magnitude(side.width()) - magnitude(gap.size())).max(0);
    bits(gap.below) + bits(gap.above)
}

struct ChainFinder<'a> {
    context: &'a Context<'a>,
    signal: &'a Signal,
    funnels: Vec<Funnel>,
    /// Each funnel in each of its two orientations. The one last used comes first, because
    /// neighbouring cuts tend to fit the same funnel.
    recent: Vec<(usize, usize)>,
}

impl ChainFinder<'_> {
    fn depth(&self) -> usize {
        self.funnels.iter().map(|funnel| funnel.steps.len()).max().unwrap_or(0)
    }

    fn chain(&mut self, state: &State) -> Result<Chain> {
        for (place, &(funnel, below)) in self.recent.iter().enumerate() {
            self.context.progress.spend(10);
            let accepted = self.funnels[funnel].accepted;
            if let Some(first) = self.context.fit(state, [accepted[below], accepted[1 - below]]) {
                self.recent[..=place].rotate_right(1);
                return Ok(Chain { first, funnel, below });
            }
        }
        let context = self.context;
        let goal = |state: &State| fork(context, state, &self.signal.plateau);
        let Some(path) = context.search(state, self.depth() + 1, goal)? else {
            let [low, high] = Gap::new(state.sides).edges().map(print);
            return Err(failure!(
                Compare,
                "found no chain of neurons that tells {low} from {high}"
            ));
        };
        let (first, funnel) = (path.steps[0], self.funnels.len());
        let accepted = [0, 1].map(|side| context.sums(first, state, side));
        let narrow = Funnel { accepted, steps: path.steps[1..].to_vec(), fork: path.end };
        let accepted = context.activation.drive(|_| self.widest_accepted(&narrow))?;
        self.funnels.push(Funnel { accepted, ..narrow });
        self.recent.splice(..0, [(funnel, 0), (funnel, 1)]);
        Ok(Chain { first, funnel, below: 0 })
    }

    /// Moves the outer end of each accepted interval out as far as the funnel still works.
    fn widest_accepted(&self, funnel: &Funnel) -> [Bound; 2] {
        let (context, format) = (self.context, self.context.format);
        let widen = |side: usize| {
            let inner = funnel.accepted[side];
            let top = format.rank(format.top());
            let is_lower = inner.least < funnel.accepted[1 - side].least;
            let (start, end) = if is_lower { (inner.least, -top) } else { (inner.greatest, top) };
            let reaching = |rank| inner.hull(Bound::of(format.at_rank(rank)));
            let works = |rank| {
                let entered = context.activate(reaching(rank));
                let last =
                    funnel.steps.iter().fold(entered, |values, &step| context.apply(step, values?));
                let outcome = |step| context.apply(step, last?)?.point();
                outcome(funnel.fork[side]) == Some(self.signal.level)
                    && outcome(funnel.fork[1 - side]) == Some(0.0)
            };
            reaching(furthest(format.rank(start), end, works))
        };
        [0, 1].map(widen)
    }
}
