//! The state that every kind of n-gram storage steps through.

use std::hash::{Hash, Hasher};

use bytemuck::{Pod, Zeroable};

/// The 32-bit fields of a state.
pub const SLOTS: usize = 6;

/// As much of a history as can still matter to an n-gram model. It has this size at every order.
///
/// States of one model are equal when their bytes are. All zeros is the empty context. Bytes that
/// no model gave are safe, and give meaningless scores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct State {
    /// Each kind of storage gives these its own meaning.
    pub(super) slots: [u32; SLOTS],
}

impl Hash for State {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        bytemuck::cast::<_, [u64; SLOTS / 2]>(self.slots).into_iter().for_each(|pair| hasher.write_u64(pair));
    }
}
