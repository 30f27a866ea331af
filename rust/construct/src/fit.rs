//! Finding one step that takes each side of a state into a given interval.

use exactnet_float::{Bound, lowest_bit, power_of_two};

use crate::candidates::{Gap, magnitude};
use crate::context::{Affine, Context, State};
use crate::landmarks::Plateau;

impl Context<'_> {
    /// A step whose pre-activations on side `i` lie within `targets[i]`.
    pub fn fit(&self, state: &State, targets: [Bound; 2]) -> Option<Affine> {
        let sides = state.outline();
        let ascends = |pair: [Bound; 2]| pair[0].least < pair[1].least;
        let sign = if ascends(sides) == ascends(targets) { 1.0 } else { -1.0 };
        let from = Gap::new(if sign > 0.0 { sides } else { sides.map(|side| -side) });
        let to = Gap::new(targets);
        let ([from_low, from_high], [to_low, to_high]) = (from.edges(), to.edges());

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
        let mut steps = usable.flat_map(|weight| {
            let biases = [to_low - weight * from_low, to_high - weight * from_high];
            biases
                .into_iter()
                .flat_map(|bias| self.around(bias))
                .map(move |bias| Affine { weight: sign * weight, bias })
        });
        steps.find(|&step| (0..2).all(|side| targets[side].encloses(self.sums(step, state, side))))
    }

    /// Steps that take one side to zero and the other to one of the preferred levels.
    pub fn landings(&self, state: &State) -> impl Iterator<Item = Affine> {
        let levels = self.landmarks.levels.iter().take(6);
        levels.flat_map(move |level| [0, 1].map(|on| self.land(state, on, level))).flatten()
    }

    /// A step that gives the plateau's value on side `on`, and zero on the other.
    pub fn land(&self, state: &State, on: usize, level: &Plateau) -> Option<Affine> {
        self.landmarks.zeros.iter().find_map(|&zero| {
            let mut targets = [zero; 2];
            targets[on] = level.inputs;
            self.fit(state, targets)
        })
    }
}
