//! The least over a cube of the greatest of some affine functions, by the dual simplex method.

use exactnet_base::{Progress, Result};

const TOLERANCE: f64 = 1e-9;
/// The method may cycle, so it stops after this many pivots for each row and column.
const MOST_PIVOTS: usize = 8;

pub struct Minimax {
    pub value: f64,
    /// Where it is reached. Each coordinate is from −1 to 1.
    pub point: Vec<f64>,
    /// The mean of the functions with these weights is nowhere below it.
    pub weights: Vec<f64>,
}

/// A coordinate, or by how much a function is below the greatest.
#[derive(Clone, Copy)]
struct Variable {
    number: usize,
    value: f64,
    ends: [f64; 2],
}

/// Each function has a slope for each coordinate, and then its offset. There is at least one.
pub fn minimax(functions: &[Vec<f64>], progress: &Progress) -> Result<Minimax> {
    let (first, count) = (&functions[0], functions[0].len() - 1);
    let slack =
        |index, value| Variable { number: count + index, value, ends: [0.0, f64::INFINITY] };
    // It starts where the first function is least. The free variables are those at an end.
    let corner =
        |number: usize| Variable { number, value: -first[number].signum(), ends: [-1.0, 1.0] };
    let mut free = Vec::from_iter((0..count).map(corner).chain([slack(0, 0.0)]));
    let at = |function: &[f64]| {
        function[count] + (0..count).map(|it| function[it] * free[it].value).sum::<f64>()
    };
    let others = functions.iter().enumerate().skip(1);
    let mut basic = Vec::from_iter(others.map(|(index, it)| slack(index, at(first) - at(it))));
    // How the basic variables, and the greatest function, change with the free ones.
    let row =
        |own: &Vec<f64>| Vec::from_iter((0..count).map(|it| first[it] - own[it]).chain([1.0]));
    let mut rows = Vec::from_iter(functions[1..].iter().map(row));
    let mut costs = [&first[..count], &[1.0]].concat();

    for _ in 0..MOST_PIVOTS * (count + functions.len()) {
        progress.check()?;
        let lack = |it: &Variable| it.value.clamp(it.ends[0], it.ends[1]) - it.value;
        let worst =
            basic.iter().map(lack).enumerate().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        let Some((leaving, lack)) = worst.filter(|it| it.1.abs() > TOLERANCE) else { break };
        let mut pivots = std::mem::take(&mut rows[leaving]);
        let helps = |&it: &usize| {
            let inwards = if free[it].value > free[it].ends[0] { -1.0 } else { 1.0 };
            inwards * pivots[it] * lack.signum() > TOLERANCE
        };
        let price = |&it: &usize| (costs[it] / pivots[it]).abs();
        let cheapest = (0..=count).filter(helps).min_by(|a, b| price(a).total_cmp(&price(b)));
        let Some(entering) = cheapest else { break };

        let (pivot, Variable { value, ends, .. }) = (pivots[entering], basic[leaving]);
        basic[leaving].value = value.clamp(ends[0], ends[1]);
        free[entering].value += lack / pivot;
        for (variable, row) in basic.iter_mut().zip(&rows) {
            variable.value += row.get(entering).map_or(0.0, |slope| slope * lack / pivot);
        }
        std::mem::swap(&mut basic[leaving], &mut free[entering]);
        pivots[entering] = -1.0;
        pivots.iter_mut().for_each(|it| *it /= -pivot);
        for row in rows.iter_mut().chain([&mut costs]).filter(|it| !it.is_empty()) {
            let factor = std::mem::take(&mut row[entering]);
            row.iter_mut().zip(&pivots).for_each(|(all, own)| *all += factor * own);
        }
        rows[leaving] = pivots;
    }

    let slack_of_first = basic.iter().find(|it| it.number == count).map_or(0.0, |it| it.value);
    let (mut point, mut weights) = (vec![0.0; count], vec![0.0; functions.len()]);
    for it in basic.iter().chain(&free).filter(|it| it.number < count) {
        point[it.number] = it.value.clamp(-1.0, 1.0);
    }
    for (it, cost) in free.iter().zip(costs).filter(|(it, _)| it.number >= count) {
        weights[it.number - count] = cost.max(0.0);
    }
    let value =
        first[count] + slack_of_first + first.iter().zip(&point).map(|(a, x)| a * x).sum::<f64>();
    Ok(Minimax { value, point, weights })
}
