use exactnet_activation::{Activation, Tolerance};
use exactnet_float::{Bound, Format};

/// A family of implementations, known by the range of their results.
pub trait Band: Sync {
    fn format(&self) -> &Format;
    fn range(&self, inputs: Bound) -> Bound;

    fn at(&self, x: f64) -> Bound {
        self.range(Bound::of(x))
    }

    fn at_rank(&self, rank: i64) -> Bound {
        self.at(self.format().at_rank(rank))
    }

    /// The range over the inputs between two ranks, given in either order.
    fn over_ranks(&self, a: i64, b: i64) -> Bound {
        self.range(self.format().span_of_ranks(a, b))
    }
}

impl Band for Activation {
    fn format(&self) -> &Format {
        self.format()
    }

    fn range(&self, inputs: Bound) -> Bound {
        self.range(inputs)
    }
}

impl Band for Tolerance {
    fn format(&self) -> &Format {
        self.reference.format()
    }

    fn range(&self, inputs: Bound) -> Bound {
        self.range(inputs)
    }
}
