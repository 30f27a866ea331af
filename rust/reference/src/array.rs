//! Arrays of traced values: how they are laid out, moved and broadcast.

use exactnet_base::{Result, reject};
use ndarray::{ArcArray, ArrayD, ArrayView, ArrayViewD, ArrayViewMut, IxDyn, ShapeBuilder, Zip};
use rayon::prelude::*;

use crate::Traced;

/// An array in row-major order. A clone shares the values until one of the two is written to.
#[derive(Clone, Debug)]
pub struct TracedArray(ArcArray<Traced, IxDyn>);

/// Where in a block of memory a tensor's values lie.
#[derive(Clone, Debug)]
pub struct View {
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
    pub offset: usize,
}

fn fitting<T>(attempt: Option<T>) -> Result<T> {
    let Some(fit) = attempt else { reject!("the values do not fit the shape") };
    Ok(fit)
}

impl TracedArray {
    pub(crate) fn new(shape: &[usize], values: Vec<Traced>) -> Result<Self> {
        fitting(ArcArray::from_shape_vec(shape, values).ok()).map(Self)
    }

    pub fn exact(shape: &[usize], values: &[f64]) -> Result<Self> {
        Self::new(shape, values.par_iter().map(|&x| Traced::exact(x)).collect())
    }

    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    pub fn values(&self) -> &[Traced] {
        self.0.as_slice().expect("it is in row-major order")
    }

    pub fn reshaped(&self, shape: &[usize]) -> Result<Self> {
        fitting(self.0.clone().into_shape_with_order(shape).ok()).map(Self)
    }

    /// The values at these places, where this array is the whole block of memory.
    pub fn read(&self, View { shape, strides, offset }: &View) -> Result<Self> {
        let memory = self.values().get(*offset..).unwrap_or_default();
        let view =
            fitting(ArrayView::from_shape(IxDyn(shape).strides(IxDyn(strides)), memory).ok())?;
        if view.is_standard_layout() && view.len() == self.0.len() {
            return self.reshaped(shape);
        }
        Ok(Self::in_order(Zip::from(view).par_map_collect(|x| *x)))
    }

    pub fn write(&mut self, View { shape, strides, offset }: &View, values: &Self) -> Result<()> {
        let memory = self.0.as_slice_mut().expect("it is in row-major order");
        let memory = memory.get_mut(*offset..).unwrap_or_default();
        let layout = IxDyn(shape).strides(IxDyn(strides));
        fitting(ArrayViewMut::from_shape(layout, memory).ok())?.assign(&values.broadcast(shape)?);
        Ok(())
    }

    /// Copies the values at these positions. They count from 1 through all the `sources`, and 0
    /// stands for a zero.
    pub fn gathered(sources: &[Self], shape: &[usize], positions: &[usize]) -> Result<Self> {
        let ends = Vec::from_iter(sources.iter().scan(0, |end, source| {
            *end += source.0.len();
            Some(*end)
        }));
        let value = |&position: &usize| {
            let Some(place) = position.checked_sub(1) else { return Traced::exact(0.0) };
            let index = ends.partition_point(|&end| end <= place);
            let values = sources[index].values();
            values[place + values.len() - ends[index]]
        };
        Self::new(shape, positions.par_iter().map(value).collect())
    }

    pub fn map(&self, rule: impl Fn(Traced) -> Traced + Sync) -> Self {
        let values = self.values().par_iter().map(|&x| rule(x)).collect();
        Self::new(self.shape(), values).expect("there is a result for each value")
    }

    /// A rule for each pair of values, after both arrays are broadcast to one shape.
    pub fn zip(
        &self,
        other: &Self,
        rule: impl Fn(Traced, Traced) -> Traced + Sync,
    ) -> Result<Self> {
        let shape = &common_shape(&[self, other]);
        let (a, b) = (self.broadcast(shape)?, other.broadcast(shape)?);
        Ok(Self::in_order(Zip::from(a).and(b).par_map_collect(|a, b| rule(*a, *b))))
    }

    /// [`Traced::choose`] for each condition, after all three arrays are broadcast to one shape.
    pub fn choose(&self, yes: &Self, no: &Self) -> Result<Self> {
        let shape = &common_shape(&[self, yes, no]);
        let (own, yes, no) = (self.broadcast(shape)?, yes.broadcast(shape)?, no.broadcast(shape)?);
        let each = Zip::from(own).and(yes).and(no);
        Ok(Self::in_order(each.par_map_collect(|own, yes, no| own.choose(*yes, *no))))
    }

    /// One result for each row along the last axis, which stays with a size of 1.
    pub(crate) fn reduced(&self, rule: impl Fn(&[Traced]) -> Traced + Sync + Send) -> Result<Self> {
        self.reduced_with((), |(), row| rule(row))
    }

    /// The same, where consecutive rows share a copy of some working memory.
    pub(crate) fn reduced_with<M: Clone + Send>(
        &self,
        memory: M,
        rule: impl Fn(&mut M, &[Traced]) -> Traced + Sync + Send,
    ) -> Result<Self> {
        let Some((&length, shape)) = self.shape().split_last().filter(|it| *it.0 > 0) else {
            reject!("there are no values to reduce");
        };
        Self::new(
            &[shape, &[1]].concat(),
            self.values().par_chunks(length).map_with(memory, rule).collect(),
        )
    }

    /// The greatest of each row along the last axis.
    pub fn maxima(&self) -> Result<Self> {
        self.reduced(|row| row.iter().copied().fold(row[0], Traced::maximum))
    }

    fn broadcast(&self, shape: &[usize]) -> Result<ArrayViewD<'_, Traced>> {
        fitting(self.0.broadcast(shape))
    }

    fn in_order(all: ArrayD<Traced>) -> Self {
        let copy = (!all.is_standard_layout()).then(|| all.as_standard_layout().into_owned());
        Self(copy.unwrap_or(all).into())
    }
}

/// The shape that the arrays broadcast to, if they do.
fn common_shape(arrays: &[&TracedArray]) -> Vec<usize> {
    let mut shape = vec![1; arrays.iter().map(|it| it.0.ndim()).fold(0, usize::max)];
    for array in arrays {
        let sizes = shape.iter_mut().rev().zip(array.shape().iter().rev());
        sizes.filter(|(_, own)| **own != 1).for_each(|(size, &own)| *size = own);
    }
    shape
}
