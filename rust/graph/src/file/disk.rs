//! Reading and replacing whole files.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use exactnet_base::{Error, Progress, Result, exceed};

/// Writes the file beside `path` and then renames it, so that a failure leaves the old one.
pub fn save_bytes(path: &Path, bytes: &[u8], progress: &Progress) -> Result<()> {
    check_size(path, bytes.len() as u64)?;
    progress.check()?;
    replace(path, bytes).map_err(|source| Error::Io { path: path.into(), source })
}

/// The bytes of a file of up to 4 GiB.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let failed = |source| Error::Io { path: path.into(), source };
    check_size(path, fs::metadata(path).map_err(failed)?.len())?;
    fs::read(path).map_err(failed)
}

/// Saving and loading have the same limit, so that what is saved can be loaded.
fn check_size(path: &Path, bytes: u64) -> Result<()> {
    if bytes > 1 << 32 {
        exceed!("{} is {bytes} bytes long; the limit is 4 GiB", path.display());
    }
    Ok(())
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // If the path is a symbolic link, its target is replaced and the link stays.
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
