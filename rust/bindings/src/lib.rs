//! The module `exactnet._native`. Values cross as flat, contiguous float64 arrays, and results as
//! frozen classes with named fields. `_native.pyi` declares them all to Python.

mod activation;
mod arrays;
mod audit;
mod enumeration;
mod environment;
mod errors;
mod execution;
mod file;
mod format;
mod job;
mod kernel;
mod matmul;
mod network;
mod order;
mod packed;
mod paper;
mod property;
mod quantize;
mod recheck;
mod reference;
mod settings;
mod sum;
mod table;
mod text;
mod tolerance;
mod verdict;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        activation::{Activation, spelled_name},
        arrays::Bounds,
        audit::{audit_inputs, audit_ranks, auditable_inputs},
        enumeration::Enumeration,
        environment::{with_flushing, with_ieee_arithmetic},
        execution::{Engine, Execution, Scope},
        file::{Tensor, read_tensors, save},
        format::{Format, bracket_ratio},
        matmul::{Fault, MatmulSignature, Product, ProductScope},
        network::{LayerArrays, Network, construct},
        order::Order,
        packed::{activate_packed, evaluate_packed, round_packed},
        paper::{
            ActivationVerdict, Domain, Separator, check_universal, count_separating, criterion,
            distinguish, find_separating, lemma_7_range, lemma_10, list_separating,
            separating_neuron, widest_interval,
        },
        property::{
            ClassVerdict, NeuronSplits, PropertyDoubt, PropertyProof, is_violation, verify_classes,
            verify_property,
        },
        quantize::BlockFormat,
        recheck::{NotProved, recheck},
        reference::{KernelJudgement, Traced},
        settings::{available_backends, get_backend, set_backend},
        sum::{Sum, reveal_order},
        table::Table,
        tolerance::Tolerance,
        verdict::{
            Counterexample, Difference, Doubt, OutputBounds, Proof, box_bounds, output_bounds,
            verify,
        },
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        super::errors::silence_panics();
        module.add("MAX_EXCESS", exactnet::MAX_EXCESS)?;
        module.add("MOST_SAMPLED_POINTS", exactnet::MOST_SAMPLED_POINTS)?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
