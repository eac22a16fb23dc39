//! The ways in which a beam is thinned. All keep the order of its prefixes, and favour the earlier of equals.

use super::NONE;
use super::beam::Prefix;
use super::plan::Options;

/// The least mass that is kept, relative to the best. Below it, products could leave the range of f64.
const LEAST_MASS: f64 = 1e-150;

/// Scratch memory.
#[derive(Default)]
pub struct Pruner {
    masses: Vec<f64>,
    slots: Vec<u32>,
    order: Vec<u32>,
}

/// What a prefix's future depends on.
#[inline]
fn future(prefix: &Prefix) -> (u32, u32, u32) {
    (prefix.state.0, prefix.node, prefix.last.token)
}

fn drop_prefix(prefix: &mut Prefix) {
    (prefix.blank, prefix.held) = (0.0, 0.0);
}

impl Pruner {
    /// The `rank`th largest of `masses`, counted from one; zero if there are fewer.
    fn ranked(&mut self, masses: impl Iterator<Item = f64>, rank: usize) -> f64 {
        self.masses.clear();
        self.masses.extend(masses);
        if self.masses.len() < rank {
            0.0
        } else {
            *self.masses.select_nth_unstable_by(rank - 1, |a, b| b.total_cmp(a)).1
        }
    }

    /// The least of `masses` to keep: `ratio` of the `best`, or less if an n-best list needs more of them.
    #[inline]
    pub fn floor(&mut self, masses: impl Iterator<Item = f64>, best: f64, options: &Options, ratio: f64) -> f64 {
        let needed = if options.n_best == 1 { best } else { self.ranked(masses, options.least_kept()) };
        needed.min(best * ratio).max(best * LEAST_MASS)
    }

    /// Keeps the `size` heaviest prefixes.
    pub fn cut(&mut self, prefixes: &mut Vec<Prefix>, size: usize) {
        if prefixes.len() > size {
            let floor = self.ranked(prefixes.iter().map(Prefix::mass), size);
            let mut ties = size - prefixes.iter().filter(|prefix| prefix.mass() > floor).count();
            prefixes.retain(|prefix| {
                let tie = prefix.mass() == floor && ties > 0;
                ties -= usize::from(tie);
                tie || prefix.mass() > floor
            });
        }
    }

    /// Keeps the `count` heaviest of each set of prefixes that have the same future.
    pub fn recombine(&mut self, prefixes: &mut Vec<Prefix>, count: usize) {
        if prefixes.len() <= count {
            return;
        }
        let dropped = if count == 1 { self.drop_all_but_best(prefixes) } else { self.drop_by_rank(prefixes, count) };
        if dropped {
            prefixes.retain(|prefix| prefix.mass() > 0.0);
        }
    }

    fn drop_all_but_best(&mut self, prefixes: &mut [Prefix]) -> bool {
        let (mask, mut dropped) = ((4 * prefixes.len()).next_power_of_two() - 1, false);
        self.slots.clear();
        self.slots.resize(mask + 1, NONE);
        for index in 0..prefixes.len() {
            let key = future(&prefixes[index]);
            let mixed = u64::from(key.0) ^ u64::from(key.1) << 16 ^ u64::from(key.2) << 24;
            let mut slot = (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 38) as usize & mask;
            while prefixes.get(self.slots[slot] as usize).is_some_and(|other| future(other) != key) {
                slot = (slot + 1) & mask;
            }
            let rival = self.slots[slot] as usize;
            let (winner, loser) = match prefixes.get(rival) {
                Some(other) if other.mass() >= prefixes[index].mass() => (rival, index),
                _ => (index, rival),
            };
            self.slots[slot] = winner as u32;
            if let Some(loser) = prefixes.get_mut(loser) {
                drop_prefix(loser);
                dropped = true;
            }
        }
        dropped
    }

    fn drop_by_rank(&mut self, prefixes: &mut [Prefix], count: usize) -> bool {
        self.order.clear();
        self.order.extend(0..prefixes.len() as u32);
        self.order.sort_by(|&a, &b| {
            let (a, b) = (&prefixes[a as usize], &prefixes[b as usize]);
            future(a).cmp(&future(b)).then(b.mass().total_cmp(&a.mass()))
        });
        let mut dropped = false;
        for (&index, &better) in self.order[count..].iter().zip(&self.order) {
            if future(&prefixes[index as usize]) == future(&prefixes[better as usize]) {
                drop_prefix(&mut prefixes[index as usize]);
                dropped = true;
            }
        }
        dropped
    }
}
