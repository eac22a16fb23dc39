//! Panics that become errors. Rust prints a panic before it can be caught, unless a hook stops that.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    /// Whether this thread is inside [`catch_quietly`].
    static CATCHING: Cell<bool> = const { Cell::new(false) };
}

/// Keeps panics from printing wherever `is_silent` holds. The hook belongs to the library's own copy of the Rust
/// runtime; a Rust host that shares the runtime still hears of its own panics.
pub(crate) fn silence_panics(is_silent: fn() -> bool) {
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !is_silent() {
            previous(info);
        }
    }));
}

/// Runs `body`, and gives the payload of a panic in it, which is not printed.
pub(crate) fn catch_quietly<T>(body: impl FnOnce() -> T) -> Result<T, Box<dyn Any + Send>> {
    static HOOK: Once = Once::new();
    // A thread that is unwinding may not change the hook.
    if !HOOK.is_completed() && !std::thread::panicking() {
        HOOK.call_once(|| silence_panics(|| CATCHING.get()));
    }
    let outer = CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    CATCHING.set(outer);
    outcome
}
