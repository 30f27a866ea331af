use exactnet::{FormatLayout, LaneOperation, exceed, print};
use num_bigint::{BigInt, BigUint};
use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{Array, Vector, on_scalars};
use crate::errors::guarded;
use crate::text::Text;
use crate::{job, settings};

/// Two gibibytes as float64.
const MOST_VALUES: u64 = 1 << 28;

#[pyclass(frozen, module = "exactnet._native")]
pub struct Format(pub exactnet::Format);

#[pymethods]
impl Format {
    #[new]
    fn new(
        exponent_bits: u32,
        fraction_bits: u32,
        encoding: Text,
        overflow: Option<Text>,
        bias: Option<i32>,
    ) -> PyResult<Self> {
        let widths = [exponent_bits, fraction_bits];
        guarded(|| FormatLayout::read(widths, &encoding, overflow.as_deref(), bias)?.format())
            .map(Self)
    }

    #[staticmethod]
    fn named(name: Text) -> PyResult<Self> {
        guarded(|| name.parse()).map(Self)
    }

    #[getter]
    fn exponent_bits(&self) -> u32 {
        self.0.exponent_bits()
    }

    #[getter]
    fn fraction_bits(&self) -> u32 {
        self.0.fraction_bits()
    }

    #[getter]
    fn encoding(&self) -> String {
        self.0.encoding().to_string()
    }

    #[getter]
    fn overflow(&self) -> String {
        self.0.overflow().to_string()
    }

    #[getter]
    fn bias(&self) -> i32 {
        self.0.layout().bias
    }

    #[getter]
    fn least_positive(&self) -> f64 {
        self.0.least_positive()
    }

    #[getter]
    fn least_normal(&self) -> f64 {
        self.0.least_normal()
    }

    #[getter]
    fn greatest(&self) -> f64 {
        self.0.greatest()
    }

    fn name(&self) -> String {
        self.0.name()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn contains(&self, other: &Self) -> PyResult<bool> {
        guarded(|| Ok(self.0.contains(&other.0)))
    }

    /// The number of finite values from `low` to `high`.
    fn count(&self, low: f64, high: f64) -> PyResult<u64> {
        guarded(|| Ok(self.0.count_between(low, high)))
    }

    fn sweep_parts(&self, low: f64, high: f64) -> PyResult<Vec<(f64, f64)>> {
        guarded(|| exactnet::sweep_parts(&self.0, low, high))
    }

    fn probe_inputs<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, f64>> {
        Ok(guarded(|| Ok(exactnet::probe_inputs(&self.0)))?.into_pyarray(py))
    }

    fn values<'py>(&self, py: Python<'py>, low: f64, high: f64) -> PyResult<Array<'py, f64>> {
        let values = job::run_alone(py, |_| {
            let ranks = self.0.ranks_between(low, high);
            let count = self.0.count_between(low, high);
            if count > MOST_VALUES {
                let (format, low, high) = (self.0, print(low), print(high));
                exceed!(
                    "{format} has {count} values from {low} to {high}, and at most {MOST_VALUES} \
                     are listed at once; pass a narrower low and high"
                );
            }
            Ok(ranks.map(|rank| self.0.at_rank(rank)).collect::<Vec<_>>())
        })?;
        Ok(values.into_pyarray(py))
    }

    /// Fails unless the format represents every value. `place` names the one at a flat index.
    fn require(&self, values: Vector<f64>, place: &Bound<PyAny>) -> PyResult<()> {
        let Some(index) = guarded(|| Ok(values.0.iter().position(|&x| !self.0.holds(x))))? else {
            return Ok(());
        };
        let place: String = place.call1((index,))?.extract()?;
        guarded(|| self.0.require(values.0[index], || place))
    }

    /// `"round"`, `"add"`, `"mul"` or `"fma"`, on operands of one length.
    fn compute<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        rounding: Text,
        operands: Vec<Vector<f64>>,
    ) -> PyResult<Array<'py, f64>> {
        let backend = settings::backend()?;
        let size = operands.first().map_or(0, |first| first.0.len());
        let work = |progress: &_| {
            let operation = match (name, &operands[..]) {
                ("round", [x]) => LaneOperation::Round(&x.0),
                ("add", [a, b]) => LaneOperation::Add(&a.0, &b.0),
                ("mul", [a, b]) => LaneOperation::Mul(&a.0, &b.0),
                ("fma", [a, b, c]) => LaneOperation::Fma(&a.0, &b.0, &c.0),
                _ => unreachable!("no operation {name} takes {} operands", operands.len()),
            };
            self.0.map(operation, rounding.parse()?, backend, progress)
        };
        let results = match size <= LaneOperation::CHUNK {
            true => guarded(|| work(&Default::default()))?,
            false => job::run(py, work)?,
        };
        Ok(results.into_pyarray(py))
    }

    /// The same on single numbers, and also `"next_up"` and `"next_down"`.
    fn on_scalars<'py>(
        &self,
        name: &str,
        rounding: Text,
        operands: &Bound<'py, PyTuple>,
        wrap: &Bound<'py, PyAny>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (format, mode) = (&self.0, guarded(|| rounding.parse())?);
        let holds = |&x: &f64| format.holds(x) || (name == "round" && !x.is_nan());
        on_scalars(&operands.iter().collect::<Vec<_>>(), wrap, |operands| {
            operands.iter().all(holds).then(|| match (name, operands) {
                ("round", &[x]) => format.round_by(x, mode),
                ("add", &[a, b]) => format.add_by(a, b, mode),
                ("mul", &[a, b]) => format.mul_by(a, b, mode),
                ("fma", &[a, b, c]) => format.fma_by(a, b, c, mode),
                ("next_up", &[x]) => format.next_up(x),
                ("next_down", &[x]) => format.next_down(x),
                _ => unreachable!("no operation {name} takes {} operands", operands.len()),
            })
        })
    }

    fn encode_scalar<'py>(
        &self,
        x: Bound<'py, PyAny>,
        wrap: &Bound<'py, PyAny>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        on_scalars(&[x], wrap, |x| self.0.holds(x[0]).then(|| self.0.to_bits(x[0])))
    }

    fn decode_scalar<'py>(
        &self,
        pattern: u64,
        wrap: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        guarded(|| Ok(wrap.call1((self.0.from_bits(pattern),))))?
    }

    fn round_ratio(
        &self,
        rounding: Text,
        numerator: BigInt,
        denominator: BigUint,
    ) -> PyResult<f64> {
        guarded(|| Ok(self.0.round_ratio_by(&numerator, &denominator, 0, rounding.parse()?)))
    }

    fn neighbours<'py>(
        &self,
        py: Python<'py>,
        values: Vector<f64>,
        up: bool,
    ) -> PyResult<Array<'py, f64>> {
        let step = if up { exactnet::Format::next_up } else { exactnet::Format::next_down };
        each(py, values, |x| step(&self.0, x))
    }

    fn encode<'py>(&self, py: Python<'py>, values: Vector<f64>) -> PyResult<Array<'py, u64>> {
        each(py, values, |x| self.0.to_bits(x))
    }

    fn decode<'py>(&self, py: Python<'py>, bits: Vector<u64>) -> PyResult<Array<'py, f64>> {
        each(py, bits, |pattern| self.0.from_bits(pattern))
    }

    #[pyo3(signature = (text, round = false))]
    fn parse(&self, text: Text, round: bool) -> PyResult<f64> {
        guarded(|| if round { self.0.parse_rounding(&text) } else { self.0.parse(&text) })
    }
}

#[pyfunction]
pub fn bracket_ratio(numerator: BigInt, denominator: BigUint) -> PyResult<(f64, f64)> {
    guarded(|| Ok(exactnet::bracket_ratio(&numerator, &denominator)))
}

fn each<'py, T: Send, U: numpy::Element>(
    py: Python<'py>,
    items: Vector<T>,
    function: impl Fn(T) -> U + Send,
) -> PyResult<Array<'py, U>> {
    let results =
        py.detach(|| guarded(|| Ok(items.0.into_iter().map(function).collect::<Vec<_>>())))?;
    Ok(results.into_pyarray(py))
}
