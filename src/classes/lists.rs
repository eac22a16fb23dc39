//! Many short lists in one array.

use std::ops::{Index, Range};

/// A list of items for each number from zero.
#[derive(Clone, Debug)]
pub struct Lists<T> {
    /// List `i` is `items[firsts[i]..firsts[i + 1]]`.
    pub firsts: Vec<u32>,
    pub items: Vec<T>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { firsts: vec![0], items: Vec::new() }
    }
}

impl<T> Lists<T> {
    /// `len` lists, of `pairs` of a list's number and an item. Each list keeps their order.
    pub fn of(len: usize, mut pairs: Vec<(u32, T)>) -> Self {
        pairs.sort_by_key(|pair| pair.0);
        let mut firsts = vec![0; len + 1];
        pairs.iter().for_each(|pair| firsts[pair.0 as usize + 1] += 1);
        (1..=len).for_each(|list| firsts[list] += firsts[list - 1]);
        Self { firsts, items: pairs.into_iter().map(|pair| pair.1).collect() }
    }

    pub fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.items.extend(list);
        self.firsts.push(self.items.len() as u32);
    }

    pub fn len(&self) -> usize {
        self.firsts.len() - 1
    }

    pub fn range(&self, list: usize) -> Range<usize> {
        self.firsts[list] as usize..self.firsts[list + 1] as usize
    }
}

impl<T> Index<usize> for Lists<T> {
    type Output = [T];

    fn index(&self, list: usize) -> &[T] {
        &self.items[self.range(list)]
    }
}
