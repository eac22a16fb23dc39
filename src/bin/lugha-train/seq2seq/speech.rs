//! Recordings with transcripts as examples for Whisper. The sound stays in its files, and is read again for each step.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use lugha::audio::{LogMel, Recording};
use lugha::base::Monitor;
use lugha::engine::network::Speech;
use lugha::engine::transcribe::{Settings, Transcriber};
use lugha::lm::Model;
use lugha::metrics::{Errors, Transcripts, character_errors, normalise};
use lugha::neural::{Network, WhisperConfig};
use lugha::text::{Token, is_marker, nfc};
use lugha::{Error, Result};
use tch::Tensor;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Data, Examples, Source};
use crate::fit::{Metric, Score};
use crate::shared::recordings;
use crate::shared::sweep::open;
use crate::shared::terminal::Failure;

/// SpecAugment (Park et al. 2019) hides up to so many frames, once in so many.
const TIME_MASK: (usize, usize) = (10, 100);
/// It also hides, twice, up to one mel bin in this many.
const BAND_MASK: usize = 8;

struct Utterance {
    path: PathBuf,
    text: String,
    target: Vec<Token>,
    checksum: u64,
}

pub struct Utterances {
    all: Vec<Utterance>,
    prompt: Vec<Token>,
    /// The frames and mel bins of what the encoder takes.
    window: [usize; 2],
}

/// At most one more than `most` of a recording's samples.
fn samples(path: &Path, most: usize) -> Result<Vec<f32>> {
    let mut samples = Vec::new();
    Recording::open(path, LogMel::RATE)?.read(&mut samples, most + 1).map(|_| samples)
}

/// Each transcript with its recording, which is somewhere in `folder`. Recordings that have none are passed over.
fn matched(folder: &PathBuf, transcripts: &PathBuf) -> Result<Vec<(PathBuf, String)>, Failure> {
    if !folder.is_dir() {
        let usage = "Whisper learns from a folder of recordings, and a file of `ID TEXT` lines";
        return Err(Error::bad_input(format!("{} is no folder; {usage}", folder.display())).into());
    }
    let mut by_id = HashMap::<_, Vec<_>>::new();
    recordings::find(std::slice::from_ref(folder))?
        .into_iter()
        .for_each(|one| by_id.entry(nfc(&one.id).into_owned()).or_default().push(one.path));
    let lines = open(std::slice::from_ref(transcripts))?[0].lines()?;
    let name = lines.name().to_owned();
    let find = |(id, text): (&str, &str)| match by_id.get(&*nfc(id)).map_or(&[][..], Vec::as_slice) {
        [path] => Ok((path.clone(), text.to_owned())),
        [] => Err(Error::bad_input(format!(
            "{} has no recording called {id:?}; each line must be a file's name without its ending, and then its text",
            folder.display()
        ))),
        [first, second, ..] => {
            Err(Error::bad_input(format!("{id:?} may be {} or {}", first.display(), second.display())))
        }
    };
    Ok(Transcripts::read(lines)?.iter().map(find).collect::<Result<_>>().map_err(|error| error.at(name))?)
}

impl Utterances {
    /// The training and the dev examples of `data`, for `network`. `language` is its token, if it takes one.
    pub fn read(
        data: &Data,
        network: &Network,
        whisper: &WhisperConfig,
        language: Option<Token>,
        monitor: &Monitor,
    ) -> Result<[Self; 2], Failure> {
        let task = language.into_iter().flat_map(|language| [language, whisper.transcribe]);
        let prompt =
            Vec::from_iter([whisper.start_of_transcript].into_iter().chain(task).chain([whisper.no_timestamps]));
        let room = network.info().max_length.unwrap_or(usize::MAX).saturating_sub(prompt.len()).min(data.max_length);
        let [mut train, mut dev] = [(); 2].map(|()| Self {
            all: Vec::new(),
            prompt: prompt.clone(),
            window: [2 * whisper.positions, whisper.mel_bins],
        });
        dev.fill(&data.dev, "dev", network, room, monitor)?;
        train.fill(&data.train, "training", network, room, monitor)?;
        Ok([train, Self { all: data.sample(dev.all), ..dev }])
    }

    fn most_samples(&self) -> usize {
        self.window[0] * LogMel::HOP
    }

    /// `paths` are folders and transcripts by turns. A target may have `room` tokens.
    fn fill(
        &mut self,
        paths: &[PathBuf],
        role: &str,
        network: &Network,
        room: usize,
        monitor: &Monitor,
    ) -> Result<(), Failure> {
        let mut listed = Vec::new();
        for pair in paths.chunks(2) {
            listed.extend(matched(&pair[0], &pair[1])?);
        }
        let (info, count, mut blank, mut long) = (network.info(), listed.len(), 0, 0);
        for (done, (path, text)) in (0..).zip(listed) {
            monitor.progress("reading recordings", done, Some(count as u64))?;
            // A tag such as <noise> is nothing to be written.
            let words: Vec<_> = text.split_whitespace().filter(|word| !is_marker(word.as_bytes())).collect();
            let (text, mut target) = (nfc(&words.join(" ")).into_owned(), Vec::new());
            info.tokenizer.encode(&format!(" {text}"), &mut target)?;
            target.retain(|&token| token < info.end);
            target.push(info.end);
            let sound = samples(&path, self.most_samples())?;
            if text.is_empty() || sound.is_empty() {
                blank += 1;
            } else if sound.len() > self.most_samples() || target.len() > room {
                long += 1;
            } else {
                let checksum = xxh3_64_with_seed(bytemuck::cast_slice(&target), xxh3_64(bytemuck::cast_slice(&sound)));
                self.all.push(Utterance { path, text, target, checksum });
            }
        }
        let seconds = self.most_samples() as f64 / f64::from(LogMel::RATE);
        let too_long = format!("have over {seconds} seconds or {room} tokens; cut them into sentences");
        for (some, why) in [(blank, "have no words or no sound"), (long, &too_long)] {
            if some > 0 {
                monitor.warn(format_args!("{some} of the {count} {role} recordings are left out, as they {why}"));
            }
        }
        if self.all.is_empty() {
            Err(Error::bad_input(format!("there are no {role} recordings")).into())
        } else {
            Ok(())
        }
    }
}

/// Hides some times and some bands of `frames`, which are `[frames, mel bins]`.
fn augment(frames: &Tensor, random: &mut Rng) {
    let ([len, bins], mean) = ([0, 1].map(|axis| frames.size()[axis] as usize), frames.mean(None).double_value(&[]));
    let times = std::iter::repeat_n((0, len, TIME_MASK.0), len / TIME_MASK.1);
    for (axis, size, most) in times.chain([(1, bins, bins / BAND_MASK); 2]) {
        let width = random.usize(..=most);
        let _ = frames.narrow(axis, random.usize(..=size - width) as i64, width as i64).fill_(mean);
    }
}

impl Examples for Utterances {
    const ARE_LARGE: bool = true;

    fn len(&self) -> usize {
        self.all.len()
    }

    fn source_len(&self, _: usize) -> usize {
        self.window[0] / 2
    }

    fn source(&self, index: usize, random: Option<&mut Rng>) -> Result<Source<'_>> {
        let (sound, mut features) = (samples(&self.all[index].path, self.most_samples())?, Vec::new());
        LogMel::new(self.window[1]).compute(&sound, &mut features);
        let frames =
            Tensor::from_slice(&features).view([-1, self.window[1] as i64]).slice(0, 0, self.window[0] as i64, 1);
        if let Some(random) = random {
            augment(&frames.slice(0, 0, sound.len().div_ceil(LogMel::HOP) as i64, 1), random);
        }
        Ok(Source::Frames(frames))
    }

    fn prompt(&self) -> &[Token] {
        &self.prompt
    }

    fn target(&self, index: usize) -> &[Token] {
        &self.all[index].target
    }

    fn checksum(&self, index: usize) -> u64 {
        self.all[index].checksum
    }

    fn score(&self, network: Arc<Network>, threads: usize, monitor: &Monitor) -> Result<Score> {
        let mut transcriber = Transcriber::new(&Speech::Whisper(network), &[], &Settings::default(), threads, monitor)?;
        let errors = |Utterance { path, text, .. }: &Utterance| {
            let heard = transcriber.transcript(Recording::open(path, LogMel::RATE)?, monitor)?.text();
            Ok(character_errors(&normalise(text), &normalise(&heard)))
        };
        Ok(Score { metric: Metric::Cer, percent: self.all.iter().map(errors).sum::<Result<Errors>>()?.percent() })
    }
}
