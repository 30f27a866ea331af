//! A network as one safetensors file. `docs/file-format.md` gives the layout.

mod description;
mod read;
mod write;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use exactnet_float::Format;
use exactnet_job::{Error, Progress, Result};
use safetensors::Dtype;

use crate::Network;

/// The metadata key of the description.
const KEY: &str = "exactnet";
const CHECKSUM: &str = "checksum";

impl Network {
    /// Writes the file beside `path` and then renames it, so that a failure leaves the old one.
    pub fn save(&self, path: &Path, progress: &Progress) -> Result<()> {
        let bytes = self.to_bytes();
        progress.check()?;
        replace(path, &bytes).map_err(|source| Error::Io { path: path.into(), source })
    }

    pub fn load(path: &Path, progress: &Progress) -> Result<Self> {
        let bytes = fs::read(path).map_err(|source| Error::Io { path: path.into(), source })?;
        Self::from_bytes(&bytes, progress).map_err(|error| match error {
            Error::Input(cause) => Error::Input(format!("cannot load {}: {cause}", path.display())),
            other => other,
        })
    }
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
