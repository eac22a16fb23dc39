//! Hugging Face folders: configurations, safetensors, and PyTorch's archives and pickles.

use std::path::Path;

use lugha::Result;
use lugha::base::Monitor;
use lugha::engine::network;

use super::case::{Case, Parts, Sample};
use super::material::{file, files_in};
use super::{Target, query};

pub const CHECKPOINTS: Target = Target { name: "checkpoints", jobs: 4, samples, read };

/// Cuts a file of weights into parts `NAME#...`, so that its table of contents is changed apart from its numbers.
fn cut(name: &str, bytes: &[u8]) -> Parts {
    let find = |text: &[u8]| memchr::memmem::find(bytes, text).unwrap();
    let starts = if name.ends_with(".safetensors") {
        vec![("json", 8), ("numbers", 8 + u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize)]
    } else if !name.ends_with(".bin") {
        return vec![(name.into(), bytes.into())];
    } else if bytes.starts_with(b"PK") {
        vec![
            ("entry", 0),
            ("pickle", find(b"\x80\x02")),
            ("numbers", find(b"PK\x07\x08")),
            ("directory", find(b"PK\x01\x02")),
        ]
    } else {
        // The pickles end with the list of the storages' keys.
        vec![("pickles", 0), ("numbers", find(b"e.") + 2)]
    };
    let ends = starts.iter().skip(1).map(|start| start.1).chain([bytes.len()]);
    starts.iter().zip(ends).map(|(&(part, start), end)| (format!("{name}#{part}"), bytes[start..end].into())).collect()
}

fn samples(_: &Path) -> Vec<Sample> {
    let names = [
        "ffnn",
        "gpt2",
        "llama",
        "m2m100",
        "marian",
        "marian-separate",
        "mms",
        "mt5",
        "t5",
        "wav2vec2",
        "whisper-old",
        "xls-r",
    ];
    let sample = |name: &str| {
        let mut files = files_in(Path::new("tests/neural/fixtures").join(name));
        files.retain(|(name, _)| name != "expected.json" && name != "adapter.swh.safetensors");
        files.sort_by_key(|(name, _)| name != "config.json");
        Sample { name: name.into(), parts: files.iter().flat_map(|(name, path)| cut(name, &file(path))).collect() }
    };
    names.map(sample).into()
}

fn read(case: &Case<'_>, folder: &Path) -> Result<()> {
    let mut files = std::collections::BTreeMap::<&str, Vec<u8>>::new();
    for ((name, bytes), (_, sound)) in case.parts().zip(&case.sample.parts) {
        let (name, part) = name.split_once('#').unwrap_or((name, ""));
        let file = files.entry(name).or_default();
        let start = file.len();
        file.extend((part == "json").then(|| (bytes.len() as u64).to_le_bytes()).into_iter().flatten());
        file.extend(bytes);
        if part == "pickle" {
            // The archive's directory gives its length.
            file.resize(start + sound.len(), 0);
        }
    }
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.join(name), bytes).unwrap());

    let (name, options) = (&*case.sample.name, Default::default());
    let language = Some("zul").filter(|_| name == "mms");
    match case.job {
        2 => lugha::neural::read_tensors(folder)?.try_for_each(|tensor| tensor.map(drop)),
        3 => network::convert_language(folder, language, &folder.join("out.lugha"), None, &Monitor::default()),
        _ if ["mms", "wav2vec2", "whisper-old", "xls-r"].contains(&name) => {
            query::speech(&network::open_speech(folder, language, &options)?)
        }
        job => query::model(&network::open(folder, &options)?, job),
    }
}
