//! Times adapted CTC decoding on one thread and checks its normalisation, for `measure.py`. It prints one JSON object.
//!
//! Arguments: `TOKENS LM TOPICS HOT_WORDS FOLDER`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use lugha::Result;
use lugha::base::{LoadMode, Monitor};
use lugha::engine::adapt::{Adaptation, CacheOptions, HotWords, Session, TopicOptions};
use lugha::engine::decode::{Decoder, Settings, find_recordings};
use lugha::engine::emissions::Emissions;
use lugha::engine::{OpenOptions, open};
use lugha::lm::{Context, Model, Rows, ScorerOptions};
use lugha::text::Lines;
use lugha::text::alphabet::Alphabet;
use lugha::topics::TopicModel;
use serde_json::json;

fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    work().map(|_| start.elapsed().as_secs_f64())
}

fn row(model: &Arc<dyn Model>, prompt: &[u32]) -> Result<Vec<f64>> {
    let mut scorer = Arc::clone(model).scorer(&ScorerOptions::default())?;
    let (state, mut rows) =
        (scorer.start(&Context { prompt, ..Context::default() })?, Rows::new(1, model.info().vocabulary().len()));
    scorer.add_rows(&[state], 1.0, &mut rows)?;
    Ok(rows.to_vec(0).into_iter().map(|score| f64::from(score).exp()).collect())
}

/// Over every context in `sentences`: the furthest that a row's sum lies from one, and that a probability
/// lies from a sweep's, relative to its size.
fn normalisation(lm: &Arc<dyn Model>, session: &Session, topics: &TopicModel, sentences: &[&str]) -> Result<[f64; 2]> {
    let (adapted, mut ratios) = (session.clone().into_model()?, vec![0.0; topics.vocabulary().len()]);
    topics.ratios(session.topics(), &mut ratios)?;
    let factor =
        |word| topics.token(word).map_or(1.0, |token| f64::from(ratios[token as usize].powf(TopicOptions::POWER)));
    let (factors, mut worst): (Vec<f64>, _) = (lm.info().vocabulary().iter().map(factor).collect(), [0.0f64; 2]);
    for sentence in sentences {
        let mut tokens = Vec::new();
        lm.info().tokenizer.encode(sentence, &mut tokens)?;
        for length in 0..=tokens.len() {
            let (plain, ours) = (row(lm, &tokens[..length])?, row(&adapted, &tokens[..length])?);
            let swept = || plain.iter().zip(&factors).map(|(probability, factor)| probability * factor);
            let sum: f64 = swept().sum();
            worst[0] = worst[0].max((ours.iter().sum::<f64>() - 1.0).abs());
            let errors =
                swept().zip(&ours).filter(|&(product, _)| product > 0.0).map(|(product, p)| p * sum / product - 1.0);
            worst[1] = errors.map(f64::abs).fold(worst[1], f64::max);
        }
    }
    Ok(worst)
}

fn main() -> Result<()> {
    let arguments: Vec<PathBuf> =
        std::env::args().skip(1).filter(|argument| argument != "--bench").map(Into::into).collect();
    let [tokens, lm, topics, hot_words, folder] = &arguments[..] else {
        println!("run benches/adapt/run");
        return Ok(());
    };
    let (monitor, lm, topics) =
        (Monitor::default(), open(lm, &OpenOptions::default())?, TopicModel::open(topics, LoadMode::Map)?);
    let recordings = find_recordings(std::slice::from_ref(folder))?;
    let emissions: Vec<_> =
        recordings.iter().map(|recording| Emissions::open(&recording.path)).collect::<Result<_>>()?;
    let utterances: Vec<&[f32]> = emissions.iter().map(|emissions| &emissions.values[..]).collect();
    let alphabet = Alphabet::open(tokens, &Default::default())?;
    let columns = alphabet.len();
    let plain = Decoder::new(alphabet, std::slice::from_ref(&lm), None, &Settings::default(), &monitor)?;
    let pass = |decoder: &Decoder| seconds(|| decoder.decode_batch(&utterances, columns, 1, &monitor));

    // An untimed pass brings the model's pages in, and gives the text that the topics are fixed by.
    let found = plain.decode_batch(&utterances, columns, 1, &monitor)?;
    let texts: Vec<&str> = found.iter().map(|hypotheses| &*hypotheses[0].text).collect();
    let adaptation = Adaptation { topics: Some(TopicOptions::new(topics.clone())), ..Adaptation::default() };
    let following = Session::new(Some(Arc::clone(&lm)), &adaptation, &monitor)?;
    let fixed_by = |texts: &[&str]| {
        let mut session = following.clone();
        session.set_topic_text(&texts.join("\n")).map(|()| session)
    };
    let pass_in = |session: &Session| pass(&plain.with_session(session, &monitor)?);
    let (plain_time, fixed_first) = (pass(&plain)?, pass_in(&fixed_by(&texts)?)?);
    let cache = Adaptation { cache: Some(CacheOptions::default()), ..adaptation };
    let with_list = |path: &Path| {
        let mut session = Session::of(Some(Arc::clone(&lm)));
        session.set_hot_words(HotWords::read(Lines::open(path)?)?);
        plain.with_session(&session, &monitor)
    };
    let figures = json!({
        "audio": emissions.iter().map(|emissions| emissions.frames).sum::<usize>() as f64 / 50.0,
        "plain": plain_time,
        "fixed, first": fixed_first,
        "fixed, later": pass_in(&fixed_by(&texts[..20])?)?,
        "updated": pass_in(&following)?,
        "updated, cache": pass_in(&Session::new(Some(Arc::clone(&lm)), &cache, &monitor)?)?,
        "hot words, change": seconds(|| with_list(hot_words))?,
        "hot words": pass(&with_list(hot_words)?)?,
        "normalisation": normalisation(&lm, &fixed_by(&texts[..3])?, &topics, &texts[3..6])?,
    });
    println!("{figures}");
    Ok(())
}
