//! Reads training text into one array of tokens. Words are numbered in order of first appearance.

use crate::base::{Error, Monitor, Result, Threads, try_reserve};
use crate::ngram::fast::Layout;
use crate::ngram::numbering::Numbering;
use crate::ngram::{END, MARKERS, START, model_kind};
use crate::text::{Block, Lines, Token, Vocabulary, nfc, words};

const BLOCK_SIZE: usize = 1 << 18;
const BLOCKS_PER_THREAD: usize = 4;
/// Marks a token that numbers a word among those new to its block.
const NEW: Token = 1 << 31;

pub struct Corpus {
    pub vocabulary: Vocabulary,
    /// `</s>`, and then every sentence between `<s>` and `</s>`.
    pub tokens: Vec<Token>,
}

impl Corpus {
    pub fn read(texts: impl IntoIterator<Item = Result<Lines>>, threads: &Threads, monitor: &Monitor) -> Result<Self> {
        let mut known = Numbering::default();
        for marker in MARKERS {
            let token = known.get_or_add(marker.as_bytes());
            known.alias(marker.to_ascii_uppercase().as_bytes(), token);
        }
        let mut tokens = vec![END];
        let mut last_name = String::from("the text");
        for lines in texts {
            let mut lines = lines?;
            last_name = lines.name().to_owned();
            let name = &last_name;
            let mut read_blocks = || -> Result<Vec<Block>> {
                std::iter::from_fn(|| lines.next_block(BLOCK_SIZE).transpose())
                    .take(BLOCKS_PER_THREAD * threads.count())
                    .collect()
            };
            let mut blocks = read_blocks()?;
            if let Some(kind) = blocks.first().and_then(model_kind) {
                let message = format!("this is {kind}, not training text; pass it as the language model instead");
                return Err(Error::bad_input(message).at(name));
            }
            while !blocks.is_empty() {
                let (next, encoded) =
                    threads.join(&mut read_blocks, || threads.map(blocks, |block| encode(&block, name, &known)));
                for block in encoded {
                    let (block, new_words) = block?;
                    let new: Vec<Token> = new_words.words.iter().map(|word| known.get_or_add(word)).collect();
                    try_reserve(&mut tokens, block.len())?;
                    tokens.extend(
                        block.iter().map(|&token| if token < NEW { token } else { new[(token - NEW) as usize] }),
                    );
                }
                if u32::try_from(tokens.len()).is_err() {
                    return Err(
                        Error::unsupported("training text is limited to 2^32 words and sentence markers").at(name)
                    );
                }
                Layout::check_words(known.words.len()).map_err(|error| error.at(name))?;
                monitor.progress("reading words", tokens.len() as u64, None)?;
                blocks = next?;
            }
        }
        if tokens.len() == 1 {
            return Err(Error::bad_input("there are no sentences to estimate from").at(last_name));
        }
        Ok(Self { vocabulary: Vocabulary::new(&known.words)?, tokens })
    }
}

/// The block's sentences with their markers, and the words that `known` lacks.
fn encode(block: &Block, name: &str, known: &Numbering) -> Result<(Vec<Token>, Numbering)> {
    let (mut tokens, mut new) = (Vec::new(), Numbering::default());
    for line in block.text_lines(name) {
        let (number, line) = line?;
        let line = nfc(line);
        try_reserve(&mut tokens, line.len() / 2 + 3)?;
        let start = tokens.len();
        tokens.push(START);
        tokens.extend(words(line.as_bytes()).map(|word| known.get(word).unwrap_or_else(|| NEW + new.get_or_add(word))));
        match tokens.get(start + 1) {
            None => {
                tokens.pop();
                continue;
            }
            Some(&START) => drop(tokens.remove(start)),
            Some(_) => {}
        }
        tokens.pop_if(|last| *last == END);
        if let Some(&marker) = tokens[start + 1..].iter().find(|&&token| token == START || token == END) {
            let marker = MARKERS[marker as usize];
            let message = format!("{marker} stands inside the sentence; put each sentence on a line of its own");
            return Err(Error::bad_input(message).at(format_args!("{name}:{number}")));
        }
        tokens.push(END);
    }
    Ok((tokens, new))
}
