//! An allocator that lets a case have only so much memory, and remembers a refusal that the library has turned into
//! an error.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// In bytes: hundreds of times the size of any case.
const LIMIT: usize = 64 << 20;

thread_local! {
    /// What the thread may still take; `None` outside a case.
    static LEFT: Cell<Option<usize>> = const { Cell::new(None) };
    static REFUSED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, and panics if it wanted more than the limit on this thread.
pub fn limited<T>(work: impl FnOnce() -> T) -> T {
    LEFT.set(Some(LIMIT));
    let outcome = work();
    LEFT.set(None);
    assert!(!REFUSED.take(), "the case asked for over {LIMIT} bytes");
    outcome
}

/// Counts a block that goes from `old` bytes to `new`, and says whether it may. A panic's backtrace always may.
fn allows(old: usize, new: usize) -> bool {
    let Some(left) = LEFT.get().filter(|_| !std::thread::panicking()) else { return true };
    let left = (left + old).checked_sub(new);
    if left.is_some() {
        LEFT.set(left)
    } else {
        REFUSED.set(true)
    }
    left.is_some()
}

struct Limited;

#[global_allocator]
static ALLOCATOR: Limited = Limited;

// SAFETY: every block is the system allocator's, and an allocator may always fail.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's duties are the same.
        if allows(0, layout.size()) { unsafe { System.alloc(layout) } } else { std::ptr::null_mut() }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        if allows(layout.size(), size) { unsafe { System.realloc(block, layout, size) } } else { std::ptr::null_mut() }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        allows(layout.size(), 0);
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}
