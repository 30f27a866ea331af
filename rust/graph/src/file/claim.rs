//! A network's claim in its file: the scope in the description, and the table in tensors.

use std::num::NonZeroUsize;
use std::sync::Arc;

use exactnet_base::{Result, reject};
use exactnet_float::{Datapath, Engine, Format};
use exactnet_sum::{Execution, NamedScope, Order, Scope};
use serde::{Deserialize, Serialize};

use super::description::FormatFields;
use crate::{Claim, Matrix, Network, NetworkScope, Plan, Table};

const INPUTS: &str = "claim.inputs";
const TARGETS: &str = "claim.targets";
const LAST_INPUTS: &str = "claim.last_inputs";

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ClaimFields {
    scope: ScopeFields,
    pieces: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stock_activation: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
enum ScopeFields {
    Named {
        kind: String,
        may_flush_subnormals: bool,
        accumulator: Option<FormatFields>,
        bias_in_sum: bool,
    },
    /// One for all layers, or one for each.
    Executions(Vec<ExecutionFields>),
    /// Any of their arithmetics in any layer, under every tree.
    Arithmetics(Vec<ExecutionFields>),
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct ExecutionFields {
    order: OrderFields,
    fma: bool,
    accumulator: Option<FormatFields>,
    bias_position: String,
    flush_subnormals: bool,
    rounding: String,
    operands: Option<FormatFields>,
    narrow_every: Option<NonZeroUsize>,
    narrowed: String,
    engine: Option<EngineFields>,
}

#[derive(Deserialize, Serialize)]
#[serde(untagged)]
enum OrderFields {
    Text(String),
    ByLength(Vec<(usize, String)>),
}

#[derive(Deserialize, Serialize)]
#[serde(untagged)]
enum EngineFields {
    Named(String),
    Datapath([u32; 3]),
}

/// The names and values of the tensors that store the claim's table.
pub fn tensors(claim: &Claim) -> Vec<(&'static str, &[f64])> {
    let table = &claim.table;
    let lasts = table.has_pieces().then(|| (LAST_INPUTS, table.spans().high.values()));
    [(INPUTS, table.inputs.values()), (TARGETS, table.targets.values())]
        .into_iter()
        .chain(lasts)
        .collect()
}

impl ClaimFields {
    pub fn of(claim: &Claim) -> Self {
        let (pieces, stock_activation) = (claim.table.has_pieces(), claim.stock_activation.clone());
        Self { scope: ScopeFields::of(claim.scope()), pieces, stock_activation }
    }

    pub fn tensor_count(&self) -> usize {
        2 + usize::from(self.pieces)
    }

    /// `tensor` returns the values of the tensor with a name.
    pub fn claim(
        &self,
        network: &Network,
        tensor: impl Fn(&str) -> Result<Vec<f64>>,
    ) -> Result<Claim> {
        let inputs = Matrix::new(tensor(INPUTS)?, network.inputs())?;
        let targets = Matrix::new(tensor(TARGETS)?, network.outputs())?;
        let mut table = Table::new(inputs, targets, network.format())?;
        if self.pieces {
            table = table.reaching(tensor(LAST_INPUTS)?, network.format())?;
        }
        let mut claim = Claim::new(Arc::new(table), self.scope.scope()?)?;
        claim.stock_activation = self.stock_activation.clone();
        Ok(claim)
    }
}

fn format_of(fields: &Option<FormatFields>) -> Result<Option<Format>> {
    fields.as_ref().map(FormatFields::format).transpose()
}

impl ScopeFields {
    fn of(scope: &NetworkScope) -> Self {
        let fields =
            |executions: &[Execution]| executions.iter().map(ExecutionFields::of).collect();
        match (scope.only_plan(), NamedScope::of(scope.of_neurons())) {
            (Some(plan), _) => Self::Executions(fields(plan.executions())),
            (None, Some(NamedScope { kind, may_flush_subnormals, accumulator, bias_in_sum })) => {
                let accumulator = accumulator.as_ref().map(FormatFields::of);
                Self::Named {
                    kind: kind.to_string(),
                    may_flush_subnormals,
                    accumulator,
                    bias_in_sum,
                }
            }
            (None, None) => Self::Arithmetics(fields(&scope.of_neurons().stated_arithmetics())),
        }
    }

    fn scope(&self) -> Result<NetworkScope> {
        let parsed = |executions: &[ExecutionFields]| {
            if executions.is_empty() {
                reject!("its scope has no execution");
            }
            executions.iter().map(ExecutionFields::execution).collect::<Result<Vec<_>>>()
        };
        Ok(match *self {
            Self::Named { ref kind, may_flush_subnormals, ref accumulator, bias_in_sum } => {
                let (kind, accumulator) = (kind.parse()?, format_of(accumulator)?);
                Scope::from(NamedScope { kind, may_flush_subnormals, accumulator, bias_in_sum })
                    .into()
            }
            Self::Executions(ref executions) => Plan::new(parsed(executions)?).into(),
            Self::Arithmetics(ref executions) => Scope::any_of(&parsed(executions)?).into(),
        })
    }
}

impl ExecutionFields {
    fn of(execution: &Execution) -> Self {
        let order = match &execution.order {
            Order::ByLength(orders) => {
                OrderFields::ByLength(orders.iter().map(|(&n, order)| (n, order.text())).collect())
            }
            order => OrderFields::Text(order.text()),
        };
        let engine = execution.engine.map(|engine| match engine {
            Engine::Custom(it) => {
                EngineFields::Datapath([it.block_size, it.kept_bits, it.result_bits])
            }
            named => EngineFields::Named(named.to_string()),
        });
        Self {
            order,
            fma: execution.fma,
            accumulator: execution.accumulator.as_ref().map(FormatFields::of),
            bias_position: execution.bias_position.to_string(),
            flush_subnormals: execution.flush_subnormals,
            rounding: execution.rounding.to_string(),
            operands: execution.operands.as_ref().map(FormatFields::of),
            narrow_every: execution.narrow_every,
            narrowed: execution.narrowed.to_string(),
            engine,
        }
    }

    fn execution(&self) -> Result<Execution> {
        let order = match &self.order {
            OrderFields::Text(text) => text.parse()?,
            OrderFields::ByLength(orders) => {
                let parsed = orders.iter().map(|(n, text)| Ok((*n, text.parse()?)));
                Order::ByLength(parsed.collect::<Result<_>>()?)
            }
        };
        let engine = |fields: &EngineFields| match *fields {
            EngineFields::Named(ref name) => name.parse(),
            EngineFields::Datapath([block, kept, result]) => {
                Datapath::new(block.into(), kept.into(), result.into()).map(Engine::Custom)
            }
        };
        Ok(Execution {
            order,
            fma: self.fma,
            accumulator: format_of(&self.accumulator)?,
            bias_position: self.bias_position.parse()?,
            flush_subnormals: self.flush_subnormals,
            rounding: self.rounding.parse()?,
            operands: format_of(&self.operands)?,
            narrow_every: self.narrow_every,
            narrowed: self.narrowed.parse()?,
            engine: self.engine.as_ref().map(engine).transpose()?,
        })
    }
}
