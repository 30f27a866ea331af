//! The module `exactnet._native`. Values cross as flat, contiguous float64 arrays.

mod activation;
mod analysis;
mod arrays;
mod audit;
mod cells;
mod enumeration;
mod errors;
mod execution;
mod file;
mod format;
mod job;
mod kernel;
mod network;
mod order;
mod settings;
mod sum;
mod table;
mod tolerance;
mod verdict;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        activation::{Activation, function_names},
        analysis::{
            Domain, Separator, check_universal, count_separating, criterion, distinguish,
            find_separating, list_separating, separating_step, widest_interval,
        },
        audit::{audit_inputs, audit_ranks, sweep_parts},
        cells::{activate_cells, evaluate_cells, round_cells},
        enumeration::Enumeration,
        execution::{Execution, Scope},
        file::{read_file, read_tensors, save},
        format::Format,
        job::{with_flushing, with_ieee_arithmetic},
        network::{Network, construct},
        order::Order,
        settings::{available_backends, get_backend, set_backend},
        sum::{Sum, reveal_order},
        table::Table,
        tolerance::Tolerance,
        verdict::{bounds, verify},
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        super::errors::silence_panics();
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
