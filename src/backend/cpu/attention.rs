//! The pool of keys and values, and attention over it.

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::kernels::attend::{Entries, Head, Layout, SLOT_GROUP, TOGETHER, WIDEST_HEAD, attend};
use super::kernels::rows::turn;
use super::kernels::{Isa, LANES};
use super::memory::{Grid, Stretch};
use super::team::Team;
use super::{Cpu, check_size};
use crate::backend::{Attention, Keys, RelativeBias, Span};
use crate::base::{Error, Precision, Result};

/// One layer's keys and values.
pub struct KeyPool {
    layout: Layout,
    head_width: usize,
    slots: usize,
    /// Beside int8 weights, entries are f16: half the memory to read, for far less error than the products have.
    halves: bool,
    entries: Stretch<u8>,
}

/// Fails unless a pool of `len` slots has all of `slots`.
pub fn check_slots(slots: &[u32], len: usize) -> Result<()> {
    match slots.iter().copied().max() {
        Some(slot) if slot as usize >= len => Err(Error::invalid(format!("slot {slot} is not among a pool's {len}"))),
        _ => Ok(()),
    }
}

/// Fails unless the parts of `attention` fit together.
pub fn check(attention: &Attention<Cpu>) -> Result<()> {
    let &Attention { heads, kv_heads, head_width, .. } = attention;
    if heads == 0 || !heads.is_multiple_of(kv_heads) || !(1..=WIDEST_HEAD).contains(&head_width) {
        return Err(Error::unsupported(format!(
            "attention cannot have {heads} heads of width {head_width} with {kv_heads} heads of keys"
        )));
    }
    if let Some(frequencies) = &attention.rotary {
        check_size("rotated columns", 2 * frequencies.len(), head_width)?;
    }
    attention.relative.as_ref().map_or(Ok(()), |bias| {
        check_size("relative biases", bias.table.len(), heads.saturating_mul(bias.reach.saturating_mul(2) | 1))
    })
}

/// The cosines and sines of a batch's positions, which all its layers share.
#[derive(Default)]
pub struct Angles {
    frequencies: Vec<f32>,
    positions: Vec<u32>,
    /// `[rows, cosines and sines, frequencies]`.
    table: Stretch<f32>,
}

impl Angles {
    /// Rotates the first `turned` columns of each row of `rows`, which has `columns`.
    pub fn rotate(
        &mut self,
        isa: Isa,
        frequencies: &[f32],
        positions: &[u32],
        rows: &mut [f32],
        columns: usize,
        turned: usize,
    ) -> Result<()> {
        let half = frequencies.len();
        if self.frequencies != frequencies || self.positions != positions {
            self.frequencies.clear();
            for (row, &position) in self.table.reuse(positions.len() * 2 * half)?.chunks_mut(2 * half).zip(positions) {
                for (i, frequency) in frequencies.iter().enumerate() {
                    (row[half + i], row[i]) = (position as f32 * frequency).sin_cos();
                }
            }
            (self.frequencies, self.positions) = (frequencies.to_vec(), positions.to_vec());
        }
        for (row, angles) in rows.chunks_exact_mut(columns).zip(self.table.chunks_exact(2 * half)) {
            turn(isa, &mut row[..turned], &angles[..half], &angles[half..]);
        }
        Ok(())
    }
}

/// The rows that attend.
pub struct Queries<'a> {
    /// `[rows, columns]`, with the queries first.
    pub rows: &'a [f32],
    pub columns: usize,
    pub keys: Keys<'a>,
    /// The bias, with each row's position.
    pub relative: Option<(&'a RelativeBias<Cpu>, &'a [u32])>,
}

impl Queries<'_> {
    /// The slots that each row attends to.
    pub fn lists(&self) -> Result<Vec<&[u32]>> {
        check_size("spans of keys", self.keys.spans.len(), self.rows.len() / self.columns)?;
        let list = |(row, span): (usize, &Span)| {
            let slots = self.keys.slots.get(span.start as usize..).and_then(|rest| rest.get(..span.len as usize));
            let missing = || Error::invalid(format!("row {row} has no such keys as {span:?}"));
            slots.filter(|slots| !slots.is_empty()).ok_or_else(missing)
        };
        self.keys.spans.iter().enumerate().map(list).collect()
    }
}

impl KeyPool {
    pub fn new(attention: &Attention<Cpu>, precision: Precision) -> Self {
        let layout = Layout { heads: attention.kv_heads, width: attention.head_width.next_multiple_of(LANES) };
        let halves = precision == Precision::Int8;
        Self { layout, head_width: attention.head_width, slots: 0, halves, entries: Stretch::default() }
    }

    /// The columns of `[keys | values]`.
    pub fn columns(&self) -> usize {
        2 * self.layout.heads * self.head_width
    }

    /// The bytes of one key or value.
    fn entry_len(&self) -> usize {
        self.layout.width * if self.halves { size_of::<f16>() } else { size_of::<f32>() }
    }

    fn entries(&self) -> Entries<'_> {
        match self.halves {
            true => Entries::Halves(bytemuck::cast_slice(&self.entries)),
            false => Entries::Singles(bytemuck::cast_slice(&self.entries)),
        }
    }

    fn check(&self, attention: &Attention<Cpu>) -> Result<()> {
        check_size("heads of keys", self.layout.heads, attention.kv_heads)?;
        check_size("columns in a head", self.head_width, attention.head_width)
    }

    pub fn reserve(&mut self, slots: usize) -> Result<()> {
        if slots > self.slots {
            let group = SLOT_GROUP * self.layout.heads * 2 * self.entry_len();
            self.entries.resize(slots.div_ceil(SLOT_GROUP).saturating_mul(group))?;
            self.slots = slots;
        }
        Ok(())
    }

    /// Stores the `[keys | values]` that end each of `rows`, which has `columns`.
    pub fn store(&mut self, team: &mut Team, rows: &[f32], columns: usize, slots: &[u32]) -> Result<()> {
        check_slots(slots, self.slots)?;
        let (layout, head_width, halves, entry_len) = (self.layout, self.head_width, self.halves, self.entry_len());
        let (skip, grid) = (columns - self.columns(), Grid::new(&mut self.entries, entry_len));
        team.for_rows(0..layout.heads, 2 * slots.len() * head_width, |head, _, _| {
            for (row, &slot) in rows.chunks_exact(columns).zip(slots) {
                for side in 0..2 {
                    let numbers = &row[skip + (side * layout.heads + head) * head_width..][..head_width];
                    // SAFETY: each head has its own entries.
                    let entry = unsafe { grid.part(layout.offset(slot, head) / layout.width + side, 0..entry_len) };
                    if halves {
                        bytemuck::cast_slice_mut::<_, f16>(entry)[..head_width].convert_from_f32_slice(numbers);
                    } else {
                        bytemuck::cast_slice_mut(entry)[..head_width].copy_from_slice(numbers);
                    }
                }
            }
            Ok(())
        })
    }

    /// Writes `[rows, heads × head_width]` to `out`.
    pub fn attend(
        &self,
        isa: Isa,
        team: &mut Team,
        attention: &Attention<Cpu>,
        queries: &Queries<'_>,
        out: &mut [f32],
    ) -> Result<()> {
        let (&Attention { heads, kv_heads, head_width: width, scale, .. }, keys) = (attention, queries.keys);
        self.check(attention)?;
        let lists = queries.lists()?;
        check_slots(keys.slots, self.slots)?;
        if lists.is_empty() {
            return Ok(());
        }
        let (groups, pool) = (group(&lists), self.entries());

        // Tasks go by head first, so that rows with keys in common find them in the cache.
        let work: usize = keys.spans.iter().map(|span| (span.len as usize + 16) * heads * width).sum();
        let tasks = team.tasks(work, 16 << 10);
        let strips = tasks.min(heads);
        let bands = tasks.div_ceil(strips);
        let grid = Grid::new(out, heads * width);
        team.run(bands * strips, |task, scratch| {
            let (band, strip) = (task / strips, task % strips);
            let groups = &groups[band * groups.len() / bands..(band + 1) * groups.len() / bands];
            for head in strip * heads / strips..(strip + 1) * heads / strips {
                let (shared, columns) = (head / (heads / kv_heads), head * width..(head + 1) * width);
                for &Group { first, len, slots, upcoming } in groups {
                    let padded = slots.len().next_multiple_of(LANES);
                    let scores = scratch.floats.reuse(len * padded)?;
                    let (mut asking, mut outs): ([&[f32]; TOGETHER], [&mut [f32]; TOGETHER]) = Default::default();
                    for (row, scores) in (first..).zip(scores.chunks_exact_mut(padded)) {
                        match queries.relative {
                            Some((bias, positions)) => write_bias(bias, head, positions[row] as usize, scores),
                            None => scores.fill(0.0),
                        }
                        asking[row - first] = &queries.rows[row * queries.columns..][columns.clone()];
                        // SAFETY: each task has its own band of rows or its own heads.
                        outs[row - first] = unsafe { grid.part(row, columns.clone()) };
                    }
                    let view = Head { pool, layout: self.layout, head: shared, slots, upcoming, scale };
                    attend(isa, &view, &asking[..len], scores, &mut outs[..len]);
                }
            }
            Ok(())
        })
    }

    /// See [`crate::backend::Queue::attention_weights`].
    pub fn weights(
        &self,
        isa: Isa,
        team: &mut Team,
        (attention, head): (&Attention<Cpu>, usize),
        queries: &[f32],
        slots: &[u32],
        out: &mut [f32],
    ) -> Result<()> {
        self.check(attention)?;
        check_slots(slots, self.slots)?;
        let &Attention { heads, kv_heads, head_width: width, scale, .. } = attention;
        let shared = head / (heads / kv_heads);
        let view = Head { pool: self.entries(), layout: self.layout, head: shared, slots, upcoming: &[], scale };
        team.for_rows(out.chunks_mut(slots.len()), slots.len() * width, |row, out, scratch| {
            let scores = scratch.floats.reuse(slots.len().next_multiple_of(LANES))?;
            scores.fill(0.0);
            let query = &queries[(row * heads + head) * width..][..width];
            attend(isa, &view, &[query], scores, &mut [&mut [0.0; WIDEST_HEAD]]);
            let share = 1.0 / scores[..slots.len()].iter().sum::<f32>();
            out.iter_mut().zip(scores).for_each(|(out, weight)| *out = *weight * share);
            Ok(())
        })
    }
}

/// Neighbouring rows with the very same keys.
struct Group<'a> {
    first: usize,
    len: usize,
    slots: &'a [u32],
    /// The slots of the next group that this one lacks.
    upcoming: &'a [u32],
}

/// Groups the rows that have these lists of slots.
fn group<'a>(lists: &[&'a [u32]]) -> Vec<Group<'a>> {
    let mut first = 0;
    let runs = lists.chunk_by(|a, b| std::ptr::eq(*a, *b)).flat_map(|run| run.chunks(TOGETHER));
    runs.map(|run| {
        first += run.len();
        let (slots, next) = (run[0], lists.get(first).copied().unwrap_or_default());
        let common = match slots.as_ptr() == next.as_ptr() {
            true => slots.len().min(next.len()),
            false => slots.iter().zip(next).take_while(|(a, b)| a == b).count(),
        };
        Group { first: first - run.len(), len: run.len(), slots, upcoming: &next[common..] }
    })
    .collect()
}

/// Writes the bias of the keys from position zero on, for a query at `position`.
fn write_bias(bias: &RelativeBias<Cpu>, head: usize, position: usize, scores: &mut [f32]) {
    let table = &bias.table[head * (2 * bias.reach + 1)..][..2 * bias.reach + 1];
    let (far_before, rest) = scores.split_at_mut(position.saturating_sub(bias.reach).min(scores.len()));
    let within = &table[bias.reach.saturating_sub(position)..];
    let (near, far_after) = rest.split_at_mut(within.len().min(rest.len()));
    far_before.fill(table[0]);
    near.copy_from_slice(&within[..near.len()]);
    far_after.fill(table[2 * bias.reach]);
}
