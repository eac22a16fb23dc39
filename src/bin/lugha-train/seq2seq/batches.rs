//! Batches of examples.
//!
//! A batch is a few groups, each of examples that are about equally long, packed end to end. So there is little
//! padding, and a step still sees short and long sentences together. Only attention takes the groups apart.

use fastrand::Rng;
use lugha::Result;
use tch::{Device, Tensor};

use super::{Examples, Source};
use crate::fit::deal;
use crate::torch;

/// About how many groups a batch has.
const GROUPS: usize = 6;
/// Targets count as equally long if they are within this factor.
const ALIKE: f64 = 1.1;

/// The indices of some examples.
pub type Group = Vec<usize>;

/// The rows of an example in the encoder and in the decoder.
fn lengths(examples: &impl Examples, index: usize) -> [usize; 2] {
    [examples.source_len(index), examples.prompt().len() + examples.target(index).len() - 1]
}

/// What an example counts for in a batch: its longer side.
pub fn size(examples: &impl Examples, index: usize) -> usize {
    let [source, target] = lengths(examples, index);
    source.max(target)
}

/// All `examples` in batches of about `tokens`, padding included, and each batch in its parts.
pub fn epoch<E: Examples>(examples: &E, tokens: usize, random: &mut Rng) -> Vec<Vec<Vec<Group>>> {
    let mut order = Vec::from_iter(0..examples.len());
    random.shuffle(&mut order);
    order.sort_by_cached_key(|&index| {
        let [source, target] = lengths(examples, index);
        let band = (target as f64).log(ALIKE) as usize;
        // Sources grow in one band and shrink in the next, so that a group may span the two.
        (band, if band.is_multiple_of(2) { source } else { !source }, target)
    });
    let mut groups: Vec<(Group, usize)> = Vec::new();
    for index in order {
        let size = size(examples, index);
        match groups.last_mut() {
            Some((group, longest)) if !E::ARE_LARGE && (group.len() + 1) * size.max(*longest) <= tokens / GROUPS => {
                group.push(index);
                *longest = size.max(*longest);
            }
            _ => groups.push((vec![index], size)),
        }
    }
    let into_parts = |batch: Vec<(Group, usize)>| {
        let groups = batch.into_iter().map(|(group, _)| group);
        if E::ARE_LARGE { groups.map(|group| vec![group]).collect() } else { vec![groups.collect()] }
    };
    deal(groups, |(group, longest)| group.len() * longest, tokens, random).into_iter().map(into_parts).collect()
}

/// The shape of a group.
pub struct Block {
    pub count: i64,
    /// The rows of each example in the encoder and in the decoder, padding included.
    pub lengths: [i64; 2],
    /// `[count, 1, 1, source rows]`, to be added to attention scores: minus infinity at padding, if there is any.
    pub padding: Option<Tensor>,
}

/// Groups as tensors.
pub struct Inputs {
    pub blocks: Vec<Block>,
    /// Tokens, or `[recordings, frames, mel bins]`.
    pub source: Tensor,
    /// The tokens that the decoder is given.
    pub target: Tensor,
    /// Those of the decoder's rows that predict a token.
    pub rows: Tensor,
    /// The tokens that they are to predict.
    pub labels: Tensor,
}

impl Inputs {
    pub fn new(
        examples: &impl Examples,
        groups: &[Group],
        mut random: Option<&mut Rng>,
        device: Device,
    ) -> Result<Self> {
        let (mut blocks, mut frames, prompt) = (Vec::new(), Vec::new(), examples.prompt());
        let [mut source, mut target, mut rows, mut labels] = [const { Vec::new() }; 4];
        for group in groups {
            let longest =
                [0, 1].map(|side| group.iter().map(|&index| lengths(examples, index)[side]).max().unwrap_or(0));
            let mut padding = Vec::new();
            for &index in group {
                match examples.source(index, random.as_deref_mut())? {
                    Source::Frames(own) => frames.push(own),
                    Source::Tokens(own) => {
                        source.extend((0..longest[0]).map(|at| own.get(at).copied().unwrap_or(0)));
                        padding.extend((0..longest[0]).map(|at| if at < own.len() { 0.0 } else { f32::NEG_INFINITY }));
                    }
                }
                let (own, first) = (examples.target(index), (target.len() + prompt.len() - 1) as u32);
                rows.extend(first..first + own.len() as u32);
                labels.extend(own);
                // No row sees those after it, so padding may be anything.
                target.extend(prompt.iter().chain(own).copied().cycle().take(longest[1]));
            }
            let (count, lengths) = (group.len() as i64, longest.map(|len| len as i64));
            let is_padded = padding.contains(&f32::NEG_INFINITY);
            let padding = is_padded.then(|| Tensor::from_slice(&padding).view([count, 1, 1, -1]).to(device));
            blocks.push(Block { count, lengths, padding });
        }
        let [source, target, rows, labels] = [source, target, rows, labels].map(|all| torch::indices(all, device));
        let source = if frames.is_empty() { source } else { Tensor::stack(&frames, 0).to(device) };
        Ok(Self { blocks, source, target, rows, labels })
    }
}
