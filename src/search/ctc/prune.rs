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
    leaders: Vec<u32>,
    followers: Vec<u32>,
}

/// What a prefix's future depends on.
#[inline]
fn future(prefix: &Prefix) -> (u64, u32, u32) {
    (prefix.memory, prefix.node, prefix.last.token)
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

    /// Recombines the prefixes that have the same future, and cuts the beam to its size. An n-best list
    /// keeps followers behind each future's leader. They have a beam of their own, and take no leader's place.
    pub fn thin(&mut self, prefixes: &mut Vec<Prefix>, options: &Options) {
        if prefixes.len() == 1 {
            return;
        }
        if options.n_best == 1 {
            self.find_leaders(prefixes);
        } else {
            self.find_followers(prefixes, options.least_kept());
            keep_heaviest(prefixes, &mut self.followers, options.beam);
        }
        keep_heaviest(prefixes, &mut self.leaders, options.beam);
        prefixes.retain(|prefix| prefix.mass() > 0.0);
    }

    /// Drops all but the heaviest prefix of each future.
    fn find_leaders(&mut self, prefixes: &mut [Prefix]) {
        let mask = (4 * prefixes.len()).next_power_of_two() - 1;
        self.slots.clear();
        self.slots.resize(mask + 1, NONE);
        for index in 0..prefixes.len() {
            let key = future(&prefixes[index]);
            let mixed = key.0 ^ u64::from(key.1) << 16 ^ u64::from(key.2) << 24;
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
            prefixes.get_mut(loser).into_iter().for_each(drop_prefix);
        }
        self.leaders.clear();
        self.leaders.extend((0..prefixes.len() as u32).filter(|&index| prefixes[index as usize].mass() > 0.0));
    }

    /// Drops all but the `count` heaviest prefixes of each future.
    fn find_followers(&mut self, prefixes: &mut [Prefix], count: usize) {
        let Self { slots: order, leaders, followers, .. } = self;
        order.clear();
        order.extend(0..prefixes.len() as u32);
        order.sort_by(|&a, &b| {
            let (a, b) = (&prefixes[a as usize], &prefixes[b as usize]);
            future(a).cmp(&future(b)).then(b.mass().total_cmp(&a.mass()))
        });
        leaders.clear();
        followers.clear();
        let (mut current, mut rank) = (None, 0);
        for &index in &*order {
            let prefix = &mut prefixes[index as usize];
            rank = if current.replace(future(prefix)) == Some(future(prefix)) { rank + 1 } else { 0 };
            match rank {
                0 => leaders.push(index),
                _ if rank < count => followers.push(index),
                _ => drop_prefix(prefix),
            }
        }
    }
}

/// Drops all but the `size` heaviest of the prefixes that `among` numbers.
fn keep_heaviest(prefixes: &mut [Prefix], among: &mut [u32], size: usize) {
    if among.len() > size {
        let mass = |index: &u32| prefixes[*index as usize].mass();
        among.select_nth_unstable_by(size, |a, b| mass(b).total_cmp(&mass(a)).then(a.cmp(b)));
        among[size..].iter().for_each(|&index| drop_prefix(&mut prefixes[index as usize]));
    }
}
