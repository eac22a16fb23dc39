//! Imports go to lower layers only.

mod common;

use std::fs;
use std::path::Path;

const LAYERS: [&[&str]; 7] = [
    &["base"],
    &["text", "audio"],
    &["lm"],
    &["ngram", "topics", "classes", "backend", "corpus", "metrics"],
    &["neural", "compose", "search"],
    &["engine"],
    &["capi", "bin"],
];

fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|modules| modules.contains(&module))
}

/// Searches and combinators know scorers only, never a kind of model.
fn may_import(from: &str, to: &str) -> bool {
    let ceiling = if matches!(from, "search" | "compose") { layer("ngram") } else { layer(from) };
    from == to || layer(to) < ceiling
}

/// The top-level modules that the code names through `crate::`, outside comments.
fn imports(source: &str) -> Vec<String> {
    let code: Vec<&str> = source.lines().map(|line| line.split("//").next().unwrap()).collect();
    let mut found = Vec::new();
    for rest in code.join("\n").split("crate::").skip(1) {
        let is_name = |c: char| c.is_alphanumeric() || c == '_';
        let path = if rest.starts_with('{') { rest.split(';').next() } else { rest.split(|c| !is_name(c)).next() };
        found.extend(path.unwrap().split(|c| !is_name(c)).filter(|name| layer(name).is_some()).map(String::from));
    }
    found
}

fn check_folder(module: &str, folder: &Path) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            check_folder(module, &path);
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            for import in imports(&fs::read_to_string(&path).unwrap()) {
                assert!(may_import(module, &import), "{} imports {import}", path.display());
            }
        }
    }
}

#[test]
fn every_import_goes_down() {
    for entry in fs::read_dir(common::checkout("src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_name().unwrap().to_str().unwrap();
        if module != "lib.rs" {
            assert!(layer(module).is_some(), "src/{module} has no layer");
            check_folder(module, &path);
        }
    }
}

#[test]
fn wrong_imports_are_seen() {
    assert_eq!(
        imports("use crate::{base::Error,\n engine::open}; // crate::capi\ncrate::lm::f()"),
        ["base", "engine", "lm"]
    );
    assert!(may_import("neural", "backend") && may_import("search", "lm"));
    assert!(!may_import("lm", "ngram") && !may_import("search", "ngram") && !may_import("compose", "search"));
}
