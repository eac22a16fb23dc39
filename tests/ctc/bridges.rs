//! Word and token models, seen through other tokens.

use std::sync::Arc;

use lugha::base::Monitor;
use lugha::compose::bridge::{TokenBridge, WordBridge, WordCosts};
use lugha::lm::{Context, Model, Rows, ScorerOptions};
use lugha::ngram::{ArpaOptions, read_arpa};
use lugha::text::Token;
use lugha::text::alphabet::Alphabet;

use crate::common::{assert_close, laws};
use crate::support::*;

const RAW: &str = "\
The dog ran, and the cat sat.
A well-known cat isn't at the café.
The Cat said: \"Stay.\"
the end
";

/// Cased and punctuated pieces, with bytes for all else.
fn pieces() -> Alphabet {
    let words = "▁ ▁The ▁the ▁dog ▁do ▁ca ▁Ca ▁caf ▁sat ▁ran ▁and ▁A ▁\" at t. t, n't .\" e.g s▁a ▁a▁dog▁ </s> <pad>";
    let bytes: String = (0x80..=0xff).map(|byte| format!(" <0x{byte:02X}>")).collect();
    alphabet(&format!("{words} {}{bytes}", spaced_out(&format!("{ENGLISH}ACSTWD.,:-\"’")).trim_end()))
}

fn bridge(lm: &Arc<dyn Model>, tokens: &Alphabet) -> Arc<dyn Model> {
    Arc::new(WordBridge::new(Arc::clone(lm), Arc::new(tokens.clone()), tokens.blank(), &WordCosts::default()).unwrap())
}

fn normalised() -> String {
    RAW.to_lowercase().replace('-', " ").replace(['.', ',', ':', '"'], "")
}

fn tokenised() -> String {
    ['.', ',', ':', '"'].iter().fold(RAW.to_lowercase(), |text, mark| text.replace(*mark, &format!(" {mark} ")))
}

/// A model with no `<unk>`, in which "cat" may not follow "the".
fn strict() -> Arc<dyn Model> {
    let arpa = "\\data\\\nngram 1=5\nngram 2=1\n\\1-grams:\n-99 <s> 0\n-0.6 </s>\n-0.6 the 0\n-0.6 cat 0\n-0.6 a 0\n\
                \\2-grams:\n-inf the cat\n\\end\\\n";
    Arc::new(read_arpa(lines(arpa), &ArpaOptions::default(), &Monitor::default()).unwrap())
}

/// A random way to write `text` with the tokens.
fn cut(tokens: &Alphabet, text: &str, random: &mut fastrand::Rng) -> Vec<Token> {
    let (text, mut out) = (format!(" {text}"), Vec::new());
    let mut rest = text.as_bytes();
    while !rest.is_empty() {
        // Control tokens fit anywhere.
        let fits = |&token: &Token| token != tokens.blank() && rest.starts_with(tokens.spelling(token));
        out.push(random.choice((0..tokens.len() as Token).filter(fits).collect::<Vec<_>>()).unwrap());
        rest = &rest[tokens.spelling(out[out.len() - 1]).len()..];
    }
    out
}

/// Checks that `written`, however it is cut, scores as `read` does under the word model.
#[track_caller]
fn assert_read_as(lm: &Arc<dyn Model>, written: &str, read: &str, offset: f32) {
    let (tokens, mut random) = (pieces(), fastrand::Rng::with_seed(2));
    let bridge = bridge(lm, &tokens);
    for _ in 0..12 {
        assert_close(total(&bridge, &cut(&tokens, written, &mut random)), score_text(lm, read) + offset, 1e-3, written);
    }
}

#[test]
fn word_bridges_obey_the_laws() {
    for lm in [lm(RAW), lm(&normalised()), lm(&tokenised()), lm(STORY), strict()] {
        for tokens in [pieces(), english(), alphabet("th@@ c@@ e a@@ a t at the")] {
            laws::check(&bridge(&lm, &tokens), 1e-3);
        }
    }
}

#[test]
fn whole_rows_equal_single_scores_and_are_never_dense() {
    let (tokens, mut random) = (pieces(), fastrand::Rng::with_seed(4));
    let costs = WordCosts { word_bonus: 1.5, ..WordCosts::default() };
    let words = |lm| Arc::new(WordBridge::new(lm, Arc::new(pieces()), 0, &costs).unwrap()) as Arc<dyn Model>;
    let by_name =
        TokenBridge::matching(&lm("▁The ▁dog ▁sat .\n▁the ▁ca t ▁sat .\n"), Arc::new(pieces()), 0).unwrap().unwrap();
    for model in [words(lm(RAW)), words(lm(&tokenised())), words(strict()), Arc::new(by_name)] {
        let mut scorer = model.scorer(&ScorerOptions::default()).unwrap();
        let all: Vec<Token> = (0..tokens.len() as Token).collect();
        let path = cut(&tokens, "The dog zyx qq ca café, isn't a dog e.g. the cat. sat", &mut random);
        for length in 0..=path.len() {
            let state = scorer.start(&Context { prompt: &path[..length], ..Context::default() }).unwrap();
            let (mut rows, mut scores) = (Rows::new(1, all.len()), vec![0.0; all.len()]);
            scorer.add_rows(&[state], 0.5, &mut rows).unwrap();
            scorer.score(&vec![state; all.len()], &all, &mut scores).unwrap();
            assert!(rows.dense(0).is_none());
            rows.to_vec(0).iter().zip(&scores).for_each(|(row, score)| assert_close(*row, 0.5 * score, 1e-3, "a row"));
            assert_eq!(scores[token(&tokens, "<pad>") as usize], 0.0, "control tokens pass free");
        }
    }
}

#[test]
fn text_is_read_in_the_model_s_own_habit() {
    for (text, read) in
        [(RAW.to_owned(), RAW.to_owned()), (RAW.to_owned(), normalised()), (RAW.to_owned(), tokenised())]
    {
        let lm = lm(&read);
        text.lines().zip(read.lines()).for_each(|(written, read)| assert_read_as(&lm, written, read, 0.0));
    }
    assert_read_as(&lm(&normalised().to_uppercase()), "'The cafe\u{301}' - isn’t.", "THE CAFÉ ISN'T", 0.0);
    assert_read_as(&lm(STORY), "it's its", "it's its", 0.0);
}

#[test]
fn a_form_that_the_model_lacks_is_read_as_the_nearest_at_a_cost() {
    assert_read_as(&lm(RAW), "The Dog", "The dog", -3.0);
    assert_read_as(&lm(RAW), "The dog.", "The dog", -3.0);
    assert_read_as(&lm(STORY), "two cat's", "two cats", -5.0);
    assert_close(score_text(&bridge(&lm(STORY), &english()), "cats'"), score_text(&lm(STORY), "cats") - 5.0, 1e-3, "");
}

#[test]
fn plain_letters_take_the_form_that_fits_the_context() {
    let lm = lm(RAW);
    assert_close(
        score_text(&bridge(&lm, &english()), "the dog ran and the"),
        score_text(&lm, "The dog ran, and the"),
        1e-3,
        "",
    );
}

#[test]
fn an_unknown_word_costs_more_the_longer_it_is_and_a_run_pays_one_penalty() {
    for lm in [lm(STORY), strict()] {
        let bridge = bridge(&lm, &english());
        let score = |text| score_text(&bridge, text);
        assert!(score("a zyx") < score("a cat") && score("a zyxq") < score("a zyx") - 1.0 && score("a zyxq") > -50.0);
        assert_close(score("a zyx quv cat"), score("a zyxquv cat"), 1e-3, "a run");
    }
    assert_eq!(score_text(&bridge(&strict(), &english()), "the cat"), f32::NEG_INFINITY);
}

#[test]
fn the_word_bonus_is_added_once_for_each_word() {
    let plain = WordBridge::new(lm(STORY), Arc::new(english()), 0, &WordCosts::default()).unwrap();
    let generous = plain.with_costs(&WordCosts { word_bonus: 2.0, ..WordCosts::default() }).unwrap();
    let [plain, generous] = [plain, generous].map(|bridge| score_text(&(Arc::new(bridge) as _), "the zyx quv ca cat"));
    assert_close(generous, plain + 10.0, 1e-3, "five words");
}

#[test]
fn token_bridges_obey_the_laws_and_keep_the_model_s_scores() {
    let characters = lm(&spaced_out(STORY).replace('|', "<space>"));
    let tokens = Arc::new(alphabet(&format!("<unk> | {}", spaced_out(&ENGLISH.to_uppercase()).trim_end())));
    let by_name: Arc<dyn Model> = Arc::new(TokenBridge::matching(&characters, tokens.clone(), 0).unwrap().unwrap());
    laws::check(&by_name, 1e-4);
    assert_close(score_text(&by_name, "A ZOO"), score_text(&characters, "a <space> z o o"), 1e-4, "characters");
    assert!(TokenBridge::matching(&lm(STORY), tokens, 0).unwrap().is_none());

    let (words, listed) = (lm(STORY), lexicon("The\ncat\nzebra\n", &english()));
    let over_words = TokenBridge::over_words(&words, listed.tokenizer(), listed.end(), &WordCosts::default()).unwrap();
    let over_words: Arc<dyn Model> = Arc::new(over_words);
    laws::check(&over_words, 1e-4);
    assert_close(score_text(&over_words, "The cat"), score_text(&words, "the cat"), 1e-4, "words");
}
