//! Tells the tests which outside material is at hand, so that a test without its input shows as
//! ignored instead of passing, and links `lugha-train` to libtorch. The library itself reads none of these settings.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for (variable, setting) in [("LUGHA_TEST_DATA", "test_data"), ("LUGHA_TEST_MODELS", "test_models")] {
        println!("cargo::rustc-check-cfg=cfg({setting})");
        println!("cargo::rerun-if-env-changed={variable}");
        if env::var_os(variable).is_some_and(|value| !value.is_empty()) {
            println!("cargo::rustc-cfg={setting}");
        }
    }
    if env::var_os("CARGO_FEATURE_TRAIN").is_some() {
        link_trainer();
    }
}

fn link_trainer() {
    println!("cargo::rerun-if-env-changed=LIBTORCH");
    let Some(folder) = env::var_os("LIBTORCH").map(|prefix| std::path::Path::new(&prefix).join("lib")) else { return };
    let pass = |argument: &str| println!("cargo::rustc-link-arg-bin=lugha-train={argument}");
    pass(&format!("-Wl,-rpath,{}", folder.display()));
    // No symbol of the CUDA library is called: it registers itself when it is loaded.
    if folder.join("libtorch_cuda.so").exists() {
        pass("-Wl,--no-as-needed,-ltorch_cuda,--as-needed");
    }
}
