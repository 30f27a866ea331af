//! A layer that is applied at many places, with the same weights at each.

use std::ops::Range;

use exactnet_base::{Result, reject};
use exactnet_kernels::Layer;
use serde::{Deserialize, Serialize};

use crate::operation::{MOST_VALUES, product};

/// The layer has a neuron for each output channel, and a weight for each input channel of that
/// neuron's group, row of the kernel and column of the kernel, in this order.
#[derive(Clone, Debug, PartialEq)]
pub struct Convolution {
    pub layer: Layer,
    pub windows: Windows,
}

/// The operand is shaped (images, channels, rows, columns), and so is the result. Each pair is for
/// rows and columns. A linear layer on a sequence has one image of 1 by 1 for each token.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Windows {
    pub images: usize,
    pub groups: usize,
    pub input: [usize; 2],
    pub output: [usize; 2],
    pub kernel: [usize; 2],
    pub stride: [usize; 2],
    pub dilation: [usize; 2],
    /// The zeros before the first row and column. Any place past the last is a zero too.
    pub padding: [usize; 2],
}

impl Convolution {
    /// The places at which the layer is applied, in all images.
    pub fn sites(&self) -> usize {
        product([self.windows.images, product(self.windows.output)])
    }

    pub fn inputs(&self) -> usize {
        let Windows { images, groups, input, .. } = self.windows;
        product([images, groups, self.channels_in_a_group(), product(input)])
    }

    pub fn outputs(&self) -> usize {
        product([self.sites(), self.layer.outputs()])
    }

    fn channels_in_a_group(&self) -> usize {
        self.layer.inputs() / product(self.windows.kernel).max(1)
    }

    /// Each site with each group.
    pub fn patches(&self) -> Vec<(usize, usize)> {
        let at_site = |site| (0..self.windows.groups).map(move |group| (site, group));
        (0..self.sites()).flat_map(at_site).collect()
    }

    pub fn neurons(&self, group: usize) -> Range<usize> {
        let size = self.layer.outputs() / self.windows.groups;
        group * size..(group + 1) * size
    }

    /// Where in the operand each of the layer's inputs is, unless it is padding.
    pub fn sources(&self, site: usize, group: usize) -> impl Iterator<Item = Option<usize>> {
        let Windows { groups, input, output, kernel, stride, dilation, padding, .. } = self.windows;
        let (image, at) =
            (site / product(output), [site / output[1] % output[0], site % output[1]]);
        let along = move |axis: usize, tap: usize| {
            let place = (at[axis] * stride[axis] + tap * dilation[axis]).checked_sub(padding[axis]);
            place.filter(|&place| place < input[axis])
        };
        let first = (image * groups + group) * self.channels_in_a_group();
        (first..first + self.channels_in_a_group()).flat_map(move |plane| {
            (0..kernel[0]).flat_map(move |row| {
                let start = along(0, row).map(|row| (plane * input[0] + row) * input[1]);
                (0..kernel[1]).map(move |column| Some(start? + along(1, column)?))
            })
        })
    }

    /// Where in the result a neuron's sum at a site is.
    pub fn place(&self, site: usize, neuron: usize) -> usize {
        let area = product(self.windows.output);
        (site / area * self.layer.outputs() + neuron) * area + site % area
    }

    /// The site, the group and the neuron of a place in the result.
    pub fn at_place(&self, place: usize) -> (usize, usize, usize) {
        let (area, neurons) = (product(self.windows.output), self.layer.outputs());
        let neuron = place / area % neurons;
        (place / area / neurons * area + place % area, neuron / self.neurons(0).len(), neuron)
    }

    pub(crate) fn require(&self) -> Result<()> {
        let Windows { images, groups, input, output, kernel, stride, dilation, padding } =
            self.windows;
        let sizes = [[images, groups], input, output, kernel, stride, dilation].concat();
        let is_too_large = sizes.iter().chain(&padding).any(|&size| size > MOST_VALUES);
        if sizes.contains(&0)
            || is_too_large
            || !self.layer.outputs().is_multiple_of(groups)
            || !self.layer.inputs().is_multiple_of(product(kernel))
        {
            reject!("its weights do not fit {:?}", self.windows);
        }
        Ok(())
    }
}
