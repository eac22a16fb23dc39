//! The names that a host gets for a scorer's states. A scorer gives an id out again once it is let go, so each name
//! holds a stamp beside the id, by which a stale one, or another scorer's, is known.

use std::sync::atomic::{AtomicU32, Ordering};

use super::scorer::lugha_scorer_state;
use crate::base::{Error, Result};
use crate::lm::StateId;

pub(super) struct States {
    /// For each id, the stamp that it was first named with since it was last let go; zero if it has no name.
    stamps: Vec<u32>,
    /// For the ids that are named before the next `retain`.
    stamp: u32,
}

/// One that no scorer has had in the last two thousand million. It is not zero, and keeps a name within `int64_t`.
fn new_stamp() -> u32 {
    static MADE: AtomicU32 = AtomicU32::new(0);
    1 + MADE.fetch_add(1, Ordering::Relaxed) % i32::MAX as u32
}

impl States {
    pub fn new() -> Self {
        Self { stamps: Vec::new(), stamp: new_stamp() }
    }

    pub fn name(&mut self, StateId(id): StateId) -> lugha_scorer_state {
        let index = id as usize;
        if index >= self.stamps.len() {
            self.stamps.resize(index + 1, 0);
        }
        if self.stamps[index] == 0 {
            self.stamps[index] = self.stamp;
        }
        (u64::from(self.stamps[index]) << 32) | u64::from(id)
    }

    pub fn ids(&self, names: &[lugha_scorer_state]) -> Result<Vec<StateId>> {
        let id = |&name: &u64| match ((name >> 32) as u32, name as u32) {
            (stamp @ 1.., id) if self.stamps.get(id as usize) == Some(&stamp) => Ok(StateId(id)),
            _ => Err(Error::invalid(format!("state {name} does not belong to this scorer, or was let go"))),
        };
        names.iter().map(id).collect()
    }

    /// Forgets the names of all but `live`, which came from [`Self::ids`].
    pub fn retain(&mut self, live: &[StateId]) {
        let mut kept = vec![0; live.iter().map(|id| id.0 as usize + 1).max().unwrap_or(0)];
        live.iter().for_each(|id| kept[id.0 as usize] = self.stamps[id.0 as usize]);
        (self.stamps, self.stamp) = (kept, new_stamp());
    }
}
