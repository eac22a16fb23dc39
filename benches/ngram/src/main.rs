//! Lugha's 5-gram beside KenLM's, in turns. It works in the current folder, on `train.txt` and `test.txt`:
//! `build LUGHA KENLM_BIN ROUNDS` makes the models, `query` reads them, and `compact` reads their smallest forms.
//! `binaries KENLM_BIN TEXT FILE...` scores a text with KenLM's own files on both sides.

mod binaries;
mod kenlm;
mod lugha_c;

use std::process::{Command, Stdio};
use std::time::Instant;

use lugha::base::{LoadMode, Monitor};
use lugha::engine::{OpenOptions, open_ngram};
use lugha::ngram::ArpaOptions;
use lugha_c::Lugha;

const OURS: &str = "novels5.lugha";
const THEIRS: &str = "kenlm.probing";
const OUR_COMPACT: &str = "compact.lugha";
const THEIR_COMPACT: &str = "kenlm.trie";
const THEIR_ARPA: &str = "kenlm.arpa";
const QUERY_ROUNDS: usize = 7;
/// The look-ups in a batch: one from each of this many stretches of the text.
const STREAMS: usize = 256;

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn row(what: &str, ours: f64, theirs: Option<f64>, ratio: Option<f64>, target: &str, is_met: bool) {
    let cell = |value: Option<f64>| value.map_or(String::new(), |value| format!("{value:.2}"));
    let (theirs, ratio, verdict) = (
        cell(theirs),
        cell(ratio),
        if target.is_empty() {
            ""
        } else if is_met {
            "met"
        } else {
            "MISSED"
        },
    );
    println!("{what:<58} {ours:>11.2} {theirs:>11} {ratio:>6}  {target:<16} {verdict}");
}

fn heading(title: &str) {
    println!("\n{title:<58} {:>11} {:>11} {:>6}  target", "Lugha", "KenLM", "ratio");
}

/// Runs a program, and gives its seconds and its peak memory in GB.
#[expect(clippy::zombie_processes, reason = "wait4 reaps the child")]
fn run(program: &str, arguments: &str) -> (f64, f64) {
    // SAFETY: `rusage` is plain numbers.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
    let time = seconds(|| {
        let child = Command::new(program).args(arguments.split(' ')).stderr(Stdio::null()).spawn().expect(program);
        // SAFETY: both pointers are to live values.
        unsafe { libc::wait4(child.id() as i32, &mut status, 0, &mut usage) };
    });
    assert_eq!(status, 0, "{program} {arguments} failed");
    (time, usage.ru_maxrss as f64 * 1024e-9)
}

fn build(lugha: &str, kenlm: &str, rounds: usize) {
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..rounds {
        ours.push(run(lugha, &format!("ngram build train.txt --order 5 --threads 2 -o {OURS}")));
        // With this much memory lmplz sorts each order in one piece.
        let first = run(&format!("{kenlm}/lmplz"), &format!("-o 5 -S 4G -T . --text train.txt --arpa {THEIR_ARPA}"));
        let second = run(&format!("{kenlm}/build_binary"), &format!("probing {THEIR_ARPA} {THEIRS}"));
        theirs.push((first.0 + second.0, first.1.max(second.1)));
    }
    let medians = |runs: Vec<(f64, f64)>| {
        let (times, peaks) = runs.into_iter().unzip();
        (median(times), median(peaks))
    };
    let (ours, theirs) = (medians(ours), medians(theirs));
    heading("Text to a ready model, two cores");
    row("seconds", ours.0, Some(theirs.0), Some(theirs.0 / ours.0), "6 times", theirs.0 >= 6.0 * ours.0);
    row("peak memory, GB", ours.1, Some(theirs.1), None, "at most 1.5", ours.1 <= 1.5);
}

/// `words` dealt into [`STREAMS`] runs of whole sentences, which take turns. Short runs are cut to the shortest.
fn interleave<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let mut streams = vec![Vec::new(); STREAMS];
    let share = words.len() / STREAMS;
    let mut done = 0;
    for sentence in words.split_inclusive(|&word| word == "</s>") {
        streams[(done / share).min(STREAMS - 1)].extend_from_slice(sentence);
        done += sentence.len();
    }
    let len = streams.iter().map(Vec::len).min().unwrap_or(0);
    (0..len).flat_map(|position| streams.iter().map(move |stream| stream[position])).collect()
}

/// Millions of look-ups a second for each of `loops`, which take turns after one round to warm up.
fn rates<const N: usize>(tokens: [&[u32]; N], loops: [&dyn Fn(&[u32], &mut [f32]); N]) -> [(f64, Vec<f32>); N] {
    let mut scores = tokens.map(|tokens| vec![0.0; tokens.len()]);
    let rounds: Vec<[f64; N]> = (0..=QUERY_ROUNDS)
        .map(|_| std::array::from_fn(|side| seconds(|| loops[side](tokens[side], &mut scores[side]))))
        .collect();
    std::array::from_fn(|side| {
        let time = median(rounds[1..].iter().map(|round| round[side]).collect());
        (tokens[side].len() as f64 / time / 1e6, std::mem::take(&mut scores[side]))
    })
}

/// The largest difference between the two sides' scores, in log10.
fn difference(ours: &[f32], theirs: &[f32]) -> f32 {
    ours.iter().zip(theirs).map(|(ours, theirs)| (ours * std::f32::consts::LOG10_E - theirs).abs()).fold(0.0, f32::max)
}

fn perplexity(scores: &[f32], base: f64) -> f64 {
    base.powf(-scores.iter().map(|&score| f64::from(score)).sum::<f64>() / scores.len() as f64)
}

/// What one side does on the test text.
struct Side {
    /// Millions of look-ups a second: each waiting for the last, and in batches.
    single: f64,
    batch: f64,
    perplexity: f64,
}

/// Queries the two files in turns. Gives both sides, and the largest difference between their log10 scores.
fn race(our_file: &str, their_file: &str, copy: bool) -> (Side, Side, f32) {
    let (ours, theirs) = (Lugha::open(our_file, copy), kenlm::open_kenlm(their_file, copy).expect(their_file));
    let text = std::fs::read_to_string("test.txt").expect("test.txt");
    let words: Vec<&str> = text.lines().flat_map(|line| line.split(' ').chain(["</s>"])).collect();
    let mixed = interleave(&words);
    let our_tokens = |words: &[&str]| words.iter().map(|word| ours.token(word)).collect::<Vec<_>>();
    let their_tokens = |words: &[&str]| words.iter().map(|word| theirs.token(word)).collect::<Vec<_>>();
    let [single, their_single, batch, their_batch] = rates(
        [&our_tokens(&words), &their_tokens(&words), &our_tokens(&mixed), &their_tokens(&mixed)],
        [
            &|tokens, scores| ours.chain(tokens, scores),
            &|tokens, scores| theirs.chain(tokens, scores),
            &|tokens, scores| ours.interleaved(tokens, STREAMS, scores),
            &|tokens, scores| theirs.interleaved(tokens, STREAMS, scores),
        ],
    );
    (
        Side { single: single.0, batch: batch.0, perplexity: perplexity(&single.1, std::f64::consts::E) },
        // KenLM has no batches, so it takes them in whichever order is faster.
        Side {
            single: their_single.0,
            batch: their_single.0.max(their_batch.0),
            perplexity: perplexity(&their_single.1, 10.0),
        },
        difference(&single.1, &their_single.1).max(difference(&batch.1, &their_batch.1)),
    )
}

/// Prints the rates of a race, with the ratios that single look-ups and batches must reach.
fn rate_rows(ours: &Side, theirs: &Side, targets: [Option<f64>; 2]) {
    let rows = [
        ("one dependent look-up at a time, C ABI, M/s".into(), ours.single, theirs.single),
        (format!("batches of {STREAMS} (KenLM in its faster order), M/s"), ours.batch, theirs.batch),
    ];
    for ((what, ours, theirs), target) in rows.into_iter().zip(targets) {
        let (name, is_met) =
            target.map_or((String::new(), true), |times| (format!("{times} times"), ours >= times * theirs));
        row(&what, ours, Some(theirs), Some(ours / theirs), &name, is_met);
    }
}

fn query_in_mode(copy: bool) {
    let (ours, theirs, worst) = race(OURS, THEIRS, copy);
    assert!(worst < 1e-3, "the two sides' scores differ by {worst}");
    heading(if copy {
        "Fastest load mode: copy (KenLM: READ)"
    } else {
        "Default load mode: map (KenLM: POPULATE_OR_READ)"
    });
    rate_rows(&ours, &theirs, [Some(2.0), Some(5.0)]);
    let is_met = (ours.perplexity - 194.91).abs() <= 0.02;
    row("perplexity", ours.perplexity, Some(theirs.perplexity), None, "194.91 +- 0.02", is_met);
}

fn compact() {
    let model = open_ngram(OURS.as_ref(), &OpenOptions::default(), &ArpaOptions::default()).expect(OURS);
    let ngrams = model.counts().iter().sum::<u64>() as f64;
    let [size, their_size] =
        [OUR_COMPACT, THEIR_COMPACT].map(|path| std::fs::metadata(path).expect(path).len() as f64 / ngrams);
    let (ours, theirs, _) = race(OUR_COMPACT, THEIR_COMPACT, false);
    heading("The compact layout (KenLM: trie -q 8 -b 8 -a 22)");
    row("bytes per n-gram", size, Some(their_size), Some(size / their_size), "at most 3.6", size <= 3.6);
    rate_rows(&ours, &theirs, [Some(1.3), None]);
    let is_met = (ours.perplexity / 194.91 - 1.0).abs() <= 0.005;
    row("perplexity", ours.perplexity, Some(theirs.perplexity), None, "194.91 +- 0.5%", is_met);
    for file in [THEIRS, THEIR_COMPACT] {
        let (ours, theirs, worst) = race(file, file, false);
        heading(&format!("Both sides on {file}"));
        rate_rows(&ours, &theirs, [None; 2]);
        row("largest difference in log10, millionths", f64::from(worst) * 1e6, None, None, "at most 10", worst <= 1e-5);
    }
}

fn query() {
    let options = OpenOptions { load_mode: LoadMode::Map, monitor: Monitor::default(), ..OpenOptions::default() };
    let model = open_ngram(OURS.as_ref(), &options, &ArpaOptions::default()).expect(OURS);
    let ngrams = model.counts().iter().sum::<u64>() as f64;
    let mut header = lugha::text::Lines::open(THEIR_ARPA.as_ref()).expect(THEIR_ARPA);
    let count = |line: &str| line.split_once('=').and_then(|(_, count)| count.parse::<u64>().ok());
    let counts: Vec<u64> = (0..6).filter_map(|_| count(header.next_text().expect(THEIR_ARPA)?)).collect();
    let size = |path: &str| std::fs::metadata(path).expect(path).len() as f64 / ngrams;
    let opening = median((0..21).map(|_| seconds(|| drop(Lugha::open(OURS, false)))).collect()) * 1e3;
    heading("The model");
    let their_ngrams = counts.iter().sum::<u64>() as f64;
    row("n-grams, millions", ngrams / 1e6, Some(their_ngrams / 1e6), None, "the same", counts == model.counts());
    let ratio = size(OURS) / size(THEIRS);
    row("bytes per n-gram", size(OURS), Some(size(THEIRS)), Some(ratio), "no more", ratio <= 1.0);
    row("opening, ms", opening, None, None, "under 5", opening < 5.0);
    query_in_mode(false);
    query_in_mode(true);
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["build", lugha, kenlm, rounds] => build(lugha, kenlm, rounds.parse().expect("ROUNDS is a number")),
        ["query"] => query(),
        ["compact"] => compact(),
        ["binaries", kenlm, text, ref files @ ..] => binaries::compare(kenlm, text, files),
        _ => panic!("usage: build LUGHA KENLM_BIN ROUNDS | query | compact | binaries KENLM_BIN TEXT FILE..."),
    }
}
