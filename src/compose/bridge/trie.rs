//! A byte trie in one array, built by sorting, with a list of values at each node.

use crate::base::{Result, try_reserve};

pub const ROOT: u32 = 0;

/// A node's children lie side by side, somewhere after it.
#[derive(Clone, Copy, Default)]
struct Node {
    first_child: u32,
    first_value: u32,
    look_ahead: f32,
    values: u16,
    /// Keys are UTF-8, which never uses all 256 bytes.
    children: u8,
    label: u8,
}

pub struct Trie {
    nodes: Vec<Node>,
    values: Vec<u32>,
}

/// The keys of a trie that is yet to be built.
#[derive(Default)]
pub struct Keys {
    text: Vec<u8>,
    keys: Vec<Key>,
}

struct Key {
    /// The first eight bytes, which settle most comparisons.
    lead: u64,
    start: usize,
    len: u32,
    value: u32,
}

impl Keys {
    pub fn push(&mut self, key: impl Iterator<Item = u8>, value: u32) {
        let start = self.text.len();
        self.text.extend(key);
        let key = &self.text[start..];
        let lead = key.iter().zip((0..8).rev()).fold(0, |lead, (&byte, place)| lead | u64::from(byte) << (8 * place));
        self.keys.push(Key { lead, start, len: key.len() as u32, value });
    }

    /// All keys, end to end.
    pub fn text(&self) -> &[u8] {
        &self.text
    }
}

impl Trie {
    /// The values of equal keys are listed in ascending order.
    pub fn new(Keys { text, mut keys }: Keys) -> Result<Self> {
        let bytes = |key: &Key| &text[key.start..][..key.len as usize];
        keys.sort_unstable_by(|a, b| a.lead.cmp(&b.lead).then_with(|| (bytes(a), a.value).cmp(&(bytes(b), b.value))));
        let byte = |key: &Key, at: usize| if at < 8 { (key.lead >> (56 - 8 * at)) as u8 } else { bytes(key)[at] };
        let mut nodes = vec![Node::default()];
        let mut unbuilt = vec![(0, 0, 0..keys.len())];
        while let Some((node, depth, range)) = unbuilt.pop() {
            try_reserve(&mut nodes, 256)?;
            let ended = keys[range.clone()].iter().take_while(|key| key.len as usize == depth).count();
            let (first_child, mut start) = (nodes.len(), range.start + ended);
            for run in keys[start..range.end].chunk_by(|a, b| byte(a, depth) == byte(b, depth)) {
                unbuilt.push((nodes.len(), depth + 1, start..start + run.len()));
                nodes.push(Node { label: byte(&run[0], depth), ..Node::default() });
                start += run.len();
            }
            nodes[node] = Node {
                first_child: first_child as u32,
                first_value: range.start as u32,
                values: ended.try_into().unwrap_or(u16::MAX),
                children: (nodes.len() - first_child) as u8,
                ..nodes[node]
            };
        }
        Ok(Self { nodes, values: keys.iter().map(|key| key.value).collect() })
    }

    /// Gives each node the logarithm of the summed `probability` of the values at and below it.
    pub fn sum_up(&mut self, probability: impl Fn(u32) -> f32) {
        for node in (0..self.nodes.len() as u32).rev() {
            let own: f32 = self.values(node).iter().map(|&value| probability(value)).sum();
            let below: f32 = self.children(node).map(|(_, child)| self.look_ahead(child)).sum();
            self.nodes[node as usize].look_ahead = own + below;
        }
        self.nodes.iter_mut().for_each(|node| node.look_ahead = node.look_ahead.ln());
    }

    /// For each node, what comes of giving `push` the bytes that lead to it.
    pub fn along_paths<T: Copy + Default>(&self, push: impl Fn(&mut T, u8)) -> Vec<T> {
        let mut all = vec![T::default(); self.nodes.len()];
        for node in 0..self.nodes.len() {
            for (label, child) in self.children(node as u32) {
                all[child as usize] = all[node];
                push(&mut all[child as usize], label);
            }
        }
        all
    }

    #[inline]
    pub fn look_ahead(&self, node: u32) -> f32 {
        self.nodes[node as usize].look_ahead
    }

    #[inline]
    pub fn values(&self, node: u32) -> &[u32] {
        let node = &self.nodes[node as usize];
        &self.values[node.first_value as usize..][..node.values.into()]
    }

    /// The label and number of each child.
    #[inline]
    pub fn children(&self, node: u32) -> impl Iterator<Item = (u8, u32)> {
        let Node { first_child, children, .. } = self.nodes[node as usize];
        self.nodes[first_child as usize..][..children.into()].iter().map(|child| child.label).zip(first_child..)
    }

    #[inline]
    pub fn child(&self, node: u32, byte: u8) -> Option<u32> {
        self.children(node).find(|&(label, _)| label == byte).map(|(_, child)| child)
    }
}
