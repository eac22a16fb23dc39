//! Greedy clustering of a network, into a set number of classes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Link;
use crate::classes::lists::Lists;

const FREE: u32 = u32::MAX;

/// A link with both its ends, which orders as the stronger comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    /// The bits of positive floats order as their values do.
    weakness: Reverse<u32>,
    ends: [u32; 2],
}

impl Edge {
    fn new(from: u32, link: &Link) -> Self {
        Self { weakness: Reverse(link.strength.to_bits()), ends: [from, link.to] }
    }
}

/// For each word, the centre of its cluster, given only these `edges`. Each edge in turn makes its more frequent word
/// a centre, unless that is taken, and gives it the free words within `depth` links. Other words stand alone.
fn centres(links: &Lists<Link>, edges: &[Edge], depth: usize) -> Vec<u32> {
    let mut centres = vec![FREE; links.len()];
    for &Edge { ends: [a, b], .. } in edges {
        // Words are numbered by falling count.
        let (centre, other) = (a.min(b), a.max(b));
        if centres[centre as usize] != FREE {
            continue;
        }
        let usable = |from: u32| {
            let usable = links[from as usize].iter().filter(move |link| Some(&Edge::new(from, link)) <= edges.last());
            usable.map(|link| link.to)
        };
        centres[centre as usize] = centre;
        let mut reached: Vec<u32> = usable(centre).chain([other]).collect();
        for _ in 0..depth {
            reached.retain(|&word| {
                let is_free = centres[word as usize] == FREE;
                if is_free {
                    centres[word as usize] = centre;
                }
                is_free
            });
            reached = reached.into_iter().flat_map(usable).collect();
        }
    }
    centres.into_iter().zip(0..).map(|(centre, word)| if centre == FREE { word } else { centre }).collect()
}

fn root(parents: &mut [u32], mut word: u32) -> u32 {
    while parents[word as usize] != word {
        parents[word as usize] = parents[parents[word as usize] as usize];
        word = parents[word as usize];
    }
    word
}

/// A class for each word, which occurs `counts` times, of exactly `wanted` classes.
///
/// If greedy clustering gives fewer, the weakest links are left out until it does not. Of its clusters, the `wanted`
/// with most running words stay apart, and the others join them along their strongest links.
pub fn cluster(links: &Lists<Link>, counts: &[u32], wanted: usize, depth: usize) -> Vec<u32> {
    let words = 0..links.len() as u32;
    let mut edges: Vec<Edge> =
        words.clone().flat_map(|word| links[word as usize].iter().map(move |link| Edge::new(word, link))).collect();
    edges.sort_unstable();
    let is_enough = |used: usize| {
        centres(links, &edges[..used], depth).into_iter().zip(0..).filter(|(centre, word)| centre == word).count()
            >= wanted
    };
    let (mut used, mut too_many) = (if is_enough(edges.len()) { edges.len() } else { 0 }, edges.len());
    while used + 1 < too_many {
        let middle = used.midpoint(too_many);
        *(if is_enough(middle) { &mut used } else { &mut too_many }) = middle;
    }
    let mut parents = centres(links, &edges[..used], depth);

    let mut sizes = vec![0; links.len()];
    parents.iter().zip(counts).for_each(|(&centre, count)| sizes[centre as usize] += count);
    let mut largest: Vec<u32> = words.clone().collect();
    largest.sort_by_key(|&centre| Reverse(sizes[centre as usize]));
    let mut stays = vec![false; links.len()];
    largest[..wanted].iter().for_each(|&centre| stays[centre as usize] = true);
    for edge in &edges {
        let [a, b] = edge.ends.map(|end| root(&mut parents, end) as usize);
        let (joining, joined) = if stays[a] { (b, a) } else { (a, b) };
        if joining != joined && !stays[joining] {
            (parents[joining], sizes[joined]) = (joined as u32, sizes[joined] + sizes[joining]);
        }
    }
    // What has no path to any of them goes to the smallest.
    let mut smallest: BinaryHeap<_> = largest[..wanted].iter().map(|&at| Reverse((sizes[at as usize], at))).collect();
    for word in words.clone().map(|word| word as usize) {
        if let Some(mut top) = smallest.peek_mut().filter(|_| parents[word] as usize == word && !stays[word]) {
            (parents[word], top.0.0) = (top.0.1, top.0.0 + sizes[word]);
        }
    }
    words.map(|word| root(&mut parents, word)).collect()
}
