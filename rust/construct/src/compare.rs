//! Stage 3: for each cut, a chain of neurons that ends in exactly 0 on one side and one level on
//! the other.
//!
//! Few cuts need a search. After its first step, a chain that was found for one cut is a funnel,
//! which takes any other cut that one step can put into its mouth.

use exactnet_float::{Bound, furthest, print};
use exactnet_job::Result;

use crate::candidates::{Gap, magnitude};
use crate::failure;
use crate::landmarks::Plateau;
use crate::partition::{Cut, Leaf};
use crate::separate::Feature;
use crate::step::{State, Step, Workshop};

/// `fork[i]` gives the level on side `i`, and zero on the other.
type Fork = [Step; 2];

/// The level of a comparator that is on, and the steps that negate and that keep such a signal.
pub struct Signal {
    pub level: f64,
    plateau: Plateau,
    fork: Fork,
}

impl Signal {
    pub fn find(workshop: &Workshop) -> Result<Self> {
        if workshop.landmarks.zeros.is_empty() {
            return Err(failure(
                "compare",
                "found no input at which the activation is exactly zero",
            ));
        }
        let signal = |&plateau: &Plateau| {
            let state = State::new([Bound::ZERO, Bound::of(plateau.value)]);
            Some(Self { level: plateau.value, plateau, fork: fork(workshop, &state, &plateau)? })
        };
        let found = workshop.landmarks.levels.iter().find_map(signal);
        found.ok_or_else(|| {
            failure("compare", "found no value of the activation that can serve as a signal")
        })
    }
}

fn fork(workshop: &Workshop, state: &State, level: &Plateau) -> Option<Fork> {
    Some([workshop.land(state, 0, level)?, workshop.land(state, 1, level)?])
}

pub struct Funnel {
    /// Pre-activations that the rest of the chain is known to tell apart.
    mouth: [Bound; 2],
    pub steps: Vec<Step>,
    pub fork: Fork,
}

pub struct Chain {
    pub first: Step,
    pub funnel: usize,
    /// The side of the funnel that takes the values below the cut.
    pub below: usize,
}

/// A chain for each cut, ascending. All funnels have the same number of steps.
pub struct Comparators {
    pub cuts: Vec<Cut>,
    pub chains: Vec<Chain>,
    pub funnels: Vec<Funnel>,
}

pub fn compare(
    workshop: &Workshop,
    signal: &Signal,
    features: &[Feature],
    leaves: &[Leaf],
) -> Result<Comparators> {
    let mut cuts: Vec<Cut> =
        leaves.iter().flat_map(|leaf| &leaf.conditions).map(|condition| condition.cut).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let state_of = |cut: &Cut| {
        let (below, above) = features[cut.feature as usize].cells.split_at(cut.cell as usize + 1);
        State::new([below, above].map(|cells| cells[0].hull(cells[cells.len() - 1])))
    };
    let states: Vec<State> = cuts.iter().map(state_of).collect();
    let (chains, funnels) = chains(workshop, signal, &states)?;
    Ok(Comparators { cuts, chains, funnels })
}

/// A chain for each state, and the funnels that they share.
pub fn chains(
    workshop: &Workshop,
    signal: &Signal,
    states: &[State],
) -> Result<(Vec<Chain>, Vec<Funnel>)> {
    workshop.progress.begin("comparing", states.len());
    let mut library = Library { workshop, signal, funnels: Vec::new(), recent: Vec::new() };
    // The hardest cut sets the depth, and its funnel takes most others.
    if let Some(state) = states.iter().max_by_key(|state| hardness(state)) {
        library.chain(state)?;
    }
    let chain = |state| workshop.progress.advance(1).and_then(|()| library.chain(state));
    let chains = states.iter().map(chain).collect::<Result<_>>()?;

    let depth = library.depth();
    let mut funnels = library.funnels;
    for funnel in funnels.iter_mut().filter(|funnel| funnel.steps.len() < depth) {
        funnel.steps.push(funnel.fork[1]);
        funnel.steps.resize(depth, signal.fork[1]);
        funnel.fork = signal.fork;
    }
    Ok((chains, funnels))
}

fn hardness(state: &State) -> i32 {
    let gap = Gap::new(state.sides);
    let bits = |side: Bound| (magnitude(side.width()) - magnitude(gap.size())).max(0);
    bits(gap.below) + bits(gap.above)
}

struct Library<'a> {
    workshop: &'a Workshop<'a>,
    signal: &'a Signal,
    funnels: Vec<Funnel>,
    /// Each funnel with each of its sides, the last used first: neighbouring cuts are alike.
    recent: Vec<(usize, usize)>,
}

impl Library<'_> {
    fn depth(&self) -> usize {
        self.funnels.iter().map(|funnel| funnel.steps.len()).max().unwrap_or(0)
    }

    fn chain(&mut self, state: &State) -> Result<Chain> {
        for (place, &(funnel, below)) in self.recent.iter().enumerate() {
            let mouth = self.funnels[funnel].mouth;
            if let Some(first) = self.workshop.fit(state, [mouth[below], mouth[1 - below]]) {
                self.recent[..=place].rotate_right(1);
                return Ok(Chain { first, funnel, below });
            }
        }
        let workshop = self.workshop;
        let goal = |state: &State| fork(workshop, state, &self.signal.plateau);
        let Some(path) = workshop.search(state, self.depth() + 1, goal)? else {
            let [low, high] = Gap::new(state.sides).edges().map(print);
            return Err(failure(
                "compare",
                format!("found no chain of neurons that tells {low} from {high}"),
            ));
        };
        let (first, funnel) = (path.steps[0], self.funnels.len());
        let mouth = [0, 1].map(|side| workshop.sums(first, state, side));
        let narrow = Funnel { mouth, steps: path.steps[1..].to_vec(), fork: path.end };
        let mouth = workshop.activation.settled(|| self.widest_mouth(&narrow))?;
        self.funnels.push(Funnel { mouth, ..narrow });
        self.recent.splice(..0, [(funnel, 0), (funnel, 1)]);
        Ok(Chain { first, funnel, below: 0 })
    }

    /// Moves the far ends of the mouth out as far as the funnel still works.
    fn widest_mouth(&self, funnel: &Funnel) -> [Bound; 2] {
        let (workshop, format) = (self.workshop, self.workshop.format);
        let widen = |side: usize| {
            let inner = funnel.mouth[side];
            let top = format.rank(format.top());
            let is_lower = inner.least < funnel.mouth[1 - side].least;
            let (start, end) = if is_lower { (inner.least, -top) } else { (inner.greatest, top) };
            let reaching = |rank| inner.hull(Bound::of(format.at_rank(rank)));
            let works = |rank| {
                let entered = workshop.activate(reaching(rank));
                let last = funnel
                    .steps
                    .iter()
                    .fold(entered, |values, &step| workshop.apply(step, values?));
                let outcome = |step| workshop.apply(step, last?)?.point();
                outcome(funnel.fork[side]) == Some(self.signal.level)
                    && outcome(funnel.fork[1 - side]) == Some(0.0)
            };
            reaching(furthest(format.rank(start), end, works))
        };
        [0, 1].map(widen)
    }
}
