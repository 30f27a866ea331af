//! Which execution each node of a network has: one given plan, or any from a scope.

use std::collections::HashMap;
use std::fmt::{self, Display};

use exactnet_base::{Result, reject};
use exactnet_float::{Format, Overflow};
use exactnet_kernels::LayerPlan;
use exactnet_sum::{Execution, Freedom, Roundings, Scope};

use crate::{Layer, Network, Node, Operation};

/// One exact way to run a network: an execution for all layers, or one for each.
///
/// Every other node rounds as its [layer](crate::Node::layer) does.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan(Vec<Execution>);

impl Plan {
    /// There must be at least one execution.
    pub fn new(mut executions: Vec<Execution>) -> Self {
        if executions.iter().all(|execution| *execution == executions[0]) {
            executions.truncate(1);
        }
        assert!(!executions.is_empty(), "a plan has an execution");
        Self(executions)
    }

    pub fn executions(&self) -> &[Execution] {
        &self.0
    }

    /// The precision and the tree of each layer, of which there is one even if the network has no
    /// sums. Fails if the plan does not suit the network.
    pub fn layers(&self, network: &Network) -> Result<Vec<LayerPlan>> {
        let (executions, depth, format) = (&self.0, network.depth(), network.format());
        if ![1, depth].contains(&executions.len()) {
            reject!(
                "the network has {depth} layers, but there are {} executions",
                executions.len()
            );
        }
        if depth == 0 {
            return Ok(vec![LayerPlan::for_terms(1, &executions[0], format)?]);
        }
        // An execution that does not suit the format is at fault in every layer.
        executions.iter().try_for_each(|it| it.precision(format).map(drop))?;
        // Layers of one width share their tree, which may be large.
        let (mut known, mut layers) = (HashMap::<_, LayerPlan>::new(), Vec::new());
        for node in network.graph().summing_nodes() {
            let layer = node.operation.as_layer();
            let (turn, width) = (node.layer % executions.len(), layer.map(Layer::inputs));
            let plan = match known.get(&(turn, width)).zip(layer) {
                Some((plan, layer)) => {
                    layer.require_operands(&plan.precision).map(|()| plan.clone())
                }
                None => node.plan(&executions[turn], format),
            };
            let plan = plan.map_err(|error| error.within(format!("in layer {}, ", node.layer)))?;
            known.insert((turn, width), plan.clone());
            layers.push(plan);
        }
        Ok(layers)
    }
}

impl Node {
    /// How it adds under this execution. An engine and narrower operands apply only to products.
    pub fn plan(&self, execution: &Execution, format: &Format) -> Result<LayerPlan> {
        let terms = self.operation.terms().unwrap_or(1);
        match (&self.operation, self.operation.as_layer()) {
            (_, Some(layer)) => LayerPlan::new(layer, execution, format),
            (Operation::Product(_), _) => LayerPlan::for_terms(terms, execution, format),
            _ => {
                let accumulator = Some(execution.precision(format)?.accumulator);
                let plain =
                    Execution { accumulator, engine: None, operands: None, ..execution.clone() };
                LayerPlan::for_terms(terms, &plain, format)
            }
        }
    }
}

impl Default for Plan {
    fn default() -> Self {
        Execution::default().into()
    }
}

impl From<Execution> for Plan {
    fn from(execution: Execution) -> Self {
        Self(vec![execution])
    }
}

/// The runs of a network that an answer covers: one plan, or every choice from a scope in each
/// neuron. It converts from a [`Plan`], an [`Execution`] or a [`Scope`].
#[derive(Clone, Debug, PartialEq)]
pub struct NetworkScope {
    neurons: Scope,
    plan: Option<Plan>,
    is_deployed: bool,
}

impl NetworkScope {
    /// What PyTorch and ONNX Runtime do to a model of this format with their default settings. Its
    /// plans are the portable ones. The crate `prove` has what else it allows, which no plan states.
    pub fn deployed(format: &Format) -> Self {
        let may_flush = format.min_exponent() == Format::FLOAT32.min_exponent();
        let neurons =
            if may_flush { Scope::PORTABLE.with(Freedom::Flushing) } else { Scope::PORTABLE };
        Self { neurons, plan: None, is_deployed: true }
    }

    pub fn is_deployed(&self) -> bool {
        self.is_deployed
    }

    /// A runtime reaches a format without infinities only by casts, which it does not drop.
    pub fn roundings(&self, format: &Format) -> Result<Roundings> {
        let roundings = self.neurons.roundings(format)?;
        let may_stay_wide = self.is_deployed && format.overflow() == Overflow::Infinity;
        Ok(if may_stay_wide { roundings.or_wider() } else { roundings })
    }

    /// A scope that contains the execution of every neuron.
    pub fn of_neurons(&self) -> &Scope {
        &self.neurons
    }

    /// The plan, if there is just one.
    pub fn only_plan(&self) -> Option<&Plan> {
        self.plan.as_ref()
    }

    pub fn plainest(&self) -> Plan {
        self.plan.clone().unwrap_or_else(|| self.neurons.plainest().into())
    }

    pub fn contains(&self, plan: &Plan, format: &Format) -> bool {
        if let Some(only) = &self.plan {
            return only == plan;
        }
        plan.executions().iter().all(|execution| self.neurons.contains(execution, format))
    }

    /// Fails unless every run in it suits the network.
    pub fn require(&self, network: &Network) -> Result<()> {
        if let Some(plan) = &self.plan {
            return plan.layers(network).map(drop);
        }
        for execution in self.neurons.arithmetics(network.format()) {
            let precision = execution.precision(network.format())?;
            network.layers().try_for_each(|layer| layer.require_operands(&precision))?;
        }
        Ok(())
    }
}

impl From<Scope> for NetworkScope {
    fn from(neurons: Scope) -> Self {
        Self { plan: neurons.only_execution().map(Plan::from), neurons, is_deployed: false }
    }
}

impl From<Plan> for NetworkScope {
    fn from(plan: Plan) -> Self {
        let neurons = match plan.executions() {
            [only] => Scope::from(only.clone()),
            several => Scope::any_of(several),
        };
        Self { neurons, plan: Some(plan), is_deployed: false }
    }
}

impl From<Execution> for NetworkScope {
    fn from(execution: Execution) -> Self {
        Plan::from(execution).into()
    }
}

impl<T: Clone + Into<Self>> From<&T> for NetworkScope {
    fn from(scope: &T) -> Self {
        scope.clone().into()
    }
}

impl Display for NetworkScope {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_deployed {
            return f.write_str(
                "what PyTorch and ONNX Runtime do on a CPU by default: every summation order, their \
                 own kernels, folded shifts and scales, extra precision and flushed subnormals",
            );
        }
        let Some(Plan(several)) = self.plan.as_ref().filter(|plan| plan.0.len() > 1) else {
            return self.neurons.fmt(f);
        };
        let describe = |(index, execution)| format!("in layer {index}, {execution}");
        f.write_str(&several.iter().enumerate().map(describe).collect::<Vec<_>>().join("; "))
    }
}
