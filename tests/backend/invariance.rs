//! A row's results do not depend on its neighbours or on the number of threads, to the last bit.

use lugha::backend::cpu::Cpu;
use lugha::backend::{
    Activation, Attention, Backend, Batch, Embedding, Keys, Linear, Norm, NormKind, Placement, Queue,
};
use lugha::base::Precision;
use lugha::lm::{Candidate, Rows, select_best};

use crate::backends;
use crate::suite::rig::{Rig, pack_lists};

const WIDTH: usize = 96;
const VOCABULARY: usize = 1700;
const BEST: usize = 5;

/// One decoder layer, large enough for every operation to be shared between threads.
struct Network {
    cpu: Cpu,
    embedding: Embedding<Cpu>,
    norm: Norm<Cpu>,
    attention: Attention<Cpu>,
    linears: [Linear<Cpu>; 5],
}

/// A row's log-probabilities, its winners, and the score of its own token.
type Outcome = (Vec<f32>, Vec<Candidate>, f32);

impl Network {
    fn new(cpu: Cpu) -> Self {
        let mut rig = Rig::new(&cpu, 0.0);
        let shapes = [(192, WIDTH), (WIDTH, WIDTH), (300, WIDTH), (WIDTH, 150), (VOCABULARY, WIDTH)];
        let linears = shapes.map(|(outputs, inputs)| rig.linear(outputs, inputs, true).0);
        let embedding = Embedding { table: linears[4].weight.clone(), scale: 8.0, positions: None };
        let (norm, attention) = (rig.norm(NormKind::Layer, WIDTH, true).0, rig.attention([4, 2, 24], true, Some(5)).0);
        Self { cpu, embedding, norm, attention, linears }
    }

    /// Runs `rows`, which are prefixes of sequences of slots, `step` at a time. A slot fixes its token.
    fn evaluate(&self, threads: usize, rows: &[Vec<u32>], step: usize) -> Vec<Outcome> {
        let Self { embedding, norm, attention, linears: [project, join, up, down, head], .. } = self;
        let mut queue = self.cpu.queue(threads).unwrap();
        let [stream, normed, qkv, mixed, hidden] = [WIDTH, WIDTH, 192, WIDTH, 150].map(|columns| queue.buffer(columns));
        let (keys, states) = (queue.key_pool(attention), queue.state_pool(WIDTH));
        [keys, states].into_iter().for_each(|pool| queue.reserve(pool, 200).unwrap());
        let mut outcomes = Vec::new();
        for lists in rows.chunks(step) {
            let slots: Vec<u32> = lists.iter().map(|list| list[list.len() - 1]).collect();
            let tokens: Vec<u32> = slots.iter().map(|slot| slot * 577 % VOCABULARY as u32).collect();
            let positions: Vec<u32> = lists.iter().map(|list| list.len() as u32 - 1).collect();
            let (listed, spans) = pack_lists(lists);
            let own = Keys { slots: &listed, spans: &spans };
            let batch = Batch { tokens: &tokens, positions: &positions, slots: &slots, own, ..Batch::default() };
            let layer = |queue: &mut <Cpu as Backend>::Queue| {
                queue.embed(embedding, stream)?;
                queue.norm(stream, Some(norm), Placement::Branch, normed)?;
                queue.linear(normed, project, Activation::Identity, qkv)?;
                queue.self_attend(qkv, attention, keys, mixed)?;
                queue.merge(mixed, join, stream, norm, Placement::Branch, normed)?;
                queue.linear(normed, up, Activation::Silu, hidden)?;
                queue.merge(hidden, down, stream, norm, Placement::Stream, normed)?;
                queue.keep(normed, states)
            };
            queue.run(&batch, None, &layer).unwrap();
            let len = slots.len();
            let (mut scores, mut all) = (vec![0.0; len], vec![0.0; len * VOCABULARY]);
            let mut winners = vec![Candidate::NONE; len * BEST];
            queue.score(head, states, &slots, &tokens, &mut scores).unwrap();
            queue.add_rows(head, states, &slots, 1.0, &mut all).unwrap();
            queue.best(head, states, &slots, 1.0, &Rows::new(len, VOCABULARY), &mut winners).unwrap();
            for (row, (all, winners)) in all.chunks(VOCABULARY).zip(winners.chunks(BEST)).enumerate() {
                let mut expected = [Candidate::NONE; BEST];
                select_best(all, &mut expected).unwrap();
                assert_eq!(
                    (winners, scores[row]),
                    (&expected[..], all[tokens[row] as usize]),
                    "the head's calls agree"
                );
                outcomes.push((all.to_vec(), winners.to_vec(), scores[row]));
            }
        }
        outcomes
    }
}

fn prompts() -> Vec<Vec<u32>> {
    let bounds = [0, 37, 38, 41, 110, 150];
    bounds.windows(2).flat_map(|ends| (ends[0]..ends[1]).map(|last| (ends[0]..=last).collect())).collect()
}

#[test]
fn neighbours_and_threads_change_no_bit() {
    for cpu in backends(Precision::F32).chain(backends(Precision::Int8)) {
        let (network, rows) = (Network::new(cpu), prompts());
        let alone = network.evaluate(1, &rows, 1);
        for (threads, step) in [(2, 150), (3, 7), (5, 35)] {
            assert!(network.evaluate(threads, &rows, step) == alone, "{threads} threads, {step} rows at a time");
        }
    }
}

#[test]
fn amx_and_vnni_agree_to_the_bit() {
    let wide = backends(Precision::Int8).filter(|cpu| matches!(cpu.isa().name(), "avx-vnni" | "avx512" | "amx"));
    let outcomes: Vec<_> = wide.map(|cpu| Network::new(cpu).evaluate(2, &prompts(), 150)).collect();
    assert!(outcomes.windows(2).all(|pair| pair[0] == pair[1]));
}
