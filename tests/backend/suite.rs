//! The operation suite, which every back end must pass: small, awkward cases, each against a naive twin.
//!
//! A tolerance is relative to the size of the results. These suit: 2e-5 for f32, 4e-3 for f16, and
//! 4e-2 for bf16 and int8.

#[path = "rig.rs"]
pub mod rig;
#[path = "speech.rs"]
mod speech;
#[path = "twin.rs"]
pub mod twin;

use lugha::backend::{
    Activation, Attention, Backend, Batch, Convolution, Embedding, Keys, Linear, NormKind, Placement, Pool, Queue,
};
use lugha::lm::{Candidate, Rows, Vector};
use rig::{Rig, pack_lists, singles};
use twin::Table;

pub const ACTIVATIONS: [Activation; 6] = [
    Activation::Identity,
    Activation::Relu,
    Activation::Gelu,
    Activation::GeluTanh,
    Activation::Silu,
    Activation::Tanh,
];

/// A case takes a fresh rig, and panics if the back end is wrong.
pub type Case<B> = fn(&mut Rig<'_, B>);

/// Every case, by name.
pub fn cases<B: Backend>() -> [(&'static str, Case<B>); 17] {
    [
        ("embeddings", embeddings),
        ("norms", norms),
        ("products", products),
        ("gates", gates),
        ("merges", merges),
        ("convolutions", convolutions),
        ("decoders", decoders),
        ("encoders", encoders),
        ("cross_attention", cross_attention),
        ("beginnings", speech::beginnings),
        ("norms_in_place", speech::norms_in_place),
        ("filters", speech::filters),
        ("whole_sequences", speech::whole_sequences),
        ("programs", programs),
        ("scores", scores),
        ("winners", winners),
        ("non_finite_logits", non_finite_logits),
    ]
}

/// Runs every case.
pub fn check<B: Backend>(backend: &B, tolerance: f64) {
    for (name, case) in cases() {
        println!("{name}");
        case(&mut Rig::new(backend, tolerance));
    }
}

fn embeddings<B: Backend>(rig: &mut Rig<'_, B>) {
    for (width, context, with_positions) in [(37, 1, true), (64, 1, false), (5, 3, false)] {
        let (table, places) = (rig.table(21, width), rig.table(9, width));
        let positions = with_positions.then(|| rig.vector(&places.concat()));
        let embedding = Embedding { table: rig.matrix(&table), scale: 1.5, positions };
        let (tokens, positions) = (&[20, 0, 7, 7, 16, 3, 15, 1, 19][..3 * context], [8, 0, 3]);
        let out = rig.queue.stream(width * context);
        let batch = Batch { tokens, positions: &positions, slots: &[0, 1, 2], ..Batch::default() };
        rig.queue.run(&batch, None, &|queue| queue.embed(&embedding, out)).unwrap();
        let mut expected: Table = tokens.iter().map(|&t| table[t as usize].iter().map(|x| 1.5 * x).collect()).collect();
        if with_positions {
            expected = twin::add(&expected, &positions.iter().map(|&at| places[at as usize].clone()).collect());
        }
        rig.expect(out, &expected, &format!("{context} embeddings of width {width}"));
    }
}

fn norms<B: Backend>(rig: &mut Rig<'_, B>) {
    for (kind, columns, bias, placement) in [
        (Some(NormKind::Layer), 37, true, Placement::Branch),
        (Some(NormKind::Layer), 3, false, Placement::Stream),
        (Some(NormKind::Rms), 1100, false, Placement::Branch),
        (Some(NormKind::Rms), 64, true, Placement::Stream),
        (None, 19, false, Placement::Branch),
    ] {
        let mut input = rig.table(4, columns);
        input[1].fill(0.0);
        input[2].iter_mut().for_each(|x| *x += 8.0);
        if kind.is_some() {
            // T5's streams go beyond the range of f16.
            input[3].iter_mut().for_each(|x| *x *= 65536.0);
        }
        let (norm, twin) = kind.map(|kind| rig.norm(kind, columns, bias)).unzip();
        let (stream, out) = (rig.queue.stream(columns), rig.queue.buffer(columns));
        rig.write(stream, &input);
        rig.run(4, &|queue| queue.norm(stream, norm.as_ref(), placement, out));
        let expected = twin.map_or(input.clone(), |twin| twin.apply(&input));
        rig.expect(out, &expected, &format!("{kind:?} norm of {columns}"));
        match placement {
            Placement::Branch => assert_eq!(rig.queue.read(stream).unwrap(), singles(&input.concat())),
            Placement::Stream => rig.expect(stream, &expected, "the normalised stream"),
        }
    }
}

fn products<B: Backend>(rig: &mut Rig<'_, B>) {
    let shapes = [[1, 1, 1], [1, 67, 130], [7, 17, 33], [4, 64, 64], [35, 70, 9], [2, 5, 200], [18, 3, 65]];
    for (index, [rows, outputs, inputs]) in shapes.into_iter().enumerate() {
        for (activation, bias) in [(ACTIVATIONS[index % 6], true), (ACTIVATIONS[(index + 2) % 6], false)] {
            let ((layer, twin), table) = (rig.linear(outputs, inputs, bias), rig.table(rows, inputs));
            let (input, out) = (rig.filled(&table), rig.queue.buffer(outputs));
            rig.run(rows, &|queue| queue.linear(input, &layer, activation, out));
            rig.expect(out, &twin.apply(&table, activation), &format!("{activation:?} of {rows}×{inputs}×{outputs}"));
        }
    }
}

fn gates<B: Backend>(rig: &mut Rig<'_, B>) {
    for (activation, rows, half, bias) in
        [(Activation::Silu, 3, 21, false), (Activation::GeluTanh, 6, 32, true), (Activation::Identity, 1, 1, true)]
    {
        let ((layer, twin), table) = (rig.linear(2 * half, 27, bias), rig.table(rows, 27));
        let (input, out) = (rig.filled(&table), rig.queue.buffer(half));
        rig.run(rows, &|queue| queue.linear(input, &layer, activation, out));
        rig.expect(out, &twin.gate(&table, activation), &format!("gated {activation:?}"));
    }
}

fn merges<B: Backend>(rig: &mut Rig<'_, B>) {
    for (kind, placement, rows, columns, bias) in
        [(NormKind::Layer, Placement::Stream, 5, 35, true), (NormKind::Rms, Placement::Branch, 2, 72, false)]
    {
        let ((layer, twin), (norm, twin_norm)) = (rig.linear(columns, 23, bias), rig.norm(kind, columns, bias));
        let (table, before) = (rig.table(rows, 23), rig.table(rows, columns));
        let (input, stream, out) = (rig.filled(&table), rig.queue.stream(columns), rig.queue.buffer(columns));
        rig.write(stream, &before);
        rig.run(rows, &|queue| queue.merge(input, &layer, stream, &norm, placement, out));
        let sum = twin::add(&before, &twin.apply(&table, Activation::Identity));
        let normalised = twin_norm.apply(&sum);
        rig.expect(out, &normalised, &format!("{placement:?} merge"));
        rig.expect(stream, if placement == Placement::Stream { &normalised } else { &sum }, "the merged stream");
    }
}

fn convolutions<B: Backend>(rig: &mut Rig<'_, B>) {
    for (channels, outputs, shape, frames, activation) in [
        (1, 6, [10, 5, 0, 0, 1], &[31, 4, 10][..], Activation::Gelu),
        (5, 19, [3, 2, 1, 1, 1], &[7, 1, 4], Activation::Identity),
        (6, 21, [4, 1, 2, 1, 3], &[5, 2], Activation::Gelu),
        (4, 4, [3, 3, 1, 1, 4], &[8, 60], Activation::Relu),
    ] {
        let [kernel, stride, before, after, groups] = shape;
        let (linear, twin) = rig.linear(outputs, kernel * channels / groups, channels != 5);
        let layer = Convolution { linear, kernel, stride, padding: [before, after], groups };
        let sequences: Vec<Table> = frames.iter().map(|&len| rig.table(len, channels)).collect();
        let (input, out) = (rig.filled(&sequences.concat()), rig.queue.buffer(outputs));
        let convolve = |queue: &mut B::Queue| queue.convolve(input, frames, &layer, activation, out);
        rig.queue.run(&Batch::default(), None, &convolve).unwrap();
        let expected = sequences.iter().flat_map(|frames| twin.convolve(frames, shape, activation)).collect();
        rig.expect(out, &expected, &format!("convolution {shape:?}"));
    }
}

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

fn decoders<B: Backend>(rig: &mut Rig<'_, B>) {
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

fn encoders<B: Backend>(rig: &mut Rig<'_, B>) {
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

fn cross_attention<B: Backend>(rig: &mut Rig<'_, B>) {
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
fn programs<B: Backend>(rig: &mut Rig<'_, B>) {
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

/// An output head, with the twin's log-probabilities for each slot of its pool.
struct Head<B: Backend> {
    layer: Linear<B>,
    twin: twin::Linear,
    pool: Pool,
    expected: Table,
}

impl<B: Backend> Head<B> {
    fn new(rig: &mut Rig<'_, B>, vocabulary: usize, bias: bool) -> Self {
        let (layer, twin) = rig.linear(vocabulary, 13, bias);
        let mut head = Self { layer, twin, pool: rig.queue.state_pool(13), expected: Vec::new() };
        head.keep(rig, &[2, 0, 3]);
        head
    }

    fn keep(&mut self, rig: &mut Rig<'_, B>, slots: &[u32]) {
        self.expected.resize(self.expected.len().max(*slots.iter().max().unwrap() as usize + 1), Vec::new());
        rig.queue.reserve(self.pool, self.expected.len()).unwrap();
        let table = rig.table(slots.len(), 13);
        let states = rig.filled(&table);
        rig.run_slots(slots, &|queue| queue.keep(states, self.pool));
        for (&slot, logits) in slots.iter().zip(self.twin.apply(&table, Activation::Identity)) {
            self.expected[slot as usize] = twin::log_softmax(&logits);
        }
    }
}

fn scores<B: Backend>(rig: &mut Rig<'_, B>) {
    for (vocabulary, bias) in [(1, false), (37, true), (1031, false)] {
        let mut head = Head::new(rig, vocabulary, bias);
        // The second round finds slot 3 overwritten, and slot 0 as it was, in a larger pool.
        for slots in [[3, 0, 3, 3, 2], [40, 3, 0, 0, 40]] {
            let tokens = [vocabulary - 1, 0, vocabulary / 2, vocabulary - 1, vocabulary / 3].map(|token| token as u32);
            let rows = slots.map(|slot| head.expected[slot as usize].clone());
            let mut actual = [f32::NAN; 5];
            rig.queue.score(&head.layer, head.pool, &slots, &tokens, &mut actual).unwrap();
            let expected: Vec<f64> = rows.iter().zip(tokens).map(|(row, token)| row[token as usize]).collect();
            rig.compare(&actual, &expected, &format!("scores among {vocabulary}"));

            let before = rig.numbers(5 * vocabulary);
            let mut actual = singles(&before);
            rig.queue.add_rows(&head.layer, head.pool, &slots, -0.5, &mut actual).unwrap();
            let expected: Vec<f64> = before.iter().zip(rows.concat()).map(|(sum, score)| sum - 0.5 * score).collect();
            rig.compare(&actual, &expected, &format!("rows of {vocabulary}"));
            head.keep(rig, &[40, 3]);
        }
        rig.queue.score(&head.layer, head.pool, &[], &[], &mut []).unwrap();
    }
}

/// Six rows: a bare one, one with each kind of part, and one with all. The fifth forbids all but two tokens.
fn mixed_rows<B: Backend>(rig: &mut Rig<'_, B>, vocabulary: usize, plain: bool) -> Rows {
    let (mut rows, last) = (Rows::new(6, vocabulary), vocabulary as u32 - 1);
    let dense = Vector::dense(singles(&rig.numbers(vocabulary)));
    let sparse = Vector::sparse(vec![last, 2, 5], vec![9.0, -30.0, 4.0]);
    for (row, kind) in [(1, 0), (2, 1), (3, 2), (5, 0), (5, 1), (5, 2)] {
        match kind {
            0 => rows.add_constant(row, -3.25),
            1 => [0.5, -1.25].into_iter().for_each(|weight| rows.add_vector(row, weight, &dense)),
            _ => [0.5, 0.25].into_iter().for_each(|weight| rows.add_vector(row, weight, &sparse)),
        }
    }
    (1..last).for_each(|token| rows.add_entry(4, token, f32::NEG_INFINITY));
    for (token, score) in [(1, 6.0), (1, 5.0), (last, f32::NEG_INFINITY), (last, 1.0), (5, 2.0)] {
        rows.add_entry(5, token, score);
    }
    if plain {
        rows.dense_mut().unwrap().copy_from_slice(&singles(&rig.numbers(6 * vocabulary)));
    }
    rows
}

fn winners<B: Backend>(rig: &mut Rig<'_, B>) {
    let slots = [3, 0, 2, 3, 0, 2];
    for (vocabulary, rounds) in [
        (7, &[(1, 1.0, false), (9, 1.0, true)][..]),
        (1031, &[(8, 1.0, false), (3, 0.25, true), (70, 2.0, false), (4, -1.0, false)]),
    ] {
        let head = Head::new(rig, vocabulary, true);
        for (round, &(k, weight, plain)) in rounds.iter().enumerate() {
            let rows = mixed_rows(rig, vocabulary, plain);
            if round % 2 == 0 {
                rig.queue.prepare(&head.layer, head.pool, &slots).unwrap();
            }
            let mut actual = vec![Candidate { token: 0, score: f32::NAN }; 6 * k];
            rig.queue.best(&head.layer, head.pool, &slots, weight, &rows, &mut actual).unwrap();
            for (row, winners) in actual.chunks(k).enumerate() {
                let parts = rows.to_vec(row).into_iter().zip(&head.expected[slots[row] as usize]);
                let totals: Vec<f64> = parts.map(|(part, own)| f64::from(part) + f64::from(weight) * own).collect();
                check_winners(rig, winners, &totals, &format!("the {k} best of {vocabulary} in row {row}"));
            }
        }
    }

    // Among equals, the lower token wins.
    let mut head = Head::new(rig, 600, false);
    head.layer.weight = rig.matrix(&vec![vec![0.0; 13]; 600]);
    head.keep(rig, &[1]);
    let (mut rows, mut actual) = (Rows::new(1, 600), [Candidate::NONE; 4]);
    rows.add_entry(0, 1, f32::NEG_INFINITY);
    rows.add_entry(0, 555, 1.0);
    rig.queue.best(&head.layer, head.pool, &[1], 1.0, &rows, &mut actual).unwrap();
    assert_eq!(actual.map(|winner| winner.token), [555, 0, 2, 3]);
}

/// Near ties may fall either way, so winners must have the best scores, and each its own token's score.
fn check_winners<B: Backend>(rig: &Rig<'_, B>, winners: &[Candidate], totals: &[f64], what: &str) {
    let scores: Vec<f32> = winners.iter().map(|winner| winner.score).collect();
    let mut best = totals.to_vec();
    best.sort_by(|a, b| b.total_cmp(a));
    best.resize(winners.len(), f64::NEG_INFINITY);
    rig.compare(&scores, &best, what);
    let own = winners.iter().map(|winner| totals.get(winner.token as usize).copied().unwrap_or(f64::NEG_INFINITY));
    rig.compare(&scores, &own.collect::<Vec<_>>(), what);
    assert!(scores.is_sorted_by(|a, b| a >= b), "{what} are out of order: {winners:?}");
    for (index, winner) in winners.iter().enumerate() {
        let fresh = winners[..index].iter().all(|earlier| earlier.token != winner.token);
        assert!(if winner.score.is_finite() { fresh } else { *winner == Candidate::NONE }, "{what}: {winners:?}");
    }
}

fn non_finite_logits<B: Backend>(rig: &mut Rig<'_, B>) {
    let refused = |rig: &mut Rig<'_, B>, head: &Head<B>, what: &str| {
        let Head { layer, pool, .. } = head;
        for result in [
            rig.queue.score(layer, *pool, &[0, 2], &[1, 1], &mut [0.0; 2]),
            rig.queue.add_rows(layer, *pool, &[0, 2], 1.0, &mut [0.0; 2 * 37]),
            rig.queue.best(layer, *pool, &[0, 2], 1.0, &Rows::new(2, 37), &mut [Candidate::NONE; 4]),
        ] {
            let message = result.expect_err(what).to_string();
            assert!(message.contains("non-finite"), "{what}: {message}");
        }
    };
    for (token, fault) in [(36, f64::NAN), (4, f64::INFINITY), (20, f64::NEG_INFINITY)] {
        let (mut head, mut bias) = (Head::new(rig, 37, false), rig.numbers(37));
        bias[token] = fault;
        head.layer.bias = Some(rig.vector(&bias));
        refused(rig, &head, &format!("a logit of {fault}"));
    }

    // A fault in one row must survive a ReLU, and leave the other rows and the queue usable.
    let (head, (layer, _), mut table) = (Head::new(rig, 37, true), rig.linear(13, 9, false), rig.table(1, 9));
    table[0][8] = f64::NAN;
    let (input, states) = (rig.filled(&table), rig.queue.buffer(13));
    rig.run_slots(&[2], &|queue| {
        queue.linear(input, &layer, Activation::Relu, states)?;
        queue.keep(states, head.pool)
    });
    refused(rig, &head, "a state of NaN");
    let mut score = [0.0];
    rig.queue.score(&head.layer, head.pool, &[0], &[5], &mut score).unwrap();
    rig.compare(&score, &head.expected[0][5..6], "a sound row after a fault");

    for fault in [f32::NAN, f32::INFINITY] {
        let mut rows = Rows::new(1, 37);
        rows.add_entry(0, 30, fault);
        let result = rig.queue.best(&head.layer, head.pool, &[0], 1.0, &rows, &mut [Candidate::NONE; 2]);
        assert!(result.is_err(), "an entry of {fault} was accepted");
    }
}
