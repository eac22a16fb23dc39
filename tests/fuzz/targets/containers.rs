//! `.lugha` files of every kind. Their checksums are made good again, so that a change gets past them.

use std::path::Path;

use lugha::Result;
use lugha::base::{Bytes, Container, Error, LoadMode, Monitor, Precision};
use lugha::classes::{Classes, Members};
use lugha::engine::adapt::{Adaptation, Session, TopicOptions};
use lugha::engine::{self, classes, network};
use lugha::ngram::{EstimateOptions, Estimator, Layout, NgramModel};
use lugha::text::Segmenter;
use lugha::topics::TopicModel;

use super::case::{Case, Sample};
use super::material::{CLASSES, CODES, SENTENCE, TEXT, WORDS, file, first_lines, lines, ngram, order, topics};
use super::{Target, query};

pub const NGRAMS: Target =
    Target { name: "ngrams", jobs: query::NGRAM_JOBS, samples: ngram_samples, read: read_ngrams };
pub const OTHERS: Target = Target { name: "containers", jobs: 5, samples: other_samples, read: read_other };

const HEADER: usize = 32;

/// The metadata and sections of the file at `path`. The sample's name starts with the container's kind.
fn in_sections(name: &str, path: &Path) -> Sample {
    let container = Container::parse(&Bytes::copy_of(&file(path)).unwrap()).unwrap();
    let metadata = serde_json::to_vec_pretty(&container.metadata::<serde_json::Value>().unwrap()).unwrap();
    let sections = container.sections().map(|(name, bytes)| (name.into(), bytes.to_vec()));
    Sample {
        name: format!("{}/{name}", container.kind()),
        parts: [("metadata".into(), metadata)].into_iter().chain(sections).collect(),
    }
}

/// The table, header and body of the file at `path`.
fn in_layers(name: &str, path: &Path) -> Sample {
    let bytes = file(path);
    let end = HEADER + u32::from_le_bytes(bytes[12..16].try_into().unwrap()) as usize;
    Sample::new(
        name,
        &[("table", &bytes[HEADER..end]), ("header", &bytes[..HEADER]), ("body", &bytes[end.next_multiple_of(64)..])],
    )
}

/// Writes the file of `case`, and gives its sample's kind.
fn assemble<'a>(case: &Case<'a>, path: &Path) -> Result<&'a str> {
    let kind = case.sample.name.split('/').next().unwrap();
    if let [Some(table), Some(header), Some(body)] = ["table", "header", "body"].map(|name| case.part(name)) {
        let mut bytes = [header, table].concat();
        if let Some(fields) = bytes.get_mut(12..24).filter(|_| table != case.sample.parts[0].1) {
            fields[..4].copy_from_slice(&(table.len() as u32).to_le_bytes());
            fields[4..].copy_from_slice(&xxhash_rust::xxh3::xxh3_64(table).to_le_bytes());
        }
        bytes.resize(bytes.len().next_multiple_of(64), 0);
        std::fs::write(path, [&bytes, body].concat()).unwrap();
    } else {
        let metadata: serde_json::Value =
            serde_json::from_slice(case.part("metadata").unwrap()).map_err(Error::bad_input)?;
        let mut container = Container::new(kind, &metadata)?;
        case.parts().skip(1).for_each(|(name, bytes)| container.insert(name, Bytes::from_owner(bytes.to_vec())));
        container.save(path, &Monitor::default())?;
    }
    Ok(kind)
}

fn ngram_samples(folder: &Path) -> Vec<Sample> {
    let (path, monitor) = (&folder.join("model.lugha"), &Monitor::default());
    // One context of two words has more successors than a block of the compact layout holds.
    let wide: String = TEXT.split(' ').take(60).map(|word| format!("the ferry {word}\n")).collect();
    let short = first_lines(4);
    let mut samples = Vec::new();
    let mut add = |name: &str, model: NgramModel| {
        model.save(path, monitor).unwrap();
        samples.push(in_sections(name, path));
    };
    for (name, layout) in [("fast", Layout::Fast), ("compact", Layout::COMPACT)] {
        for (length, text) in [(1, &short), (3, &wide), (5, &short), (8, &short)] {
            add(&format!("{name}-{length}"), ngram(text, &EstimateOptions { layout, ..order(length) }));
        }
    }
    let segmenter = Some(Segmenter::parse(CODES.into()).unwrap());
    add("pieces", ngram(SENTENCE, &EstimateOptions { segmenter, ..order(2) }));
    ngram(SENTENCE, &order(2)).save(path, monitor).unwrap();
    samples.push(in_layers("ngram/layers", path));
    for length in [2, 4] {
        Estimator::from_texts([lines(&short)], &order(length), monitor).unwrap().save_counts(path).unwrap();
        samples.push(in_sections(&length.to_string(), path));
    }
    samples
}

fn read_ngrams(case: &Case<'_>, folder: &Path) -> Result<()> {
    let (path, monitor) = (folder.join("model.lugha"), Monitor::default());
    let model = if assemble(case, &path)? == "counts" {
        let length = case.sample.name["counts/".len()..].parse::<usize>().unwrap() - case.job % 2;
        let prune = if case.job.is_multiple_of(3) { vec![1] } else { Vec::new() };
        Estimator::from_counts(&[path], &EstimateOptions { prune, ..order(length) }, &monitor)?.into_model()?
    } else {
        engine::open_ngram(&path, &Default::default(), &Default::default())?
    };
    query::ngrams(model, case.job, folder)
}

fn other_samples(folder: &Path) -> Vec<Sample> {
    let (path, monitor) = (&folder.join("model.lugha"), &Monitor::default());
    topics().save(path, monitor).unwrap();
    let mut samples = vec![in_sections("harbour", path)];
    let listed = Classes::read(lines(CLASSES).unwrap()).unwrap();
    for (name, layout) in [("fast", Layout::Fast), ("compact", Layout::COMPACT)] {
        let model =
            classes::estimate([lines(first_lines(8))], &listed, &EstimateOptions { layout, ..order(3) }, monitor);
        classes::save(&model.unwrap(), path, monitor).unwrap();
        samples.push(in_sections(name, path));
    }
    let precisions = [Precision::Int8, Precision::F32, Precision::F16].into_iter().cycle();
    let names = ["llama", "ffnn", "gpt2", "t5", "marian", "nllb", "whisper-old", "wav2vec2", "xls-r"];
    for (name, precision) in names.into_iter().zip(precisions) {
        network::convert(&Path::new("tests/neural/fixtures").join(name), path, Some(precision), monitor).unwrap();
        samples.push(in_sections(name, path));
    }
    samples
}

fn read_other(case: &Case<'_>, folder: &Path) -> Result<()> {
    let (path, out, monitor) = (&folder.join("model.lugha"), &folder.join("out.lugha"), &Monitor::default());
    let (options, is_last_job) = (&Default::default(), case.job == query::MODEL_JOBS);
    match assemble(case, path)? {
        "topics" => use_topics(TopicModel::open(path, LoadMode::Map)?, case.job),
        "classes" if is_last_job => {
            let mut models = [engine::open(path, options)?];
            classes::replace_members(&mut models, "boat", &Members::read(lines("ferry\nold tug\t2\n")?)?, monitor)?;
            query::model(&models[0], 0)
        }
        _ if is_last_job => network::convert(path, out, Some(Precision::Bf16), monitor),
        kind if kind == "acoustic" || case.sample.name.contains("whisper") => {
            query::speech(&network::open_speech(path, None, options)?)
        }
        _ => query::model(&engine::open(path, options)?, case.job),
    }
}

fn use_topics(model: TopicModel, job: usize) -> Result<()> {
    if job == query::MODEL_JOBS {
        model.probabilities(1, &mut vec![0.0; model.topics()]);
        assert!(!lugha::topics::page(&model, "title", 3).is_empty());
        return Ok(());
    }
    let adaptation = Adaptation { topics: Some(TopicOptions::new(model)), ..Default::default() };
    let mut session = Session::new(Some(WORDS.clone()), &adaptation, &Monitor::default())?;
    session.observe(SENTENCE)?;
    query::model(&session.into_model()?, job)
}
