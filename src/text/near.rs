//! Levenshtein distance, and an index that finds the words within a few edits of another.

/// The most edits that leave two strings, of which the longer has `longer` characters, `similarity` alike.
/// Similarity is one less the edits for each character of the longer.
#[cfg(feature = "corpus")]
pub(crate) fn most_edits(longer: usize, similarity: f64) -> usize {
    ((1.0 - similarity) * longer as f64 + 1e-9) as usize
}

/// The fewest insertions, deletions and substitutions that turn `a` into `b`, if those are at most `most`.
/// It takes time in proportion to their length times `most`, and stops early where they are far apart.
pub fn edits_within(a: &[char], b: &[char], most: usize) -> Option<usize> {
    if a.len().abs_diff(b.len()) > most {
        return None;
    }
    let mut row: Vec<usize> = (0..=b.len()).collect();
    for (done, letter) in a.iter().enumerate() {
        // Cells outside the band hold more than `most`, and may hold anything that does.
        let (first, last) = (done.saturating_sub(most), b.len().min(done + most + 1));
        let mut diagonal = std::mem::replace(&mut row[first], done + 1);
        let mut least = row[first];
        for at in first..last {
            let edits = (diagonal + usize::from(*letter != b[at])).min(row[at].min(row[at + 1]) + 1);
            diagonal = std::mem::replace(&mut row[at + 1], edits);
            least = least.min(edits);
        }
        if least > most {
            return None;
        }
    }
    Some(row[b.len()]).filter(|&edits| edits <= most)
}

#[derive(Clone, Copy)]
struct Node {
    letter: char,
    depth: u8,
    /// The first node that is not below this one.
    beyond: u32,
    word: Option<u32>,
}

/// A word that was found.
#[derive(Clone, Copy, Debug)]
pub struct Neighbour {
    /// Its position in the list that was indexed.
    pub word: u32,
    /// Its characters.
    pub length: usize,
    /// Its distance.
    pub edits: usize,
}

/// Words in a trie, which a search leaves wherever a prefix is already too far off.
pub struct NearWords {
    /// Depth first.
    nodes: Vec<Node>,
}

impl NearWords {
    /// A word of more characters than this is near nothing.
    pub const LONGEST: usize = 100;

    /// Indexes distinct `words`.
    pub fn new<'a>(words: impl Iterator<Item = &'a str>) -> Self {
        let mut sorted: Vec<_> = words.zip(0..).filter(|(word, _)| word.chars().count() <= Self::LONGEST).collect();
        sorted.sort_unstable();
        let (mut nodes, mut path) = (Vec::<Node>::new(), Vec::<usize>::new());
        for (word, number) in sorted.into_iter().chain([("", 0)]) {
            let shared = word.chars().zip(&path).take_while(|&(letter, &node)| nodes[node].letter == letter).count();
            let beyond = nodes.len() as u32;
            path.drain(shared..).for_each(|node| nodes[node].beyond = beyond);
            for letter in word.chars().skip(shared) {
                path.push(nodes.len());
                nodes.push(Node { letter, depth: path.len() as u8, beyond: 0, word: None });
            }
            path.last().into_iter().for_each(|&node| nodes[node].word = Some(number));
        }
        Self { nodes }
    }

    /// The words within `most` edits of `word`, in the order of their spellings.
    pub fn within<'a>(&'a self, word: &'a [char], most: usize) -> impl Iterator<Item = Neighbour> + 'a {
        let nodes = if word.len() <= Self::LONGEST { &self.nodes[..] } else { &[] };
        // Wu and Manber's sets: for each depth and each number of edits, bit `j` says whether so many turn the path into
        // the word's first `j` letters.
        let (length, width) = (word.len().min(Self::LONGEST), most.min(Self::LONGEST) + 1);
        let (whole, mut places) = (1_u128 << length, [0_u128; 256]);
        (1..=length).zip(word).for_each(|(at, &letter)| places[usize::from(letter as u8)] |= 1 << at);
        let is_narrow = word.iter().all(|&letter| u32::from(letter) < 256);
        let (mut sets, mut at): (Vec<u128>, _) = ((0..width).map(|edits| (2 << edits) - 1).collect(), 0);
        std::iter::from_fn(move || {
            while let Some(node) = nodes.get(at) {
                let (depth, mut same) = (usize::from(node.depth), places[usize::from(node.letter as u8)]);
                if same != 0 && !(is_narrow && u32::from(node.letter) < 256) {
                    same = (1..=length).zip(word).map(|(at, &letter)| u128::from(letter == node.letter) << at).sum();
                }
                sets.resize(sets.len().max((depth + 1) * width), 0);
                let (above, row) = sets[(depth - 1) * width..][..2 * width].split_at_mut(width);
                let mut by_one_more = 0;
                for (set, &above) in row.iter_mut().zip(&*above) {
                    *set = (above << 1 & same) | by_one_more;
                    by_one_more = above | (above | *set) << 1;
                }
                at = if row[width - 1] & (2 * whole - 1) == 0 { node.beyond as usize } else { at + 1 };
                if let Some(word) = node.word.filter(|_| row[width - 1] & whole != 0) {
                    let edits = row.iter().take_while(|&&set| set & whole == 0).count();
                    return Some(Neighbour { word, length: depth, edits });
                }
            }
            None
        })
    }
}
