//! Recipes, and the files of settings.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use lugha::Result;
use lugha::base::{Error, Input, Monitor};
use lugha::engine::network::{self, Speech};
use lugha::engine::{self, decode, rescore, transcribe, translate};
use lugha::lm::Model;

use super::case::{Case, Sample};
use super::material::{ALPHABET, FRAMES, LATTICE, SENTENCE, WORDS, file, first_lines, ngram, order, topics};
use super::{Target, query};

pub const RECIPES: Target = Target { name: "recipes", jobs: query::MODEL_JOBS + 1, samples, read };

static TRANSLATOR: LazyLock<Arc<dyn Model>> =
    LazyLock::new(|| engine::open("tests/neural/fixtures/marian".as_ref(), &Default::default()).unwrap());

static WHISPER: LazyLock<Speech> = LazyLock::new(|| {
    network::open_speech("tests/neural/fixtures/whisper-old".as_ref(), None, &Default::default()).unwrap()
});

/// The models that recipes name, which are not changed.
static MODELS: LazyLock<[(&str, Vec<u8>); 3]> = LazyLock::new(|| {
    let (folder, monitor) = (tempfile::tempdir().unwrap(), &Monitor::default());
    ngram(&first_lines(6), &order(3)).save(&folder.path().join("a.lugha"), monitor).unwrap();
    ngram("THE FERRY\nTHE TIDE", &order(2)).save(&folder.path().join("b.lugha"), monitor).unwrap();
    topics().save(&folder.path().join("topics.lugha"), monitor).unwrap();
    ["a.lugha", "b.lugha", "topics.lugha"].map(|name| (name, file(folder.path().join(name))))
});

fn samples(_: &Path) -> Vec<Sample> {
    let adapting = "lm = ['a.lugha', 'b.lugha']\nweights = [0.7, 0.3]\nonline = true\n\
        [topics]\nmodel = 'topics.lugha'\npower = 0.5\nhalf_life = 50\nfirst_pass = true\n\
        [cache]\nweight = 0.1\nhalf_life = 20\n[hot_words]\nlist = 'list'\nweight = 2\n";
    let nesting = "lm = 'inner.toml'\nmembers = { ferry = 'list' }\n[topics]\nmodel = 'topics.lugha'\ntext = 'text'\n";
    let (inner, list) =
        (("inner.toml", "lm = ['a.lugha', 'b.lugha']\ndev = 'text'\n"), ("list", "ferry\nold tug\t2\n"));
    let costs = "word_bonus = 0.5\nunknown_penalty = 4\n";
    let settings = |name, text: &str| Sample::new(name, &[("main.toml", [text, costs].concat())]);
    vec![
        Sample::new("adapting", &[("main.toml", adapting), list]),
        Sample::new("nesting", &[("main.toml", nesting), inner, list, ("text", SENTENCE)]),
        settings(
            "decode",
            "lm_weights = [0.5]\nspelling_weight = 1\nbeam = 8\nbeam_threshold = 9\n\
            token_threshold = 5\nn_best = 2\nmax_delay = 30\n",
        ),
        settings("rescore", "lm_weight = 8\nlm_share = 0.5\nhistories = 2\nbeam_threshold = 9\nwith_old_lm = false\n"),
        settings(
            "translate",
            "prefix = 'a'\nlong_input = 'split'\nbeam = 2\nn_best = 2\nbatch_size = 2\nmin_length = 1\nmax_length = 4\n\
            length_penalty = 0.6\nrepetition_penalty = 1.2\nno_repeat_ngram = 2\nlm_weight = 0.1\n",
        ),
        settings(
            "transcribe",
            "task = 'transcribe'\nprompt = 'a'\nbeam = 2\nbeam_threshold = 5\nbatch_size = 2\nlength_penalty = 1\n\
            lm_weights = [0.1]\nspelling_weight = 1\nunigram_discount = 0.5\nletter_bonus = 0.1\n",
        ),
    ]
}

/// Whether a string in `value` could name a download, or anything outside the recipe's folder.
fn leaves_folder(value: &toml::Value) -> bool {
    match value {
        toml::Value::String(text) => text.contains(['/', '\\', ':']) || text == "..",
        toml::Value::Array(items) => items.iter().any(leaves_folder),
        toml::Value::Table(items) => items.values().any(leaves_folder),
        _ => false,
    }
}

/// Searches are as long as their settings ask, so large ones are checked but not run.
fn is_small(sizes: &[Option<usize>]) -> bool {
    sizes.iter().flatten().all(|&size| size <= 20)
}

fn read(case: &Case<'_>, folder: &Path) -> Result<()> {
    case.write(folder);
    let (path, monitor, lms) = (&folder.join("main.toml"), &Monitor::default(), std::slice::from_ref(&*WORDS));
    match &*case.sample.name {
        "decode" => {
            let decoder = decode::Decoder::new(ALPHABET.clone(), lms, None, &decode::Settings::read(path)?, monitor)?;
            let frames =
                if is_small(&[Some(decoder.settings().beam)]) { &FRAMES[..] } else { &FRAMES[..2 * ALPHABET.len()] };
            decoder.decode(frames, ALPHABET.len()).map(drop)
        }
        "rescore" => {
            let sources = vec![rescore::Source::Stream(Input::new("lattice", LATTICE.as_bytes())?)];
            let rescorer = rescore::Rescorer::new(Some(WORDS.clone()), None, rescore::Settings::read(path)?, 1)?;
            rescorer.rescore_files(rescore::Files { sources, ..Default::default() }, 2, None, monitor).map(drop)
        }
        "translate" => {
            let settings = translate::Settings::read(path)?;
            let mut translator = translate::Translator::new(
                std::slice::from_ref(&*TRANSLATOR),
                Some(WORDS.clone()),
                &settings,
                1,
                monitor,
            )?;
            let is_small = is_small(&[settings.beam, settings.n_best]);
            translator.translate(&["the ferry".into()][..is_small.into()], monitor).map(drop)
        }
        "transcribe" => {
            let settings = transcribe::Settings::read(path)?;
            let transcriber = transcribe::Transcriber::new(&WHISPER, lms, &settings, 1, monitor)?;
            if is_small(&[settings.beam]) { query::transcribe(transcriber) } else { Ok(()) }
        }
        _ => {
            for (name, _) in case.parts().filter(|(name, _)| name.ends_with(".toml")) {
                let recipe =
                    toml::from_str(&lugha::text::read_to_string(&folder.join(name))?).map_err(Error::bad_input)?;
                if leaves_folder(&recipe) {
                    return Err(Error::invalid("a case may name only its own files"));
                }
            }
            MODELS.iter().for_each(|(name, bytes)| std::fs::write(folder.join(name), bytes).unwrap());
            match case.job {
                query::MODEL_JOBS => engine::describe(path, true, monitor).map(drop),
                job => query::model(&engine::open(path, &Default::default())?, job),
            }
        }
    }
}
