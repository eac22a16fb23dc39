//! Phrase scores against a count of occurrences, and hot words in CTC search.

use std::sync::Arc;

use lugha::base::{Monitor, Result};
use lugha::compose::phrases::{Credit, PhraseModel, Phrases, Pieces};
use lugha::engine::adapt::{HotWords, Session};
use lugha::engine::decode::{Decoder, Settings};
use lugha::lm::{Context, Model};
use lugha::text::{Token, Tokenizer, Units, Vocabulary};

use crate::common::{assert_close, laws};
use crate::ctc::{STORY, decode, decoder, english, hear, lexicon, lines, lm, score_text, spell, total};
use crate::support::warnings;

/// Tokens that write their own names. Token 0 is the end, and token 1 a control token.
struct Spelt(Vocabulary);

impl Tokenizer for Spelt {
    fn vocabulary(&self) -> &Vocabulary {
        &self.0
    }

    fn units(&self) -> Units {
        Units::Pieces
    }

    /// A byte at a time.
    fn encode(&self, text: &str, out: &mut Vec<Token>) -> Result<()> {
        out.extend(text.bytes().map(|byte| self.0.token(&[byte]).unwrap()));
        Ok(())
    }

    fn spell(&self, token: Token, out: &mut Vec<u8>) {
        out.extend_from_slice(if token < 2 { b"" } else { self.0.word(token) });
    }
}

const WHOLE: [&str; 15] = [" a", " A", " b", "a", "b", "B", "ab", " ab", " ", ", ", "a b", " b a ", "é", " É", "-"];

fn byte_pieces() -> (Arc<Spelt>, Arc<Pieces>) {
    let mut names: Vec<Vec<u8>> =
        ["<end>", "<pad>"].iter().chain(&WHOLE).map(|name| name.as_bytes().to_vec()).collect();
    names.extend((1..=255).map(|byte| vec![byte]).chain([b" \xc3".to_vec(), b"\xa9a".to_vec()]));
    let tokenizer = Arc::new(Spelt(Vocabulary::new(&names).unwrap()));
    (tokenizer.clone(), Arc::new(Pieces::new(tokenizer, 0).unwrap()))
}

fn model_of(phrases: &[(&str, f32)], pieces: &Arc<Pieces>) -> Arc<dyn Model> {
    Arc::new(HotWords::new(phrases.iter().copied()).unwrap().model(pieces.clone(), Credit::InAdvance, |_| 0.0).unwrap())
}

fn occurrences(phrase: &str, text: &str) -> f32 {
    let (phrase, text) = (phrase.to_lowercase(), text.to_lowercase());
    let words = |text| str::split(text, [' ', ',', '-']).filter(|word| !word.is_empty()).collect::<Vec<_>>();
    let phrase = words(&phrase);
    words(&text).windows(phrase.len()).filter(|window| *window == phrase).count() as f32
}

#[test]
fn a_sentence_earns_each_phrase_that_it_holds_and_nothing_for_parts() {
    let (tokenizer, pieces) = byte_pieces();
    let token = |name: &[u8]| tokenizer.0.token(name).unwrap();
    let mut random = fastrand::Rng::with_seed(3);
    let mut earning = 0;
    for round in 0..30 {
        let mut all = ["a", "ab", "a b", "A a b", "b a b", "a b ab", "é", "éa b", "ab-é", "ba", "b b"];
        random.shuffle(&mut all);
        let phrases: Vec<_> = all[..4].iter().map(|&phrase| (phrase, 3.0 * random.f32() - 0.7)).collect();
        let model = model_of(&phrases, &pieces);
        if round < 6 {
            laws::check(&model, 1e-4);
        }
        // A phrase's own value is what a list of it alone gives it.
        let value = |&(phrase, weight): &(&str, f32)| score_text(&model_of(&[(phrase, weight)], &pieces), phrase);
        let values: Vec<f32> = phrases.iter().map(value).collect();
        assert!(values.iter().zip(&phrases).all(|(value, (_, weight))| value * weight > 0.0));
        for _ in 0..40 {
            let choice = |_| match random.usize(..WHOLE.len() + 3) {
                0 => vec![token(b"\xc3"), token(b"\x89")],
                1 => vec![token(b" \xc3"), 1, token(b"\xa9a")],
                2 => vec![1],
                index => vec![token(WHOLE[index - 3].as_bytes())],
            };
            let tokens: Vec<Token> = (0..10).flat_map(choice).collect();
            let text = tokenizer.decode(&tokens).unwrap();
            let expected: f32 =
                phrases.iter().zip(&values).map(|((phrase, _), value)| value * occurrences(phrase, &text)).sum();
            assert_close(total(&model, &tokens), expected, 1e-4, &format!("{phrases:?} in {text:?}"));
            earning += usize::from(expected != 0.0);
        }
    }
    assert!(earning > 300, "{earning}");
}

#[test]
fn a_free_decoder_is_not_paid_for_a_recent_phrase() {
    let (tokenizer, pieces) = byte_pieces();
    // Enough first letters for a row to hold a shared vector.
    let list: Vec<String> = ('a'..='z').map(String::from).chain(["ab", "a b", "bab"].map(String::from)).collect();
    let words = HotWords::new(list.iter().map(|phrase| (&phrase[..], 1.0))).unwrap();
    let [once, always] = [Credit::Unrepeated, Credit::InAdvance]
        .map(|credit| Arc::new(words.model(pieces.clone(), credit, |_| 0.0).unwrap()) as Arc<dyn Model>);
    for opening in ["", "a ", "ab a b bab", "c d b "] {
        let mut prompt = Vec::new();
        tokenizer.encode(opening, &mut prompt).unwrap();
        laws::check_in(&once, &Context { prompt: &prompt, ..Context::default() }, 1e-4);
    }
    for (text, paid) in [("ab ab c ab c", "ab c"), ("bab b", "bab b"), ("ab c d e f ab", "ab c d e f ab")] {
        assert_close(score_text(&once, text), score_text(&always, paid), 1e-4, text);
    }
}

#[test]
fn apostrophes_accents_and_scripts_without_spaces() {
    let (_, pieces) = byte_pieces();
    let model = model_of(&[("O’Brien", 1.0), ("don", 1.0), ("北京", 1.0), ("Ñandú", 1.0)], &pieces);
    for (text, earns) in [
        ("“O'BRIEN”!", true),
        ("OBrien", false),
        ("don't", false),
        ("我在北京了", true),
        ("北方", false),
        ("n\u{303}andu\u{301}", true),
        ("nandu", false),
    ] {
        assert_eq!(score_text(&model, text) > 1e-4, earns, "{text}");
    }
}

#[test]
fn word_factors_are_paid_when_the_word_ends() {
    let (_, pieces) = byte_pieces();
    let phrases = Arc::new(Phrases::of_words([&b"ab"[..], b"b", b"a-b", b"\xff"].into_iter()));
    let model: Arc<dyn Model> =
        Arc::new(PhraseModel::new(phrases, &[2.0, -0.5, 9.0, 9.0], Credit::AtEnd, pieces).unwrap());
    laws::check(&model, 1e-5);
    assert_close(score_text(&model, "Ab, a-b aba b"), 1.0, 1e-5, "the sum of the factors");
}

fn with_hot_words(decoder: &Decoder, lm: Option<&Arc<dyn Model>>, list: &str, monitor: &Monitor) -> Decoder {
    let mut session = Session::of(lm.cloned());
    session.set_hot_words(HotWords::read(lines(list)).unwrap());
    decoder.with_session(&session, monitor).unwrap()
}

#[test]
fn a_word_that_is_new_to_the_language_model_wins() {
    let (lm, monitor) = (lm(&format!("{STORY}the cathedral\n")), Monitor::default());
    let plain = decoder(&english(), std::slice::from_ref(&lm), &Settings::default());
    let said = "to|the|[kc]athedral";
    assert_eq!(hear(&plain, said), "to the cathedral");
    let hot = with_hot_words(&plain, Some(&lm), "Kathedral", &monitor);
    assert_eq!(hear(&hot, said), "to the kathedral");
    assert_eq!(hear(&with_hot_words(&hot, Some(&lm), "", &monitor), said), "to the cathedral");
    // A partial match leaves the score as it was.
    let values = spell(&english(), "the|kathedrals");
    assert_close(decode(&hot, &values)[0].score as f32, decode(&plain, &values)[0].score as f32, 1e-3, "the score");
    assert!(plain.with_session(&Session::default(), &monitor).is_err());
}

#[test]
fn hot_words_need_no_language_model_and_work_in_a_lexicon() {
    let (alphabet, monitor) = (english(), Monitor::default());
    let words = Some(lexicon("new\nyork\nfork\na\n", &alphabet));
    let bound = Decoder::new(alphabet.clone(), &[], words, &Settings::default(), &monitor).unwrap();
    for plain in [decoder(&alphabet, &[], &Settings::default()), bound] {
        let hot = with_hot_words(&plain, None, "New York", &monitor);
        assert_eq!(hear(&hot, "a|[fy]ork|new|[fy]ork"), "a fork new york");
        assert_eq!(hear(&with_hot_words(&plain, None, "fork\t-1", &monitor), "a|[fy]ork"), "a york");
    }
}

#[test]
fn phrases_that_cannot_be_spelt_are_reported() {
    let plain = decoder(&english(), &[], &Settings::default());
    let (_, heard) = warnings(|monitor| with_hot_words(&plain, None, "Boeing 747\nJo-Ann\ncafé\n???\n", monitor));
    assert!(heard.contains(r#"3 of the hot words, which are left out: ["Boeing 747", "café", "???"]"#), "{heard}");
}

#[test]
fn a_weight_may_be_joined_on_and_a_doubtful_one_is_refused() {
    let (_, pieces) = byte_pieces();
    let list = "ab:2\nb a,-1.5\nba;3\naa\t\t4\nJohn 3:16\nMay, 2020\nbb,nan\n";
    let read: Arc<dyn Model> =
        Arc::new(HotWords::read(lines(list)).unwrap().model(pieces.clone(), Credit::InAdvance, |_| 0.0).unwrap());
    let given =
        [("ab", 2.0), ("b a", -1.5), ("ba", 3.0), ("aa", 4.0), ("John 3:16", 1.0), ("May 2020", 1.0), ("bb nan", 1.0)];
    for (text, _) in given {
        assert_eq!(score_text(&read, text), score_text(&model_of(&given, &pieces), text), "{text}");
    }
    for (list, words) in
        [("Psalm: 23", "may end in a weight"), ("ferry\tnoun\t2", "is not a weight"), ("Ann, Bo, Cy", "its own line")]
    {
        let refusal = HotWords::read(lines(list)).unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn lists_are_read_as_people_save_them() {
    let (_, pieces) = byte_pieces();
    let list = "\u{feff}# names\r\n\r\n  Ab  \r\nb a :2\r\nroom 12\t0.5\r\n12:30\t\nba\t9\nBA\t-1";
    let read: Arc<dyn Model> =
        Arc::new(HotWords::read(lines(list)).unwrap().model(pieces.clone(), Credit::InAdvance, |_| 0.0).unwrap());
    let given = model_of(&[("ab", 1.0), ("b a", 2.0), ("room 12", 0.5), ("12:30", 1.0), ("ba", -1.0)], &pieces);
    for text in ["ab", "b a", "room 12", "12:30", "ba", "names"] {
        assert_eq!(score_text(&read, text), score_text(&given, text), "{text}");
    }
    for (list, words) in
        [("a\nb\t1,5", "text:2: \"1,5\" is not a weight"), ("a\tNaN", "weight is NaN"), (&"a".repeat(1001), "limited")]
    {
        let refusal = HotWords::read(lines(list)).unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
}
