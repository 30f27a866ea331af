//! Finding one step that takes each side of a state into a given interval.

use exactnet_float::{Bound, lowest_bit, power_of_two};

use crate::candidates::{Gap, magnitude};
use crate::context::{Affine, Context, Source, State};
use crate::landmarks::Plateau;

/// How many weights [`Context::fit_closely`] tries.
const CLOSE_WEIGHTS: i64 = 256;

/// The gaps that a step must take one to the other, and the sign of its weight.
struct Fitting {
    sign: f64,
    from: Gap,
    to: Gap,
}

impl Fitting {
    fn new(state: &impl Source, targets: [Bound; 2]) -> Self {
        let sides = state.outline();
        let ascends = |pair: [Bound; 2]| pair[0].least < pair[1].least;
        let sign = if ascends(sides) == ascends(targets) { 1.0 } else { -1.0 };
        let from = Gap::new(if sign > 0.0 { sides } else { sides.map(|side| -side) });
        Self { sign, from, to: Gap::new(targets) }
    }

    /// The first step with one of these magnitudes that fits. Its bias aligns an edge of the gaps.
    fn first(
        &self,
        context: &Context,
        state: &impl Source,
        targets: [Bound; 2],
        weights: impl Iterator<Item = f64>,
    ) -> Option<Affine> {
        let (from, to) = (self.from.edges(), self.to.edges());
        let mut steps = weights.flat_map(|weight| {
            let biases = [0, 1].map(|edge| context.around(to[edge] - weight * from[edge]));
            biases
                .into_iter()
                .flatten()
                .map(move |bias| Affine { weight: self.sign * weight, bias })
        });
        steps.find(|&step| {
            (0..2).all(|side| targets[side].encloses(state.sums(context, step, side)))
        })
    }
}

impl Context<'_> {
    /// A step whose pre-activations on side `i` lie within `targets[i]`.
    pub fn fit(&self, state: &impl Source, targets: [Bound; 2]) -> Option<Affine> {
        let fitting @ Fitting { from, to, .. } = &Fitting::new(state, targets);
        let ratio = to.size() / from.size();
        let scale = magnitude(to.size()) - magnitude(from.size());
        let powers = [0, 1, 2, 3].map(|more| power_of_two(scale + more));
        let by_tie = || power_of_two(magnitude(to.size()) - 1 - lowest_bit(from.roundest()));
        // Half the weight can be enough, where rounding moves the gap's two edges apart.
        let last = [ratio, power_of_two(scale - 1)];
        let weights = powers.into_iter().chain(std::iter::once_with(by_tie)).chain(last);
        let usable = weights.flat_map(|weight| {
            let near = self.around(weight.max(self.format.least_positive()));
            near.into_iter().take(if weight == ratio { 3 } else { 1 })
        });
        fitting.first(self, state, targets, usable)
    }

    /// The same, where the targets leave so little room that the product must round favourably.
    /// It tries many weights, from the greatest that keeps the outer ends inside the targets down.
    pub fn fit_closely(&self, state: &State, targets: [Bound; 2]) -> Option<Affine> {
        let fitting @ Fitting { from, to, .. } = &Fitting::new(state, targets);
        let reaches = |it: &Gap| [it.below.width(), it.above.width()].map(|side| side + it.size());
        let room = reaches(to).into_iter().zip(reaches(from)).map(|(to, from)| to / from);
        let greatest = room.fold(2.0 * to.size() / from.size(), f64::min);
        // An odd stride varies the last bits, and this one covers about half a binade.
        let stride = ((1 << self.format.fraction_bits()) / (2 * CLOSE_WEIGHTS)) | 1;
        let top = self.format.rank(self.around(greatest)[0]);
        let ranks = (0..CLOSE_WEIGHTS).map(|it| top - it * stride).take_while(|&rank| rank > 0);
        self.progress.spend(CLOSE_WEIGHTS as usize);
        fitting.first(self, state, targets, ranks.map(|rank| self.format.at_rank(rank)))
    }

    /// Steps that take one side to zero and the other to one of the preferred levels.
    pub fn landings(&self, state: &State) -> impl Iterator<Item = Affine> {
        let levels = self.landmarks.levels.iter().take(6);
        levels.flat_map(move |level| [0, 1].map(|on| self.land(state, on, level))).flatten()
    }

    /// A step that returns the plateau's value on side `on`, and is off on the other.
    pub fn land(&self, state: &impl Source, on: usize, level: &Plateau) -> Option<Affine> {
        self.landmarks.offs.iter().find_map(|&off| {
            let mut targets = [off; 2];
            targets[on] = level.inputs;
            self.fit(state, targets)
        })
    }
}
