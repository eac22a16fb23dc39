//! The part of a network round one word, as SVG and as DOT.

use foldhash::HashMap;

use super::Network;
use super::layout::{Point, Spring, lay_out};
use crate::base::{Monitor, Result};
use crate::classes::text::find;
use crate::text::{escaped, is_unspaced};

/// The most words in a graph.
const MOST_WORDS: usize = 200;
/// In pixels, as are the rest.
const LETTER_WIDTH: f64 = 8.5;
const BOX_HEIGHT: f64 = 26.0;
const MARGIN: f64 = 20.0;
const CAPTION_HEIGHT: f64 = 30.0;
/// The lengths of the strongest link and of the weakest.
const LENGTHS: (f64, f64) = (75.0, 150.0);
/// The fills of the centre, its neighbours, and those further out.
const FILLS: [&str; 3] = ["#f6c453", "#cfe3f7", "#f2f4f7"];

struct Node {
    word: String,
    /// The links between it and the centre.
    depth: usize,
}

/// Words, the centre first, and the links among them.
pub struct Graph {
    nodes: Vec<Node>,
    /// Both ends, and the strength: the greater, where each word links to the other.
    edges: Vec<([usize; 2], f32)>,
}

impl Network {
    /// The words within `depth` links of `word`, by the strongest `neighbours` of each word's links.
    pub fn around(&self, word: &str, depth: usize, neighbours: usize, monitor: &Monitor) -> Result<Graph> {
        let links = |word: usize| self.links[word].iter().take(neighbours);
        let mut reached = vec![(find(&self.words, word).map_err(|error| error.at("in the links"))?, 0)];
        let (mut places, mut next): (HashMap<_, _>, _) = ([(reached[0].0, 0)].into_iter().collect(), 0);
        while let Some(&(from, steps)) = reached.get(next).filter(|at| at.1 < depth && reached.len() <= MOST_WORDS) {
            for to in links(from).map(|link| link.to as usize) {
                places.entry(to).or_insert_with(|| {
                    reached.push((to, steps + 1));
                    reached.len() - 1
                });
            }
            next += 1;
        }
        if reached.len() > MOST_WORDS {
            monitor.note(format_args!("only the nearest {MOST_WORDS} words are drawn"));
            reached.truncate(MOST_WORDS);
        }
        let mut edges = Vec::new();
        for (from, &(word, _)) in reached.iter().enumerate() {
            let ends = links(word).filter_map(|link| Some((*places.get(&(link.to as usize))?, link.strength)));
            let ends = ends.filter(|&(to, _)| to < reached.len() && to != from);
            edges.extend(ends.map(|(to, strength)| ([from.min(to), from.max(to)], strength)));
        }
        edges.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        edges.dedup_by_key(|edge| edge.0);
        let nodes = reached.into_iter().map(|(word, depth)| Node { word: self.words[word].clone(), depth }).collect();
        Ok(Graph { nodes, edges })
    }
}

impl Node {
    fn fill(&self) -> &'static str {
        FILLS[self.depth.min(FILLS.len() - 1)]
    }

    fn width(&self) -> f64 {
        let width = |letter: char| match letter {
            _ if is_unspaced(letter) || letter >= '\u{1100}' => 1.7,
            _ if letter.is_uppercase() || "mw".contains(letter) => 1.35,
            _ => 1.0,
        };
        16.0 + LETTER_WIDTH * self.word.chars().map(width).sum::<f64>()
    }
}

impl Graph {
    /// For each edge, where its logarithm lies between the weakest's, 0, and the strongest's, 1.
    fn closeness(&self) -> Vec<f64> {
        let logs = || self.edges.iter().map(|edge| f64::from(edge.1).ln());
        let (least, most) = (logs().fold(f64::MAX, f64::min), logs().fold(f64::MIN, f64::max));
        logs().map(|log| if most > least { (log - least) / (most - least) } else { 0.5 }).collect()
    }

    /// The graph for Graphviz.
    pub fn dot(&self) -> String {
        let mut dot = String::from(
            "graph words {\n  layout=neato;\n  overlap=false;\n  node [shape=box, style=\"rounded,filled\"];\n",
        );
        for (number, node) in self.nodes.iter().enumerate() {
            // Graphviz reads entities and backslashes in labels.
            let label = escaped(&node.word).replace('\\', "\\\\");
            dot += &format!("  n{number} [label=\"{label}\", fillcolor=\"{}\"];\n", node.fill());
        }
        for (([a, b], strength), closeness) in self.edges.iter().zip(self.closeness()) {
            let (len, width) = (2.0 - closeness, 0.7 + 2.3 * closeness);
            dot += &format!("  n{a} -- n{b} [len={len:.2}, penwidth={width:.1}, tooltip=\"{strength:.2e}\"];\n");
        }
        dot + "}\n"
    }

    /// The graph as a picture, in which stronger links are shorter and thicker.
    pub fn svg(&self) -> String {
        let (closeness, widths) = (self.closeness(), self.nodes.iter().map(Node::width).collect::<Vec<_>>());
        let spring = |(&(ends, _), closeness): (&([usize; 2], f32), &f64)| Spring {
            ends,
            length: LENGTHS.1 + (LENGTHS.0 - LENGTHS.1) * closeness,
        };
        let points = lay_out(&widths, BOX_HEIGHT, &self.edges.iter().zip(&closeness).map(spring).collect::<Vec<_>>());
        let reach = |side: fn(&Point, f64) -> f64| {
            points.iter().zip(&widths).map(|(point, width)| side(point, width / 2.0)).fold(f64::MIN, f64::max) + MARGIN
        };
        let (left, top) = (-reach(|at, half| half - at[0]), -reach(|at, _| BOX_HEIGHT / 2.0 - at[1]));
        let width = (reach(|at, half| at[0] + half) - left).max(440.0);
        let height = reach(|at, _| at[1] + BOX_HEIGHT / 2.0) - top + CAPTION_HEIGHT;
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" \
             viewBox=\"{left:.0} {top:.0} {width:.0} {height:.0}\" font-family=\"sans-serif\" font-size=\"14\">\n\
             <title>The words round {}</title>\n\
             <rect x=\"{left:.0}\" y=\"{top:.0}\" width=\"100%\" height=\"100%\" fill=\"white\"/>\n",
            escaped(&self.nodes[0].word)
        );
        for ((ends, strength), closeness) in self.edges.iter().zip(closeness) {
            let ([[x1, y1], [x2, y2]], [a, b]) =
                (ends.map(|end| points[end]), ends.map(|end| escaped(&self.nodes[end].word)));
            svg += &format!(
                "<line x1=\"{x1:.1}\" y1=\"{y1:.1}\" x2=\"{x2:.1}\" y2=\"{y2:.1}\" stroke=\"#8895a5\" \
                 stroke-width=\"{:.1}\"><title>{a}, {b}: {strength:.2e}</title></line>\n",
                0.7 + 2.3 * closeness
            );
        }
        for ((node, [x, y]), width) in self.nodes.iter().zip(points).zip(widths) {
            svg += &format!(
                "<rect x=\"{:.1}\" y=\"{:.1}\" width=\"{width:.1}\" height=\"{BOX_HEIGHT}\" rx=\"8\" fill=\"{}\" \
                 stroke=\"#55606e\"/><text x=\"{x:.1}\" y=\"{y:.1}\" dy=\"5\" text-anchor=\"middle\">{}</text>\n",
                x - width / 2.0,
                y - BOX_HEIGHT / 2.0,
                node.fill(),
                escaped(&node.word)
            );
        }
        svg + &format!(
            "<text x=\"{:.0}\" y=\"{:.0}\" font-size=\"12\" fill=\"#55606e\">Stronger links are shorter and thicker. \
             The centre's own lead to blue.</text>\n</svg>\n",
            left + MARGIN,
            top + height - 14.0
        )
    }
}
