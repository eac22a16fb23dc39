//! The words that a search is held to, as a graph whose arcs are tokens.

use std::sync::Arc;

use foldhash::HashMap;

use super::NONE;
use crate::base::{Error, Result, try_reserve};
use crate::text::alphabet::Alphabet;
use crate::text::{Lines, Token, Tokenizer, Vocabulary, WordTokenizer, nfc};

/// The node between words.
pub const ROOT: u32 = 0;
/// The longest word or spelling, in bytes or tokens.
const LENGTH_LIMIT: usize = 1000;

/// An arc that ends a word leads back to the root; any other leads to a node with a higher number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    from: u32,
    pub token: Token,
    pub word: Token,
    pub to: u32,
}

#[derive(Debug)]
struct Graph {
    /// In order.
    links: Vec<Link>,
    /// The links of node `i` start at `firsts[i]`.
    firsts: Vec<u32>,
}

/// Words and their spellings. Any number of words may share a spelling, and a word may have several.
/// Clones share it.
#[derive(Clone, Debug)]
pub struct Lexicon {
    graph: Arc<Graph>,
    /// The words, and last of all the end of the sentence.
    words: Vocabulary,
    tokens: Vocabulary,
}

struct Builder<'a> {
    alphabet: &'a Alphabet,
    by_spelling: HashMap<&'a [u8], Vec<Token>>,
    longest_spelling: usize,
    /// A trie over bytes, for words that spell themselves, and over 256 + token for the others.
    nodes: HashMap<(u32, u32), u32>,
    links: Vec<Link>,
}

impl Builder<'_> {
    /// The nodes before each of `symbols`, and then the root.
    fn path(&mut self, symbols: impl ExactSizeIterator<Item = u32>) -> Vec<u32> {
        let (mut path, inner) = (vec![ROOT], symbols.len() - 1);
        for symbol in symbols.take(inner) {
            let fresh = self.nodes.len() as u32 + 1;
            path.push(*self.nodes.entry((path[path.len() - 1], symbol)).or_insert(fresh));
        }
        path.push(ROOT);
        path
    }

    fn link(&mut self, from: u32, token: Token, to: u32, word: Token) -> Result<()> {
        try_reserve(&mut self.links, 1)?;
        self.links.push(Link { from, token, to, word: if to == ROOT { word } else { NONE } });
        Ok(())
    }

    /// Adds a word with the tokens of these `names`, and one separator after them if there is such a token.
    fn add_named(&mut self, word: Token, names: &[&str]) -> Result<()> {
        let (vocabulary, separator) = (self.alphabet.vocabulary(), self.alphabet.separator());
        let mut tokens = Vec::new();
        for name in names {
            let forms = || [name.to_uppercase(), name.to_lowercase(), nfc(name).into_owned()];
            let other_form = || forms().iter().find_map(|form| vocabulary.token(form.as_bytes()));
            let token = vocabulary.token(name.as_bytes()).or_else(other_form).or(separator.filter(|_| *name == "|"));
            tokens.push(token.filter(|&token| token != self.alphabet.blank()).ok_or_else(|| {
                Error::bad_input(format!("{name:?} is the blank or not a token; a line is a word, then its tokens"))
            })?);
        }
        if let Some(separator) = separator {
            tokens.push(separator);
            tokens.dedup_by(|a, b| *a == separator && *b == separator);
            tokens.drain(..usize::from(tokens[0] == separator));
        }
        if tokens.is_empty() {
            return Err(Error::bad_input("the word is spelt with the word separator alone"));
        }
        let path = self.path(tokens.iter().map(|token| 256 + token));
        tokens.iter().zip(path.windows(2)).try_for_each(|(&token, ends)| self.link(ends[0], token, ends[1], word))
    }

    /// Adds every way to write `text` with the tokens, and says whether there is one.
    fn add_written(&mut self, word: Token, text: &[u8]) -> Result<bool> {
        let mut reaches_end = vec![false; text.len() + 1];
        reaches_end[text.len()] = true;
        let mut spans = Vec::new();
        for start in (0..text.len()).rev() {
            for end in start + 1..=text.len().min(start + self.longest_spelling) {
                if let Some(tokens) = self.by_spelling.get(&text[start..end]).filter(|_| reaches_end[end]) {
                    spans.extend(tokens.iter().map(|&token| (start, token, end)));
                    reaches_end[start] = true;
                }
            }
        }
        if reaches_end[0] {
            let path = self.path(text.iter().map(|&byte| byte.into()));
            spans.into_iter().try_for_each(|(start, token, end)| self.link(path[start], token, path[end], word))?;
        }
        Ok(reaches_end[0])
    }

    /// Adds a word that spells itself, in the first letter case that the tokens can write.
    fn add_plain(&mut self, word: Token, text: &str, [before, after]: [&str; 2]) -> Result<()> {
        let cases: [fn(&str) -> String; 3] = [str::to_owned, str::to_lowercase, str::to_uppercase];
        for case in cases {
            if self.add_written(word, [before, &case(&nfc(text)), after].concat().as_bytes())? {
                return Ok(());
            }
        }
        Err(Error::bad_input(format!("the tokens cannot spell {text:?}; list its tokens after it, or remove it")))
    }
}

/// What the tokens put before and after every word.
fn margins(alphabet: &Alphabet) -> [&'static str; 2] {
    let count = |test: fn(&[u8]) -> bool| (0..alphabet.len() as Token).filter(|&t| test(alphabet.spelling(t))).count();
    let leading = count(|spelling| spelling.len() > 1 && spelling.starts_with(b" "));
    let trailing = count(|spelling| spelling.ends_with(b" "));
    match (leading, trailing) {
        (0, 0) => ["", ""],
        _ if leading >= trailing && alphabet.separator().is_none() => [" ", ""],
        _ => ["", " "],
    }
}

/// A word without the number that CMUdict gives its later pronunciations, as in `READ(2)`.
fn unnumbered(word: &str) -> &str {
    match word.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')) {
        Some((stem, number)) if !stem.is_empty() && number.parse::<u8>().is_ok() => stem,
        _ => word,
    }
}

impl Lexicon {
    /// Reads lines of a word and then its tokens, as Kaldi and flashlight write them. A word that
    /// stands alone spells itself.
    pub fn read(mut lines: Lines, alphabet: &Alphabet) -> Result<Self> {
        let mut by_spelling = HashMap::<_, Vec<_>>::default();
        (0..alphabet.len() as Token).for_each(|t| by_spelling.entry(alphabet.spelling(t)).or_default().push(t));
        let longest_spelling = by_spelling.keys().map(|spelling| spelling.len()).max().unwrap_or(0);
        let mut builder = Builder { alphabet, by_spelling, longest_spelling, nodes: HashMap::default(), links: vec![] };
        let (mut words, mut ids, margins) = (Vec::new(), HashMap::default(), margins(alphabet));
        let has_comments = alphabet.vocabulary().token(b"#").is_none();
        while let Some(line) = lines.next_text()? {
            let line = line.split_once(" # ").filter(|_| has_comments).map_or(line, |(entry, _)| entry);
            let fields: Vec<&str> = line.split([' ', '\t']).filter(|field| !field.is_empty()).collect();
            let Some((word, names)) = fields.split_first() else { continue };
            let word = unnumbered(word);
            if word.starts_with(";;;") || matches!(word, "<s>" | "</s>" | "<eps>" | "<unk>" | "<UNK>") {
                continue;
            }
            let id = *ids.entry(word.to_owned()).or_insert_with(|| {
                words.push(word.to_owned());
                words.len() as Token - 1
            });
            let added = match names {
                _ if word.len().max(names.len()) > LENGTH_LIMIT => {
                    Err(Error::bad_input(format!("a word is limited to {LENGTH_LIMIT} bytes and as many tokens")))
                }
                [] => builder.add_plain(id, word, margins),
                _ => builder.add_named(id, names),
            };
            added.map_err(|error| error.at(lines.place()))?;
        }
        if words.is_empty() {
            return Err(Error::bad_input("the lexicon has no words").at(lines.name()));
        }
        words.push("</s>".to_owned());
        let Builder { mut links, nodes, .. } = builder;
        links.sort_unstable();
        links.dedup();
        let mut firsts = vec![0; nodes.len() + 2];
        links.iter().for_each(|link| firsts[link.from as usize + 1] += 1);
        (1..firsts.len()).for_each(|node| firsts[node] += firsts[node - 1]);
        let graph = Arc::new(Graph { links, firsts });
        Ok(Self { graph, words: Vocabulary::new(&words)?, tokens: alphabet.vocabulary().clone() })
    }

    /// The words, as the tokens of the model that guides a search through them.
    pub fn tokenizer(&self) -> Arc<dyn Tokenizer> {
        Arc::new(WordTokenizer::new(self.words.clone(), self.end(), false))
    }

    /// The token of [`Self::tokenizer`] that ends a sentence.
    pub fn end(&self) -> Token {
        self.words.len() as Token - 1
    }

    pub(super) fn fits(&self, alphabet: &Alphabet) -> bool {
        self.tokens == *alphabet.vocabulary()
    }

    pub(super) fn word(&self, word: Token) -> &[u8] {
        self.words.word(word)
    }

    pub(super) fn links(&self) -> &[Link] {
        &self.graph.links
    }

    /// The links of `token` out of `node`, each with its number.
    #[inline]
    pub(super) fn follow(&self, node: u32, token: Token) -> impl Iterator<Item = (u32, &Link)> {
        let (first, end) = (self.graph.firsts[node as usize], self.graph.firsts[node as usize + 1]);
        let links = &self.graph.links[first as usize..end as usize];
        let skipped = links.partition_point(|link| link.token < token);
        (first + skipped as u32..).zip(&links[skipped..]).take_while(move |(_, link)| link.token == token)
    }

    /// For each node, the best of the `unigrams` of the words that lie ahead; zero at the root.
    pub(super) fn look_ahead(&self, unigrams: Option<&[f32]>) -> Vec<f32> {
        // A finite floor keeps differences of look-aheads defined.
        let mut best = vec![-1e3f32; self.graph.firsts.len() - 1];
        for link in self.graph.links.iter().rev() {
            let ahead = match link.word {
                NONE => best[link.to as usize],
                word => unigrams.map_or(0.0, |unigrams| unigrams[word as usize]),
            };
            best[link.from as usize] = best[link.from as usize].max(ahead);
        }
        best[ROOT as usize] = 0.0;
        best
    }
}
