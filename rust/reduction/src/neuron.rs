use exactnet_float::Arithmetic;

use crate::{BiasPosition, Instruction, Summands};

/// The operands of one neuron, in some arithmetic. `term(i)` gives a weight and its input.
pub struct Neuron<A: Arithmetic, T> {
    pub arithmetic: A,
    pub bias: A::Value,
    pub term: T,
}

impl<A: Arithmetic, T: Fn(usize) -> (f64, A::Value)> Neuron<A, T> {
    /// The pre-activation, from the sum of the whole tree. A bias that comes first or is a leaf is
    /// in that sum.
    #[inline]
    pub fn finish(&self, sum: A::Value, bias_position: BiasPosition) -> A::Value {
        let Self { arithmetic, bias, .. } = *self;
        match bias_position {
            BiasPosition::First | BiasPosition::Leaf => arithmetic.narrow(sum),
            BiasPosition::Last => arithmetic.narrow(arithmetic.add(sum, bias)),
            BiasPosition::AfterNarrowing => arithmetic.add_narrow(arithmetic.narrow(sum), bias),
        }
    }
}

impl<A: Arithmetic, T: Fn(usize) -> (f64, A::Value)> Summands for Neuron<A, T> {
    type Sum = A::Value;

    #[inline]
    fn term(&mut self, index: u32) -> A::Value {
        if index == Instruction::BIAS {
            return self.bias;
        }
        let (weight, input) = (self.term)(index as usize);
        self.arithmetic.mul(self.arithmetic.operand(weight), input)
    }

    #[inline]
    fn add(&mut self, a: A::Value, b: A::Value) -> A::Value {
        self.arithmetic.add(a, b)
    }

    #[inline]
    fn fuse(&mut self, sum: A::Value, index: u32) -> A::Value {
        let (weight, input) = (self.term)(index as usize);
        self.arithmetic.fma(self.arithmetic.operand(weight), input, sum)
    }

    #[inline]
    fn narrow(&mut self, sum: A::Value) -> A::Value {
        self.arithmetic.narrow(sum)
    }
}
