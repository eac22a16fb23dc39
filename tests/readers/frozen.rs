//! Files that a released version wrote open whole, and give the scores that they gave then. `tests/frozen/make` made them.

use std::fs;

use lugha::base::FORMAT_VERSION;

use crate::common::checkout;
use crate::common::command::Folder;

/// Words are equal, and numbers are close.
fn agree(actual: &str, expected: &str) -> bool {
    let fields = |text| str::split(text, ['\t', ' ', ':', '\n']).collect::<Vec<_>>();
    let (actual, expected) = (fields(actual), fields(expected));
    let is_close =
        |a: &str, b: &str| matches!((a.parse::<f64>(), b.parse::<f64>()), (Ok(a), Ok(b)) if (a - b).abs() < 3e-4);
    actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, b)| *a == b || is_close(a, b))
}

#[test]
fn the_files_of_every_format_version_keep_their_scores() {
    for version in 1..=FORMAT_VERSION {
        let folder = Folder::with(&[]);
        for entry in fs::read_dir(checkout(&format!("tests/frozen/{version}"))).unwrap() {
            let path = entry.unwrap().path();
            let name = path.file_name().unwrap().to_str().unwrap();
            fs::copy(&path, folder.path(name)).unwrap();
            if name.ends_with(".lugha") {
                assert_eq!(folder.json(&format!("info --verify --json {name}"))["verified"], true);
            }
        }
        let record = String::from_utf8(folder.read("expected.txt")).unwrap();
        let cases: Vec<_> = record.split("$ ").skip(1).map(|case| case.split_once('\n').unwrap()).collect();
        assert!(cases.len() >= 20);
        for (command, expected) in cases {
            let actual = folder.run(command);
            assert!(agree(&actual, expected), "format {version}: {command} gave\n{actual}\nand not\n{expected}");
        }
    }
}
