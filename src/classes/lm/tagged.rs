//! Text as a sequence of classes, and the weight of each member within its class.

use std::cmp::Reverse;
use std::io::{self, Read};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::members::Entry;
use super::unseen::Placing;
use super::{ClassModel, MARKERS, case_beside, class_token, in_case};
use crate::base::{Error, Input, Monitor, Result};
use crate::classes::{Classes, Text};
use crate::lm::Model;
use crate::lm::backoff::Backoff;
use crate::text::{Case, Lines, Token, nfc};

/// Taken off each member's count, since rare words recur less than their counts suggest.
const DISCOUNT: f64 = 0.5;
/// The count of a member that was never seen.
const UNSEEN: f64 = 0.2;
/// The count of a shape: about what makes an unknown word as likely as it is in a word model.
const SHAPE: f64 = 3.0;
/// Members seen at most this often show where unseen words belong.
const RARE: u32 = 2;
/// The number of the unknown word among the classes.
const UNKNOWN_CLASS: u32 = 0;
const BOUNDARY: u32 = u32::MAX;

struct Counted {
    phrase: String,
    class: u32,
    count: u32,
    given: Option<f64>,
}

/// A text whose words and phrases have been replaced by their classes: what a [`ClassModel`] is estimated from.
pub struct Tagged {
    /// What the model of histories is to call each class.
    names: Arc<[String]>,
    sequence: Arc<Vec<u32>>,
    members: Vec<Counted>,
    /// Words that the model is to know, though neither the text nor the classes do.
    unseen: Vec<String>,
}

/// Whether a class's name can be told from the words of text in this `case`, so that it may stand for the class there.
fn is_placeholder(name: &str, case: Case) -> bool {
    let in_capitals = name.len() > 1 && name.contains(char::is_uppercase) && !name.contains(char::is_lowercase);
    name.contains(char::is_alphabetic)
        && (name.contains(|c: char| c.is_ascii_punctuation() && c != '\'') || (in_capitals && case != Case::Upper))
}

impl Tagged {
    /// Replaces the longest member at each place in `text` by its class. A word that is in no class becomes one of its
    /// own. If a `vocabulary` is given, such words count as unknown unless they are in it, and those of its words
    /// that neither the text nor the classes have are placed by their spelling.
    pub fn new(text: Text, classes: &Classes, vocabulary: Option<&[String]>, monitor: &Monitor) -> Result<Self> {
        let numbers: HashMap<&str, Token> = text.words.iter().map(String::as_str).zip(0..).collect();
        let case = case_beside(text.words.iter().map(String::as_bytes), &classes.names);
        let spelt = |phrase: &str| in_case(&nfc(phrase), case, |word| numbers.contains_key(word));
        let vocabulary: Option<Vec<String>> = vocabulary.map(|words| words.iter().map(|word| spelt(word)).collect());
        let mut names: Vec<String> =
            [MARKERS[0].into()].into_iter().chain(classes.names.iter().map(|name| class_token(name))).collect();
        let listed = classes.members.iter();
        let mut members: Vec<Counted> = listed
            .map(|(class, at)| Counted { phrase: spelt(&at.phrase), class: class + 1, count: 0, given: at.weight })
            .collect();

        // For each run of the text's words that is a member, the likeliest that it is; and the lengths of the runs.
        let (mut runs, mut lengths) = (HashMap::<Vec<Token>, usize>::default(), vec![Vec::new(); text.words.len()]);
        let mut by_preference: Vec<usize> = (0..members.len()).collect();
        by_preference.sort_by_key(|&at| {
            (members[at].phrase != classes.members[at].1.phrase, Reverse(members[at].given.map(f64::to_bits)))
        });
        for at in by_preference {
            if let Some(run) =
                members[at].phrase.split(' ').map(|word| numbers.get(word).copied()).collect::<Option<Vec<_>>>()
            {
                lengths[run[0] as usize].push(run.len());
                runs.entry(run).or_insert(at);
            }
        }
        for lengths in &mut lengths {
            lengths.sort_unstable_by_key(|&length| Reverse(length));
            lengths.dedup();
        }
        // The class of each word where it opens no member, and its place among the members if it is its own class.
        let mut alone: Vec<Option<(u32, Option<usize>)>> = vec![None; text.words.len()];
        let placeholders = (1..).zip(&classes.names).filter(|(_, name)| is_placeholder(name, case));
        for (class, name) in placeholders.chain([(UNKNOWN_CLASS, &MARKERS[0].to_owned())]) {
            numbers.get(&**name).into_iter().for_each(|&word| alone[word as usize] = Some((class, None)));
        }
        let allowed: Option<HashSet<&str>> =
            vocabulary.as_ref().map(|words| words.iter().map(String::as_str).collect());

        let (mut sequence, mut rest, mut covered) = (Vec::with_capacity(text.tokens.len()), &text.tokens[1..], 0);
        while let Some(&word) = rest.first() {
            let found = |&length: &usize| Some((length, *runs.get(rest.get(..length)?)?));
            let (length, class, member) = match lengths.get(word as usize).map(|lengths| lengths.iter().find_map(found))
            {
                None => (1, BOUNDARY, None),
                Some(Some((length, member))) => (length, members[member].class, Some(member)),
                Some(None) => {
                    let (class, member) = *alone[word as usize].get_or_insert_with(|| {
                        let phrase = text.words[word as usize].clone();
                        if allowed.as_ref().is_some_and(|allowed| !allowed.contains(&*phrase)) {
                            return (UNKNOWN_CLASS, None);
                        }
                        names.push(format!("word:{phrase}"));
                        members.push(Counted { phrase, class: names.len() as u32 - 1, count: 0, given: None });
                        (names.len() as u32 - 1, Some(members.len() - 1))
                    });
                    (1, class, member)
                }
            };
            member.into_iter().for_each(|member| members[member].count += 1);
            covered += if (1..=classes.names.len() as u32).contains(&class) { length } else { 0 };
            sequence.push(class);
            rest = &rest[length..];
        }
        monitor.check()?;
        if covered == 0 {
            let some: Vec<_> =
                classes.iter().take(3).map(|(phrase, class)| format!("{phrase:?} in {class:?}")).collect();
            let message = format!("no class occurs in the text; the file was read as having {}", some.join(", "));
            return Err(Error::bad_input(message));
        }
        let (count, percent) = (classes.names.len(), 100.0 * covered as f64 / text.size() as f64);
        monitor.note(format_args!(
            "classes: {count}; members: {}; text that they cover: {percent:.1}%",
            classes.members.len()
        ));
        let mut known: HashSet<&str> = members.iter().map(|member| &*member.phrase).chain(MARKERS).collect();
        let listed = vocabulary.iter().flatten().map(String::as_str);
        let unseen =
            listed.filter(|&word| !numbers.contains_key(word) && known.insert(word)).map(String::from).collect();
        Ok(Self { names: names.into(), sequence: Arc::new(sequence), members, unseen })
    }

    /// The words that the model of histories must have, whether or not they occur.
    pub fn vocabulary(&self) -> Vec<String> {
        self.names[1..].to_vec()
    }

    /// The sentences of classes.
    pub fn lines(&self) -> Result<Lines> {
        let (names, sequence) = (Arc::clone(&self.names), Arc::clone(&self.sequence));
        Input::new("the classes", Spelt { names, sequence, done: 0, pending: io::Cursor::default() }).map(Lines::new)
    }

    /// The model, given one of histories that was estimated from [`Self::lines`].
    pub fn into_model<L: Backoff + Model>(self, history: Arc<L>) -> Result<ClassModel<L>> {
        let info = history.info();
        let token = |name: &String| info.vocabulary().token(nfc(name).as_bytes()).or(info.unknown).unwrap_or(info.end);
        let tokens: Vec<Token> = self.names.iter().map(token).collect();
        let counted = |member: &Counted| if member.count == 0 { UNSEEN } else { f64::from(member.count) - DISCOUNT };
        // Where a file gives a class's weights, they are scaled to its counts, so that unseen words get their due.
        let mut sums = vec![(0.0, 0.0, false); self.names.len()];
        for member in &self.members {
            let (counts, weights, is_given) = &mut sums[member.class as usize];
            (*counts, *weights) = (*counts + counted(member), *weights + member.given.unwrap_or(1.0));
            *is_given |= member.given.is_some();
        }
        let weight = |member: &Counted| match sums[member.class as usize] {
            (counts, weights, true) => member.given.unwrap_or(1.0) * counts / f64::max(weights, f64::MIN_POSITIVE),
            _ => counted(member),
        };
        let rare = self.members.iter().filter(|at| (1..=RARE).contains(&at.count) && !at.phrase.contains(' '));
        let placing = Placing::new(rare.map(|member| (&*member.phrase, member.class)));
        let shapes = placing.shapes();

        let seen = self.members.iter().map(|member| (&*member.phrase, member.class, weight(member)));
        let unplaced = [(UNKNOWN_CLASS, 1.0)];
        let listed = self.unseen.iter().map(|word| (word, placing.classes(word).unwrap_or(&unplaced), UNSEEN));
        let unseen = shapes.iter().map(|(name, classes)| (name, *classes, SHAPE)).chain(listed);
        let unseen =
            unseen.flat_map(|(word, classes, count)| classes.iter().map(move |at| (&**word, at.0, count * at.1)));
        let all = [(MARKERS[0], UNKNOWN_CLASS, 1.0)].into_iter().chain(seen).chain(unseen);
        let entries = all.map(|(phrase, class, weight)| Entry::of_phrase(phrase, tokens[class as usize], weight));
        ClassModel::of_entries(Arc::clone(&history), entries.collect())
    }
}

/// A sequence of classes, as text.
struct Spelt {
    names: Arc<[String]>,
    sequence: Arc<Vec<u32>>,
    done: usize,
    pending: io::Cursor<Vec<u8>>,
}

impl Read for Spelt {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.pending.position() == self.pending.get_ref().len() as u64 {
            let (next, mut bytes) = (&self.sequence[self.done..self.sequence.len().min(self.done + 4096)], Vec::new());
            for &class in next {
                match self.names.get(class as usize) {
                    Some(name) => bytes.extend(name.bytes().chain(*b" ")),
                    None => bytes.push(b'\n'),
                }
            }
            (self.done, self.pending) = (self.done + next.len(), io::Cursor::new(bytes));
        }
        self.pending.read(buffer)
    }
}
