//! Chains that return zero for some values of a feature, and a level for all of its others.

use exactnet_base::Result;
use exactnet_float::Bound;

use super::isolate::Split;
use super::step_table::{Code, Codes, StepTable, UNUSABLE};
use crate::context::Affine;
use crate::failure;

/// The end of a chain, with all the values that it takes to zero and to the level.
struct Funnel {
    steps: Vec<usize>,
    accepted: Split,
}

/// The level, and a chain for each split. All have one length.
pub fn signals(table: &StepTable, splits: &[Split]) -> Result<(f64, Vec<Vec<Affine>>)> {
    let context = table.context;
    let with_keeper = |level: f64| {
        let ends = [0.0, level].map(|value| table.code(value));
        Some((level, ends, table.join(ends, ends)?))
    };
    let Some((level, ends, keeper)) =
        context.levels().filter_map(Bound::point).find_map(with_keeper)
    else {
        return Err(failure!(Compare, "found no neuron that passes on both zero and a level"));
    };
    let search = |split: Split| -> Result<Option<Funnel>> {
        Ok(table.isolate(split, |pair| table.join(pair, ends))?.map(|(mut steps, last)| {
            steps.push(last);
            let leads_to = |end: Code, image: &[Code; 2]| {
                let start = Codes::from_iter([*image]);
                let last = steps.iter().try_fold(start, |values, &step| table.apply(step, values));
                last == Some(Codes::from_iter([[end; 2]]))
            };
            let all = (0..table.values.len()).map(|code| [code as Code; 2]);
            let accepted =
                ends.map(|end| all.clone().filter(|image| leads_to(end, image)).collect());
            Funnel { steps, accepted }
        }))
    };

    // Subtracting a value sends that value alone to zero, so a funnel that singles out `σ(0)`
    // serves most splits.
    let mut funnels = Vec::new();
    let at_zero = table.activate(Bound::ZERO);
    if at_zero != UNUSABLE {
        let others =
            context.results().map(|y| table.code(y)).filter(|other| !at_zero.contains(other));
        funnels
            .extend(search([Codes::from_iter([at_zero]), others.map(|code| [code; 2]).collect()])?);
    }
    context.progress.begin("comparing", splits.len());
    let mut chains = Vec::new();
    for split in splits {
        context.progress.advance(1)?;
        let sides = split.map(|side| side.iter().collect::<Vec<_>>());
        let enter = |Funnel { steps, accepted }: &Funnel| {
            let fits = |&step: &usize| {
                sides.iter().zip(accepted).all(|(side, accepted)| {
                    side.iter()
                        .flat_map(|&value| table.images(value)[step])
                        .all(|code| accepted.has(code))
                })
            };
            Some([&[table.all().find(fits)?], &steps[..]].concat())
        };
        if let Some(chain) = funnels.iter().find_map(enter) {
            chains.push(chain);
            continue;
        }
        let Some(funnel) = search(*split)? else {
            let value = table.values[usize::from(sides[0][0])];
            return Err(failure!(Compare, "found no chain of neurons that singles out {value}"));
        };
        chains.push(funnel.steps.clone());
        funnels.push(funnel);
    }
    let depth = chains.iter().map(Vec::len).max().unwrap_or(0);
    let padded = |mut chain: Vec<usize>| {
        chain.resize(depth, keeper);
        chain.into_iter().map(|step| table.step(step)).collect()
    };
    Ok((level, chains.into_iter().map(padded).collect()))
}
