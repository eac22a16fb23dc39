//! Lugha's 5-gram beside KenLM's probing one, in turns. It works in the current folder, on
//! `train.txt` and `test.txt`: `build LUGHA KENLM_BIN ROUNDS` makes the models, and `query` reads them.

mod kenlm;
mod lugha_c;

use std::process::{Command, Stdio};
use std::time::Instant;

use lugha::base::{LoadMode, Monitor};
use lugha::engine::{OpenOptions, open_ngram};
use lugha::ngram::{ArpaOptions, END};
use lugha_c::Lugha;

const OURS: &str = "novels5.lugha";
const THEIRS: &str = "kenlm.probing";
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
    let (theirs, ratio, verdict) = (cell(theirs), cell(ratio), if is_met { "met" } else { "MISSED" });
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
    row("seconds", ours.0, Some(theirs.0), Some(theirs.0 / ours.0), "4 times", theirs.0 >= 4.0 * ours.0);
    row("peak memory, GB", ours.1, Some(theirs.1), None, "at most 1.5", ours.1 <= 1.5);
}

/// `tokens` dealt into [`STREAMS`] runs of whole sentences, which take turns. Short runs are cut to the shortest.
fn interleave(tokens: &[u32]) -> Vec<u32> {
    let mut streams = vec![Vec::new(); STREAMS];
    let share = tokens.len() / STREAMS;
    let mut done = 0;
    for sentence in tokens.split_inclusive(|&token| token == END) {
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

fn query_in_mode(text: &str, copy: bool) {
    let (ours, theirs) = (Lugha::open(OURS, copy), kenlm::open_kenlm(THEIRS, copy).expect(THEIRS));
    let words = || text.lines().flat_map(|line| line.split(' ').chain(["</s>"]));
    let tokens: Vec<u32> = words().map(|word| ours.token(word)).collect();
    assert!(words().map(|word| theirs.token(word)).eq(tokens.iter().copied()), "both sides number the words alike");
    let mixed = interleave(&tokens);
    let [single, their_single, batch, their_batch] = rates(
        [&tokens, &tokens, &mixed, &mixed],
        [
            &|tokens, scores| ours.chain(tokens, scores),
            &|tokens, scores| theirs.chain(tokens, scores),
            &|tokens, scores| ours.interleaved(tokens, STREAMS, scores),
            &|tokens, scores| theirs.interleaved(tokens, STREAMS, scores),
        ],
    );
    let worst = difference(&single.1, &their_single.1).max(difference(&batch.1, &their_batch.1));
    assert!(worst < 1e-3, "the two sides' scores differ by {worst}");

    heading(if copy {
        "Fastest load mode: copy (KenLM: READ)"
    } else {
        "Default load mode: map (KenLM: POPULATE_OR_READ)"
    });
    let (ratio, their_best) = (single.0 / their_single.0, their_single.0.max(their_batch.0));
    row(
        "one dependent look-up at a time, C ABI, M/s",
        single.0,
        Some(their_single.0),
        Some(ratio),
        "1.3 times",
        ratio >= 1.3,
    );
    let ratio = batch.0 / their_best;
    row(
        &format!("batches of {STREAMS} (KenLM in its faster order), M/s"),
        batch.0,
        Some(their_best),
        Some(ratio),
        "3 times",
        ratio >= 3.0,
    );
    let (ours, theirs) = (perplexity(&single.1, std::f64::consts::E), perplexity(&their_single.1, 10.0));
    row("perplexity", ours, Some(theirs), None, "194.91 +- 0.02", (ours - 194.91).abs() <= 0.02);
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
    let text = std::fs::read_to_string("test.txt").expect("test.txt");
    query_in_mode(&text, false);
    query_in_mode(&text, true);
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["build", lugha, kenlm, rounds] => build(lugha, kenlm, rounds.parse().expect("ROUNDS is a number")),
        ["query"] => query(),
        _ => panic!("usage: build LUGHA KENLM_BIN ROUNDS | query"),
    }
}
