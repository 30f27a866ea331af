//! Stage 2: thresholds on features that divide the points into leaves with one target each.

use exactnet_base::{Progress, Result};

use crate::flags::Flags;
use crate::points::Points;
use crate::separate::Feature;

/// The threshold just above a cell of a feature. No point's value lies on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cut {
    pub feature: u32,
    pub cell: u32,
}

/// Being on one side of a cut: 0 is below and 1 above.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Condition {
    pub cut: Cut,
    pub side: usize,
}

impl Condition {
    pub(crate) fn opposite(self) -> Self {
        Self { side: 1 - self.side, ..self }
    }
}

/// The points that meet all the conditions. They share the target of `point`.
pub struct Leaf {
    pub conditions: Vec<Condition>,
    pub point: u32,
}

struct Node {
    points: Vec<u32>,
    conditions: Vec<Condition>,
    /// The features before this one are constant on the points.
    first_varying: usize,
}

/// The leaves whose target is not zero. The others need no neurons.
pub fn partition(points: &Points, features: &[Feature], progress: &Progress) -> Result<Vec<Leaf>> {
    progress.begin("partitioning", points.all().len());
    let (mut leaves, flags) = (Vec::new(), Flags::new(features));
    let mut pending = runs(points, features);
    pending.reverse();
    while let Some(node) = pending.pop() {
        if !points.agree(&node.points) {
            pending.extend(split(node, points, features, &flags).into_iter().rev());
            progress.check()?;
            continue;
        }
        progress.advance(node.points.len())?;
        if !points.has_zero_target(node.points[0]) {
            leaves.push(Leaf { conditions: node.conditions, point: node.points[0] });
        }
    }
    Ok(leaves)
}

/// Divides the points, in their own order, wherever one cut parts all earlier from all later
/// ones. Two such conditions describe a run however many features there are.
fn runs(points: &Points, features: &[Feature]) -> Vec<Node> {
    let count = points.all().len();
    // What holds for exactly the points from each index on.
    let mut from: Vec<Option<Condition>> = vec![None; count];
    for (index, feature) in (0..).zip(features) {
        let mut later = vec![(u32::MAX, 0); count + 1];
        for (point, &cell) in feature.cell_of.iter().enumerate().rev() {
            later[point] = (later[point + 1].0.min(cell), later[point + 1].1.max(cell));
        }
        let (mut least, mut greatest) = (u32::MAX, 0);
        for point in 1..count {
            let cell = feature.cell_of[point - 1];
            (least, greatest) = (least.min(cell), greatest.max(cell));
            let condition = |cell, side| Condition { cut: Cut { feature: index, cell }, side };
            let rising = (greatest < later[point].0).then(|| condition(greatest, 1));
            let falling = (later[point].1 < least).then(|| condition(later[point].1, 0));
            from[point] = from[point].or(rising).or(falling);
        }
    }
    let mut nodes = vec![Node { points: vec![0], conditions: Vec::new(), first_varying: 0 }];
    for point in points.all().skip(1) {
        let run = nodes.last_mut().expect("there is a first run");
        match from[point as usize].filter(|_| !points.agree(&[point - 1, point])) {
            None => run.points.push(point),
            Some(condition) => {
                run.conditions.push(condition.opposite());
                nodes.push(Node {
                    points: vec![point],
                    conditions: vec![condition],
                    first_varying: 0,
                });
            }
        }
    }
    nodes
}

/// The first of the features that take the most values on the node.
fn most_varied(node: &Node, features: &[Feature], first_varying: usize) -> usize {
    let (mut best, mut most, mut cells) = (first_varying, 0, Vec::new());
    for (index, feature) in features.iter().enumerate().skip(first_varying) {
        if feature.cells.len().min(node.points.len()) > most {
            cells.clear();
            cells.extend(node.points.iter().map(|&point| feature.cell(point)));
            cells.sort_unstable();
            cells.dedup();
            if cells.len() > most {
                (best, most) = (index, cells.len());
            }
        }
    }
    best
}

/// Divides a node by the feature that takes the most values on it.
fn split(mut node: Node, points: &Points, features: &[Feature], flags: &Flags) -> Vec<Node> {
    let varies = |feature: &Feature| {
        node.points.iter().any(|&point| feature.cell(point) != feature.cell(node.points[0]))
    };
    let first_varying = (node.first_varying..features.len())
        .find(|&index| varies(&features[index]))
        .expect("features tell these points apart");
    let index = most_varied(&node, features, first_varying);
    let (index, feature) = (index as u32, &features[index]);

    let mut children: Vec<Node> = Vec::new();
    let mut previous: Option<&[u32]> = None;
    for part in feature.sort(&mut node.points) {
        let mut conditions = node.conditions.clone();
        if let Some((before, child)) = previous.replace(part).zip(children.last_mut()) {
            if points.agree(&[before[0], part[0]]) && points.agree(before) && points.agree(part) {
                child.points.extend(part);
                continue;
            }
            let above =
                Condition { cut: Cut { feature: index, cell: feature.cell(before[0]) }, side: 1 };
            tighten(&mut child.conditions, above.opposite(), flags);
            tighten(&mut conditions, above, flags);
        }
        children.push(Node { points: part.to_vec(), conditions, first_varying });
    }
    children
}

/// Adds a condition in place of those that it implies, such as the one on the same side of the same
/// feature.
fn tighten(conditions: &mut Vec<Condition>, new: Condition, flags: &Flags) {
    let is_looser = |old: Condition| (old.cut.feature, old.side) == (new.cut.feature, new.side);
    conditions.retain(|&old| !is_looser(old) && !flags.implies(new, old));
    conditions.push(new);
}

/// The most conditions that a leaf has.
pub fn fan_in(leaves: &[Leaf]) -> usize {
    leaves.iter().map(|leaf| leaf.conditions.len()).fold(1, usize::max)
}
