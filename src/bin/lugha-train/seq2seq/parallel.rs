//! Parallel text as examples.

use std::sync::Arc;

use fastrand::Rng;
use lugha::base::Monitor;
use lugha::corpus::Rows;
use lugha::engine::sweep::Text;
use lugha::engine::translate::{Settings, Translator};
use lugha::lm::Model;
use lugha::metrics::{Bleu, Chrf};
use lugha::neural::Network;
use lugha::text::{Token, nfc, without_markers};
use lugha::{Error, Result};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::copies::Copies;
use super::{Data, Examples, Source};
use crate::fit::{Metric, Score};

/// More bytes than any token stands for: a line this much longer than the limit need not be tokenised to be too long.
const BYTES_PER_TOKEN: usize = 256;

/// Shows `visit` each pair of lines in `texts`, which are sources and targets by turns, as a translator would take them.
pub fn each_pair(texts: &[Text], mut visit: impl FnMut([&str; 2]) -> Result<()>) -> Result<()> {
    for sides in texts.chunks(2) {
        let mut rows = Rows::side_by_side(sides.iter().map(Text::lines).collect::<Result<_>>()?);
        while let Some(row) = rows.next_row()? {
            let ([source, target], (name, line)) =
                ([0, 1].map(|side| nfc(without_markers(row[side].trim()))), rows.place());
            visit([&source, &target]).map_err(|error| error.at(format_args!("{name}:{line}")))?;
        }
    }
    Ok(())
}

struct Pair {
    /// Each with its end token.
    tokens: [Box<[Token]>; 2],
    /// Only of a dev pair.
    text: Option<Box<[String; 2]>>,
}

pub struct Pairs {
    pairs: Vec<Pair>,
    prompt: [Token; 1],
    metric: Metric,
}

impl Pairs {
    /// The training and the dev pairs of `texts`, in the tokens of `network`. The training pairs get that share of
    /// `copies` on top: see [`Copies`].
    pub fn read(
        texts: [&[Text]; 2],
        network: &Network,
        data: &Data,
        copies: f64,
        metric: Metric,
        monitor: &Monitor,
    ) -> Result<[Self; 2]> {
        let train = read(texts[0], network, data.max_length, Part::Train { copies }, monitor)?;
        let dev = data.sample(read(texts[1], network, data.max_length, Part::Dev, monitor)?);
        Ok([train, dev].map(|pairs| Self { pairs, prompt: [network.start_token()], metric }))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Train { copies: f64 },
    Dev,
}

fn read(texts: &[Text], network: &Network, max_length: usize, part: Part, monitor: &Monitor) -> Result<Vec<Pair>> {
    let (direction, info, is_dev) = (network.direction(None, None)?, network.info(), part == Part::Dev);
    let most = [network.max_source_length(), info.max_length].into_iter().flatten().fold(max_length, usize::min);
    // Both sides have one tokeniser, and end alike. `None` if either is too long.
    let encode = |sides: [&str; 2]| -> Result<Option<[Box<[Token]>; 2]>> {
        let mut tokens = [Vec::new(), Vec::new()];
        if sides.iter().all(|side| side.len() / BYTES_PER_TOKEN <= most) {
            sides.iter().zip(&mut tokens).try_for_each(|(side, own)| direction.encode_source(side, own))?;
        }
        Ok(tokens.iter().all(|side| (1..=most).contains(&side.len())).then(|| tokens.map(Vec::into_boxed_slice)))
    };
    let share = if let Part::Train { copies } = part { copies } else { 0.0 };
    let (mut pairs, mut halves, mut long, mut unwritable) = (Vec::new(), 0, 0, 0);
    let (mut example, mut copies) = (None, Copies::default());
    each_pair(texts, |sides @ [source, target]| {
        if source.is_empty() || target.is_empty() {
            halves += usize::from(source != target);
            return Ok(());
        }
        match encode(sides)? {
            None => long += 1,
            Some(tokens) if !is_dev && info.unknown.is_some_and(|unknown| tokens[1].contains(&unknown)) => {
                unwritable += 1;
                example.get_or_insert_with(|| target.to_owned());
            }
            Some(tokens) => {
                pairs.push(Pair { tokens, text: is_dev.then(|| Box::new(sides.map(String::from))) });
                if share > 0.0 {
                    copies.see(sides);
                }
            }
        }
        monitor.progress("reading pairs", pairs.len() as u64, None)
    })?;
    let (role, all) = (if is_dev { "dev" } else { "training" }, pairs.len() + halves + long + unwritable);
    let too_long = format!("have over {most} tokens on a side");
    let unknown = format!(
        "have a character that the model cannot write, as in {:.80}; only a tokenizer.json can be given new ones",
        format!("{:?}", example.unwrap_or_default())
    );
    for (count, why) in [(halves, "have a blank side"), (long, &too_long), (unwritable, &unknown)] {
        if count > 0 {
            monitor.warn(format_args!("{count} of the {all} {role} pairs are left out, as they {why}"));
        }
    }
    for [source, target] in copies.make((share * pairs.len() as f64) as usize) {
        pairs.extend(encode([&source, &target])?.map(|tokens| Pair { tokens, text: None }));
    }
    if pairs.is_empty() { Err(Error::bad_input(format!("there are no {role} pairs"))) } else { Ok(pairs) }
}

impl Examples for Pairs {
    const ARE_LARGE: bool = false;

    fn len(&self) -> usize {
        self.pairs.len()
    }

    fn source_len(&self, index: usize) -> usize {
        self.pairs[index].tokens[0].len()
    }

    fn source(&self, index: usize, _: Option<&mut Rng>) -> Result<Source<'_>> {
        Ok(Source::Tokens(&self.pairs[index].tokens[0]))
    }

    fn prompt(&self) -> &[Token] {
        &self.prompt
    }

    fn target(&self, index: usize) -> &[Token] {
        &self.pairs[index].tokens[1]
    }

    fn checksum(&self, index: usize) -> u64 {
        let [source, target] = self.pairs[index].tokens.each_ref().map(|side| bytemuck::cast_slice(side));
        xxh3_64_with_seed(target, xxh3_64(source))
    }

    fn score(&self, network: Arc<Network>, threads: usize, monitor: &Monitor) -> Result<Score> {
        let texts = || self.pairs.iter().filter_map(|pair| pair.text.as_deref());
        let sources: Vec<_> = texts().map(|[source, _]| source.as_str().into()).collect();
        let mut translator = Translator::new(&[network], None, &Settings::default(), threads, monitor)?;
        let found = translator.translate(&sources, monitor)?;
        let both = texts().zip(&found).map(|([_, reference], list)| (reference, &list[0].text));
        let percent = match self.metric {
            Metric::Bleu => both.map(|(reference, text)| Bleu::of(reference, text)).sum::<Bleu>().score(),
            _ => both.map(|(reference, text)| Chrf::of(reference, text)).sum::<Chrf>().score(),
        };
        Ok(Score { metric: self.metric, percent })
    }
}
