//! What every step does to every value, in a format of up to 8 bits.

use exactnet_base::Result;
use exactnet_float::Bound;
use rayon::prelude::*;

use crate::context::{Affine, Context};

/// A finite value, by its place among them.
pub type Code = u8;
/// The results that a step may return, in any execution and at either zero. They may be one and the
/// same.
pub type Image = [Code; 2];
/// Some result is not finite, or there are more than two.
pub const UNUSABLE: Image = [Code::MAX; 2];

/// A set of codes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Codes([u64; 4]);

impl Codes {
    #[inline]
    pub fn add(&mut self, image: Image) {
        image.iter().for_each(|code| self.0[usize::from(code / 64)] |= 1 << (code % 64));
    }

    #[inline]
    pub fn has(&self, code: Code) -> bool {
        self.0[usize::from(code / 64)] >> (code % 64) & 1 == 1
    }

    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn iter(self) -> impl Iterator<Item = Code> {
        (0..=Code::MAX).filter(move |&code| self.has(code))
    }
}

impl FromIterator<Image> for Codes {
    fn from_iter<I: IntoIterator<Item = Image>>(images: I) -> Self {
        let mut codes = Self::default();
        images.into_iter().for_each(|image| codes.add(image));
        codes
    }
}

pub struct StepTable<'a> {
    pub context: &'a Context<'a>,
    pub values: Vec<f64>,
    /// For each value, its image under each step.
    images: Vec<Vec<Image>>,
}

impl<'a> StepTable<'a> {
    pub fn new(context: &'a Context<'a>) -> Result<Self> {
        let last = context.format.greatest_rank();
        let values = context.format.values_at(-last..=last);
        let mut table = Self { context, values, images: Vec::new() };
        context.progress.begin("listing neurons", table.values.len());
        let images_of = |&x: &f64| {
            let image = |step| {
                let (Affine { weight, bias }, mut image) = (table.step(step), None);
                context
                    .roundings
                    .affine_parts(weight, x, bias, |sums| table.extend(&mut image, sums));
                image.unwrap_or(UNUSABLE)
            };
            context.progress.advance(1).map(|()| table.all().map(image).collect())
        };
        table.images = table.values.par_iter().map(images_of).collect::<Result<_>>()?;
        Ok(table)
    }

    pub fn all(&self) -> std::ops::Range<usize> {
        0..self.values.len().pow(2)
    }

    pub fn step(&self, index: usize) -> Affine {
        let count = self.values.len();
        Affine { weight: self.values[index / count], bias: self.values[index % count] }
    }

    pub fn code(&self, x: f64) -> Code {
        (self.context.format.rank(x) + self.values.len() as i64 / 2) as Code
    }

    /// The activation's results at these pre-activations.
    pub fn activate(&self, sums: Bound) -> Image {
        let mut image = None;
        self.extend(&mut image, sums);
        image.unwrap_or(UNUSABLE)
    }

    fn extend(&self, image: &mut Option<Image>, sums: Bound) {
        let Context { format, activation, .. } = *self.context;
        if sums.nan_possible {
            *image = Some(UNUSABLE);
            return;
        }
        let inputs =
            (format.rank(sums.least)..=format.rank(sums.greatest)).map(|rank| format.at_rank(rank));
        for x in inputs.chain(sums.includes(0.0).then(|| format.round(-0.0))) {
            let results = activation.members().iter().map(|member| member.apply(x, format));
            for y in results.chain(activation.filling(x)) {
                *image = Some(match (*image, y.is_finite().then(|| self.code(y))) {
                    (None, Some(code)) => [code; 2],
                    (Some(known), Some(code)) if known.contains(&code) => known,
                    (Some(known @ [a, b]), Some(code)) if a == b && known != UNUSABLE => [a, code],
                    _ => UNUSABLE,
                });
            }
        }
    }

    pub fn images(&self, value: Code) -> &[Image] {
        &self.images[usize::from(value)]
    }

    /// `None` if the step is unusable on one of the values.
    pub fn apply(&self, step: usize, values: Codes) -> Option<Codes> {
        values
            .iter()
            .map(|value| Some(self.images(value)[step]).filter(|&it| it != UNUSABLE))
            .collect()
    }

    /// A step that takes each of two values to just its place in `to`.
    pub fn join(&self, from: [Code; 2], to: [Code; 2]) -> Option<usize> {
        let mut both = self.images(from[0]).iter().zip(self.images(from[1]));
        both.position(|(&a, &b)| a == [to[0]; 2] && b == [to[1]; 2])
    }
}
