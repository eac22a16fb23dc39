//! A translator's source sentences: each is encoded once, and kept as the keys that the decoder attends to.

use std::sync::Arc;

use foldhash::HashMap;

use super::rows::{KeyLists, RunRows, in_runs};
use super::slots::Slots;
use crate::backend::{Backend, Pool, Queue, Span};
use crate::base::{Error, Result};
use crate::lm::check_batch;
use crate::neural::transformer::{Buffers, Stack};
use crate::text::Token;

#[derive(Default)]
struct Source {
    tokens: Arc<[Token]>,
    /// One for each token, once the source is encoded.
    slots: Vec<u32>,
    /// The last decoder run that listed the slots, and where.
    listed: (u64, u32),
}

pub struct Sources {
    sources: Vec<Source>,
    ids: HashMap<Arc<[Token]>, u32>,
    unused: Vec<u32>,
    slots: Slots,
    /// The keys and values for each of the decoder's layers.
    pub pools: Vec<Pool>,
    /// One pool, named once for each of the encoder's layers: a layer's keys are spent when it ends.
    encoder_pools: Vec<Pool>,
    encoder_buffers: Buffers,
    decoder_buffers: Buffers,
    /// The sources that may not be encoded yet, with their lengths.
    pending: Vec<(u32, usize)>,
    rows: RunRows,
}

impl Sources {
    pub fn new<B: Backend>(queue: &mut B::Queue, encoder: &Stack<B>, decoder: &Stack<B>, buffers: Buffers) -> Self {
        let pools: Vec<Pool> = (0..decoder.shape.layers).map(|_| queue.key_pool(&decoder.cross_attention)).collect();
        let mut all = pools.clone();
        // The encoder can work in the very slots that its result will fill.
        let (encoder_buffers, scratch) = if encoder.can_share_memory(decoder) {
            (buffers, pools[0])
        } else {
            all.push(queue.key_pool(&encoder.attention));
            (encoder.buffers(queue), all[pools.len()])
        };
        Self {
            sources: Vec::new(),
            ids: HashMap::default(),
            unused: Vec::new(),
            slots: Slots::new(all),
            pools,
            encoder_pools: vec![scratch; encoder.shape.layers],
            encoder_buffers,
            decoder_buffers: buffers,
            pending: Vec::new(),
            rows: RunRows::default(),
        }
    }

    /// The id of a source, which is new only if no equal one is held.
    pub fn id<B: Backend>(&mut self, encoder: &Stack<B>, tokens: &[Token]) -> Result<u32> {
        if let Some(&id) = self.ids.get(tokens) {
            return Ok(id);
        }
        let (len, limit) = (tokens.len(), encoder.shape.positions);
        if len == 0 {
            return Err(Error::invalid("this model is a translator, so it needs a source sentence to score against"));
        }
        if len > limit {
            return Err(Error::invalid(format!("the source has {len} tokens, and this model takes at most {limit}")));
        }
        check_batch(0, &[], tokens, encoder.shape.vocabulary)?;
        let id = self.unused.pop().unwrap_or_else(|| {
            self.sources.push(Source::default());
            self.sources.len() as u32 - 1
        });
        self.sources[id as usize].tokens = tokens.into();
        self.ids.insert(Arc::clone(&self.sources[id as usize].tokens), id);
        Ok(id)
    }

    pub fn remove(&mut self, id: u32) {
        let source = &mut self.sources[id as usize];
        self.ids.remove(&std::mem::take(&mut source.tokens));
        self.slots.give_back(&source.slots);
        source.slots.clear();
        self.unused.push(id);
    }

    pub fn is_encoded(&self, id: u32) -> bool {
        !self.sources[id as usize].slots.is_empty()
    }

    /// Encodes every source that has been started, in as few runs as the queue allows.
    pub fn encode<B: Backend>(&mut self, queue: &mut B::Queue, encoder: &Stack<B>, decoder: &Stack<B>) -> Result<()> {
        let Self { sources, slots, pools, encoder_pools, encoder_buffers, decoder_buffers, pending, rows, .. } = self;
        pending.clear();
        let waiting = (0..).zip(&*sources).filter(|(_, source)| source.slots.len() < source.tokens.len());
        pending.extend(waiting.map(|(id, source)| (id, source.tokens.len())));
        let (budget, length) = (queue.row_budget(), |&(_, len): &(u32, usize)| len);
        in_runs(pending, budget, length, |part| {
            rows.clear();
            for &(id, len) in part {
                let span = Span { start: rows.tokens.len() as u32, len: len as u32 };
                rows.tokens.extend_from_slice(&sources[id as usize].tokens);
                rows.positions.extend(0..span.len);
                rows.own.spans.extend(std::iter::repeat_n(span, len));
            }
            slots.take::<B>(queue, rows.tokens.len(), &mut rows.slots)?;
            rows.own.slots.extend_from_slice(&rows.slots);
            let ran = queue.run(&rows.batch(), None, &|queue| {
                encoder.forward(queue, encoder_buffers, encoder_pools, &[])?;
                decoder.store_source(queue, encoder_buffers.states, decoder_buffers, pools)
            });
            ran.inspect_err(|_| slots.give_back(&rows.slots))?;
            let mut taken = rows.slots.iter();
            part.iter().for_each(|&(id, len)| sources[id as usize].slots.extend(taken.by_ref().take(len)));
            Ok(())
        })
    }

    /// Adds a row that attends to source `id` to `lists`. The rows of one `run` share each source's list.
    #[inline]
    pub fn list(&mut self, id: u32, run: u64, lists: &mut KeyLists) {
        let source = &mut self.sources[id as usize];
        if source.listed.0 != run {
            source.listed = (run, lists.slots.len() as u32);
            lists.slots.extend_from_slice(&source.slots);
        }
        lists.spans.push(Span { start: source.listed.1, len: source.slots.len() as u32 });
    }
}
