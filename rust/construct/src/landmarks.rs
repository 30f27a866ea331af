//! The inputs at which the activation is zero, constant or a power of two. Range queries alone
//! find them, so they are found in the same way for every activation.

use exactnet_activation::Activation;
use exactnet_float::{Bound, exponent_of, furthest, lowest_bit};

/// Magnitudes worth having as a signal's level, best first.
const LEVELS: [f64; 6] = [1.0, 2.0, 0.5, 4.0, 0.25, 16.0];

/// A run of inputs on which every member of the band gives one value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plateau {
    pub inputs: Bound,
    pub value: f64,
}

pub struct Landmarks {
    /// Runs that give zero, the longest first.
    pub zeros: Vec<Bound>,
    /// Runs that give other finite values, in the order of preference of [`LEVELS`].
    pub levels: Vec<Plateau>,
    /// Pre-activations onto which a search tries to move a gap: edges of plateaus and powers of two.
    pub anchors: Vec<f64>,
}

impl Landmarks {
    pub fn find(activation: &Activation) -> Self {
        let format = activation.format();
        let wanted = LEVELS.into_iter().chain(LEVELS.map(|level| -level)).chain([0.0]);
        let crossings = wanted
            .flat_map(|value| [1, -1].map(|direction| crossing(activation, value, direction)));
        let ends = [0, format.greatest_rank(), -format.greatest_rank()];
        let mut plateaus: Vec<Plateau> = Vec::new();
        for rank in crossings.flatten().flatten().chain(ends) {
            plateaus.extend(plateau(activation, rank).filter(|new| !plateaus.contains(new)));
        }

        let (zeros, mut levels): (Vec<_>, Vec<_>) =
            plateaus.iter().partition(|run| run.value == 0.0);
        let mut zeros: Vec<Bound> = zeros.into_iter().map(|run: Plateau| run.inputs).collect();
        zeros.sort_by(|a, b| b.width().total_cmp(&a.width()));
        levels.sort_by_key(|run| {
            LEVELS.iter().position(|&level| level == run.value.abs()).unwrap_or(LEVELS.len())
        });

        let is_notable = |run: &&Plateau| {
            run.inputs.width() > format.greatest() / 2.0
                || [0.0, 0.25, 0.5, 1.0].contains(&run.value.abs())
        };
        let edges = plateaus
            .iter()
            .filter(is_notable)
            .flat_map(|run| [run.inputs.least, run.inputs.greatest]);
        let powers =
            [0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0].into_iter().flat_map(|power| [power, -power]);
        let mut anchors: Vec<f64> =
            edges.chain(powers).chain([0.0]).filter(|x| x.abs() <= format.greatest()).collect();
        anchors.sort_by(f64::total_cmp);
        anchors.dedup();
        Self { zeros, levels, anchors }
    }

    /// Levels alone, without the inputs that give them. There are at most 64, since a set of levels
    /// is kept as a bit mask.
    pub fn of_results(results: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = results.filter(|&y| y != 0.0).collect();
        // A weight scales a level to more targets if the level has few digits and lies near 1.
        let awkwardness =
            |&y: &f64| (exponent_of(y) - lowest_bit(y) + exponent_of(y).abs(), y.to_bits());
        values.sort_by_key(awkwardness);
        values.dedup();
        let levels =
            values.into_iter().take(64).map(|value| Plateau { inputs: Bound::EMPTY, value });
        Self { zeros: Vec::new(), levels: levels.collect(), anchors: Vec::new() }
    }
}

/// The two ranks between which the activation first reaches `value`, going outwards from zero.
fn crossing(activation: &Activation, value: f64, direction: i64) -> Option<[i64; 2]> {
    let format = activation.format();
    let falls_short = |rank| !activation.range(format.span_of_ranks(0, rank)).includes(value);
    let end = direction * format.greatest_rank();
    let before = (falls_short(0) && !falls_short(end)).then(|| furthest(0, end, falls_short))?;
    Some([before + direction, before])
}

fn plateau(activation: &Activation, rank: i64) -> Option<Plateau> {
    let format = activation.format();
    let value_up_to = |end| activation.range(format.span_of_ranks(rank, end)).point();
    let value = value_up_to(rank).filter(|value| value.is_finite())?;
    let top = format.rank(format.top());
    let [first, last] =
        [-top, top].map(|end| furthest(rank, end, |end| value_up_to(end) == Some(value)));
    Some(Plateau { inputs: format.span_of_ranks(first, last), value })
}
