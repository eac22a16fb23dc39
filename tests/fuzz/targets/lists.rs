//! Token lists, emissions, lexicons, hot words, classes and their members, tables, and transcripts.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use lugha::Result;
use lugha::base::{Monitor, Threads};
use lugha::classes::{Classes, Members};
use lugha::corpus::{Distances, WordLists};
use lugha::engine::adapt::{HotWords, Session};
use lugha::engine::decode::{Decoder, Lexicon, Settings};
use lugha::engine::{classes, emissions::Emissions};
use lugha::lm::Model;
use lugha::text::Tokenizer;
use lugha::text::alphabet::Alphabet;

use super::case::{Case, Sample};
use super::material::{ALPHABET, CLASSES, FRAMES, SENTENCE, TOKENS, WORDS, file, first_lines, lines, ngram, order};
use super::{Target, query};

pub const LISTS: Target = Target { name: "lists", jobs: query::MODEL_JOBS, samples, read };

/// A model whose words all the token lists can write.
static SPELLABLE: LazyLock<Arc<dyn Model>> = LazyLock::new(|| Arc::new(ngram("the the\nthee", &order(2))));

fn samples(_: &Path) -> Vec<Sample> {
    let text = |name, text: &str| Sample::new(name, &[("list", text)]);
    let vocabulary = ("vocab.json", r#"{"[PAD]": 0, "Ġthe": 1, "Ġ": 2, "t": 3, "h": 4, "e": 5, "Ã©": 6}"#);
    let mut samples = vec![
        text("tokens/plain", TOKENS),
        text("tokens/kaldi", "<eps> 0\n<blk> 1\n▁the 2\n▁ 3\nt 4\nh 5\ne 6\n<0xC3> 7\n<unk> 8\n#0 9\n"),
        text("tokens/array", r###"["<blank>", "the", "t", "##h", "##e", "[UNK]"]"###),
        text("tokens/scored", "<blank>\t0\nthe\t-1.5\nt@@\t-2\nh@@\t-3\ne\t-4\n"),
        Sample::new(
            "tokens/folder",
            &[vocabulary, ("added_tokens.json", r#"{"<s>": 7}"#), ("config.json", r#"{"vocab_size": 8}"#)],
        ),
        text("lexicon", ";;; made up\nthe T H E |\nthe(2) t h a\nmorning\nmourning M O R N I N G # alike\nferry\n"),
        text("hot-words", "# names\nmorning ferry\t2\nFerry:1.5\nfairy :-1\no'clock\n語\n"),
        text("members", "Achieng Otieno\t2\nferry\nold tug\t0.5\n"),
        text("classes/tabbed", CLASSES),
        text("classes/srilm", "TIME 0.5 morning\nTIME 0.5 evening\nBOAT 0.9 ferry\nBOAT 0.1 small boats\n"),
        text("classes/brown", "00 the 9\n010 morning 2\n010 evening 1\n1 ferry 4\n"),
        text(
            "table/long",
            "# words\nlanguage,concept,form\nzu,water,amanzi\nsw,water,\"maji, ji\"\nzu,dog,inja\nsw,dog,mbwa (m)\n",
        ),
        text("table/wide", "concept\tzu\tsw\nwater\tamanzi\tmaji\ndog\tinja\t\n"),
        Sample::new(
            "transcripts",
            &[
                ("list", "utt1 the ferry\nutt2\nutt3 will sail\n"),
                ("other", "utt3 will sale\nutt1 the fairy\nutt2 é\n"),
            ],
        ),
    ];
    for name in ["batch-first-fortran", "f16-big-endian-fortran", "f32", "f64-big-endian", "version-2"] {
        let bytes = file(format!("tests/readers/data/good-{name}.npy"));
        let text = memchr::memchr(b'{', &bytes).unwrap()..memchr::memchr(b'\n', &bytes).unwrap();
        let parts =
            [("header", &bytes[text.clone()]), ("magic", &bytes[..text.start]), ("numbers", &bytes[text.end..])];
        samples.push(Sample::new(&format!("emissions/{name}"), &parts));
    }
    samples
}

fn decoder(alphabet: Alphabet, lexicon: Option<Lexicon>, lms: &[Arc<dyn Model>]) -> Result<Decoder> {
    let settings = Settings { beam: 4, n_best: 2, ..Default::default() };
    Decoder::new(alphabet, lms, lexicon, &settings, &Monitor::default())
}

fn read(case: &Case<'_>, folder: &Path) -> Result<()> {
    case.write(folder);
    let (path, monitor) = (&folder.join(&case.sample.parts[0].0), &Monitor::default());
    let list = || lugha::text::Lines::open(path);
    match case.sample.name.split('/').next().unwrap() {
        "tokens" => {
            let alphabet = Alphabet::open(path, &Default::default())?;
            let (columns, mut tokens) = (alphabet.len(), Vec::new());
            let frames: Vec<f32> = (0..12 * columns).map(|at| -((at * at / 3 % 7) as f32)).collect();
            let lexicon = (case.job > 1).then(|| Lexicon::read(lines("the\n")?, &alphabet)).transpose()?;
            decoder(alphabet.clone(), lexicon, &[SPELLABLE.clone()][..case.job % 2])?.decode(&frames, columns)?;
            alphabet.encode("the", &mut tokens).and_then(|()| alphabet.decode(&tokens)).map(drop)
        }
        "emissions" => {
            let [magic, mut header, numbers] =
                ["magic", "header", "numbers"].map(|name| case.part(name).unwrap().to_vec());
            header.resize(case.sample.parts[0].1.len(), b' ');
            std::fs::write(path, [magic, header, numbers].concat()).unwrap();
            let Emissions { values, columns, .. } = Emissions::open(path)?;
            let alphabet = Alphabet::new(&["<blank>", "|", "a", "t", "e"][..columns.clamp(1, 5)], &Default::default())?;
            decoder(alphabet, None, &[])?.decode(&values, columns).map(drop)
        }
        "lexicon" => {
            let lexicon = Lexicon::read(list()?, &ALPHABET)?;
            decoder(ALPHABET.clone(), Some(lexicon), &[WORDS.clone()][..case.job % 2])?
                .decode(&FRAMES, ALPHABET.len())
                .map(drop)
        }
        "hot-words" => {
            let mut session = Session::of(Some(WORDS.clone()));
            session.set_hot_words(HotWords::read(list()?)?);
            query::model(&session.into_model()?, case.job)
        }
        "members" => {
            let mut models = [WORDS.clone()];
            classes::replace_members(&mut models, "ferry", &Members::read(list()?)?, monitor)?;
            query::model(&models[0], case.job)
        }
        "classes" => {
            let text = first_lines(2) + SENTENCE;
            query::model(
                &(Arc::new(classes::estimate([lines(text)], &Classes::read(list()?)?, &order(2), monitor)?) as _),
                case.job,
            )
        }
        "table" => {
            let lists = WordLists::from_table(list()?, &Default::default())?.choose(&[], case.job % 2 == 1)?;
            Distances::new(&lists, &Threads::new(1)?, monitor).map(|distances| drop(distances.svg()))
        }
        _ => lugha::metrics::read_pairs(list()?, lines(case.part("other").unwrap())?, None, case.job % 2 == 1, monitor)
            .map(drop),
    }
}
