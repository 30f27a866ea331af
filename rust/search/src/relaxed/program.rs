//! A branch as a linear program. Gradient steps only come near to its optimum, which is not enough
//! once nothing is left to split, and they save little where the program is small.

use exactnet_base::Result;
use exactnet_prove::{Guess, Task};

use super::Model;
use super::lanes::{LANES, Lanes};
use super::minimax::{Minimax, minimax};

/// The most entries in a program's matrix: for any branch, and for one that cannot be split.
const FEW_ENTRIES: usize = 1 << 13;
const MOST_ENTRIES: usize = 1 << 22;
/// A violation may lie past an edge by about this share of its size.
const GIVE: f64 = 1e-6;

/// If the program has no violation, this replaces the guess by its dual solution. Otherwise it returns
/// the inputs of one. It does neither if the program is too large.
pub fn solve(model: &Model, task: &Task, guess: &mut Guess) -> Result<Option<Vec<f32>>> {
    let most = if guess.split.is_some() { FEW_ENTRIES } else { MOST_ENTRIES };
    let count = model.inputs.len() + model.bends.len();
    if task.objectives.is_empty() || (3 * model.bends.len() + task.objectives.len()) * count > most
    {
        return Ok(None);
    }
    let mut spans = Vec::from_iter(model.bends.iter().map(|it| it.whole()));
    task.splits.iter().for_each(|it| spans[it.bend] = [it.first, it.last]);
    let values = model.bends.iter().zip(&spans).map(|(bend, &span)| bend.range(span));
    let ranges = Vec::from_iter(model.inputs.iter().copied().chain(values));
    let (mut functions, bases) = affine_functions(model, task, &ranges);

    // A violation needs each objective to be at most zero, and so each edge around a bend's knots.
    let mut in_bases = Vec::new();
    for (number, (bend, &span)) in model.bends.iter().zip(&spans).enumerate() {
        let column = model.inputs.len() + number;
        let [middle, radius] = middle_and_radius(ranges[column]).map(f64::from);
        for [in_base, in_value, offset] in bend.edges(span).into_iter().map(|it| it.map(f64::from))
        {
            let mut edge = Vec::from_iter(bases[number].iter().map(|it| in_base * it));
            edge[column] += in_value * radius;
            edge[count] += in_value * middle + offset;
            functions.push(edge);
            in_bases.push((number, in_base));
        }
    }
    let size = |it: &Vec<f64>| it.iter().map(|it| it.abs()).sum::<f64>() + f64::MIN_POSITIVE;
    let sizes = Vec::from_iter(functions.iter().map(size));
    for (function, size) in functions.iter_mut().zip(&sizes) {
        function.iter_mut().for_each(|it| *it /= size);
    }
    let Minimax { value, mut point, weights } = minimax(&functions, model.progress)?;
    if value <= 0.0 {
        if guess.split.is_none() {
            // The edges leave no room here, so that point is only just a violation. With objectives that
            // are small and positive, the edges give way a little and the objectives decide.
            for objective in &mut functions[..task.objectives.len()] {
                objective[count] += 1.0;
                objective.iter_mut().for_each(|it| *it *= GIVE);
            }
            point = minimax(&functions, model.progress)?.point;
        }
        let input = |(&range, at): (&[f32; 2], f64)| {
            let [middle, radius] = middle_and_radius(range);
            middle + at as f32 * radius
        };
        return Ok(Some(model.inputs.iter().zip(point).map(input).collect()));
    }
    let mut weights = weights.iter().zip(sizes).map(|(weight, size)| weight / size);
    (guess.bound, guess.weights) = (value, weights.by_ref().take(task.objectives.len()).collect());
    guess.slopes.fill(0.0);
    for ((bend, in_base), weight) in in_bases.into_iter().zip(weights) {
        guess.slopes[bend] += (weight * in_base) as f32;
    }
    Ok(None)
}

fn middle_and_radius([low, high]: [f32; 2]) -> [f32; 2] {
    [low.midpoint(high), 0.5 * (high - low)]
}

/// The objectives and the bends' bases. Each has a slope in every input and every bend's value, as
/// those go through their ranges from −1 to 1, and then an offset.
fn affine_functions(
    model: &Model,
    task: &Task,
    ranges: &[[f32; 2]],
) -> (Vec<Vec<f64>>, Vec<Vec<f64>>) {
    let (count, mut values) = (ranges.len(), vec![Lanes::ZERO; model.units.len()]);
    let mut objectives = vec![Vec::new(); task.objectives.len()];
    let mut bases = vec![Vec::new(); model.bends.len()];
    for first in (0..=count).step_by(LANES) {
        let only = |column: usize| Lanes::each(|lane| f32::from(first + lane == column));
        let constant = only(count);
        let variable = |column: usize| {
            let [middle, radius] = middle_and_radius(ranges[column]);
            only(column) * radius + constant * middle
        };
        let keep = |row: &mut Vec<f64>, lanes: Lanes| {
            row.extend(lanes.0.into_iter().take(count + 1 - first).map(f64::from));
        };
        for (index, unit) in model.units.iter().enumerate() {
            let (base, [slope, offset]) = (unit.base(&values), unit.middle());
            values[index] = match unit.bend {
                Some(number) => {
                    keep(&mut bases[number], base);
                    variable(model.inputs.len() + number)
                }
                None if index < model.inputs.len() => variable(index),
                None => base * slope + constant * offset,
            };
        }
        for (row, objective) in objectives.iter_mut().zip(task.objectives) {
            let terms = objective.terms.iter().map(|&(unit, it)| values[unit] * it as f32);
            keep(row, terms.fold(constant * objective.offset as f32, |sum, it| sum + it));
        }
    }
    (objectives, bases)
}
