//! Missing and broken drivers, played by small libraries that the tests compile.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use crate::common::checkout;

/// Writes a `libcuda.so` that has `special` as given. With `complete`, every other function succeeds and does nothing.
fn fake_driver(folder: &Path, special: &str, complete: bool) {
    let listing = fs::read_to_string(checkout("src/backend/cuda/nvidia/library.rs")).unwrap();
    let names = listing.split("FUNCTIONS: &str = \"").nth(1).unwrap().split('"').next().unwrap().split_whitespace();
    let others = names.filter(|name| complete && name.starts_with("cu") && !special.contains(&format!("{name}(")));
    let source: String =
        others.map(|name| format!("int {name}(void) {{ return 0; }}\n")).chain([special.into()]).collect();
    fs::write(folder.join("driver.c"), source).unwrap();
    let built =
        Command::new("cc").args(["-shared", "-fPIC", "driver.c", "-o", "libcuda.so"]).current_dir(folder).status();
    assert!(built.unwrap().success());
}

fn lugha(libraries: &Path, arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lugha"));
    command.args(arguments).env("LD_LIBRARY_PATH", libraries).env("CUDA_VISIBLE_DEVICES", "").output().unwrap()
}

/// Asking for `device` is an error that mentions `cause`, and the CPU still works.
fn assert_refused(libraries: &Path, device: &str, cause: &str) {
    let next = |device| lugha(libraries, &["next", "--lm", "tests/neural/fixtures/gpt2", "--device", device, "a"]);
    let output = next(device);
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1), "{message}");
    assert!(message.starts_with("error: ") && message.contains(cause), "{message}");
    assert!(next("cpu").status.success());
    assert!(lugha(libraries, &["devices"]).stdout.starts_with(b"cpu\t"));
}

#[test]
fn a_machine_without_a_gpu_is_told_so() {
    assert_refused(tempfile::tempdir().unwrap().path(), "cuda", "NVIDIA driver");
}

#[test]
fn a_broken_driver_is_an_error() {
    const CURRENT: &str = "int cuDriverGetVersion(int *version) { *version = 12080; return 0; }";
    let old_card = format!(
        "{CURRENT} int cuDeviceGetCount(int *count) {{ *count = 1; return 0; }}
         int cuDeviceGetAttribute(int *value) {{ *value = 6; return 0; }}"
    );
    let drivers = [
        ("int cuInit(void) { return 0; }", false, "cuda", "driver lacks cu"),
        ("int cuInit(void) { return 803; }", true, "cuda", "does not start: cuInit failed with CUDA error 803"),
        ("int cuDriverGetVersion(int *version) { *version = 11040; return 0; }", true, "cuda", "is for CUDA 11.4"),
        (CURRENT, true, "cuda", "the driver sees 0 GPUs"),
        (&old_card, true, "cuda:1", "there is no cuda:1"),
        (&old_card, true, "cuda", "compute capability 6.6, and f16 needs 7.5"),
    ];
    for (special, complete, device, cause) in drivers {
        let folder = tempfile::tempdir().unwrap();
        fake_driver(folder.path(), special, complete);
        assert_refused(folder.path(), device, cause);
    }
}
