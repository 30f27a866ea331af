//! Bands that have every value between two edges, and whether a band includes a kernel.

use exactnet_base::{Result, reject};
use exactnet_float::{Bound, Format, same};

use crate::{Activation, Margin, Member, Perturbation, TABLE_WIDTH, Tolerance};

impl Activation {
    /// The band of all implementations whose results are up to `steps` values from these.
    ///
    /// They are exact at zero if the result there is zero, and far out on each side where the
    /// results are constant or the inputs themselves. At `±∞`, a gated function such as GELU is
    /// exact or else NaN, since kernels multiply an infinity by zero.
    ///
    /// ```
    /// # use exactnet_activation::{Activation, Function};
    /// # use exactnet_float::{Bound, Format};
    /// let tanh = Activation::correctly_rounded(Function::Tanh, Format::FLOAT8_E5M2, &<_>::default())?;
    /// let band = tanh.within(1)?;
    /// assert_eq!(band.range(Bound::of(8.0)), Bound::between(0.875, 1.25));
    /// assert_eq!(band.range(Bound::of(32.0)), Bound::of(1.0));
    /// # Ok::<(), exactnet_base::Error>(())
    /// ```
    pub fn within(&self, steps: u32) -> Result<Self> {
        let (format, reference) = (self.format(), &self.members()[0]);
        if self.real_function().is_none() {
            reject!("within needs an activation that has a name or a formula, not {self}");
        }
        let Some(exact) = reference.table() else {
            reject!("within needs a format of at most {TABLE_WIDTH} bits, not {format}");
        };
        let at = |x| reference.apply(x, format);
        let far = far_out(format);
        let settles = [-1.0, 1.0].map(|sign| {
            let inputs = || format.values_by_pattern().filter(|x| sign * x >= far);
            inputs().all(|x| at(x) == x) || inputs().all(|x| at(x) == at(sign * format.top()))
        });
        let is_gated = reference.at_infinity(format) == Some([0.0, f64::INFINITY])
            && exact.iter().any(|&y| y < 0.0);
        let is_exact = |x: f64| {
            (x == 0.0 && at(x) == 0.0)
                || (x.abs() >= far && settles[usize::from(x > 0.0)])
                || (x.is_infinite() && is_gated)
        };

        let margin = Margin::Steps(steps);
        let tolerance =
            Tolerance { reference: self.clone(), margin, exact_zero: false, at_infinity: true };
        let mut members = vec![reference.clone()];
        for side in [Perturbation::Down, Perturbation::Up] {
            let moved = tolerance.perturbed(side, 0)?;
            let result = |x: f64| match x {
                _ if x.is_infinite() && is_gated && side == Perturbation::Down => f64::NAN,
                _ if is_exact(x) => at(x),
                _ => moved.members()[0].apply(x, format),
            };
            members.push(Member::Edge(format.values_by_pattern().map(result).collect()));
        }
        Ok(Self::band(*format, members))
    }

    /// `bits` is as for [`Self::from_table`]. A band with this member is [filled](Self::is_filled).
    pub fn from_edge(bits: &[u64], format: Format) -> Result<Self> {
        Ok(Self::band(format, vec![Member::Edge(Member::outputs_of(bits, &format)?)]))
    }

    /// Whether a use of the activation may also return any value between its members' results.
    pub fn is_filled(&self) -> bool {
        self.members().iter().any(|member| matches!(member, Member::Edge(_)))
    }

    /// What a use at `x` may return apart from its members' results. Some of those are repeated.
    pub fn filling(&self, x: f64) -> impl Iterator<Item = f64> {
        let format = self.format();
        let results = self.members().iter().filter_map(|member| member.known(x, format));
        let hull = self.is_filled().then(|| results.map(Bound::of).collect::<Bound>());
        let ranks = |hull: Bound| format.rank(hull.least) + 1..format.rank(hull.greatest);
        hull.filter(|it| it.has_numbers()).into_iter().flat_map(ranks).map(|it| format.at_rank(it))
    }

    /// Whether this may return all that `other` may, at every input. A proof for this activation
    /// then holds for the other.
    pub fn includes(&self, other: &Self) -> Result<bool> {
        let format = self.format();
        if format != other.format() {
            reject!("the band is in {format}, and the kernel in {}", other.format());
        }
        if let Some(partial) = [self, other].into_iter().find(|each| !each.is_tabulated()) {
            reject!(
                "includes compares the results at all inputs of a format of at most {TABLE_WIDTH} \
                 bits, and {partial} in {format} has no table of those"
            );
        }
        let is_filled = self.is_filled();
        Ok(format.values_by_pattern().enumerate().all(|(pattern, x)| {
            let hull: Bound = self.entries(pattern).map(Bound::of).collect();
            let is_allowed = |y: f64| {
                self.entries(pattern).any(|own| same(own, y))
                    || (is_filled && hull.least <= y && y <= hull.greatest)
            };
            other.entries(pattern).all(is_allowed)
                && (is_filled || other.filling(x).all(is_allowed))
        }))
    }

    /// Each table's result at the input with this bit pattern.
    fn entries(&self, pattern: usize) -> impl Iterator<Item = f64> {
        self.members().iter().filter_map(Member::table).map(move |table| table[pattern])
    }

    /// The most steps from the first member's result to another's.
    pub(crate) fn reach(&self) -> u64 {
        let format = self.format();
        let reach = |pattern| {
            let mut ranks = self.entries(pattern).filter(|y| !y.is_nan()).map(|y| format.rank(y));
            let first = ranks.next()?;
            ranks.map(|rank| rank.abs_diff(first)).max()
        };
        (0..1 << format.width()).filter_map(reach).max().unwrap_or(0)
    }
}

/// The least power of two, from 32 up, at which `x·e⁻ˣ` rounds to zero. The usual functions have
/// settled there, and so have their kernels.
fn far_out(format: &Format) -> f64 {
    let mut far = 32.0_f64;
    while format.round(far * (-far).exp()) != 0.0 {
        far *= 2.0;
    }
    far
}
