//! `.npy` files, as NumPy wrote them.

use std::fs;
use std::io::Cursor;

use lugha::base::Input;
use lugha::engine::emissions::Emissions;
use lugha::{ErrorKind, Result};

use crate::common::checkout;

fn fixture(name: &str) -> Vec<u8> {
    fs::read(checkout("tests/readers/data").join(name)).unwrap()
}

fn read(bytes: &[u8]) -> Result<Emissions> {
    Emissions::read(Input::new("visit.npy", Cursor::new(bytes.to_vec()))?)
}

#[track_caller]
fn assert_refused(bytes: &[u8], cause: &str) {
    let error = read(bytes).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadInput);
    assert!(error.to_string().starts_with("visit.npy: ") && error.to_string().contains(cause), "{error}");
}

#[test]
fn every_type_and_order_gives_the_same_matrix() {
    let values = vec![0.5, -1.25, f32::NEG_INFINITY, 3.0, -0.0078125, -20.0];
    let expected = Emissions { frames: 2, columns: 3, values };
    for name in
        ["f16", "f32", "f64-big-endian", "f16-big-endian-fortran", "batch-first-fortran", "batch-second", "version-2"]
    {
        assert_eq!(read(&fixture(&format!("good-{name}.npy"))).unwrap(), expected, "{name}");
    }
    assert_eq!(read(&fixture("no-frames.npy")).unwrap(), Emissions { frames: 0, columns: 3, values: Vec::new() });
}

#[test]
fn wrong_files_are_named_for_what_they_are() {
    assert_refused(&fixture("batch.npy"), "[2, 2, 3], which is a batch");
    assert_refused(&fixture("vector.npy"), "the shape [3]");
    assert_refused(&fixture("integers.npy"), "integers");
    assert_refused(&fixture("archive.npz"), "zip archive");
    assert_refused(&fixture("good-f32.npy").repeat(2), "one array in each file");
    assert_refused(b"RIFF\x24\0\0\0WAVE", "audio");
    assert_refused(b"[[0.5, 0.5]]", "text");
    assert_refused(b"", "empty");
}

#[test]
fn a_file_cut_anywhere_is_called_cut_off() {
    let whole = fixture("good-f32.npy");
    (1..whole.len()).for_each(|len| assert_refused(&whole[..len], "cut off"));
}

#[test]
fn a_huge_claim_reserves_nothing() {
    let whole = fixture("good-f32.npy");
    let header = String::from_utf8_lossy(&whole[10..128]).replace("(2, 3), }            ", "(2000000000000, 3), }");
    assert_refused(&[&whole[..10], header.as_bytes(), &whole[128..]].concat(), "6 of its 2000000000000 x 3");
}

#[test]
fn a_damaged_header_gives_an_error_or_a_whole_matrix() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..5000 {
        let mut bytes = fixture("good-batch-first-fortran.npy");
        bytes[random.usize(6..80)] = random.choice(*b"0129(),' \xff").unwrap();
        if let Ok(emissions) = read(&bytes) {
            assert_eq!(emissions.values.len(), emissions.frames * emissions.columns);
        }
    }
}
