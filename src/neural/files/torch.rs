//! The table of contents of a `pytorch_model.bin`: a zip archive, or before PyTorch 1.6 a run of pickles.

use std::collections::HashMap;
use std::fs::File;
use std::io::Cursor;
use std::ops::Range;
use std::sync::Arc;

use super::pickle::{Id, Pickle, Value};
use super::{Tensor, Tensors, cut_off};
use crate::backend::Element;
use crate::base::{Error, Result};

/// The pickle of the number that opens a file in the older format.
const OLD_MAGIC: &[u8] = b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.";

/// The most axes of a tensor.
const RANK_LIMIT: usize = 16;

/// How many times over the tensors may cover their file. Tied weights share a storage, but each may be copied.
const SHARING_LIMIT: usize = 64;

/// Where each storage lies in the file, by its key.
type Storages = HashMap<String, Range<usize>>;

/// Lists the tensors of `file`, whose contents are `bytes`.
pub fn read(file: &Arc<File>, bytes: &[u8]) -> Result<Tensors> {
    let (pickle, storages) = match bytes {
        [b'P', b'K', ..] => read_archive(bytes)?,
        _ if bytes.starts_with(OLD_MAGIC) => read_pickles(bytes)?,
        _ if OLD_MAGIC.starts_with(bytes) => return Err(cut_off(bytes.len())),
        _ => return Err(Error::bad_input("this is not a file that torch.save wrote")),
    };
    for value in &pickle.values {
        if let Value::Global(module, name) = *value
            && !matches!(
                (module, name),
                ("collections", "OrderedDict") | ("torch._utils", "_rebuild_tensor_v2" | "_rebuild_parameter")
            )
            && !(module == "torch" && name.ends_with("Storage"))
        {
            let message =
                format!("it asks for the Python object {module}.{name}, but only tensors are read, and nothing is run");
            return Err(Error::unsupported(message));
        }
    }
    let Value::Dictionary(entries) = &pickle.values[pickle.root] else {
        return Err(Error::bad_input("it does not hold a state dictionary"));
    };
    let mut tensors = Tensors::new();
    for &[name, value] in entries.as_chunks().0 {
        let name = pickle.text(name).unwrap_or_default();
        let broken = || Error::bad_input(format!("the entry {name:?} is not a whole tensor"));
        tensors.insert(name.to_owned(), tensor(&pickle, value, file, &storages).ok_or_else(broken)?);
    }
    let size = |tensor: &Tensor| Some(tensor.extent().saturating_mul(tensor.element.as_ref().ok()?.size()));
    if tensors.values().filter_map(size).fold(0, usize::saturating_add) / SHARING_LIMIT > bytes.len() {
        return Err(Error::unsupported(format!(
            "its tensors share their numbers more than {SHARING_LIMIT} times over"
        )));
    }
    Ok(tensors)
}

/// The class, key and length of the storage that `id` describes.
fn storage<'a>(pickle: &Pickle<'a>, id: Id) -> Option<(&'a str, &'a str, usize)> {
    let Value::Persistent(description) = pickle.values[id] else { return None };
    let &[_, class, key, _, len, ..] = pickle.items(description)? else { return None };
    let Value::Global(_, class) = pickle.values[class] else { return None };
    Some((class.strip_suffix("Storage")?, pickle.text(key)?, pickle.size(len)?))
}

fn item_size(class: &str) -> Option<usize> {
    match class {
        "Bool" | "Byte" | "Char" => Some(1),
        "Half" | "BFloat16" | "Short" => Some(2),
        "Float" | "Int" => Some(4),
        "Double" | "Long" => Some(8),
        _ => None,
    }
}

fn tensor(pickle: &Pickle<'_>, id: Id, file: &Arc<File>, storages: &Storages) -> Option<Tensor> {
    let arguments = |id: Id, wanted: &str| match pickle.values[id] {
        Value::Call(function, arguments) if matches!(pickle.values[function], Value::Global(_, name) if name == wanted) => {
            pickle.items(arguments)
        }
        _ => None,
    };
    let id = *arguments(id, "_rebuild_parameter").unwrap_or(&[id]).first()?;
    let &[storage_id, first, shape, strides, ..] = arguments(id, "_rebuild_tensor_v2")? else { return None };
    let sizes = |id: Id| -> Option<Vec<usize>> {
        pickle.items(id).filter(|items| items.len() <= RANK_LIMIT)?.iter().map(|&item| pickle.size(item)).collect()
    };
    let (class, key, _) = storage(pickle, storage_id)?;
    let (place, item_size) = (storages.get(key)?, item_size(class)?);
    let element = match class {
        "Float" => Ok(Element::F32),
        "Half" => Ok(Element::F16),
        "BFloat16" => Ok(Element::Bf16),
        other => Err(other.to_owned()),
    };
    let offset = place.start.checked_add(pickle.size(first)?.checked_mul(item_size)?)?;
    let tensor = Tensor { file: Arc::clone(file), offset, element, shape: sizes(shape)?, strides: sizes(strides)? };
    let end = offset.checked_add(tensor.extent().checked_mul(item_size)?)?;
    (tensor.shape.len() == tensor.strides.len() && end <= place.end).then_some(tensor)
}

/// The archive has one folder, with `data.pkl` and a `data/KEY` for each storage, none compressed.
fn read_archive(bytes: &[u8]) -> Result<(Pickle<'_>, Storages)> {
    // A zip archive's directory comes last, so that is what a broken download lacks.
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|_| cut_off(bytes.len()))?;
    let (mut pickle, mut storages) = (None, Storages::new());
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(|cause| Error::bad_input(format!("it is damaged: {cause}")))?;
        let name = String::from_utf8_lossy(entry.name_raw());
        if entry.compression() != zip::CompressionMethod::Stored {
            return Err(Error::unsupported(format!("{name} in it is compressed, which torch.save never does")));
        }
        let start = entry.data_start().and_then(|start| usize::try_from(start).ok()).unwrap_or(usize::MAX);
        let place = start..start.saturating_add(usize::try_from(entry.size()).unwrap_or(usize::MAX));
        let contents = bytes.get(place.clone()).ok_or_else(|| cut_off(bytes.len()))?;
        match name.split('/').collect::<Vec<_>>()[..] {
            [_, "data.pkl"] => pickle = Some(Pickle::read(contents, &mut 0)?),
            [_, "data", key] => _ = storages.insert(key.to_owned(), place),
            [_, "byteorder"] if contents == b"big" => return Err(Error::unsupported("its numbers are big-endian")),
            _ => {}
        }
    }
    Ok((pickle.ok_or_else(|| Error::bad_input("this is a zip archive, but not one that torch.save wrote"))?, storages))
}

/// After the magic come pickles of a version, the system, the object and the storages' keys; then each storage after its length.
fn read_pickles(bytes: &[u8]) -> Result<(Pickle<'_>, Storages)> {
    let mut at = OLD_MAGIC.len();
    let [version, system, pickle, keys] = [(); 4].map(|()| Pickle::read(bytes, &mut at));
    let (pickle, keys) = (version.and(system).and(pickle)?, keys?);
    let described = (0..pickle.values.len()).filter_map(|id| storage(&pickle, id));
    let sizes: HashMap<&str, usize> =
        described.filter_map(|(class, key, len)| Some((key, len.checked_mul(item_size(class)?)?))).collect();
    let mut storages = Storages::new();
    for &key in keys.items(keys.root).unwrap_or_default() {
        let found = keys.text(key).and_then(|key| sizes.get_key_value(key));
        let (&key, &size) = found.ok_or_else(|| Error::bad_input("it lists a storage that no tensor describes"))?;
        let start = at + size_of::<u64>();
        at = start.checked_add(size).filter(|&end| end <= bytes.len()).ok_or_else(|| cut_off(bytes.len()))?;
        storages.insert(key.to_owned(), start..at);
    }
    Ok((pickle, storages))
}
