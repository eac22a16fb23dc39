//! A model as one HTML page that needs no other file and no script.

use super::{Checkpoint, TopicModel};
use crate::base::ticks;
use crate::text::escaped;

/// The page of `model`, with its perplexity curve and the `words` likeliest words of each topic.
pub fn page(model: &TopicModel, title: &str, words: usize) -> String {
    let (title, facts) = (escaped(title), &model.metadata);
    let curve = model.perplexity().filter(|_| !model.curve().is_empty()).map_or_else(String::new, |perplexity| {
        format!(
            "<h2>Held-out perplexity</h2>\n<p>Of the second half of each held-out document, given the first; lower is \
             better. The finished model, a mean of the last states, has {perplexity:.0}.</p>\n{}\n",
            chart(model.curve())
        )
    });
    let cards: String = model
        .top_words(0..model.topics(), words)
        .iter()
        .enumerate()
        .map(|(topic, top)| card(model, topic, top))
        .collect();
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<style>\n{}</style>\n<h1>{title}</h1>\n\
         <p>{} topics over {} distinct words, from {} words in {} documents, after {} iterations.</p>\n{curve}\
         <h2>Topics</h2>\n<p>Each with its share of the training text, and the probabilities of its likeliest words.</p>\n\
         <main>\n{cards}</main>\n</html>\n",
        include_str!("page.css"),
        facts.topics,
        model.vocabulary().len(),
        facts.tokens,
        facts.documents,
        facts.iterations,
    )
}

fn card(model: &TopicModel, topic: usize, top: &[(u32, f32)]) -> String {
    let item = |&(token, probability): &(u32, f32)| {
        let word = escaped(&String::from_utf8_lossy(model.vocabulary().word(token)));
        let (width, percent) = (100.0 * probability / top[0].1, 100.0 * probability);
        format!("<li style=\"--width:{width:.0}%\"><bdi>{word}</bdi> <small>{percent:.1}%</small></li>")
    };
    let (share, items) = (100.0 * model.shares()[topic], top.iter().map(item).collect::<String>());
    format!("<section><h3>Topic {topic} <small>{share:.1}%</small></h3><ol>{items}</ol></section>\n")
}

fn chart(curve: &[Checkpoint]) -> String {
    let values = || curve.iter().map(|point| f64::from(point.perplexity));
    let across = ticks(0.0, curve.iter().map(|point| f64::from(point.iteration)).fold(0.0, f64::max), 1.0);
    let up = ticks(values().fold(f64::MAX, f64::min), values().fold(0.0, f64::max), 1.0);
    let share = |ticks: &[f64], value: f64| (value - ticks[0]) / (ticks[ticks.len() - 1] - ticks[0]);
    let x = |iteration: f64| 64.0 + 670.0 * share(&across, iteration);
    let y = |perplexity: f64| 230.0 - 210.0 * share(&up, perplexity);

    let mut svg = String::from("<svg viewBox=\"0 0 760 280\" role=\"img\" aria-label=\"Perplexity by iteration\">\n");
    for &tick in &up {
        let y = y(tick);
        svg += &format!("<line x1=\"64\" x2=\"734\" y1=\"{y:.1}\" y2=\"{y:.1}\"/>");
        svg += &format!("<text x=\"56\" y=\"{y:.1}\" dy=\"4\" text-anchor=\"end\">{tick}</text>\n");
    }
    for &tick in &across {
        svg += &format!("<text x=\"{:.1}\" y=\"248\" text-anchor=\"middle\">{tick}</text>\n", x(tick));
    }
    let mut points = String::new();
    for &Checkpoint { iteration, perplexity } in curve {
        let (x, y) = (x(iteration.into()), y(perplexity.into()));
        points += &format!("{x:.1},{y:.1} ");
        svg += &format!(
            "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"3\"><title>Iteration {iteration}: {perplexity:.0}</title></circle>\n"
        );
    }
    svg + &format!(
        "<polyline points=\"{points}\"/>\n<text x=\"399\" y=\"269\" text-anchor=\"middle\">Iteration</text></svg>"
    )
}
