//! Looking for inputs that come near to a violation: by sampling, and by walking against the slope.

use exactnet_base::{Random, Result};
use exactnet_float::Bound;
use exactnet_float::simd::Backend;
use exactnet_graph::Matrix;
use exactnet_prove::{Leftover, Part, Scout, Sighting, Subject, evaluate, middle, nearest_within};

use crate::affordable_runs;
use crate::slopes::{plainest_allowance, slopes};

/// Each round draws up to this many points from the whole boxes.
const DRAWS: usize = 1024;
/// A local search walks from up to this many of the best samples, in so many moves.
const WALKS: usize = 64;
/// The first round's draws make about this many products, and so do its walks. Later ones make more.
const FIRST_PRODUCTS: usize = 1 << 25;
/// It walks from fewer where their runs would have more values than this.
const MOST_TRACED: usize = 1 << 24;
const MOVES: i32 = 24;
/// The first move, as a share of the box's width, and the factor by which each next is shorter.
const FIRST_MOVE: f64 = 0.25;
const SHRINKING: f64 = 0.8;
/// Of a round's samples, at most this many are tried under other executions.
const SUSPECTS: usize = 4;

/// It runs the network under the plainest plan.
pub struct Sampler<'a> {
    subject: Subject<'a>,
    random: Random,
    rounds: usize,
    /// The least distance from a violation that a sample has had.
    nearest: f64,
}

struct Sample<'p, 'a> {
    part: &'p Part<'a>,
    point: Vec<f64>,
    distance: f64,
}

impl Scout for Sampler<'_> {
    /// An open part's distance goes by its middle and its corner. The suspects come nearer to a
    /// violation than any point before them.
    fn look<'c>(&mut self, wholes: &[Part<'c>], open: &[Leftover<'c>]) -> Result<Sighting> {
        if open.is_empty() {
            return Ok(Default::default());
        }
        self.rounds += 1;
        let network = self.subject.network;
        let mut places = Vec::new();
        for Leftover { part, corner } in open {
            places.extend([(part, middle(&part.inputs, network.format())), (part, corner.clone())]);
        }
        let runs = (self.rounds * (FIRST_PRODUCTS / network.work().max(1) + 1))
            .min(affordable_runs(network));
        for _ in 0..DRAWS.min(runs) {
            let whole = &wholes[self.random.below(wholes.len())];
            places.push((whole, whole.inputs.iter().map(|&range| self.drawn(range)).collect()));
        }
        let mut samples = self.measured(places)?;
        let distances = samples
            .chunks(2)
            .take(open.len())
            .map(|two| two[0].distance.min(two[1].distance))
            .collect();

        let by_distance = |a: &Sample, b: &Sample| a.distance.total_cmp(&b.distance);
        samples.sort_by(by_distance);
        samples.dedup_by(|a, b| a.point == b.point && a.part.origin == b.part.origin);
        let walks = (runs / MOVES as usize).min(MOST_TRACED / network.graph().size());
        samples.truncate(walks.clamp(1, WALKS));
        // A local search costs about as much as a round, so it comes ever more rarely.
        if self.rounds.is_power_of_two() {
            self.descend(&mut samples)?;
            samples.sort_by(by_distance);
        }
        let record = self.nearest.max(f64::MIN_POSITIVE);
        self.nearest = self.nearest.min(samples[0].distance);
        let suspects = samples.iter().take(SUSPECTS).filter(|sample| sample.distance < record);
        Ok(Sighting {
            distances,
            suspects: suspects.map(|it| (it.part.origin, it.point.clone())).collect(),
        })
    }
}

impl<'a> Sampler<'a> {
    pub fn new(subject: Subject<'a>) -> Self {
        Self { subject, random: Random::new(0), rounds: 0, nearest: f64::INFINITY }
    }

    /// Half of the draws are an end, since a ReLU network's extremes often lie on faces of a box.
    fn drawn(&mut self, range: Bound) -> f64 {
        let share = (2.0 * self.random.fraction() - 0.5).clamp(0.0, 1.0);
        let x = (1.0 - share) * range.least + share * range.greatest;
        nearest_within(range, x, self.subject.network.format())
    }

    fn measured<'p, 'c>(
        &self,
        places: Vec<(&'p Part<'c>, Vec<f64>)>,
    ) -> Result<Vec<Sample<'p, 'c>>> {
        let points = places.iter().flat_map(|(_, point)| point).copied().collect();
        let points = Matrix::new(points, self.subject.network.inputs())?;
        let Subject { network, scope, progress } = self.subject;
        let outputs =
            evaluate(network, &points, &scope.plainest(), 0, Backend::current(), progress)?;
        let sample = |(row, (part, point)): (u32, (&'p Part<'c>, Vec<f64>))| {
            self.subject.progress.check()?;
            Ok(Sample {
                distance: part.violation.distance(&point, outputs.row(row)).0,
                part,
                point,
            })
        };
        (0..).zip(places).map(sample).collect()
    }

    /// Replaces each sample by the best point on a walk against the slope, within its part.
    fn descend(&self, samples: &mut [Sample]) -> Result<()> {
        let network = self.subject.network;
        let ranges: Vec<Bound> = samples.iter().flat_map(|it| &it.part.inputs).copied().collect();
        let violations: Vec<_> = samples.iter().map(|it| &it.part.violation).collect();
        let starts = samples.iter().flat_map(|it| &it.point).copied().collect();
        let mut points = Matrix::new(starts, network.inputs())?;
        let allowance = plainest_allowance(self.subject)?;
        for count in 0..MOVES {
            if samples.iter().any(|it| it.distance < 0.0) {
                break;
            }
            let slopes = slopes(self.subject, &allowance, &points, &violations, 0)?;
            for ((row, best), distance) in (0..).zip(&mut *samples).zip(slopes.distances) {
                if distance < best.distance {
                    (best.point, best.distance) = (points.row(row).to_vec(), distance);
                }
            }
            let moved = |((&range, &x), &slope): ((&Bound, &f64), &f64)| {
                let share = FIRST_MOVE * SHRINKING.powi(count) * f64::from(slope != 0.0);
                // The width itself may overflow.
                let length = share * range.greatest - share * range.least;
                nearest_within(range, x - length.copysign(slope), network.format())
            };
            let all = ranges.iter().zip(points.values()).zip(&slopes.in_results[0]);
            points = Matrix::new(all.map(moved).collect(), network.inputs())?;
        }
        Ok(())
    }
}
