//! A tile that runs on a matrix engine.
//!
//! Trials with ever more terms rule out the engines one by one. If a trial rules out all that are
//! left, the kernel has begun a new block within its terms.

use std::num::NonZeroUsize;

use exactnet_base::Result;
use exactnet_float::{Datapath, Engine, Format, Rounding};
use exactnet_sum::{Execution, Order};

use super::trials::Trials;
use super::{TileSearch, splits};

const TRIALS: u64 = 32;
/// Engines that the short trials cannot distinguish mostly agree on long ones too.
const MOST_FINALISTS: usize = 16;
const MOST_SIZES: usize = 512;

/// The engines that replay trials of `explained` terms, each with its accumulator.
struct Survivors {
    engines: Vec<(Engine, Format)>,
    explained: usize,
    /// The terms of the next trials.
    terms: usize,
}

impl TileSearch<'_, '_, '_> {
    pub(super) fn by_engine(&mut self) -> Result<Option<Execution>> {
        let [_, k, n] = self.black_box.signature.shape;
        let mut last = Survivors { engines: self.every_engine(), explained: 0, terms: k.min(3) };
        // A float16 accumulator can pass for split-K for a few steps. It then outlasts the engine
        // with a float32 accumulator that computes those blocks.
        let mut last_in_float32 = None;
        let has_float32 =
            |engines: &[(Engine, Format)]| engines.iter().any(|it| it.1 == Format::FLOAT32);
        while last.explained < k {
            let (element, terms) = (self.row * n + self.columns[0], last.terms);
            let trials = Trials::of_first_terms(self.black_box, element, terms, TRIALS)?;
            let replays = |&candidate: &_| trials.replay_under(&self.on(candidate), terms);
            let engines: Vec<_> = last.engines.iter().copied().filter(replays).collect();
            if engines.is_empty() {
                break;
            }
            if has_float32(&last.engines) && !has_float32(&engines) {
                last_in_float32 = Some(last);
            }
            last = Survivors { engines, explained: terms, terms: k.min(terms + terms.div_ceil(2)) };
        }
        let stages = [last].into_iter().chain(last_in_float32).filter(|it| it.explained > 0);
        stages.map(|it| self.first_of(it)).find_map(Result::transpose).transpose()
    }

    /// The first that replays the tile's trials, in one chain or in blocks that end where it failed.
    fn first_of(
        &self,
        Survivors { engines, explained, terms }: Survivors,
    ) -> Result<Option<Execution>> {
        let k = self.black_box.signature.shape[1];
        for &candidate in engines.iter().take(MOST_FINALISTS) {
            // A trial can miss a split near its end. It can also show one that lies within a step
            // beyond its end, since no further step cuts the sum there. Round sizes are the likelier.
            let precision = self.on(candidate).precision(&self.black_box.signature.format)?;
            let beyond = terms + precision.stepper().datapath.block_size as usize;
            let mut sizes: Vec<usize> = (explained.div_ceil(2)..beyond.min(k)).collect();
            sizes.sort_by_key(|size| std::cmp::Reverse(size.trailing_zeros()));
            sizes.truncate(MOST_SIZES);
            let whole = self
                .bias_positions()
                .iter()
                .map(|&bias_position| Execution { bias_position, ..self.on(candidate) });
            let split = sizes
                .iter()
                .flat_map(|&size| whole.clone().flat_map(move |it| in_blocks(&it, size)));
            if let Some(found) = self.trials.first_to_replay(whole.clone().chain(split), 0)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn on(&self, (engine, accumulator): (Engine, Format)) -> Execution {
        // An engine cuts float32 to TF32 by itself.
        let is_cut =
            self.base.operands == Some(Format::TF32) && self.base.rounding == Rounding::TowardZero;
        let base = if is_cut { Execution::default() } else { self.base.clone() };
        Execution { engine: Some(engine), accumulator: Some(accumulator), ..base }
    }

    /// Every engine with each of its accumulators. The named ones come first, and then those most
    /// like them.
    fn every_engine(&self) -> Vec<(Engine, Format)> {
        let all_bits = Format::FLOAT32.fraction_bits();
        let mut datapaths = Vec::new();
        for block_size in
            1..=Datapath::MOST_BLOCK_SIZE.min(self.black_box.signature.shape[1] as u32)
        {
            for kept_bits in 1..=Datapath::MOST_KEPT_BITS {
                datapaths.extend((1..=all_bits).map(|result_bits| Datapath {
                    block_size,
                    kept_bits,
                    result_bits,
                }));
            }
        }
        datapaths.sort_by_key(|it| {
            (
                it.result_bits != all_bits,
                it.result_bits != it.kept_bits,
                !it.block_size.is_power_of_two(),
            )
        });
        let engines = Engine::NAMED.into_iter().chain(datapaths.into_iter().map(Engine::Custom));
        // A float16 accumulator takes no notice of `result_bits`.
        let suits = |&(engine, accumulator): &(Engine, Format)| {
            accumulator == Format::FLOAT32
                || !matches!(engine, Engine::Custom(it) if it.result_bits != all_bits)
        };
        engines
            .flat_map(|engine| [(engine, Format::FLOAT32), (engine, Format::FLOAT16)])
            .filter(suits)
            .collect()
    }
}

/// The ways to add up chains of this length.
fn in_blocks(execution: &Execution, length: usize) -> impl Iterator<Item = Execution> + use<> {
    let size = NonZeroUsize::new(length).expect("a block has terms");
    let wide = [Order::LeftToRight, Order::Pairwise]
        .map(|combine| execution.with_order(Order::Blocks { size, combine: Box::new(combine) }));
    wide.into_iter().chain(splits(execution, length))
}
