//! The inputs at which the activation is zero, constant or a power of two. Range queries alone
//! find them, so they are found in the same way for every activation.

use exactnet_activation::Activation;
use exactnet_float::{Bound, exponent_of, furthest, lowest_bit};

/// Magnitudes worth having as a signal's level, best first.
const LEVELS: [f64; 6] = [1.0, 2.0, 0.5, 4.0, 0.25, 16.0];
/// More magnitudes, for a band whose members agree only far out.
const FAR_LEVELS: [f64; 4] = [32.0, 64.0, 128.0, 256.0];
/// A set of levels is kept as a bit mask.
const MOST_LEVELS: usize = 64;
/// Inputs at which to look for a level, for a band whose members agree at no other landmark.
pub const PROBES: [f64; 2] = [1.0, 2.0];

/// A run of inputs, with its results. They are one value, unless it is a *rough* level: an input at
/// which the members of a band differ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plateau {
    pub inputs: Bound,
    pub results: Bound,
}

impl Plateau {
    /// The middle of the results.
    pub fn value(&self) -> f64 {
        self.results.least.midpoint(self.results.greatest)
    }
}

#[derive(Clone)]
pub struct Landmarks {
    /// The value of a neuron that is off. It is zero, if the activation has a zero.
    pub off: f64,
    /// Runs with that value, the longest first.
    pub offs: Vec<Bound>,
    /// Runs with other finite values, in the order of preference of [`LEVELS`].
    pub levels: Vec<Plateau>,
    /// Pre-activations onto which a search tries to move a gap: edges of plateaus and powers of two.
    pub anchors: Vec<f64>,
}

impl Landmarks {
    pub fn find(activation: &Activation) -> Self {
        let format = activation.format();
        let crossings = |sizes: &[f64]| {
            let values = sizes.iter().copied().chain(sizes.iter().map(|size| -size));
            let ranks = values.flat_map(|y| [1, -1].map(|way| crossing(activation, y, way)));
            Vec::from_iter(ranks.flatten().flatten())
        };
        let ranks = |inputs: &[f64]| {
            Vec::from_iter(inputs.iter().filter(|&&x| format.holds(x)).map(|&x| format.rank(x)))
        };
        let mut plateaus: Vec<Plateau> = Vec::new();
        let add = |plateaus: &mut Vec<Plateau>, ranks: Vec<i64>| {
            for rank in ranks {
                plateaus.extend(plateau(activation, rank).filter(|new| !plateaus.contains(new)));
            }
        };
        let ends = vec![0, format.greatest_rank(), -format.greatest_rank()];
        add(&mut plateaus, [crossings(&LEVELS), crossings(&[0.0]), ends].concat());
        if !plateaus.iter().any(|run| run.value().abs() == 1.0) {
            let peak = activation.range(format.finite()).magnitude();
            let far = [crossings(&FAR_LEVELS), crossings(&[peak]), ranks(&FAR_LEVELS)];
            add(&mut plateaus, far.concat());
        }
        if plateaus.iter().all(|run| run.value() == 0.0) {
            add(&mut plateaus, ranks(&PROBES));
        }
        let preference = |run: &Plateau| {
            let mut wanted = LEVELS.iter().chain(&FAR_LEVELS);
            wanted.position(|&level| level == run.value().abs()).unwrap_or(usize::MAX)
        };
        let mut levels = plateaus.clone();
        levels.sort_by_key(preference);
        let rough = crossings(&[1.0]).first().map(|&rank| {
            let inputs = format.span_of_ranks(rank, rank);
            Plateau { inputs, results: activation.range(inputs) }
        });
        levels.extend(rough.filter(|it| it.results.is_finite() && !it.results.is_single()));
        levels.extend(odd_levels(activation, &levels));
        levels.truncate(MOST_LEVELS);

        let is_notable = |run: &&Plateau| {
            run.inputs.width() > format.greatest() / 2.0
                || [0.0, 0.25, 0.5, 1.0].contains(&run.value().abs())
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
        Self { off: 0.0, offs: Vec::new(), levels, anchors }.with_off(0.0)
    }

    /// The same, where one of the levels means that a neuron is off.
    pub fn with_off(mut self, off: f64) -> Self {
        let runs = self.levels.extract_if(.., |run| run.results == Bound::of(off));
        let mut offs: Vec<Bound> = runs.map(|run| run.inputs).collect();
        offs.sort_by(|a, b| b.width().total_cmp(&a.width()));
        Self { off, offs, ..self }
    }

    /// Levels alone, without the inputs that produce them.
    pub fn of_results(results: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = results.filter(|&y| y != 0.0).collect();
        // A weight scales a level to more targets if the level has few digits and lies near 1.
        let awkwardness =
            |&y: &f64| (exponent_of(y) - lowest_bit(y) + exponent_of(y).abs(), y.to_bits());
        values.sort_by_key(awkwardness);
        values.dedup();
        let level = |value| Plateau { inputs: Bound::EMPTY, results: Bound::of(value) };
        let levels = values.into_iter().take(MOST_LEVELS).map(level);
        Self { off: 0.0, offs: Vec::new(), levels: levels.collect(), anchors: Vec::new() }
    }
}

/// Where the best level is a large power of two, the odd numbers up to half as much again. They
/// supply the last bits of a tiny target, which no weight can scale that level down to.
fn odd_levels(activation: &Activation, levels: &[Plateau]) -> Vec<Plateau> {
    let is_far = |size: &f64| FAR_LEVELS[..3].contains(size);
    let best = levels.iter().find(|run| run.value() != 0.0);
    let Some(far) = best.map(Plateau::value).filter(is_far) else { return Vec::new() };
    let odd = (1..far as u32 / 2).step_by(2).map(|more| far + f64::from(more));
    let format = activation.format();
    let run = |x| plateau(activation, format.rank(x)).filter(|run| run.value() == x);
    odd.filter(|&x| format.holds(x)).filter_map(run).collect()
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
    Some(Plateau { inputs: format.span_of_ranks(first, last), results: Bound::of(value) })
}
