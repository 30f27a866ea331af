//! The back end in use.

use std::sync::Mutex;

use exactnet::Backend;
use pyo3::prelude::*;

use crate::errors::guarded;
use crate::text::Text;

static CHOSEN: Mutex<Option<Backend>> = Mutex::new(None);

/// The one that was set, else the one that `EXACTNET_BACKEND` names, else the fastest.
pub fn backend() -> PyResult<Backend> {
    guarded(|| {
        let chosen = *CHOSEN.lock().expect("nothing panics under this lock");
        match (chosen, std::env::var("EXACTNET_BACKEND")) {
            (Some(backend), _) => Ok(backend),
            (None, Ok(name)) if !name.is_empty() => {
                Backend::select(&name).map_err(|error| error.within("EXACTNET_BACKEND: "))
            }
            (None, _) => Ok(Backend::fastest()),
        }
    })
}

/// The name of the back end in use.
#[pyfunction]
pub fn get_backend() -> PyResult<String> {
    Ok(backend()?.to_string())
}

#[pyfunction]
pub fn set_backend(name: Option<Text>) -> PyResult<()> {
    let backend = guarded(|| name.as_deref().map(Backend::select).transpose())?;
    *CHOSEN.lock().expect("nothing panics under this lock") = backend;
    Ok(())
}

/// The back ends that this CPU can run, slowest first.
#[pyfunction]
pub fn available_backends() -> Vec<String> {
    Backend::available().iter().map(Backend::to_string).collect()
}
