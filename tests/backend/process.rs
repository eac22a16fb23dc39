//! What the back end does to its host process, and takes from it. Each case runs in a process of its own.

use std::process::Command;

use lugha::backend::Backend;
use lugha::backend::cpu::{Cpu, Isa};
use lugha::base::Precision;

/// Whether this is the process to run `test` in. If not, starts that process and checks that it passes.
fn is_alone(test: &str, isa: &str) -> bool {
    if std::env::var_os("LUGHA_TEST_ALONE").is_some() {
        return true;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", &format!("process::{test}")]).env("LUGHA_TEST_ALONE", "1").env("LUGHA_ISA", isa);
    let output = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(output.contains(" 1 passed"), "{output}");
    false
}

#[test]
fn the_instruction_set_can_be_chosen() {
    if is_alone("the_instruction_set_can_be_chosen", "Scalar") {
        assert_eq!(Cpu::new(Precision::F32).unwrap().isa().name(), "scalar");
    }
}

#[test]
fn an_absent_instruction_set_is_refused() {
    if is_alone("an_absent_instruction_set_is_refused", "mmx") {
        let message = Cpu::new(Precision::F32).unwrap_err().to_string();
        assert!(message.contains("\"mmx\"") && message.contains("scalar"), "{message}");
    }
}

#[test]
fn amx_is_not_taken_unasked() {
    if is_alone("amx_is_not_taken_unasked", "") {
        Cpu::new(Precision::Int8).unwrap().queue(2).unwrap();
        assert_ne!(Isa::best().name(), "amx");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn threads_are_as_many_as_asked_for_and_sleep_when_idle() {
    if !is_alone("threads_are_as_many_as_asked_for_and_sleep_when_idle", "") {
        return;
    }
    let threads = || -> Vec<String> {
        let tasks = std::fs::read_dir("/proc/self/task").unwrap();
        tasks.filter_map(|task| std::fs::read_to_string(task.unwrap().path().join("stat")).ok()).collect()
    };
    let soon = |holds: &dyn Fn() -> bool| {
        (0..3000).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            holds()
        })
    };
    let (before, cpu) = (threads().len(), Cpu::new(Precision::F32).unwrap());
    let _single = cpu.queue(1).unwrap();
    assert_eq!(threads().len(), before);
    let team = cpu.queue(4).unwrap();
    assert_eq!(threads().len(), before + 3);
    assert!(soon(&|| threads().iter().filter(|stat| stat.contains("lugha-cpu") && stat.contains(") S ")).count() == 3));
    drop(team);
    assert!(soon(&|| threads().len() == before));
}
