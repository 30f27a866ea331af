//! A network or an activation as one safetensors file. `docs/file-format.md` gives the layout.

mod description;
mod read;
mod write;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use exactnet_activation::Activation;
use exactnet_float::Format;
use exactnet_job::{Error, Progress, Result};
pub use read::{Tensor, activation_from_bytes, read_tensors};
use safetensors::Dtype;
pub use write::activation_to_bytes;

use crate::Network;

/// The metadata key of the description.
const KEY: &str = "exactnet";
const CHECKSUM: &str = "checksum";

impl Network {
    pub fn save(&self, path: &Path, progress: &Progress) -> Result<()> {
        save_bytes(path, &self.to_bytes(), progress)
    }

    pub fn load(path: &Path, progress: &Progress) -> Result<Self> {
        load(path, |bytes| Self::from_bytes(bytes, progress))
    }
}

pub fn load_activation(path: &Path, progress: &Progress) -> Result<Activation> {
    load(path, |bytes| activation_from_bytes(bytes, progress))
}

/// Writes the file beside `path` and then renames it, so that a failure leaves the old one.
pub fn save_bytes(path: &Path, bytes: &[u8], progress: &Progress) -> Result<()> {
    check_size(path, bytes.len() as u64)?;
    progress.check()?;
    replace(path, bytes).map_err(|source| Error::Io { path: path.into(), source })
}

pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let failed = |source| Error::Io { path: path.into(), source };
    check_size(path, fs::metadata(path).map_err(failed)?.len())?;
    fs::read(path).map_err(failed)
}

/// What is saved can be loaded.
fn check_size(path: &Path, bytes: u64) -> Result<()> {
    match bytes <= 1 << 32 {
        true => Ok(()),
        false => Err(Error::Limit(format!(
            "{} is {bytes} bytes long; the limit is 4 GiB",
            path.display()
        ))),
    }
}

fn load<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let bytes = read_file(path)?;
    parse(&bytes).map_err(|error| match error {
        Error::Input(cause) => Error::Input(format!("cannot load {}: {cause}", path.display())),
        other => other,
    })
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Through a link, not over it.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let old = fs::metadata(&path).ok();
    if let Some(old) = old.as_ref().filter(|old| !old.is_file()) {
        let kind =
            if old.is_dir() { io::ErrorKind::IsADirectory } else { io::ErrorKind::InvalidInput };
        return Err(io::Error::new(kind, "not a regular file"));
    }
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    // Opened here so that it gets the usual permissions, not those of a private temporary file.
    let mut file = tempfile::Builder::new()
        .prefix(".exactnet-")
        .make_in(folder, |path| fs::File::create_new(path))?;
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}

/// The narrowest unsigned type that holds a bit pattern of the format.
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
