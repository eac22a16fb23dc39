//! The Gibbs step for any number of topics. Few `n(word, k)` are above zero, so the sum runs over a short list, and the
//! sum of `c` is kept (as in SparseLDA).

use bytemuck::{Pod, Zeroable};

use super::step::{Sampler, Smoothing, unit};
use crate::base::{Result, try_filled, try_reserve};

/// The entries that are summed side by side.
const LANES: usize = 4;

/// How often a word has a topic. A word's row is one entry whose `count` is the length of the list, then the list,
/// roughly from the largest count down, and then [`Entry::UNUSED`] up to [`row_size`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    topic: u16,
    padding: u16,
    count: i32,
}

impl Entry {
    const UNUSED: Self = Self { topic: u16::MAX, padding: 0, count: 0 };
}

/// The entries in the row of a word that can have `most` topics.
fn row_size(most: usize) -> usize {
    1 + most.next_multiple_of(LANES)
}

/// The list of the row that starts at `row`.
#[inline]
fn listed(rows: &[Entry], row: u32) -> &[Entry] {
    &rows[row as usize + 1..][..rows[row as usize].count as usize]
}

/// Counts one more of `topic` in a row.
fn add(rows: &mut [Entry], row: u32, topic: u16) {
    let list = listed(rows, row);
    let at = list.iter().position(|entry| entry.topic == topic).unwrap_or(list.len());
    raise(&mut rows[row as usize..], at, topic);
}

/// Counts one more in place `at` of the list, which may be just past its end.
#[inline]
fn raise(row: &mut [Entry], at: usize, topic: u16) {
    row[0].count = row[0].count.max(at as i32 + 1);
    row[at + 1].topic = topic;
    row[at + 1].count += 1;
    if at > 0 && row[at + 1].count > row[at].count {
        row.swap(at, at + 1);
    }
}

/// One occurrence of a word.
#[derive(Clone, Copy)]
struct Occurrence {
    /// Where the word's row starts.
    row: u32,
    topic: u16,
}

/// Words, document after document.
#[derive(Default)]
pub struct Runs {
    words: Vec<Occurrence>,
    /// Each document's number, and how many of `words` are its.
    runs: Vec<(u32, u32)>,
}

pub struct Sparse {
    rows: Vec<Entry>,
    /// Where each word's row starts.
    starts: Vec<u32>,
    /// c, for the present document. Any `u16` indexes it with no check.
    weights: Box<[f32; 1 << 16]>,
}

impl Sampler for Sparse {
    type Cell = Runs;

    fn new(frequencies: &[usize], topics: usize) -> Result<Self> {
        let (mut starts, mut end) = (Vec::new(), 0);
        for &frequency in frequencies {
            starts.push(end as u32);
            end += row_size(topics.min(frequency));
        }
        let weights = vec![0.0; 1 << 16].try_into().expect("the length is the array's");
        Ok(Self { rows: try_filled(Entry::UNUSED, end)?, starts, weights })
    }

    fn add(&mut self, runs: Vec<(u32, &[(u32, u16)])>) -> Result<Runs> {
        let mut cell = Runs::default();
        try_reserve(&mut cell.words, runs.iter().map(|run| run.1.len()).sum())?;
        for (document, words) in runs {
            cell.runs.push((document, words.len() as u32));
            for &(word, topic) in words {
                let row = self.starts[word as usize];
                add(&mut self.rows, row, topic);
                cell.words.push(Occurrence { row, topic });
            }
        }
        Ok(cell)
    }

    fn redraw(
        &mut self,
        cell: &mut Runs,
        documents: &mut [i32],
        totals: &mut [i32],
        priors: &Smoothing,
        random: &mut fastrand::Rng,
    ) {
        let (topics, mut rest) = (totals.len(), &mut cell.words[..]);
        for &(document, len) in &cell.runs {
            let words = rest.split_off_mut(..len as usize).expect("the runs make up the words");
            let document = &mut documents[document as usize * topics..][..topics];
            *random = self.redraw_run(words, document, totals, priors, random.clone());
        }
    }

    fn word(&self, word: usize, mut visit: impl FnMut(u16, i32)) {
        listed(&self.rows, self.starts[word]).iter().for_each(|entry| visit(entry.topic, entry.count));
    }
}

impl Sparse {
    /// Redraws `words`, which are of one `document`. The generator goes in and out by value, to stay in a register.
    fn redraw_run(
        &mut self,
        words: &mut [Occurrence],
        document: &mut [i32],
        totals: &mut [i32],
        priors: &Smoothing,
        mut random: fastrand::Rng,
    ) -> fastrand::Rng {
        let (weights, rows, topics, beta) = (&mut *self.weights, &mut self.rows[..], totals.len(), priors.beta);
        priors.fill(weights, document, totals);
        let mut sum = 0.0;
        for (index, word) in words.iter_mut().enumerate() {
            if index % 1024 == 0 {
                // Rounding errors must not pile up in a long document.
                sum = sum_of(&weights[..topics.next_multiple_of(8)]);
            }
            let row = &mut rows[word.row as usize..];
            let (len, old) = (row[0].count as usize, usize::from(word.topic));
            let (mut sums, mut own) = ([0.0_f32; LANES], 0);
            for (group, entries) in row[1..=len.next_multiple_of(LANES)].as_chunks::<LANES>().0.iter().enumerate() {
                for (lane, entry) in entries.iter().enumerate() {
                    sums[lane] += weights[usize::from(entry.topic)] * entry.count as f32;
                    own = std::hint::select_unpredictable(entry.topic == word.topic, group * LANES + lane, own);
                }
            }
            let (own_count, with_own) = (row[own + 1].count as f32, weights[old]);
            let without_own = priors.weight(old, document[old] - 1, totals[old] - 1);
            let stay = without_own * (own_count - 1.0 + beta);
            let in_list = (sums[0] + sums[1]) + (sums[2] + sums[3]) - with_own * own_count;
            let draw = unit(random.u32(..)) * (stay + in_list + beta * (sum - with_own)) - stay;
            if draw < 0.0 {
                continue;
            }

            // With a weight of zero, the old topic cannot be found.
            weights[old] = 0.0;
            let list = &row[1..=len];
            let found = if draw < in_list {
                let shares = list.iter().map(|entry| weights[usize::from(entry.topic)] * entry.count as f32);
                find(shares, draw).map(|at| (at, list[at].topic))
            } else {
                find_dense(&weights[..topics.next_multiple_of(8)], (draw - in_list) / beta)
                    .map(|topic| (list.iter().position(|entry| entry.topic == topic).unwrap_or(len), topic))
            };
            // Rounding may carry a draw past the last topic.
            let Some((at, topic)) = found else {
                weights[old] = with_own;
                continue;
            };
            row[own + 1].count -= 1;
            match row[own + 1].count {
                0 if at == len => raise(row, own, topic),
                0 => {
                    row[at + 1].count += 1;
                    (row[own + 1], row[0].count) = (row[len], len as i32 - 1);
                    row[len] = Entry::UNUSED;
                }
                _ => raise(row, at, topic),
            }
            let new = usize::from(topic);
            word.topic = topic;
            document[old] -= 1;
            totals[old] -= 1;
            document[new] += 1;
            totals[new] += 1;
            let raised = priors.weight(new, document[new], totals[new]);
            sum += (without_own - with_own) + (raised - weights[new]);
            (weights[old], weights[new]) = (without_own, raised);
        }
        random
    }
}

#[inline]
fn sum_of_eight(v: &[f32; 8]) -> f32 {
    ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]))
}

/// The sum of a multiple of eight values.
#[inline]
fn sum_of(values: &[f32]) -> f32 {
    let add = |sums: [f32; 8], eight: &[f32; 8]| std::array::from_fn(|lane| sums[lane] + eight[lane]);
    sum_of_eight(&values.as_chunks().0.iter().fold([0.0; 8], add))
}

/// The first place at which the running sum of `shares` passes `draw`.
#[inline]
fn find(mut shares: impl Iterator<Item = f32>, mut draw: f32) -> Option<usize> {
    shares.position(|share| {
        draw -= share;
        draw < 0.0
    })
}

/// As [`find`], eight at a time.
fn find_dense(shares: &[f32], mut draw: f32) -> Option<u16> {
    for (group, eight) in shares.as_chunks().0.iter().enumerate() {
        let sum = sum_of_eight(eight);
        if draw < sum {
            return find(eight.iter().copied(), draw).map(|lane| (8 * group + lane) as u16);
        }
        draw -= sum;
    }
    None
}
