//! Opening and verifying models, from every source and in every load mode.

use lugha::ErrorKind;
use lugha::base::{Bytes, Container, LoadMode};
use lugha::engine::{OpenOptions, describe, open_bytes};

use crate::*;

#[test]
fn every_source_and_load_mode_gives_the_same_scores() {
    let folder = tempfile::tempdir().unwrap();
    let model = estimated(&corpus(), 3);
    let (binary, arpa) = (saved(&model, "a.lugha"), saved(&model, "a.arpa.gz"));
    let expected = totals(&shared(model), lines(corpus()), 1);
    let check = |model: Result<Arc<dyn Model>>| assert_eq!(totals(&model.unwrap(), lines(corpus()), 1), expected);
    for bytes in [binary, arpa] {
        // The name says nothing, and the second copy starts at an odd offset, as in an archive.
        let (path, archive) = (folder.path().join("model"), folder.path().join("archive"));
        std::fs::write(&path, &bytes).unwrap();
        std::fs::write(&archive, [b"odd", &bytes[..], b"more"].concat()).unwrap();
        for load_mode in [LoadMode::Map, LoadMode::Populate, LoadMode::Copy] {
            let options = OpenOptions { load_mode, ..OpenOptions::default() };
            check(lugha::engine::open(&path, &options));
            let part =
                Bytes::from_file(&std::fs::File::open(&archive).unwrap(), 3, Some(bytes.len() as u64), load_mode);
            check(open_bytes(part.unwrap(), "archive", &options));
        }
        check(open_bytes(Bytes::from_owner(bytes), "buffer", &OpenOptions::default()));
    }
}

#[test]
fn what_cannot_be_opened_is_named() {
    let attempt = |bytes: &[u8]| open_bytes(Bytes::from_owner(bytes.to_vec()), "given", &OpenOptions::default());
    let binary = saved(&estimated(THREE_SENTENCES, 3), "a.lugha");
    (6..binary.len()).step_by(29).for_each(|len| assert_error(attempt(&binary[..len]), &["given: ", "cut off"]));
    assert_error(
        attempt(b"mmap lm http://kheafield.com/code format version 5\n\0"),
        &["given: ", "KenLM binary", "cut off"],
    );
    assert_error(attempt(THREE_SENTENCES.as_bytes()), &["given: ", "lugha ngram build"]);
    assert_eq!(open(Path::new("no/such/model.lugha")).err().unwrap().kind(), ErrorKind::NotFound);
    assert_error(open(Path::new("owner/name-0.5b")), &["no such file", "write hf:owner/name-0.5b"]);
    assert!(!open(Path::new("models/news.lugha")).err().unwrap().to_string().contains("hf:"));
    assert_error(open(&case("../../neural/fixtures/gpt2/model.safetensors")), &["give the folder"]);
    let newer = serde_json::json!({"layout": "newer", "counts": [3], "nfc": true, "normalised": true});
    assert_error(NgramModel::from_container(Container::new("ngram", &newer).unwrap()), &["\"newer\"", "upgrade"]);
}

#[test]
fn verifying_finds_a_flipped_bit_and_converting_does_not_hide_it() {
    let folder = tempfile::tempdir().unwrap();
    let (path, monitor) = (folder.path().join("a.lugha"), Monitor::default());
    let mut bytes = saved(&estimated(&corpus(), 3), "a.lugha");
    std::fs::write(&path, &bytes).unwrap();
    let description = describe(&path, true, &monitor).unwrap();
    assert_eq!((description.format, &description.kind[..], description.verified), ("lugha", "ngram", true));
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    std::fs::write(&path, &bytes).unwrap();
    assert!(describe(&path, false, &monitor).is_ok());
    assert_error(describe(&path, true, &monitor), &["a.lugha", "checksum"]);
    let model = lugha::engine::open_ngram(&path, &OpenOptions::default(), &ArpaOptions::default()).unwrap();
    assert_error(model.save(&folder.path().join("b.arpa"), &monitor), &["checksum"]);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn sections_that_overlap_are_refused() {
    let file = |count: usize| {
        let extent = serde_json::json!({"offset": 0, "len": 4096, "checksum": ""});
        let sections: serde_json::Map<_, _> = (0..count).map(|name| (name.to_string(), extent.clone())).collect();
        let table = serde_json::json!({"kind": "ngram", "metadata": {}, "sections": sections}).to_string();
        let len = (32 + table.len()).next_multiple_of(64) + 4096;
        let numbers = [1 | (table.len() as u64) << 32, xxhash_rust::xxh3::xxh3_64(table.as_bytes()), len as u64];
        let mut bytes = [b"\x89LUGHA\r\n", numbers.map(u64::to_le_bytes).as_flattened(), table.as_bytes()].concat();
        bytes.resize(len, 0);
        Container::parse(&Bytes::from_owner(bytes))
    };
    assert_eq!(file(1).unwrap().sections().count(), 1);
    assert_error(file(2), &["sections overlap"]);
}

#[test]
fn long_words_that_overlap_are_not_read_again_and_again() {
    let mut container = Container::new("ngram", &()).unwrap();
    lugha::text::Vocabulary::new(&["a".repeat(1000), "b".repeat(1000)]).unwrap().store(&mut container);
    let size = |container: &Container| lugha::text::Vocabulary::load(container).unwrap().iter().flatten().count();
    assert_eq!(size(&container), 2000);
    let offsets = [0_u32, 2000].map(u32::to_le_bytes).as_flattened().repeat(500);
    container.insert("vocabulary.offsets", Bytes::from_owner(offsets));
    assert!(size(&container) <= 2000);
}
