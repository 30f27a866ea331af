use exactnet_float::simd::Arithmetic;

/// The operands of one neuron on a back end. `term(i)` gives a weight and its input.
pub struct Neuron<A, T> {
    pub arithmetic: A,
    pub bias: f64,
    pub term: T,
}

impl<A: Arithmetic, T: Fn(usize) -> (f64, A::Lanes)> Neuron<A, T> {
    #[inline(always)]
    pub(crate) fn product(&self, term: u32) -> A::Lanes {
        let (weight, input) = (self.term)(term as usize);
        self.arithmetic.mul(self.arithmetic.splat(weight), input)
    }

    /// `sum` plus the product, rounded once.
    #[inline(always)]
    pub(crate) fn fuse(&self, sum: A::Lanes, term: u32) -> A::Lanes {
        let (weight, input) = (self.term)(term as usize);
        self.arithmetic.fma(self.arithmetic.splat(weight), input, sum)
    }
}
