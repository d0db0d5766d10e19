//! The contents of buffers: raw bytes, or NumPy arrays in files named `.npy`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::whole;

const MAGIC: &[u8] = b"\x93NUMPY";

/// A buffer's bytes, and how NumPy sees them.
pub(crate) struct Array {
    pub(crate) bytes: Vec<u8>,
    /// All of an `.npy` file that comes before the data.
    pub(crate) header: Option<Vec<u8>>,
}

impl Array {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let read = || {
            let mut bytes = fs::read(path)?;
            let header = if is_npy(path) { Some(bytes.drain(..header_len(&bytes)?).collect()) } else { None };
            anyhow::Ok(Self { bytes, header })
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// An `.npy` file keeps the type and shape that the array was read with; raw bytes become `uint8`.
    pub(crate) fn write(&self, path: &Path) -> Result<()> {
        if !is_npy(path) {
            return whole::write(path, &self.bytes);
        }
        let header = self.header.clone().unwrap_or_else(|| header_of_bytes(self.bytes.len()));
        whole::Draft::named(path)?.with(&header)?.with(&self.bytes)?.finish()
    }
}

fn is_npy(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

fn header_len(file: &[u8]) -> Result<usize> {
    let (start, len) = match file.strip_prefix(MAGIC) {
        Some(&[1, _, a, b, ..]) => (10, usize::from(u16::from_le_bytes([a, b]))),
        Some(&[2 | 3, _, a, b, c, d, ..]) => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        _ => bail!("it is named .npy, but is not a NumPy array"),
    };
    let text = file[start..].get(..len).context("its header is cut off")?;
    let fields = String::from_utf8_lossy(text).replace(' ', "");
    ensure!(!fields.contains("'>"), "the array is big-endian; convert it with `astype`");
    ensure!(!fields.contains("'|O"), "the array holds Python objects");
    ensure!(
        !fields.contains("'fortran_order':True"),
        "the array is in column order; save `np.ascontiguousarray` of it"
    );
    Ok(start + len)
}

fn header_of_bytes(len: usize) -> Vec<u8> {
    // Padded, so that the data starts at byte 128.
    let fields = format!("{:117}\n", format!("{{'descr': '|u1', 'fortran_order': False, 'shape': ({len},), }}"));
    [MAGIC, &[1, 0, 118, 0], fields.as_bytes()].concat()
}
