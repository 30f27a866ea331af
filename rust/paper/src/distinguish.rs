//! Distinguishability: each pair of a domain has a neuron that differs on it and stays in range.

use exactnet_activation::Activation;
use exactnet_base::{Progress, Result, Verdict, counted, exceed, reject};
use exactnet_construct::exhaustive::{
    Affine, Existence, Line, PairSearch, common_axis, rows_on_axis,
};
use exactnet_construct::{Feature, features, overflow_remark, show_pair};
use exactnet_float::{Bound, print};
use exactnet_graph::Table;
use exactnet_sum::Execution;

use crate::check::Cells;
use crate::{ActivationVerdict, Cover, Domain, Grounds};

/// A box whose layer would have more neurons gets none.
const MOST_NEURONS: usize = 1 << 22;

pub(crate) type Pair = [Vec<f64>; 2];

/// The evidence that a domain is distinguishable.
#[derive(Clone, Debug)]
pub enum Separator {
    /// Neurons that together distinguish all points, each with the input that it reads.
    Layer(Vec<(usize, Affine)>),
    /// A rule that gives each pair its neuron.
    Cover(Cover),
    /// Each interval of a box is distinguishable by itself.
    Axes,
}

/// Whether a domain is distinguishable. A refutation has a pair for which every weight and bias has
/// been ruled out, and an unknown verdict has its reason.
pub type Separation = Verdict<Separator, Pair, String>;

/// Fails if the activation is known only at samples, and so has no range over an interval.
pub fn require_ranges(activation: &Activation) -> Result<()> {
    if activation.is_sampled() {
        reject!("this needs the activation's range over intervals, and it is {activation}");
    }
    Ok(())
}

/// The question whether each two points of `domain` have a neuron that distinguishes them, and
/// whose results stay in `allowed` on the whole domain.
///
/// ```
/// # use exactnet_activation::{Activation, Function};
/// # use exactnet_base::Progress;
/// # use exactnet_float::Format;
/// # use exactnet_paper::{Distinguishability, Domain};
/// let (format, progress) = (Format::FLOAT8_E5M2, &Progress::default());
/// let activation = &Activation::correctly_rounded(Function::Relu, format, progress)?;
/// let domain = &Domain::interval(-1.0, 1.0, &format)?;
/// let question = Distinguishability { activation, domain, allowed: format.finite(), progress };
/// assert!(question.decide()?.is_proved());
/// # Ok::<(), exactnet_base::Error>(())
/// ```
pub struct Distinguishability<'a> {
    pub activation: &'a Activation,
    pub domain: &'a Domain,
    pub allowed: Bound,
    pub progress: &'a Progress,
}

impl Distinguishability<'_> {
    pub fn decide(&self) -> Result<Separation> {
        let Self { activation, domain, allowed, progress } = *self;
        require_ranges(activation)?;
        if let Some(pair) = self.refute_innermost()? {
            return Ok(Verdict::Refuted(pair));
        }
        if matches!(domain, Domain::Box(_)) {
            return self.decide_by_axes();
        }
        let pair = match domain.listed(activation.format())? {
            Some(table) => match features(&table, activation, allowed, progress)? {
                Ok(features) => return self.checked(&table, &features),
                Err(pair) => pair.rows.map(|row| table.inputs.row(row).to_vec()),
            },
            None => match Cover::of_pairs(activation, domain.hull(), allowed, progress)? {
                Ok(cover) => return Ok(Verdict::Proved(Separator::Cover(cover))),
                Err(pair) => pair.map(|x| vec![x]),
            },
        };
        Ok(if self.rules_out(&pair)? {
            Verdict::Refuted(pair)
        } else {
            Verdict::Unknown(self.none_found(&pair))
        })
    }

    /// Two points of a box differ on some axis, and a neuron that reads only that one serves them.
    fn decide_by_axes(&self) -> Result<Separation> {
        let (mut layer, mut doubt) = (Some(Vec::new()), None);
        for (domain, axes) in self.domain.factors() {
            match (Distinguishability { domain: &domain, ..*self }).decide()? {
                Verdict::Proved(Separator::Layer(own)) => {
                    layer = layer.filter(|it| it.len() + axes.len() * own.len() <= MOST_NEURONS);
                    let copies =
                        axes.iter().flat_map(|&axis| own.iter().map(move |it| (axis, it.1)));
                    if let Some(layer) = &mut layer {
                        layer.extend(copies);
                    }
                }
                Verdict::Proved(_) => layer = None,
                Verdict::Refuted(pair) => {
                    let pair = pair.map(|x| self.domain.point_on(axes[0], x[0]));
                    if self.rules_out(&pair)? {
                        return Ok(Verdict::Refuted(pair));
                    }
                    doubt = Some(self.none_found(&pair));
                }
                Verdict::Unknown(reason) => doubt = Some(reason),
            }
        }
        let proof = || Verdict::Proved(layer.map_or(Separator::Axes, Separator::Layer));
        Ok(doubt.map_or_else(proof, Verdict::Unknown))
    }

    fn checked(&self, table: &Table, features: &[Feature]) -> Result<Separation> {
        let cells = Cells { table, features, progress: self.progress };
        if !(cells.enclose(self.activation, self.allowed)? && cells.distinguish()) {
            return Ok(Verdict::Unknown("the neurons that were found failed their check".into()));
        }
        let neurons = features.iter().map(|feature| (feature.axis, feature.step));
        Ok(Verdict::Proved(Separator::Layer(neurons.collect())))
    }

    /// The answer of [`Self::decide`], in words.
    pub fn explain(&self, separation: &Separation) -> Result<ActivationVerdict> {
        let what = match separation {
            Verdict::Proved(Separator::Layer(neurons)) => {
                &format!("a layer of {} distinguishes every pair", counted(neurons.len(), "neuron"))
            }
            Verdict::Proved(Separator::Cover(_) | Separator::Axes) => {
                "some neuron distinguishes each pair"
            }
            Verdict::Refuted(pair) => {
                return self.refutation(pair.clone(), self.no_neuron(pair)).map(Verdict::Refuted);
            }
            Verdict::Unknown(reason) => return Ok(Verdict::Unknown(Grounds::new(reason))),
        };
        let reason = format!("{what} in {} {}", self.domain, self.show_range());
        Ok(Verdict::Proved(Grounds::new(reason)))
    }

    /// A neuron for two values of a one-dimensional domain, or `None` if there is none.
    pub fn separating_neuron(&self, pair: [f64; 2]) -> Result<Option<Affine>> {
        let (domain, line) = (self.domain, self.domain.projection(0));
        if domain.dimension() != 1 {
            reject!(
                "the domain has {} dimensions, but this search supports only one",
                domain.dimension()
            );
        }
        for x in pair {
            self.activation.format().require(x, || "an input of the pair".to_owned())?;
            if !line.includes(x) {
                reject!("{} is not a point of the domain, {domain}", print(x));
            }
        }
        if pair[0] == pair[1] {
            return Ok(None);
        }
        match self.search(&line, pair)? {
            Verdict::Proved(neuron) => Ok(Some(neuron)),
            Verdict::Refuted(()) => Ok(None),
            Verdict::Unknown(()) => {
                exceed!("no neuron was found, but the search could not prove that none exists")
            }
        }
    }

    fn search(&self, line: &Line, pair: [f64; 2]) -> Result<Existence> {
        let Self { activation, allowed, progress, .. } = *self;
        let execution = &Execution::default();
        PairSearch { activation, execution, limits: &[(line, allowed)], progress }
            .run(pair, |_| true)
    }

    /// The pair nearest to zero, if it is ruled out. Most domains that fail do so there, and that
    /// pair is also the quickest to decide.
    pub(crate) fn refute_innermost(&self) -> Result<Option<Pair>> {
        for (line, axes) in self.domain.factors().iter().filter(|it| it.0.dimension() == 1) {
            let Some(pair) = line.projection(0).innermost_pair() else { continue };
            let pair = pair.map(|x| self.domain.point_on(axes[0], x));
            if self.rules_out(&pair)? {
                return Ok(Some(pair));
            }
        }
        Ok(None)
    }

    /// Whether no neuron distinguishes the pair. This is shown only for a pair on one axis through
    /// the origin, because elsewhere a neuron can mix coordinates.
    pub(crate) fn rules_out(&self, [a, b]: &Pair) -> Result<bool> {
        let Some(axis) = common_axis([a, b]) else { return Ok(false) };
        let line = match self.domain {
            Domain::Interval(_) | Domain::Box(_) => self.domain.projection(axis),
            Domain::Points(table) => {
                let points = rows_on_axis(table, axis).map(|row| table.inputs.row(row)[axis]);
                Line::of_points(points).expect("the pair is on the axis")
            }
        };
        Ok(self.search(&line, [a[axis], b[axis]])? == Verdict::Refuted(()))
    }

    /// The grounds for a pair that has been ruled out.
    pub(crate) fn refutation(&self, pair: Pair, reason: String) -> Result<Grounds> {
        let stands =
            |activation: &Activation| Distinguishability { activation, ..*self }.rules_out(&pair);
        let reason = reason + &overflow_remark(self.activation, self.progress, stands)?;
        Ok(Grounds { pair: Some(pair), ..Grounds::new(reason) })
    }

    pub(crate) fn no_neuron(&self, pair: &Pair) -> String {
        format!("no neuron distinguishes {}", self.show_task(pair))
    }

    fn none_found(&self, pair: &Pair) -> String {
        let task = self.show_task(pair);
        format!("no neuron was found that distinguishes {task}, but one may exist")
    }

    fn show_task(&self, pair: &Pair) -> String {
        format!("{} {} on {}", show_pair(pair), self.show_range(), self.domain)
    }

    /// The allowed range of a neuron's results, as the end of a sentence.
    fn show_range(&self) -> String {
        let [least, greatest] = [self.allowed.least, self.allowed.greatest].map(print);
        match self.allowed {
            Bound { nan_possible: true, .. } => "whatever its results".to_owned(),
            Bound::NUMBERS => "without returning NaN".to_owned(),
            all if all == self.activation.format().finite() => "while staying finite".to_owned(),
            _ => format!("while staying within [{least}, {greatest}]"),
        }
    }
}
