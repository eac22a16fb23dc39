//! Ctrl-C and SIGTERM, put off until the end of a step so that the run can be saved.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// While this is set, a signal ends the process. Otherwise it sets this, so a second one always does.
static IS_FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let is_fatal = Arc::new(AtomicBool::new(true));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, Arc::clone(&is_fatal))
            .and_then(|_| flag::register(signal, Arc::clone(&is_fatal)))
            .expect("these signals can be handled");
    }
    is_fatal
});

/// Signals are put off for as long as this lives.
pub struct Interrupt(());

impl Interrupt {
    pub fn put_off() -> Self {
        IS_FATAL.store(false, Ordering::Relaxed);
        Self(())
    }

    pub fn has_come(&self) -> bool {
        IS_FATAL.load(Ordering::Relaxed)
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        IS_FATAL.store(true, Ordering::Relaxed);
    }
}
