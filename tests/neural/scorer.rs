//! The scorer asks its back end for the right work, and for no more.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::Arc;

use lugha::ErrorKind;
use lugha::base::Monitor;
use lugha::lm::{Candidate, Context, Model, Rows, Scorer, ScorerOptions, StateId};
use lugha::neural::{Checkpoint, Network};
use lugha::text::Token;

use crate::ledger::{Ledger, expected_score};
use crate::support::{assert_fails, fixture};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

struct Bench {
    ledger: Ledger,
    network: Arc<Network>,
    scorer: Box<dyn Scorer>,
}

impl Bench {
    fn new(name: &str) -> Self {
        let (ledger, monitor) = (Ledger::new(), Monitor::default());
        let checkpoint = Checkpoint::read(&fixture(name), &monitor).unwrap();
        let network = Arc::new(Network::new(&checkpoint, ledger.clone(), &monitor).unwrap());
        Self { scorer: Arc::clone(&network).scorer(&ScorerOptions::default()).unwrap(), ledger, network }
    }

    fn start(&mut self, source: &[Token], prompt: &[Token]) -> StateId {
        self.scorer.start(&Context { source, prompt, ..Context::default() }).unwrap()
    }

    fn advance(&mut self, state: StateId, token: Token) -> StateId {
        let mut next = [state];
        self.scorer.advance(&[state], &[token], &mut next).unwrap();
        next[0]
    }

    fn finish(&mut self, states: &[StateId]) -> lugha::Result<Vec<f32>> {
        let mut scores = vec![0.0; states.len()];
        self.scorer.finish(states, &mut scores).map(|()| scores)
    }

    fn expected(&self, source: &[Token], tokens: &[Token]) -> f32 {
        let window = self.network.info().context_length;
        let history = [&vec![self.network.start_token(); window.unwrap_or(1)], tokens].concat();
        expected_score(source, &history[window.map_or(0, |window| history.len() - window)..])
    }
}

#[test]
fn random_use_gives_each_history_its_own_keys() {
    for (seed, name) in (0..24).zip(["ffnn", "gpt2", "marian", "marian-separate"].into_iter().cycle()) {
        let (mut bench, mut random) = (Bench::new(name), fastrand::Rng::with_seed(seed));
        let mut held: Vec<(StateId, Vec<Token>, Vec<Token>)> = Vec::new();
        let mut checked = 0;
        for _ in 0..3000 {
            match random.u32(..if held.is_empty() { 1 } else { 100 }) {
                0..5 => {
                    let len = if bench.network.is_translator() { random.usize(1..4) } else { 0 };
                    let [source, prompt] =
                        [len, random.usize(..5)].map(|len| (0..len).map(|_| random.u32(..3)).collect::<Vec<_>>());
                    held.push((bench.start(&source, &prompt), source, prompt));
                }
                5..85 => {
                    let (state, source, mut tokens) = held[random.usize(held.len() * 2 / 3..held.len())].clone();
                    tokens.push(random.u32(..3));
                    if tokens.len() < 60 {
                        held.push((bench.advance(state, tokens[tokens.len() - 1]), source, tokens));
                    }
                }
                85..97 => {
                    let mut books = bench.ledger.books();
                    (books.row_budget, books.most_rows) = (random.usize(1..40), random.usize(..50));
                    let may_fail = books.most_rows < 3;
                    drop(books);
                    let asked: Vec<_> = (0..random.usize(..12)).map(|_| &held[random.usize(..held.len())]).collect();
                    match bench.finish(&asked.iter().map(|asked| asked.0).collect::<Vec<_>>()) {
                        Err(error) => assert!(may_fail && error.kind() == ErrorKind::OutOfMemory, "{error}"),
                        Ok(scores) => {
                            let expected: Vec<f32> =
                                asked.iter().map(|(_, source, tokens)| bench.expected(source, tokens)).collect();
                            assert_eq!(scores, expected, "{name}, seed {seed}");
                            checked += scores.len();
                        }
                    }
                }
                _ => {
                    let share = random.f32();
                    held.retain(|_| random.f32() < share);
                    bench.scorer.retain(&held.iter().map(|held| held.0).collect::<Vec<_>>()).unwrap();
                }
            }
        }
        assert!(checked > 1000);
    }
}

#[test]
fn shared_prefixes_are_computed_once_and_only_when_needed() {
    let mut bench = Bench::new("gpt2");
    let list: [&[Token]; 3] = [&[5, 6, 7, 8], &[5, 6, 9, 9], &[5, 6, 7, 8]];
    // Position by position, so that the sentences' states are mingled.
    let states: Vec<StateId> =
        (0..=4).flat_map(|len| list.map(|tokens| &tokens[..len])).map(|prefix| bench.start(&[], prefix)).collect();
    assert_eq!(states[12], states[14]);
    let unasked = bench.advance(states[12], 1);
    bench.finish(&states).unwrap();
    bench.finish(&states).unwrap();
    assert_eq!(bench.ledger.books().decoder_runs, [7]);
    assert_eq!(bench.ledger.books().keys, [2 * 5, 0], "one list of keys for each distinct sentence");
    bench.scorer.prepare(&[unasked]).unwrap();
    assert_eq!(bench.ledger.books().decoder_runs, [7, 1]);
    assert_eq!(bench.ledger.books().prepared, 1);
}

#[test]
fn sources_are_encoded_together_and_equal_ones_once() {
    let mut bench = Bench::new("marian");
    let states = [&[4, 5, 0][..], &[6, 0], &[4, 5, 0]].map(|source| bench.start(source, &[]));
    assert_eq!(states[0], states[2]);
    bench.finish(&states[..1]).unwrap();
    let beams = [7, 8, 9].map(|token| bench.advance(states[1], token));
    bench.finish(&beams).unwrap();
    let books = bench.ledger.books();
    assert_eq!((&books.encoder_runs[..], &books.decoder_runs[..], books.keys[1]), (&[5][..], &[1, 4][..], 2));
}

#[test]
fn large_batches_are_split_by_the_budget_and_by_memory() {
    let mut bench = Bench::new("marian");
    bench.ledger.books().row_budget = 20;
    bench.ledger.books().most_rows = 12;
    let sources = [[1; 6], [2; 6], [3; 6]];
    let states = sources.map(|source| bench.start(&source, &[3; 7]));
    assert_eq!(bench.finish(&states).unwrap(), sources.map(|source| bench.expected(&source, &[3; 7])));
    assert_eq!(bench.ledger.books().encoder_runs, [6, 6, 6]);
    assert_eq!(bench.ledger.books().decoder_runs, [10, 10, 4]);
}

#[test]
fn pools_grow_geometrically_and_recover_from_running_out() {
    let mut bench = Bench::new("gpt2");
    bench.ledger.books().most_slots = 1000;
    let mut grown = 0;
    let error = loop {
        let state = bench.start(&[], &[grown / 100, grown % 100]);
        match bench.finish(&[state]) {
            Ok(_) => grown += 1,
            Err(error) => break error,
        }
        if grown == 700 {
            assert!(bench.ledger.books().growths <= 8);
        }
    };
    assert_eq!((error.kind(), grown), (ErrorKind::OutOfMemory, 1000 - 10 - 1), "every slot can be used");
    bench.scorer.retain(&[]).unwrap();
    let state = bench.start(&[], &[1, 2, 3]);
    assert_eq!(bench.finish(&[state]).unwrap(), [bench.expected(&[], &[1, 2, 3])]);
}

#[test]
fn a_warm_search_allocates_nothing_and_reuses_its_slots() {
    const ROWS: usize = 16;
    for name in ["ffnn", "marian"] {
        let mut bench = Bench::new(name);
        let mut rows = Rows::new(ROWS, bench.network.info().vocabulary().len());
        let (mut allocations, mut pools) = (Vec::new(), Vec::new());
        for _ in 0..4 {
            let mut random = fastrand::Rng::with_seed(1);
            let mut states: [StateId; ROWS] = std::array::from_fn(|row| bench.start(&[row as Token / 4, 0], &[]));
            let before = ALLOCATIONS.get();
            for _ in 0..40 {
                bench.scorer.best(&states, 1.0, &mut rows, 2, &mut [Candidate::NONE; 2 * ROWS]).unwrap();
                let parents: [StateId; ROWS] = std::array::from_fn(|row| states[row / 4 * 4 + random.usize(..4)]);
                bench.scorer.advance(&parents, &[(); ROWS].map(|()| random.u32(..30)), &mut states).unwrap();
                bench.scorer.retain(&states).unwrap();
            }
            let after = ALLOCATIONS.get();
            allocations.push(after - before);
            pools.push(bench.ledger.books().largest_pool);
            bench.scorer.retain(&[]).unwrap();
        }
        assert!(allocations[0] > 0 && allocations[2..] == [0, 0], "{name}: {allocations:?}");
        assert!(pools[3] == pools[0] && pools[0] < 40 * ROWS * 3 / 4, "{name}: {pools:?}");
    }
}

#[test]
fn feed_forward_histories_that_end_alike_merge() {
    let mut bench = Bench::new("ffnn");
    assert_eq!(bench.start(&[], &[9, 4, 5, 6]), bench.start(&[], &[7, 8, 4, 5, 6]));
    assert_ne!(bench.start(&[], &[9, 5, 6]), bench.start(&[], &[4, 5, 6]));
    let unknown = bench.scorer.start(&Context { sentence_start: false, ..Context::default() }).unwrap();
    assert_eq!(unknown, bench.start(&[], &[bench.network.info().unknown.unwrap(); 3]));
}

#[test]
fn misuse_is_an_error_that_harms_no_state() {
    let mut bench = Bench::new("marian");
    let kind = ErrorKind::InvalidArgument;
    let mut start = |source: &[Token]| bench.scorer.start(&Context { source, ..Context::default() });
    assert_fails(start(&[]), kind, &["needs a source"]);
    assert_fails(start(&[1; 97]), kind, &["97 tokens", "at most 96"]);
    assert_fails(start(&[5000]), kind, &["token 5000"]);
    assert_eq!(bench.network.info().max_length, Some(95));
    let (longest, parent) = (bench.start(&[1; 96], &[4; 95]), bench.start(&[1; 96], &[4; 94]));
    let too_long = bench.advance(longest, 4);
    assert_fails(bench.finish(&[parent, too_long]), kind, &["96 tokens", "at most 95"]);
    assert_fails(bench.scorer.retain(&[longest, StateId(9999)]), kind, &["state 9999"]);
    bench.scorer.retain(&[longest]).unwrap();
    assert_fails(bench.finish(&[parent]), kind, &["let go"]);
    assert_eq!(bench.finish(&[longest]).unwrap(), [bench.expected(&[1; 96], &[4; 95])]);
}
