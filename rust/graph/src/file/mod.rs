//! A network or an activation as one safetensors file. `docs/reference/file-format.md` has the
//! layout.

mod claim;
mod description;
mod disk;
mod nodes;
mod read;
mod write;

use std::collections::BTreeMap;

use std::path::Path;

pub use disk::{read_file, save_bytes};
use exactnet_activation::Activation;
use exactnet_base::{Progress, Result};
use exactnet_float::Format;
pub use nodes::{NodeArrays, graph_from_json};
pub use read::{Tensor, activation_from_bytes, read_tensors};
use safetensors::Dtype;
pub use write::activation_to_bytes;

use crate::Network;

/// The metadata key of the description.
const KEY: &str = "exactnet";
const CHECKSUM: &str = "checksum";

impl Network {
    /// Reads a network's file, which [`save_bytes`] writes from [`Self::to_bytes`].
    pub fn load(path: &Path, progress: &Progress) -> Result<Self> {
        load(path, |bytes| Self::from_bytes(bytes, progress))
    }
}

/// Reads an activation's file. For a network's file, returns its first activation.
pub fn load_activation(path: &Path, progress: &Progress) -> Result<Activation> {
    load(path, |bytes| activation_from_bytes(bytes, progress))
}

fn load<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let bytes = read_file(path)?;
    parse(&bytes).map_err(|error| error.within(format!("cannot load {}: ", path.display())))
}

/// The name of the tensor that stores the results of one member of an activation's band.
fn member_name(activation: usize, member: usize) -> String {
    match activation {
        0 => format!("activation.{member}"),
        _ => format!("activations.{activation}.{member}"),
    }
}

/// The name of the constants of an elementwise step, at this place after so many layers.
fn step_name(layers: usize, place: usize) -> String {
    format!("steps.{layers}.{place}")
}

/// The name of a node's constants or sources.
fn node_name(index: usize, part: &str) -> String {
    format!("nodes.{index}.{part}")
}

/// The narrowest unsigned type that can store a bit pattern of the format.
fn pattern_type(format: &Format) -> Dtype {
    match format.width() {
        ..=8 => Dtype::U8,
        9..=16 => Dtype::U16,
        17..=32 => Dtype::U32,
        _ => Dtype::U64,
    }
}

/// CRC-32 of the description and then of every other tensor's bytes, in order of name.
fn checksum<'a>(description: &str, tensors: impl Iterator<Item = (&'a str, &'a [u8])>) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(description.as_bytes());
    let by_name: BTreeMap<_, _> = tensors.filter(|&(name, _)| name != CHECKSUM).collect();
    by_name.values().for_each(|bytes| hasher.update(bytes));
    hasher.finalize().to_le_bytes()
}
