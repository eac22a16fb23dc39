//! Gives equal plain states one [`StateId`], so that a search can merge on ids.

use std::collections::hash_map::Entry;
use std::hash::Hash;

use foldhash::HashMap;

use super::StateId;
use crate::base::Result;

/// The states of one scorer, found by id or by value.
#[derive(Debug)]
pub struct StateTable<S> {
    states: Vec<Option<S>>,
    ids: HashMap<S, StateId>,
    free: Vec<StateId>,
}

impl<S> Default for StateTable<S> {
    fn default() -> Self {
        Self { states: Vec::new(), ids: HashMap::default(), free: Vec::new() }
    }
}

impl<S: Copy + Eq + Hash> StateTable<S> {
    /// The id of `state`, which is new only if no equal state is held.
    #[inline]
    pub fn id(&mut self, state: S) -> StateId {
        match self.ids.entry(state) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                let id = self.free.pop().unwrap_or_else(|| {
                    self.states.push(None);
                    StateId(self.states.len() as u32 - 1)
                });
                self.states[id.0 as usize] = Some(state);
                *entry.insert(id)
            }
        }
    }

    /// The state that `id` names.
    #[inline]
    pub fn get(&self, id: StateId) -> Result<&S> {
        match self.states.get(id.0 as usize) {
            Some(Some(state)) => Ok(state),
            _ => Err(id.stale()),
        }
    }

    /// Lets go of every state but those in `live`.
    pub fn retain(&mut self, live: &[StateId]) -> Result<()> {
        let kept = live.iter().map(|&id| Ok((*self.get(id)?, id))).collect::<Result<Vec<_>>>()?;
        self.states.clear();
        self.states.resize(live.iter().map(|id| id.0 as usize + 1).max().unwrap_or(0), None);
        self.ids.clear();
        for (state, id) in kept {
            self.states[id.0 as usize] = Some(state);
            self.ids.insert(state, id);
        }
        self.free.clear();
        self.free
            .extend((0..self.states.len() as u32).rev().filter(|&id| self.states[id as usize].is_none()).map(StateId));
        Ok(())
    }
}
