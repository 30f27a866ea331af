//! Telling the user when a refutation rests on overflow to NaN. That is the default of the 8-bit
//! formats without infinities, while some runtimes saturate under the same name.

use crate::{Activation, Overflow, Progress, Result};

/// A sentence to end a refutation with, unless it `stands` when the format saturates.
pub fn overflow_remark(
    activation: &Activation,
    progress: &Progress,
    stands: impl FnOnce(&Activation) -> Result<bool>,
) -> Result<String> {
    let format = activation.format();
    if format.overflow() != Overflow::Nan || stands(&activation.saturating(progress)?)? {
        return Ok(String::new());
    }
    Ok(format!(
        ". This rests on overflow giving NaN in {format}; if your casts saturate, as those of \
         PyTorch 2.13 and Triton to float8_e4m3fn do, use Format('{format}', overflow='saturate')"
    ))
}
