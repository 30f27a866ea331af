use std::path::PathBuf;

use exactnet::{Claim, Elementwise, Layer, NodeArrays, Operation, Origin};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::activation::Activation;
use crate::arrays::{Array, Matrix, Vector};
use crate::errors::guarded;
use crate::execution::{Plan, Scope};
use crate::table::Table;
use crate::text::Text;
use crate::{job, settings};

#[pyclass(frozen, module = "exactnet._native")]
pub struct Network(pub exactnet::Network);

/// The number of inputs, `indptr` and `indices` if the weights are sparse, the weights, the bias.
type LayerParts = (usize, Option<(Vector<u32>, Vector<u32>)>, Vector<f64>, Vector<f64>);

/// A node's layer, constants and sources.
type NodeParts = (Option<LayerParts>, Vector<f64>, Vector<u32>);

fn layer((inputs, sparsity, weights, bias): LayerParts) -> exactnet::Result<Layer> {
    match sparsity {
        Some((indptr, indices)) => {
            Layer::sparse(inputs, &indptr.0, &indices.0, &weights.0, &bias.0)
        }
        None => Layer::dense(inputs, &weights.0, &bias.0),
    }
}

/// The index of an activation, or an elementwise operation with a constant for each column, and
/// whether it works in float32.
#[derive(FromPyObject, IntoPyObject)]
enum StepParts {
    Activate(usize),
    Elementwise(String, Vec<f64>, bool),
}

impl StepParts {
    fn of(step: &Operation, width: usize) -> Self {
        match step {
            Operation::Activate(index) => Self::Activate(index.0),
            Operation::Elementwise(it) => {
                let constants = (0..width).map(|column| it.constant(column)).collect();
                Self::Elementwise(it.operator.to_string(), constants, it.in_float32)
            }
            _ => unreachable!("a chain has no other steps"),
        }
    }

    fn into_step(self) -> exactnet::Result<Operation> {
        Ok(match self {
            Self::Activate(index) => Operation::activate(index),
            Self::Elementwise(name, constants, in_float32) => Operation::Elementwise(Elementwise {
                operator: name.parse()?,
                constants,
                run: 1,
                in_float32,
            }),
        })
    }
}

/// A copy of a layer, with its weights in compressed sparse rows.
#[pyclass(frozen, get_all, module = "exactnet._native")]
pub struct LayerArrays {
    inputs: usize,
    indptr: Py<PyArray1<u32>>,
    indices: Py<PyArray1<u32>>,
    data: Py<PyArray1<f64>>,
    bias: Py<PyArray1<f64>>,
}

#[pymethods]
impl Network {
    #[new]
    fn new(
        py: Python,
        layers: Vec<LayerParts>,
        activations: Vec<PyRef<Activation>>,
        steps: Vec<Vec<StepParts>>,
        input_shape: Option<Vec<usize>>,
        flat_output: bool,
    ) -> PyResult<Self> {
        let activations = activations.iter().map(|it| it.0.clone()).collect();
        let layer = |(index, parts): (usize, LayerParts)| {
            layer(parts).map_err(|error| error.within(format!("in layer {index}, ")))
        };
        job::run_alone(py, |_| {
            let layers = layers.into_iter().enumerate().map(layer).collect::<Result<_, _>>()?;
            let steps =
                steps.into_iter().map(|it| it.into_iter().map(StepParts::into_step).collect());
            let steps = steps.collect::<Result<_, _>>()?;
            let network = exactnet::Network::with_steps(layers, activations, steps)?;
            network.with_input_shape(input_shape)?.with_flat_output(flat_output).map(Self)
        })
    }

    /// `nodes` is JSON, as in a file's description.
    #[staticmethod]
    fn of_graph(
        py: Python,
        inputs: usize,
        nodes: &str,
        parts: Vec<NodeParts>,
        activations: Vec<PyRef<Activation>>,
        input_shape: Option<Vec<usize>>,
    ) -> PyResult<Self> {
        let activations = activations.iter().map(|it| it.0.clone()).collect();
        let arrays = |(own, constants, sources): NodeParts| {
            Ok(NodeArrays {
                layer: own.map(layer).transpose()?,
                constants: constants.0,
                sources: sources.0,
            })
        };
        job::run_alone(py, |_| {
            let arrays = parts.into_iter().map(arrays).collect::<exactnet::Result<_>>()?;
            let graph = exactnet::graph_from_json(inputs, nodes, arrays)?;
            exactnet::Network::of_graph(graph, activations)?.with_input_shape(input_shape).map(Self)
        })
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        job::run(py, |progress| exactnet::Network::load(&path, progress)).map(Self)
    }

    #[staticmethod]
    fn from_bytes(py: Python, bytes: &[u8]) -> PyResult<Self> {
        job::run(py, |progress| exactnet::Network::from_bytes(bytes, progress)).map(Self)
    }

    fn to_bytes(&self, py: Python) -> PyResult<Vec<u8>> {
        job::run_alone(py, |_| Ok(self.0.to_bytes()))
    }

    fn activations(&self) -> Vec<Activation> {
        self.0.activations().iter().cloned().map(Activation).collect()
    }

    /// The steps before the first layer and after each, if it is a chain.
    fn steps(&self) -> Option<Vec<Vec<StepParts>>> {
        let stretches = self.0.steps().zip(self.0.widths());
        let parts =
            stretches.map(|(steps, width)| steps.map(|it| StepParts::of(it, width)).collect());
        self.0.graph().is_chain().then(|| parts.collect())
    }

    fn is_uniform(&self) -> bool {
        self.0.uniform_activation().is_some()
    }

    fn members(&self) -> usize {
        self.0.members()
    }

    fn input_shape(&self) -> Option<&[usize]> {
        self.0.input_shape()
    }

    fn require_inputs(&self, x: Matrix) -> PyResult<()> {
        guarded(|| self.0.require_evaluable(&x.0))
    }

    /// The table, the scope, and the runtime's function that it was built for.
    fn claim(&self) -> Option<(Table, Scope, Option<String>)> {
        let claim = self.0.origin().claim.as_ref()?;
        Some((
            Table(claim.table.clone()),
            Scope(claim.scope().clone()),
            claim.stock_activation.clone(),
        ))
    }

    fn with_claim(
        &self,
        py: Python,
        table: &Table,
        scope: &Scope,
        stock_activation: Option<String>,
    ) -> PyResult<Self> {
        job::run_alone(py, |_| {
            let mut claim = Claim::new(table.0.clone(), scope.0.clone())?;
            claim.stock_activation = stock_activation;
            let origin = Origin { claim: Some(claim), built_for: None, ..self.0.origin().clone() };
            self.0.clone().with_origin(origin).map(Self)
        })
    }

    /// Whether it was constructed for a table that it does not have.
    fn lacks_its_table(&self) -> bool {
        self.0.origin().built_for.is_some()
    }

    fn is_imported(&self) -> bool {
        self.0.origin().is_imported
    }

    fn lacks_argmax(&self) -> bool {
        self.0.origin().lacks_argmax
    }

    fn input_limits(&self) -> Option<(Vec<f64>, Vec<f64>)> {
        self.0.input_limits().map(|[least, greatest]| (least.to_vec(), greatest.to_vec()))
    }

    fn as_imported(
        &self,
        lacks_argmax: bool,
        has_input_limits: bool,
        changed_by_compiling: Option<String>,
    ) -> PyResult<Self> {
        guarded(|| {
            let origin = Origin {
                is_imported: true,
                lacks_argmax,
                has_input_limits,
                changed_by_compiling,
                ..self.0.origin().clone()
            };
            self.0.clone().with_origin(origin).map(Self)
        })
    }

    /// It stands for whatever model the other does, and for no table.
    fn of_same_model(&self, other: &Self) -> PyResult<Self> {
        let origin = Origin { claim: None, built_for: None, ..other.0.origin().clone() };
        guarded(|| self.0.clone().with_origin(origin)).map(Self)
    }

    /// In the format of these activations, which replace its own. A single one replaces them all.
    fn converted(
        &self,
        py: Python,
        activations: Vec<PyRef<Activation>>,
        rounds: bool,
    ) -> PyResult<Self> {
        let activations = activations.iter().map(|it| it.0.clone()).collect();
        job::run_alone(py, |_| self.0.converted(activations, rounds).map(Self))
    }

    fn is_chain(&self) -> bool {
        self.0.graph().is_chain()
    }

    fn flat_output(&self) -> bool {
        self.0.flat_output()
    }

    fn parameter_count(&self) -> u64 {
        self.0.parameter_count()
    }

    fn weight_count(&self) -> usize {
        self.0.weight_count()
    }

    /// The number of inputs, and then each layer's number of outputs.
    fn widths(&self) -> Vec<usize> {
        self.0.widths().collect()
    }

    fn outputs(&self) -> usize {
        self.0.outputs()
    }

    /// For each layer, the number of terms in one of its sums.
    fn terms(&self) -> Vec<usize> {
        self.0.graph().nodes().iter().filter_map(|node| node.operation.terms()).collect()
    }

    fn layers(&self, py: Python) -> Vec<LayerArrays> {
        let arrays = |layer: &Layer| LayerArrays {
            inputs: layer.inputs(),
            indptr: PyArray1::from_slice(py, layer.indptr()).unbind(),
            indices: PyArray1::from_slice(py, layer.indices()).unbind(),
            data: PyArray1::from_slice(py, layer.data()).unbind(),
            bias: PyArray1::from_slice(py, layer.bias()).unbind(),
        };
        self.0.layers().map(arrays).collect()
    }

    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        x: Matrix,
        plan: Plan,
        member: usize,
    ) -> PyResult<Array<'py, f64>> {
        let backend = settings::backend()?;
        let size = x.0.rows().saturating_mul(self.0.work()) / 64;
        let outputs = job::run_sized(py, size, |progress| {
            exactnet::evaluate(&self.0, &x.0, &plan.0, member, backend, progress)
        })?;
        Ok(outputs.into_values().into_pyarray(py))
    }

    /// For each layer, its sums and its values after the steps that follow it, row after row.
    fn trace<'py>(
        &self,
        py: Python<'py>,
        x: Matrix,
        plan: Plan,
        member: usize,
    ) -> PyResult<Vec<Array<'py, f64>>> {
        let backend = settings::backend()?;
        let results = job::run(py, |progress| {
            exactnet::trace(&self.0, &x.0, &plan.0, member, backend, progress)
        })?;
        Ok(results.into_iter().map(|values| values.into_pyarray(py)).collect())
    }
}

#[pyfunction]
pub fn construct(
    py: Python,
    table: &Table,
    activation: &Activation,
    scope: &Scope,
    layout: Text,
    flat_output: bool,
) -> PyResult<Network> {
    job::run(py, |progress| {
        let network = exactnet::construct(
            &table.0,
            &activation.0,
            scope.of_sums(),
            layout.parse()?,
            progress,
        )?;
        network.with_flat_output(flat_output).map(Network)
    })
}
