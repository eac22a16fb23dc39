//! The `.lugha` file: one container for every kind of model. `docs/file-format.md` gives the layout.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::path::Path;

use bytemuck::{Pod, Zeroable};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::{Array, Bytes, Error, Monitor, Result, write_atomically};

/// The newest version of the file format that this library reads, and the one that it writes.
pub const FORMAT_VERSION: u32 = 1;

// As in PNG, the high byte and the line ends expose a transfer in text mode.
const MAGIC: [u8; 8] = *b"\x89LUGHA\r\n";
const ALIGNMENT: usize = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    version: u32,
    table_len: u32,
    table_checksum: u64,
    file_len: u64,
}

#[derive(Serialize, Deserialize)]
struct Table {
    kind: String,
    metadata: serde_json::Value,
    sections: BTreeMap<String, Extent>,
}

/// Where a section lies, counted from the first aligned byte after the table.
#[derive(Serialize, Deserialize)]
struct Extent {
    offset: usize,
    len: usize,
    checksum: String,
}

#[derive(Clone, Debug)]
struct Section {
    bytes: Bytes,
    /// Known only for sections that came from a file.
    checksum: Option<String>,
}

/// A model as it is stored: a kind, JSON metadata, and named sections of bytes.
///
/// A model built in memory and one mapped from a file are the same type, so each kind has one reader.
#[derive(Clone, Debug)]
pub struct Container {
    kind: String,
    metadata: serde_json::Value,
    sections: BTreeMap<String, Section>,
}

fn checksum(bytes: &Bytes) -> String {
    let mut hasher = Xxh3Default::new();
    let Ok(()) = bytes.each_chunk(|chunk| {
        hasher.update(chunk);
        Ok::<_, Infallible>(())
    });
    format!("{:016x}", hasher.digest())
}

fn damaged(what: impl std::fmt::Display) -> Error {
    Error::bad_input(format!("the model file is damaged: {what}"))
}

impl Container {
    /// A container with no sections yet.
    pub fn new(kind: &str, metadata: &impl Serialize) -> Result<Self> {
        let metadata = serde_json::to_value(metadata).map_err(Error::invalid)?;
        Ok(Self { kind: kind.to_owned(), metadata, sections: BTreeMap::new() })
    }

    /// Whether `start`, the first bytes of a file, are those of a `.lugha` file.
    pub fn has_magic(start: &[u8]) -> bool {
        start.starts_with(&MAGIC[..6])
    }

    /// Reads the header and the table, and checks the sections' bounds. No section is touched.
    pub fn parse(file: &Bytes) -> Result<Self> {
        if !Self::has_magic(file) {
            return Err(Error::bad_input("this is not a .lugha file"));
        }
        let cut_off = || Error::bad_input(format!("the model file looks cut off after {} bytes", file.len()));
        let header: Header = bytemuck::pod_read_unaligned(file.get(..size_of::<Header>()).ok_or_else(cut_off)?);
        if header.magic != MAGIC {
            return Err(damaged("its line ends were converted, as if it were text"));
        }
        if header.version > FORMAT_VERSION {
            return Err(Error::unsupported(format!(
                "the model file has format version {}, and this Lugha reads up to version {FORMAT_VERSION}; upgrade Lugha",
                header.version
            )));
        }
        if (file.len() as u64) < header.file_len {
            return Err(Error::bad_input(format!("{} (it should have {})", cut_off(), header.file_len)));
        }
        let table_end = size_of::<Header>().saturating_add(header.table_len as usize);
        let table = file
            .get(size_of::<Header>()..table_end)
            .filter(|table| xxh3_64(table) == header.table_checksum)
            .ok_or_else(|| damaged("its table of sections fails its checksum"))?;
        let table: Table = serde_json::from_slice(table).map_err(damaged)?;
        let body = table_end.next_multiple_of(ALIGNMENT);
        let mut sections = BTreeMap::new();
        for (name, extent) in table.sections {
            let start = body.saturating_add(extent.offset);
            let bytes = file
                .slice(start..start.saturating_add(extent.len))
                .ok_or_else(|| damaged(format!("section {name:?} lies outside it")))?;
            sections.insert(name, Section { bytes, checksum: Some(extent.checksum) });
        }
        // Sections that share their bytes would let a small file ask for any amount of time and memory.
        if sections.values().map(|section| section.bytes.len()).fold(0, usize::saturating_add) > file.len() {
            return Err(damaged("its sections overlap"));
        }
        Ok(Self { kind: table.kind, metadata: table.metadata, sections })
    }

    /// The kind of model, such as "ngram".
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The metadata, as the kind's own type.
    pub fn metadata<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.metadata).map_err(damaged)
    }

    /// Adds or replaces a section.
    pub fn insert(&mut self, name: &str, bytes: Bytes) {
        self.sections.insert(name.to_owned(), Section { bytes, checksum: None });
    }

    /// Adds the sections of `inner`, under names that open with `prefix`.
    pub(crate) fn nest(&mut self, prefix: &str, inner: &Self) {
        self.sections.extend(inner.sections.iter().map(|(name, section)| (format!("{prefix}{name}"), section.clone())));
    }

    /// The container that was [nested](Self::nest) under `prefix`, given its `kind` and `metadata`.
    pub fn nested(&self, prefix: &str, kind: &str, metadata: &impl Serialize) -> Result<Self> {
        let own = |(name, section): (&String, &Section)| Some((name.strip_prefix(prefix)?.into(), section.clone()));
        Ok(Self { sections: self.sections.iter().filter_map(own).collect(), ..Self::new(kind, metadata)? })
    }

    /// The section called `name`.
    pub fn section(&self, name: &str) -> Result<&Bytes> {
        self.sections.get(name).map(|section| &section.bytes).ok_or_else(|| damaged(format!("no section {name:?}")))
    }

    /// The section called `name`, as an array read in place.
    pub fn array<T: Pod>(&self, name: &str) -> Result<Array<T>> {
        Array::new(self.section(name)?.clone()).map_err(|error| error.at(format_args!("section {name:?}")))
    }

    /// Every section with its name, in the order of the file.
    pub fn sections(&self) -> impl Iterator<Item = (&str, &Bytes)> {
        self.sections.iter().map(|(name, section)| (name.as_str(), &section.bytes))
    }

    /// Reads every section that came from a file, and compares it with its checksum.
    pub fn verify(&self, monitor: &Monitor) -> Result<()> {
        for (done, (name, section)) in self.sections.iter().enumerate() {
            monitor.progress("verifying", done as u64, Some(self.sections.len() as u64))?;
            if section.checksum.as_ref().is_some_and(|stored| *stored != checksum(&section.bytes)) {
                return Err(damaged(format!("section {name:?} fails its checksum")));
            }
        }
        Ok(())
    }

    /// The size of the file that [`Self::save`] writes.
    pub(crate) fn file_len(&self) -> Result<u64> {
        Ok(self.head(|_| format!("{:016x}", 0))?.1)
    }

    /// The header with the table, and the size of the whole file.
    fn head(&self, checksum: impl Fn(&Bytes) -> String) -> Result<(Bytes, u64)> {
        let mut body_len = 0;
        let mut extents = BTreeMap::new();
        for (name, Section { bytes, checksum: stored }) in &self.sections {
            let checksum = stored.clone().unwrap_or_else(|| checksum(bytes));
            extents.insert(name.clone(), Extent { offset: body_len, len: bytes.len(), checksum });
            body_len += bytes.len().next_multiple_of(ALIGNMENT);
        }
        let table = Table { kind: self.kind.clone(), metadata: self.metadata.clone(), sections: extents };
        let table = serde_json::to_vec(&table).map_err(Error::invalid)?;
        let file_len = ((size_of::<Header>() + table.len()).next_multiple_of(ALIGNMENT) + body_len) as u64;
        let header = Header {
            magic: MAGIC,
            version: FORMAT_VERSION,
            table_len: u32::try_from(table.len()).map_err(|_| Error::invalid("the model's metadata exceeds 4 GiB"))?,
            table_checksum: xxh3_64(&table),
            file_len,
        };
        Ok((Bytes::from_owner([bytemuck::bytes_of(&header), &table].concat()), file_len))
    }

    /// Writes the file. Whatever was at `path` stays whole until the new file is complete.
    pub fn save(&self, path: &Path, monitor: &Monitor) -> Result<()> {
        // Fresh checksums must not vouch for bytes that were already damaged.
        self.verify(monitor)?;
        let (head, file_len) = self.head(checksum)?;
        write_atomically(path, |out| {
            let mut written = 0;
            let mut write = |chunk: &[u8]| {
                out.write_all(chunk).map_err(|cause| Error::io(path.display(), &cause))?;
                written += chunk.len() as u64;
                monitor.progress("writing", written, Some(file_len))
            };
            for part in std::iter::once(&head).chain(self.sections.values().map(|section| &section.bytes)) {
                part.each_chunk(&mut write)?;
                write(&[0; ALIGNMENT][..part.len().next_multiple_of(ALIGNMENT) - part.len()])?;
            }
            Ok(())
        })
    }
}
