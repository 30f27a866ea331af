//! Features whose exact values divide the points into groups with one target each.

use exactnet_base::Result;

use super::isolate::Split;
use super::step_table::{Code, Image, StepTable, UNUSABLE};
use crate::points::Points;
use crate::{UnseparatedPair, distinct};

/// A feature is chosen by how many of this many pairs it splits.
const PAIRS: usize = 255;

pub struct Feature {
    pub axis: usize,
    pub step: usize,
    /// Its results at each point.
    images: Vec<Image>,
    /// For each value, the least of those that it is linked to by sharing points.
    classes: Vec<Code>,
}

impl Feature {
    fn new(axis: usize, step: usize, images: Vec<Image>) -> Self {
        let mut classes: Vec<Code> = (0..=Code::MAX).collect();
        for image in &images {
            let [a, b] = image.map(|code| classes[usize::from(code)]);
            if a != b {
                classes
                    .iter_mut()
                    .filter(|class| **class == a.max(b))
                    .for_each(|class| *class = a.min(b));
            }
        }
        Self { axis, step, images, classes }
    }

    fn class(&self, point: u32) -> Code {
        self.classes[usize::from(self.images[point as usize][0])]
    }

    /// The values of a class, and all its others.
    pub fn split(&self, class: Code) -> Split {
        let is_inside = |image: &Image| self.classes[usize::from(image[0])] == class;
        [true, false]
            .map(|side| self.images.iter().copied().filter(|it| is_inside(it) == side).collect())
    }
}

/// The points at which each of some features is in a given class.
pub struct Group {
    pub points: Vec<u32>,
    pub conditions: Vec<(usize, Code)>,
}

pub fn groups(table: &StepTable, points: &Points) -> Result<(Vec<Feature>, Vec<Group>)> {
    let code = |point, axis| table.code(points.at(point, axis).least);
    let usable_on = |axis| {
        let inputs = distinct(points.all().map(|point| code(point, axis)));
        let is_usable = |&step: &usize| inputs.iter().all(|&x| table.images(x)[step] != UNUSABLE);
        table.all().filter(is_usable).collect::<Vec<_>>()
    };
    let usable: Vec<_> = (0..points.table.inputs.columns()).map(usable_on).collect();

    let mut features = Vec::new();
    let mut groups = vec![Group { points: points.all().collect(), conditions: Vec::new() }];
    loop {
        table.context.progress.check()?;
        let neighbours = groups.iter().flat_map(|group| group.points.windows(2));
        let pairs: Vec<&[u32]> =
            neighbours.filter(|pair| !points.agree(pair)).take(PAIRS).collect();
        let Some(first) = pairs.first() else { return Ok((features, groups)) };
        let scored_on = |axis: usize| {
            let images = |pair: &[u32]| [0, 1].map(|i| table.images(code(pair[i], axis)));
            let mut scores = vec![0u8; table.all().len()];
            for [a, b] in pairs.iter().map(|pair| images(pair)) {
                scores
                    .iter_mut()
                    .zip(a.iter().zip(b))
                    .for_each(|(sum, (a, b))| *sum += u8::from(are_apart(*a, *b)));
            }
            let [a, b] = images(first);
            let splitting = usable[axis].iter().filter(|&&step| are_apart(a[step], b[step]));
            splitting.map(|&step| (scores[step], axis, step)).collect::<Vec<_>>()
        };
        let mut options: Vec<_> = (0..usable.len()).flat_map(scored_on).collect();
        options.sort_unstable();
        let mut options = options.into_iter().rev().map(|(_, axis, step)| {
            Feature::new(
                axis,
                step,
                points.all().map(|point| table.images(code(point, axis))[step]).collect(),
            )
        });
        let Some(feature) = options.find(|it| it.class(first[0]) != it.class(first[1])) else {
            return Err(UnseparatedPair { rows: [0, 1].map(|i| points.row(first[i])) }
                .failure(points.table));
        };
        let refine = |mut group: Group| {
            let value = |&point: &u32| feature.class(point);
            if points.agree(&group.points)
                || group.points.iter().all(|point| value(point) == value(&group.points[0]))
            {
                return vec![group];
            }
            group.points.sort_by_key(value);
            let part = |part: &[u32]| Group {
                points: part.to_vec(),
                conditions: [&group.conditions[..], &[(features.len(), value(&part[0]))]].concat(),
            };
            group.points.chunk_by(|a, b| value(a) == value(b)).map(part).collect()
        };
        groups = groups.into_iter().flat_map(refine).collect();
        features.push(feature);
    }
}

#[inline]
fn are_apart(a: Image, b: Image) -> bool {
    (a[0] != b[0]) & (a[0] != b[1]) & (a[1] != b[0]) & (a[1] != b[1])
}
