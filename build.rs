//! Tells the tests which outside material is at hand, so that a test without its input shows as
//! ignored instead of passing. The library itself reads none of these settings.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for (variable, setting) in [("LUGHA_TEST_DATA", "test_data"), ("LUGHA_TEST_MODELS", "test_models")] {
        println!("cargo::rustc-check-cfg=cfg({setting})");
        println!("cargo::rerun-if-env-changed={variable}");
        if std::env::var_os(variable).is_some_and(|value| !value.is_empty()) {
            println!("cargo::rustc-cfg={setting}");
        }
    }
}
