//! The module `exactnet._native`. Values cross as flat, contiguous float64 arrays.

mod activation;
mod arrays;
mod audit;
mod cells;
mod distinguish;
mod domain;
mod enumeration;
mod environment;
mod errors;
mod execution;
mod file;
mod finding;
mod format;
mod job;
mod kernel;
mod network;
mod order;
mod separating;
mod settings;
mod sum;
mod table;
mod tolerance;
mod universal;
mod verdict;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        activation::Activation,
        audit::{audit_inputs, audit_ranks, auditable_inputs},
        cells::{activate_cells, evaluate_cells, round_cells},
        distinguish::{Separator, distinguish, separating_step},
        domain::Domain,
        enumeration::Enumeration,
        environment::{with_flushing, with_ieee_arithmetic},
        execution::{Execution, Scope},
        file::{read_tensors, save},
        format::{Format, bracket_ratio},
        network::{Network, construct},
        order::Order,
        separating::{count_separating, find_separating, list_separating},
        settings::{available_backends, get_backend, set_backend},
        sum::{Sum, reveal_order},
        table::Table,
        tolerance::Tolerance,
        universal::{check_universal, criterion, widest_interval},
        verdict::{bounds, verify},
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        super::errors::silence_panics();
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
