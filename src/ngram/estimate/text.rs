//! Reads training text into spools of tokens, which number the words in order of first appearance.

use super::words::Census;
use crate::base::{Container, Error, Monitor, Pool, Result, Scratch, Spool, Threads, try_reserve};
use crate::ngram::numbering::Numbering;
use crate::ngram::{END, MARKERS, START, UNKNOWN, model_kind};
use crate::text::{Block, Lines, Segmenter, Token, nfc, without_markers, words};

const BLOCK_SIZE: usize = 1 << 18;
const BLOCKS_PER_THREAD: usize = 4;
/// The budget that each block in a wave stands for. With its tokens and new words, it takes up to an eighth of that.
const BUDGET_PER_BLOCK: usize = 16 << 20;
/// The tokens after which a spool is ended, so that threads can share the next stage.
const SPOOL_LEN: usize = 1 << 19;
/// Marks a token that numbers a word among those new to its block.
const NEW: Token = 1 << 31;

/// Reads text for one corpus.
pub struct Reader<'a> {
    pub segmenter: Option<&'a Segmenter>,
    pub scratch: &'a Scratch,
    pub pool: &'a Pool,
    pub threads: &'a Threads,
    pub monitor: &'a Monitor,
}

impl Reader<'_> {
    /// Counts the words of `texts`, and gives spools of whole sentences, each of which ends with `</s>`.
    pub fn read(
        &self,
        texts: impl IntoIterator<Item = Result<Lines>>,
        census: &mut Census,
    ) -> Result<Vec<Spool<Token>>> {
        let &Self { segmenter, scratch, pool, threads, monitor } = self;
        let wave = (BLOCKS_PER_THREAD * threads.count()).min(scratch.budget().div_ceil(BUDGET_PER_BLOCK));
        let (mut spools, mut writer, mut total) = (Vec::new(), pool.writer()?, 0);
        let mut name = String::from("the text");
        for lines in texts {
            let mut lines = lines?;
            lines.name().clone_into(&mut name);
            let mut read_blocks = || -> Result<Vec<Block>> {
                std::iter::from_fn(|| lines.next_block(BLOCK_SIZE).transpose()).take(wave).collect()
            };
            let mut blocks = read_blocks()?;
            blocks.first().map_or(Ok(()), check_is_text).map_err(|error| error.at(&name))?;
            while !blocks.is_empty() {
                let (next, encoded) = threads
                    .join(&mut read_blocks, || threads.map(blocks, |block| encode(&block, &name, census, segmenter)));
                for block in encoded {
                    let (mut tokens, new_words) = block?;
                    let new: Vec<Token> = new_words.words.iter().map(|word| census.add(word)).collect();
                    for token in &mut tokens {
                        *token = if *token < NEW { *token } else { new[(*token - NEW) as usize] };
                        census.counts[*token as usize] += 1;
                    }
                    writer.extend(&tokens)?;
                    if total % SPOOL_LEN as u64 + tokens.len() as u64 >= SPOOL_LEN as u64 {
                        spools.push(std::mem::replace(&mut writer, pool.writer()?).finish()?);
                    }
                    total += tokens.len() as u64;
                }
                census.check(scratch, monitor).map_err(|error| error.at(&name))?;
                monitor.progress("reading words", total, None)?;
                blocks = next?;
            }
        }
        if total == 0 {
            return Err(Error::bad_input("there are no sentences to estimate from").at(name));
        }
        census.counts[START as usize] = census.counts[END as usize];
        spools.push(writer.finish()?);
        Ok(spools)
    }
}

fn check_is_text(first: &Block) -> Result<()> {
    let Some(kind) = model_kind(first) else { return Ok(()) };
    let other = if Container::has_magic(first.bytes()) { ", or after --counts if it holds counts" } else { "" };
    Err(Error::bad_input(format!("this is {kind}, not training text; pass it as the language model instead{other}")))
}

/// The block's sentences, and the words that the census lacks.
fn encode(
    block: &Block,
    name: &str,
    census: &Census,
    segmenter: Option<&Segmenter>,
) -> Result<(Vec<Token>, Numbering)> {
    let (mut tokens, mut new, mut pieces) = (Vec::new(), Numbering::default(), String::new());
    for line in block.text_lines(name) {
        let (number, line) = line?;
        let mut line = &*nfc(line);
        if let Some(segmenter) = segmenter {
            segmenter
                .split(without_markers(line), &mut pieces)
                .map_err(|error| error.at(format_args!("{name}:{number}")))?;
            line = &pieces;
        }
        try_reserve(&mut tokens, line.len() / 2 + 2)?;
        let start = tokens.len();
        let mut unknown = |word| if census.is_closed { UNKNOWN } else { NEW + new.get_or_add(word) };
        tokens.extend(words(line.as_bytes()).map(|word| census.known.get(word).unwrap_or_else(|| unknown(word))));
        match tokens.get(start) {
            None => continue,
            Some(&START) => drop(tokens.remove(start)),
            Some(_) => {}
        }
        if tokens[start..].last() == Some(&END) {
            tokens.pop();
        }
        if let Some(&marker) = tokens[start..].iter().find(|&&token| token == START || token == END) {
            let marker = MARKERS[marker as usize];
            let message = format!("{marker} stands inside the sentence; put each sentence on a line of its own");
            return Err(Error::bad_input(message).at(format_args!("{name}:{number}")));
        }
        tokens.push(END);
    }
    Ok((tokens, new))
}

/// Gives `visit` the `order` tokens that end at each token of `spool`, renumbered. `<s>` pads a sentence's start.
pub fn each_window(
    spool: Spool<Token>,
    pool: &Pool,
    numbers: &[Token],
    order: usize,
    mut visit: impl FnMut(&[Token]) -> Result<()>,
) -> Result<()> {
    let mut tokens = vec![START; order - 1];
    pool.drain(spool)?.each_block(|block| {
        for sentence in block.split_inclusive(|&token| token == END) {
            tokens.extend(sentence.iter().map(|&token| numbers[token as usize]));
            tokens.windows(order).try_for_each(&mut visit)?;
            // A sentence may go on in the next block.
            tokens.drain(..sentence.len());
            if sentence.last() == Some(&END) {
                tokens.fill(START);
            }
        }
        Ok(())
    })
}
