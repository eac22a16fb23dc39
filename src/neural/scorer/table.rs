//! Gives equal keys one small id, and keeps a value with each.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use super::NONE;
use crate::base::{Error, Result, try_filled, try_reserve};

/// A chained hash table over keys of a fixed number of words. Ids are reused, and never move.
pub struct Table<T> {
    width: usize,
    /// `[ids, width]`.
    keys: Vec<u32>,
    entries: Vec<Entry<T>>,
    /// The first id of each chain. There are at least as many chains as ids, and a power of two.
    chains: Vec<u32>,
    /// The first unused id.
    free: u32,
    hasher: RandomState,
}

struct Entry<T> {
    /// The next id in the same chain, or the next unused one.
    next: u32,
    hash: u32,
    used: bool,
    value: T,
}

impl<T> Table<T> {
    pub fn new(width: usize) -> Self {
        let (keys, entries, hasher) = Default::default();
        Self { width, keys, entries, chains: vec![NONE; 64], free: NONE, hasher }
    }

    /// The id of `key`, and whether it is new. Only a new key takes `value`.
    #[inline]
    pub fn insert(&mut self, key: &[u32], value: T) -> Result<(u32, bool)> {
        let hash = self.hasher.hash_one(key) as u32;
        let mut id = self.chains[self.chain(hash)];
        while id != NONE {
            let entry = &self.entries[id as usize];
            if entry.hash == hash && self.key(id) == key {
                return Ok((id, false));
            }
            id = entry.next;
        }
        let entry = Entry { next: NONE, hash, used: true, value };
        if self.free == NONE {
            self.make_room()?;
            id = self.entries.len() as u32;
            self.keys.extend_from_slice(key);
            self.entries.push(entry);
        } else {
            id = self.free;
            self.keys[id as usize * self.width..][..self.width].copy_from_slice(key);
            self.free = std::mem::replace(&mut self.entries[id as usize], entry).next;
        }
        self.link(id);
        Ok((id, true))
    }

    pub fn remove(&mut self, id: u32) {
        let Entry { next, hash, .. } = self.entries[id as usize];
        let chain = self.chain(hash);
        let mut before = self.chains[chain];
        if before == id {
            self.chains[chain] = next;
        } else {
            while self.entries[before as usize].next != id {
                before = self.entries[before as usize].next;
            }
            self.entries[before as usize].next = next;
        }
        let entry = &mut self.entries[id as usize];
        (entry.next, entry.used) = (std::mem::replace(&mut self.free, id), false);
    }

    #[inline]
    pub fn get(&self, id: u32) -> Option<&T> {
        self.entries.get(id as usize).filter(|entry| entry.used).map(|entry| &entry.value)
    }

    #[inline]
    pub fn key(&self, id: u32) -> &[u32] {
        &self.keys[id as usize * self.width..][..self.width]
    }

    fn chain(&self, hash: u32) -> usize {
        hash as usize & (self.chains.len() - 1)
    }

    fn link(&mut self, id: u32) {
        let chain = self.chain(self.entries[id as usize].hash);
        self.entries[id as usize].next = std::mem::replace(&mut self.chains[chain], id);
    }

    /// Makes room for one more id, when all are in use.
    fn make_room(&mut self) -> Result<()> {
        let len = self.entries.len();
        if len == i32::MAX as usize {
            return Err(Error::unsupported("a scorer is limited to 2^31 states; let some go with retain"));
        }
        try_reserve(&mut self.keys, self.width)?;
        try_reserve(&mut self.entries, 1)?;
        if len == self.chains.len() {
            self.chains = try_filled(NONE, 2 * len)?;
            (0..len as u32).for_each(|id| self.link(id));
        }
        Ok(())
    }
}

impl<T> std::ops::Index<u32> for Table<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: u32) -> &T {
        &self.entries[id as usize].value
    }
}

impl<T> std::ops::IndexMut<u32> for Table<T> {
    #[inline]
    fn index_mut(&mut self, id: u32) -> &mut T {
        &mut self.entries[id as usize].value
    }
}
