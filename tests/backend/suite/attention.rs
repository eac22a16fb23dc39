//! The suite's cases for attention over pools of keys and values.

use lugha::backend::{Activation, Attention, Backend, Batch, Embedding, Keys, NormKind, Placement, Pool, Queue};

use super::rig::{Rig, pack_lists};
use super::twin::{self, Table};

/// A layer of self-attention, with the twin's record of its pool.
struct Memory<B: Backend> {
    layer: Attention<B>,
    twin: twin::Attention,
    pool: Pool,
    stored: Table,
}

impl<B: Backend> Memory<B> {
    fn new(rig: &mut Rig<'_, B>, shape: [usize; 3], rotary: bool, reach: Option<usize>) -> Self {
        let (layer, twin) = rig.attention(shape, rotary, reach);
        Self { pool: rig.queue.key_pool(&layer), layer, twin, stored: Vec::new() }
    }

    /// Records rows that end in keys and values, and grows the pool just enough for them.
    fn record(&mut self, rig: &mut Rig<'_, B>, slots: &[u32], rows: &Table) {
        self.stored.resize(self.stored.len().max(*slots.iter().max().unwrap() as usize + 1), Vec::new());
        rig.queue.reserve(self.pool, self.stored.len()).unwrap();
        for (&slot, row) in slots.iter().zip(rows) {
            self.stored[slot as usize] = row[row.len() - 2 * self.twin.kv_heads * self.twin.head_width..].to_vec();
        }
    }

    fn expected(&self, queries: &Table, positions: &[u32], lists: &[Vec<u32>]) -> Table {
        let memory = |row: usize| lists[row].iter().map(|&slot| &self.stored[slot as usize][..]).collect::<Vec<_>>();
        (0..lists.len()).map(|row| self.twin.attend(&queries[row], positions[row] as usize, &memory(row))).collect()
    }

    /// Runs rows that attend to `lists`, in which each has its own slot at its position.
    fn step(&mut self, rig: &mut Rig<'_, B>, lists: &[Vec<u32>], positions: &[u32], what: &str) {
        let twin::Attention { heads, kv_heads, head_width, .. } = self.twin;
        let slots: Vec<u32> = lists.iter().zip(positions).map(|(list, &at)| list[at as usize]).collect();
        let table = rig.table(slots.len(), (heads + 2 * kv_heads) * head_width);
        self.record(rig, &slots, &table);
        let (qkv, out, (keys, spans)) = (rig.filled(&table), rig.queue.buffer(heads * head_width), pack_lists(lists));
        let batch = Batch { positions, slots: &slots, own: Keys { slots: &keys, spans: &spans }, ..Batch::default() };
        rig.queue.run(&batch, None, &|queue| queue.self_attend(qkv, &self.layer, self.pool, out)).unwrap();
        let what = format!("{what}, with {heads} and {kv_heads} heads of {head_width}");
        rig.expect(out, &self.expected(&table, positions, lists), &what);
    }

    /// Runs rows that each come last in their lists.
    fn extend(&mut self, rig: &mut Rig<'_, B>, lists: &[Vec<u32>], what: &str) {
        self.step(rig, lists, &lists.iter().map(|list| list.len() as u32 - 1).collect::<Vec<_>>(), what);
    }
}

pub fn decoders<B: Backend>(rig: &mut Rig<'_, B>) {
    for (shape, rotary, reach, len) in [
        ([3, 3, 5], false, None, 35),
        ([6, 2, 18], true, None, 6),
        ([2, 1, 64], false, Some(3), 17),
        ([1, 1, 128], true, Some(9), 3),
        ([1, 1, 256], false, None, 2),
    ] {
        let mut memory = Memory::new(rig, shape, rotary, reach);
        let (long, short): (Vec<u32>, _) = ((2..len + 2).rev().collect(), vec![0, 1]);
        let prompts = [&long, &short].into_iter().flat_map(|list| (1..=list.len()).map(|len| list[..len].to_vec()));
        memory.extend(rig, &prompts.collect::<Vec<_>>(), "two prompts");
        let child = |parent: &[u32], slot| [parent, &[slot]].concat();
        let beam = [child(&long, 70), child(&long, 40), child(&short, 41), child(&long[..1], 42), vec![43]];
        memory.extend(rig, &beam, "a beam step in a grown pool");
        // One row takes a slot that was used before, and another is the child of a row in the same batch.
        let next = child(&beam[1], 70);
        memory.extend(rig, &[child(&beam[2], 42), child(&next, 44), next], "a reordered beam");
    }
}

pub fn encoders<B: Backend>(rig: &mut Rig<'_, B>) {
    for (shape, reach, lens) in [([2, 2, 7], Some(4), [19, 1, 6]), ([2, 1, 64], None, [3, 9, 2])] {
        let (mut lists, mut positions) = (Vec::new(), Vec::new());
        for len in lens {
            let first = lists.len() as u32;
            lists.extend(vec![(first..first + len).collect(); len as usize]);
            positions.extend(0..len);
        }
        Memory::new(rig, shape, false, reach).step(rig, &lists, &positions, "an encoder");
    }
}

pub fn cross_attention<B: Backend>(rig: &mut Rig<'_, B>) {
    for (shape @ [heads, kv_heads, head_width], len) in [([4, 2, 9], 150), ([2, 2, 64], 33)] {
        let mut memory = Memory::new(rig, shape, false, None);
        let sources: [Vec<u32>; 3] = [vec![3, 1, 2], vec![0], (5..5 + len).collect()];
        for slots in [sources[..2].concat(), sources[2].clone()] {
            let table = rig.table(slots.len(), 2 * kv_heads * head_width);
            memory.record(rig, &slots, &table);
            let input = rig.filled(&table);
            rig.run_slots(&slots, &|queue| queue.store(input, memory.pool));
        }
        let lists = [2, 2, 2, 2, 2, 0, 0, 1, 2].map(|source| sources[source].clone());
        let (mut table, (keys, spans)) = (rig.table(9, heads * head_width), pack_lists(&lists));
        // Scores that overflow a softmax unless their peak is taken away.
        table[5].iter_mut().for_each(|x| *x *= 128.0);
        let (queries, out) = (rig.filled(&table), rig.queue.buffer(heads * head_width));
        let (slots, source) = (&[0, 1, 2, 3, 4, 5, 6, 7, 8], Keys { slots: &keys, spans: &spans });
        let batch = Batch { positions: &[4; 9], slots, source, ..Batch::default() };
        rig.queue.run(&batch, None, &|queue| queue.cross_attend(queries, &memory.layer, memory.pool, out)).unwrap();
        rig.expect(out, &memory.expected(&table, &[4; 9], &lists), &format!("cross-attention {shape:?}"));
    }
}

/// A whole decoder layer as one program, run on batches of changing size while its pools grow.
pub fn programs<B: Backend>(rig: &mut Rig<'_, B>) {
    let table = rig.table(11, 20);
    let embedding = Embedding { table: rig.matrix(&table), scale: 1.0, positions: None };
    let (norm, twin_norm) = rig.norm(NormKind::Rms, 20, false);
    let [(project, twin_project), (join, twin_join), (head, twin_head)] =
        [(24, 20), (20, 12), (11, 20)].map(|(outputs, inputs)| rig.linear(outputs, inputs, true));
    let mut memory = Memory::new(rig, [2, 1, 6], true, None);
    let (stream, states) = (rig.queue.stream(20), rig.queue.state_pool(20));
    let [normed, qkv, mixed] = [20, 24, 12].map(|columns| rig.queue.buffer(columns));
    // Errors add up over a chain of operations.
    rig.tolerance *= 2.0;
    let (mut beam, mut used) = (vec![Vec::new()], 0);
    for rows in [1, 3, 3, 4, 3, 9, 1, 3, 4] {
        let slots: Vec<u32> = (used..used + rows).collect();
        used += rows;
        beam = slots.iter().map(|&slot| [&beam[rig.random.usize(..beam.len())][..], &[slot]].concat()).collect();
        let tokens: Vec<u32> = slots.iter().map(|_| rig.random.u32(..11)).collect();
        let positions: Vec<u32> = beam.iter().map(|list| list.len() as u32 - 1).collect();

        let embedded = tokens.iter().map(|&token| table[token as usize].clone()).collect();
        let projected = twin_project.apply(&twin_norm.apply(&embedded), Activation::Identity);
        memory.record(rig, &slots, &projected);
        let joined = twin_join.apply(&memory.expected(&projected, &positions, &beam), Activation::Identity);
        let logits = twin_head.apply(&twin_norm.apply(&twin::add(&embedded, &joined)), Activation::Identity);

        // The pools grow at first, and then stay put, so that a recorded program is also replayed on new batches.
        let room = if used < 7 { used as usize } else { 64 };
        [states, memory.pool].into_iter().for_each(|pool| rig.queue.reserve(pool, room).unwrap());
        let (keys, spans) = pack_lists(&beam);
        let own = Keys { slots: &keys, spans: &spans };
        let batch = Batch { tokens: &tokens, positions: &positions, slots: &slots, own, ..Batch::default() };
        let program = |queue: &mut B::Queue| {
            queue.embed(&embedding, stream)?;
            queue.norm(stream, Some(&norm), Placement::Branch, normed)?;
            queue.linear(normed, &project, Activation::Identity, qkv)?;
            queue.self_attend(qkv, &memory.layer, memory.pool, mixed)?;
            queue.merge(mixed, &join, stream, &norm, Placement::Branch, normed)?;
            queue.keep(normed, states)
        };
        rig.queue.run(&batch, Some(0), &program).unwrap();
        let mut actual = vec![0.0; slots.len() * 11];
        rig.queue.add_rows(&head, states, &slots, 1.0, &mut actual).unwrap();
        let expected: Vec<f64> = logits.iter().flat_map(|row| twin::log_softmax(row)).collect();
        rig.compare(&actual, &expected, &format!("a program on slots {slots:?}"));
    }
}
