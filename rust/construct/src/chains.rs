//! Chains of steps that squeeze the two sides of a cut.
//!
//! Few cuts need a search. The steps of a chain after its first are kept as a *funnel*, with the
//! pre-activations that it accepts. Another cut then needs only a first step that lands in those.

use exactnet_base::Result;
use exactnet_float::{Bound, print};

use crate::candidates::Gap;
use crate::circuit::{Circuit, Node};
use crate::context::{Affine, Context, Source, State};
use crate::failure;
use crate::search::Path;

/// What all chains must lead to.
pub trait Ending: Sync {
    /// The neurons that finish a chain.
    type End: Copy + Send;

    /// Those that finish it from this state, if there are any.
    fn after(&self, context: &Context, state: &State) -> Option<Self::End>;
    /// Whether they also work for these values on one side.
    fn serves(&self, context: &Context, end: Self::End, side: usize, values: Bound) -> bool;
}

pub struct Funnel<End> {
    /// Pre-activations that the rest of the chain is known to distinguish.
    accepted: [Bound; 2],
    pub steps: Vec<Affine>,
    pub end: End,
}

pub struct Chain {
    pub first: Affine,
    pub funnel: usize,
    /// The side of the funnel that takes side 0 of the cut, which is the values below it.
    pub below: usize,
}

impl Chain {
    /// Adds the chain without its funnel's end, and returns the last neuron.
    pub(crate) fn add<End>(
        &self,
        circuit: &mut Circuit,
        source: Node,
        funnels: &[Funnel<End>],
    ) -> Node {
        let first = circuit.chain(source, &[self.first]);
        circuit.chain(first, &funnels[self.funnel].steps)
    }
}

pub struct ChainFinder<'a, E: Ending> {
    context: &'a Context<'a>,
    ending: &'a E,
    pub funnels: Vec<Funnel<E::End>>,
    /// Each funnel in each of its two orientations. The one last used comes first, because
    /// neighbouring cuts tend to fit the same funnel.
    recent: Vec<(usize, usize)>,
}

impl<'a, E: Ending> ChainFinder<'a, E> {
    pub fn new(context: &'a Context<'a>, ending: &'a E) -> Self {
        Self { context, ending, funnels: Vec::new(), recent: Vec::new() }
    }

    /// The most steps that a funnel has before its end.
    pub fn depth(&self) -> usize {
        self.funnels.iter().map(|funnel| funnel.steps.len()).max().unwrap_or(0)
    }

    /// A chain for a cut. `below` fixes its orientation, where only one will do.
    pub fn chain(&mut self, cut: &State, below: Option<usize>) -> Result<Chain> {
        let Self { context, ending, .. } = *self;
        let attempts = [false, true].into_iter().flat_map(|is_close| {
            self.recent.iter().enumerate().map(move |(place, &it)| (is_close, place, it))
        });
        let fit = |(is_close, place, (funnel, own)): (bool, usize, (usize, usize))| {
            below.is_none_or(|below| below == own).then_some(())?;
            context.progress.spend(10);
            let accepted = self.funnels[funnel].accepted;
            let targets = [accepted[own], accepted[1 - own]];
            let fit = if is_close { Context::fit_closely } else { Context::fit };
            Some((place, Chain { first: fit(context, cut, targets)?, funnel, below: own }))
        };
        if let Some((place, chain)) = { attempts }.find_map(fit) {
            self.recent[..=place].rotate_right(1);
            return Ok(chain);
        }
        let below = below.unwrap_or(0);
        let start = &State::new([cut.sides[below], cut.sides[1 - below]]);
        let goal = |state: &State| ending.after(context, state);
        let Some(path) = context.search(start, self.depth() + 1, goal)? else {
            let [low, high] = Gap::new(cut.sides).edges().map(print);
            return Err(failure!(
                Compare,
                "found no chain of neurons that distinguishes {low} from {high}"
            ));
        };
        let (first, funnel) = (path.steps[0], self.funnels.len());
        self.keep(start, path)?;
        Ok(Chain { first, funnel, below })
    }

    /// Makes a funnel of a path, with the widest pre-activations on which it still works.
    pub fn keep(&mut self, start: &State, Path { steps, end }: Path<E::End>) -> Result<()> {
        let (context, funnel) = (self.context, self.funnels.len());
        let works = |side, sums| {
            let apply = |values: Option<Bound>, &step| context.apply(step, values?);
            let last = steps[1..].iter().fold(context.activate(sums), apply);
            last.is_some_and(|values| self.ending.serves(context, end, side, values))
        };
        let narrow = [0, 1].map(|side| start.sums(context, steps[0], side));
        let accepted = context.activation.drive(|_| context.widen(narrow, works))?;
        self.funnels.push(Funnel { accepted, steps: steps[1..].to_vec(), end });
        self.recent.splice(..0, [(funnel, 0), (funnel, 1)]);
        Ok(())
    }
}
