use std::ops::Range;

use exactnet_float::Arithmetic;

use crate::{BiasPosition, Instruction, Summands};

/// The operands of one neuron, in some arithmetic. `term(i)` returns a weight and its input.
pub struct Neuron<A: Arithmetic, T> {
    pub arithmetic: A,
    pub bias: A::Value,
    pub term: T,
}

impl BiasPosition {
    /// The pre-activation, from the sum of the whole tree. A bias that comes first or is a leaf is
    /// in that sum.
    #[inline(always)]
    pub fn finish<A: Arithmetic>(self, arithmetic: A, sum: A::Value, bias: A::Value) -> A::Value {
        match self {
            Self::First | Self::Leaf => arithmetic.narrow(sum),
            Self::Last => arithmetic.narrow(arithmetic.add(sum, bias)),
            Self::AfterNarrowing => arithmetic.add_narrow(arithmetic.narrow(sum), bias),
        }
    }
}

impl<A: Arithmetic, T: Fn(usize) -> (f64, A::Value)> Summands for Neuron<A, T> {
    type Sum = A::Value;

    #[inline(always)]
    fn term(&mut self, index: u32) -> A::Value {
        match index {
            Instruction::BIAS => return self.bias,
            Instruction::ZERO => return self.arithmetic.bias(0.0),
            _ => {}
        }
        let (weight, input) = (self.term)(index as usize);
        self.arithmetic.mul(self.arithmetic.operand(weight), input)
    }

    #[inline(always)]
    fn add(&mut self, a: A::Value, b: A::Value) -> A::Value {
        self.arithmetic.add(a, b)
    }

    #[inline(always)]
    fn fuse(&mut self, sum: A::Value, index: u32) -> A::Value {
        let (weight, input) = (self.term)(index as usize);
        self.arithmetic.fma(self.arithmetic.operand(weight), input, sum)
    }

    fn step(&mut self, sum: A::Value, terms: Range<u32>) -> A::Value {
        self.arithmetic.step(sum, terms.map(|index| (self.term)(index as usize)))
    }

    #[inline(always)]
    fn narrow(&mut self, sum: A::Value) -> A::Value {
        self.arithmetic.narrow(sum)
    }
}
