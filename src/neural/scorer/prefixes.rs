//! A transformer's histories: nodes of a prefix tree, each with a slot for its keys and values.
//!
//! Prompts, beam steps and n-best lists are all the same ragged batch of pending nodes, and
//! reordering a beam moves no tensor.

use std::sync::Arc;

use super::rows::{RunRows, in_runs};
use super::slots::Slots;
use super::sources::Sources;
use super::tree::{Node, Tree};
use super::{Histories, NONE, no_alignment};
use crate::backend::{Backend, Buffer, Pool, Queue, Span};
use crate::base::{Error, Result, try_filled, try_reserve};
use crate::lm::{Alignment, Context, StateId};
use crate::neural::transformer::{Buffers, Transformer};
use crate::text::Token;

/// Names the decoder's operations to a back end that replays them.
const DECODER_PROGRAM: u32 = 0;

pub struct Prefixes<B: Backend> {
    network: Arc<Transformer<B>>,
    start: Token,
    tree: Tree,
    sources: Option<Sources>,
    slots: Slots,
    key_pools: Vec<Pool>,
    state_pool: Pool,
    buffers: Buffers,
    /// Each layer's queries to the source, made when an alignment first needs them.
    queries: Vec<Buffer>,
    /// The nodes that the current call evaluates.
    order: Vec<u32>,
    rows: RunRows,
    /// The number of the latest run, counted from one.
    run: u64,
    /// The key lists of the run before it. A beam step copies each parent's list from here, and walks no tree.
    earlier_lists: Vec<u32>,
}

impl<B: Backend> Prefixes<B> {
    /// Every history begins with the token `start`, or in Whisper with the first of its prompt.
    pub fn new(network: Arc<Transformer<B>>, start: Token, queue: &mut B::Queue) -> Self {
        let decoder = &network.decoder;
        let buffers = decoder.buffers(queue);
        let key_pools: Vec<Pool> = (0..decoder.shape.layers).map(|_| queue.key_pool(&decoder.attention)).collect();
        let state_pool = queue.state_pool(decoder.shape.width);
        Self {
            sources: network.encoder.as_ref().map(|encoder| Sources::new(queue, &network, encoder, buffers)),
            slots: Slots::new([&key_pools[..], &[state_pool]].concat()),
            network,
            start,
            tree: Tree::new(),
            key_pools,
            state_pool,
            buffers,
            queries: Vec::new(),
            order: Vec::new(),
            rows: RunRows::default(),
            run: 0,
            earlier_lists: Vec::new(),
        }
    }

    /// Evaluates the pending nodes `order`, which has parents before children.
    fn evaluate_nodes(&mut self, queue: &mut B::Queue, order: &[u32]) -> Result<()> {
        let (nodes, decoder) = (&self.tree.nodes, &self.network.decoder);
        let limit = decoder.shape.positions - 1;
        if let Some(len) = order.iter().map(|&id| nodes[id].position as usize).max().filter(|&len| len > limit) {
            let [len, limit] = [len, limit].map(|count| count + usize::from(self.network.listener.is_some()));
            return Err(Error::invalid(format!("a history has {len} tokens, and this model takes at most {limit}")));
        }
        if let (Some(sources), Some(encoder)) = (&mut self.sources, &self.network.encoder)
            && order.iter().any(|&id| nodes[id].parent == NONE && !sources.is_encoded(nodes[id].source))
        {
            sources.encode(queue, &self.network, encoder)?;
        }
        in_runs(order, queue.row_budget(), |_| 1, |part| self.run(queue, part))
    }

    /// Evaluates `part` in one run, or else leaves it pending.
    fn run(&mut self, queue: &mut B::Queue, part: &[u32]) -> Result<()> {
        self.run += 1;
        std::mem::swap(&mut self.rows.own.slots, &mut self.earlier_lists);
        self.rows.clear();
        self.slots.take::<B>(queue, part.len(), &mut self.rows.slots)?;
        let ran = self.gather(part).and_then(|()| {
            let source_pools = self.sources.as_ref().map_or(&[][..], |sources| &sources.pools);
            queue.run(&self.rows.batch(), Some(DECODER_PROGRAM), &|queue| {
                self.network.decoder.forward(queue, &self.buffers, &self.key_pools, source_pools)?;
                queue.keep(self.buffers.states, self.state_pool)
            })
        });
        ran.inspect_err(|_| {
            part.iter().for_each(|&id| self.tree.nodes[id].slot = NONE);
            self.slots.give_back(&self.rows.slots);
        })
    }

    /// Gives each node of `part` its slot, and lists the keys that it attends to.
    fn gather(&mut self, part: &[u32]) -> Result<()> {
        let (nodes, rows) = (&mut self.tree.nodes, &mut self.rows);
        let lists = &mut rows.own.slots;
        for (row, (&id, &slot)) in part.iter().zip(&rows.slots).enumerate() {
            let Node { parent, token, position, source, .. } = nodes[id];
            let ancestors = position as usize;
            if lists.len() + ancestors >= i32::MAX as usize {
                return Err(Error::out_of_memory(usize::MAX));
            }
            try_reserve(lists, ancestors + 1)?;
            // A row that follows its parent only lengthens the parent's list.
            if parent != NONE && (row == 0 || part[row - 1] != parent) {
                let (run, start) = nodes[parent].listed;
                let listed = start as usize..start as usize + ancestors;
                match self.run - run {
                    0 => lists.extend_from_within(listed),
                    1 => lists.extend_from_slice(&self.earlier_lists[listed]),
                    _ => {
                        let (first, mut above) = (lists.len(), parent);
                        while above != NONE {
                            lists.push(nodes[above].slot);
                            above = nodes[above].parent;
                        }
                        lists[first..].reverse();
                    }
                }
            }
            let start = (lists.len() - ancestors) as u32;
            lists.push(slot);
            (nodes[id].slot, nodes[id].listed) = (slot, (self.run, start));
            rows.own.spans.push(Span { start, len: position + 1 });
            rows.tokens.push(token);
            rows.positions.push(position);
            if let Some(sources) = &mut self.sources {
                sources.list(source, self.run, &mut rows.source);
            }
        }
        Ok(())
    }
}

/// Fills `rows`, but for their slots, with the evaluated `states` of one path, whose source has the slots `source`.
fn path_rows(tree: &Tree, states: &[StateId], source: &[u32], rows: &mut RunRows) -> Result<()> {
    let above = |&id: &u32| Some(tree.nodes[id].parent).filter(|&parent| parent != NONE);
    let mut path: Vec<u32> = std::iter::successors(states.last().map(|state| state.0), above).collect();
    path.reverse();
    rows.own.slots.extend(path.iter().map(|&id| tree.nodes[id].slot));
    rows.source.slots.extend_from_slice(source);
    for &state in states {
        let &Node { token, position, .. } = tree.node(state)?;
        if path.get(position as usize) != Some(&state.0) || rows.positions.last() >= Some(&position) {
            return Err(Error::invalid("the states to be aligned must lie in order along one path"));
        }
        rows.tokens.push(token);
        rows.positions.push(position);
        rows.own.spans.push(Span { start: 0, len: position + 1 });
        rows.source.spans.push(Span { start: 0, len: source.len() as u32 });
    }
    Ok(())
}

impl<B: Backend> Histories<B> for Prefixes<B> {
    fn start<'a>(&mut self, context: &Context<'a>) -> Result<(StateId, &'a [Token])> {
        let (Some(sources), Some(encoder)) = (&mut self.sources, &self.network.encoder) else {
            return Ok((self.tree.root(NONE, self.start)?.0, context.prompt));
        };
        let listener = self.network.listener.as_ref();
        if let (Some(listener), None) = (listener, context.source_of) {
            listener.check(context.frames)?;
        }
        let (first, rest) = match (listener, context.prompt) {
            (None, prompt) => (self.start, prompt),
            (Some(_), [first, rest @ ..]) => (*first, rest),
            (Some(_), []) => return Err(Error::invalid("Whisper's prompt is its whole prefix, and cannot be empty")),
        };
        let source = match (context.source_of, listener) {
            (Some(state), _) => self.tree.node(state)?.source,
            (None, Some(_)) => sources.window(context.frames)?,
            (None, None) => sources.id(encoder, context.source)?,
        };
        sources.hold(source);
        let root = self.tree.root(source, first);
        if !matches!(root, Ok((_, true))) {
            sources.release(source);
        }
        Ok((root?.0, rest))
    }

    #[inline]
    fn advance(&mut self, from: StateId, token: Token) -> Result<StateId> {
        self.tree.child(from, token)
    }

    fn pool(&self) -> Pool {
        self.state_pool
    }

    fn evaluate(&mut self, queue: &mut B::Queue, states: &[StateId], slots: &mut Vec<u32>) -> Result<()> {
        let mut order = std::mem::take(&mut self.order);
        let evaluated = self.tree.pending(states, &mut order).and_then(|()| self.evaluate_nodes(queue, &order));
        self.order = order;
        evaluated?;
        slots.extend(states.iter().map(|state| self.tree.nodes[state.0].slot));
        Ok(())
    }

    fn align(&mut self, queue: &mut B::Queue, states: &[StateId]) -> Result<Alignment> {
        let (Some(listener), Some(encoder), Some(sources)) =
            (&self.network.listener, &self.network.encoder, &self.sources)
        else {
            return Err(no_alignment());
        };
        let (decoder, heads, frames) = (&self.network.decoder, &listener.alignment_heads, encoder.shape.positions);
        let mut alignment = Alignment { heads: heads.len(), frames, weights: Vec::new() };
        let Some(&last) = states.last() else { return Ok(alignment) };
        alignment.weights = try_filled(0.0, heads.len() * states.len() * frames)?;
        let (rows, keys) = (&mut RunRows::default(), sources.slots(self.tree.node(last)?.source));
        path_rows(&self.tree, states, keys, rows)?;
        while self.queries.len() < decoder.shape.layers {
            self.queries.push(queue.buffer(decoder.shape.query_width()));
        }
        // The rows run once more for their queries. What they store goes to spare slots, so that no state changes.
        self.slots.take::<B>(queue, states.len(), &mut rows.slots)?;
        let ran = queue.run(&rows.batch(), None, &|queue| {
            decoder.forward_keeping(queue, &self.buffers, &self.key_pools, &sources.pools, &self.queries)
        });
        self.slots.give_back(&rows.slots);
        ran?;
        for (&[layer, head], out) in heads.iter().zip(alignment.weights.chunks_exact_mut(states.len() * frames)) {
            queue.attention_weights(
                self.queries[layer],
                &decoder.cross_attention,
                head,
                sources.pools[layer],
                keys,
                out,
            )?;
        }
        Ok(alignment)
    }

    fn retain(&mut self, live: &[StateId]) -> Result<()> {
        self.tree.retain(live, |node| {
            if node.slot != NONE {
                self.slots.give_back(&[node.slot]);
            }
            if let (NONE, Some(sources)) = (node.parent, &mut self.sources) {
                sources.release(node.source);
            }
        })
    }
}
