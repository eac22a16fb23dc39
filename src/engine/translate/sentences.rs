//! Joins the translations of the sentences of a line that was too long for a model.

use super::Translation;
use crate::text::Token;
use crate::text::sentences::WIDE_STOPS;

/// The `n_best` translations of a line, given those of each of its sentences. The score of a whole
/// is the mean of its sentences' scores, and its tokens have `end` after all but the last sentence.
pub(super) fn join(mut sentences: Vec<Vec<Translation>>, n_best: usize, end: Token) -> Vec<Translation> {
    if sentences.len() <= 1 {
        return sentences.pop().unwrap_or_else(|| vec![Translation::default()]);
    }
    // A choice lists where it departs from each sentence's best, as (sentence, rank), and what that loses.
    let mut choices: Vec<(f32, Vec<(usize, usize)>)> = vec![(0.0, Vec::new())];
    for (index, list) in sentences.iter().enumerate() {
        for earlier in 0..choices.len() {
            for (rank, translation) in list.iter().enumerate().skip(1) {
                let (loss, departures) = &choices[earlier];
                choices.push((loss + list[0].score - translation.score, [departures, &[(index, rank)][..]].concat()));
            }
        }
        choices.sort_by(|a, b| a.0.total_cmp(&b.0));
        choices.truncate(n_best);
    }
    let whole = |(_, departures): &(f32, Vec<(usize, usize)>)| {
        let mut whole = Translation::default();
        for (index, list) in sentences.iter().enumerate() {
            let part = &list[departures.iter().find(|departure| departure.0 == index).map_or(0, |found| found.1)];
            if !(whole.text.is_empty() || part.text.is_empty() || whole.text.ends_with(WIDE_STOPS)) {
                whole.text.push(' ');
            }
            whole.text.push_str(&part.text);
            whole.tokens.resize(whole.token_scores.len(), end);
            whole.tokens.extend(&part.tokens);
            whole.token_scores.extend(&part.token_scores);
            whole.score += part.score / sentences.len() as f32;
            whole.total += part.total;
            whole.truncated |= part.truncated;
        }
        whole
    };
    choices.iter().map(whole).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_lists_are_the_best_combinations() {
        let list = |entries: &[(&str, f32)]| {
            let translation = |&(text, score): &(&str, f32)| Translation {
                text: text.into(),
                tokens: vec![7],
                token_scores: vec![score, 0.0],
                score,
                ..Translation::default()
            };
            entries.iter().map(translation).collect()
        };
        let joined =
            join(vec![list(&[("a", -1.0), ("b", -1.5), ("c", -9.0)]), list(&[("x", -2.0), ("y", -3.0)])], 4, 1);
        let found: Vec<_> = joined.iter().map(|whole| (&*whole.text, whole.score)).collect();
        assert_eq!(found, [("a x", -1.5), ("b x", -1.75), ("a y", -2.0), ("b y", -2.25)]);
        assert_eq!((&*joined[0].tokens, &*joined[0].token_scores), (&[7, 1, 7][..], &[-1.0, 0.0, -2.0, 0.0][..]));
    }
}
