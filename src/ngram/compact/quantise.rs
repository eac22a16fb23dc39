//! Chooses the values that one order's scores or back-offs are rounded to.
//!
//! Values are tallied in fine bins, and neighbouring bins are merged by Ward's rule, least added error first.
//! So frequent values and outliers both keep a code of their own. Zero and minus infinity stay exact.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use crate::ngram::bits::width_of;

/// Neighbouring values that share a code.
#[derive(Clone, Copy, Default)]
struct Cluster {
    count: u64,
    sum: f64,
    /// Its highest bin.
    last: i32,
}

impl Cluster {
    fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }

    /// The squared error that merging adds, as bits that sort like the number; `None` if either must stay exact.
    /// A cluster weighs the root of its count, because rare values belong to the n-grams that text uses most.
    fn cost(&self, other: &Self) -> Option<u64> {
        let is_free = |cluster: &Self| cluster.last != 0 && cluster.sum.is_finite();
        let (a, b) = ((self.count as f64).sqrt(), (other.count as f64).sqrt());
        (is_free(self) && is_free(other)).then(|| (a * b / (a + b) * (self.mean() - other.mean()).powi(2)).to_bits())
    }
}

/// The bin of `value` when codes have `bits` bits. Bins ascend with the value, widen away from zero, and zero has its own.
#[inline]
fn bin(value: f32, bits: u8) -> i32 {
    let dropped = f32::MANTISSA_DIGITS - 1 - (u32::from(bits) + 4).min(16);
    let magnitude = (((value.abs() + 1.0).to_bits() - 1_f32.to_bits()) >> dropped) as i32 + 1;
    magnitude * (i32::from(value > 0.0) - i32::from(value < 0.0))
}

/// A tally of values.
pub struct Histogram {
    bits: u8,
    bins: HashMap<i32, Cluster>,
}

impl Histogram {
    /// For codes of at most `bits` bits, which is at least 2.
    pub fn new(bits: u8) -> Self {
        Self { bits, bins: HashMap::default() }
    }

    pub fn add(&mut self, values: &[f32]) {
        for &value in values {
            let last = bin(value, self.bits);
            let cluster = self.bins.entry(last).or_insert(Cluster { last, ..Cluster::default() });
            cluster.count += 1;
            cluster.sum += f64::from(value);
        }
    }

    pub fn into_codebook(self) -> Codebook {
        let mut bins: Vec<Cluster> = self.bins.into_values().collect();
        bins.sort_unstable_by_key(|cluster| cluster.last);
        let clusters = merge(bins, 1 << self.bits);
        let nonzero = clusters.iter().zip(0..).filter(|(cluster, _)| cluster.last != 0);
        let mut values: Vec<f32> = clusters.iter().map(|cluster| cluster.mean() as f32).collect();
        values.resize(values.len().max(2).next_power_of_two(), 0.0);
        Codebook {
            bits: self.bits,
            lasts: clusters.iter().map(|cluster| cluster.last).collect(),
            width: width_of(values.len() as u64 - 1),
            usual: nonzero.max_by_key(|(cluster, _)| cluster.count).map_or(0, |(_, code)| code),
            values,
        }
    }
}

/// Merges ascending `clusters` until at most `limit` are left.
fn merge(mut clusters: Vec<Cluster>, limit: usize) -> Vec<Cluster> {
    let len = clusters.len();
    // A linked list. A cluster that was merged into its left neighbour has no count.
    let mut links: Vec<[usize; 2]> = (0..len).map(|index| [index.wrapping_sub(1), index + 1]).collect();
    let offer = |clusters: &[Cluster], left: usize, right: usize| {
        Some(Reverse((clusters.get(left)?.cost(clusters.get(right)?)?, left, right)))
    };
    let mut offers: BinaryHeap<_> = (1..len).filter_map(|right| offer(&clusters, right - 1, right)).collect();
    let mut left_over = len;
    while left_over > limit
        && let Some(best @ Reverse((_, left, right))) = offers.pop()
    {
        if clusters[left].count == 0 || links[left][1] != right || offer(&clusters, left, right) != Some(best) {
            continue;
        }
        let (kept, gone) = (clusters[left], std::mem::take(&mut clusters[right]));
        clusters[left] = Cluster { count: kept.count + gone.count, sum: kept.sum + gone.sum, last: gone.last };
        let (before, after) = (links[left][0], links[right][1]);
        links[left][1] = after;
        if let Some(link) = links.get_mut(after) {
            link[0] = left;
        }
        offers.extend(offer(&clusters, before, left).into_iter().chain(offer(&clusters, left, after)));
        left_over -= 1;
    }
    clusters.retain(|cluster| cluster.count > 0);
    clusters
}

/// The values that codes stand for.
pub struct Codebook {
    bits: u8,
    /// Each code's highest bin.
    lasts: Vec<i32>,
    /// The bits of a code: at least one, and no more than the values need.
    pub width: u32,
    /// One for each code of that width.
    pub values: Vec<f32>,
    /// The commonest code, that of zero aside.
    pub usual: u32,
}

impl Codebook {
    /// The code of a value that was tallied.
    #[inline]
    pub fn code(&self, value: f32) -> u32 {
        let bin = bin(value, self.bits);
        self.lasts.partition_point(|&last| last < bin) as u32
    }
}
