//! A translator's sentences or Whisper's windows: each is encoded once, and kept as the keys that the decoder attends to.

use std::sync::Arc;

use foldhash::HashMap;

use super::rows::{KeyLists, RunRows, in_runs};
use super::slots::Slots;
use crate::backend::{Backend, Buffer, Pool, Queue, Span};
use crate::base::{Error, Result, try_reserve};
use crate::lm::check_batch;
use crate::neural::transformer::{Buffers, Stack, Transformer};
use crate::text::Token;

#[derive(Default)]
struct Source {
    tokens: Arc<[Token]>,
    /// Whisper's window, until it is encoded.
    frames: Vec<f32>,
    /// How many histories start from it.
    roots: usize,
    /// One for each position, once the source is encoded.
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
    listener_buffers: Option<[Buffer; 2]>,
    /// The sources that may not be encoded yet, with their lengths.
    pending: Vec<(u32, usize)>,
    rows: RunRows,
}

impl Sources {
    pub fn new<B: Backend>(
        queue: &mut B::Queue,
        network: &Transformer<B>,
        encoder: &Stack<B>,
        buffers: Buffers,
    ) -> Self {
        let decoder = &network.decoder;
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
            listener_buffers: network.listener.as_ref().map(|listener| listener.buffers(queue)),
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
        let id = self.fresh();
        self.sources[id as usize].tokens = tokens.into();
        self.ids.insert(Arc::clone(&self.sources[id as usize].tokens), id);
        Ok(id)
    }

    /// The id of a new source with a window of Whisper's, which comes checked.
    pub fn window(&mut self, frames: &[f32]) -> Result<u32> {
        let mut copy = Vec::new();
        try_reserve(&mut copy, frames.len())?;
        copy.extend_from_slice(frames);
        let id = self.fresh();
        self.sources[id as usize].frames = copy;
        Ok(id)
    }

    fn fresh(&mut self) -> u32 {
        self.unused.pop().unwrap_or_else(|| {
            self.sources.push(Source::default());
            self.sources.len() as u32 - 1
        })
    }

    /// Notes one more history that starts from a source.
    pub fn hold(&mut self, id: u32) {
        self.sources[id as usize].roots += 1;
    }

    /// Undoes [`Self::hold`]. A source goes with its last history.
    pub fn release(&mut self, id: u32) {
        let source = &mut self.sources[id as usize];
        source.roots -= 1;
        if source.roots > 0 {
            return;
        }
        source.frames = Vec::new();
        self.ids.remove(&std::mem::take(&mut source.tokens));
        self.slots.give_back(&source.slots);
        source.slots.clear();
        self.unused.push(id);
    }

    pub fn is_encoded(&self, id: u32) -> bool {
        !self.sources[id as usize].slots.is_empty()
    }

    /// The slots of an encoded source.
    pub fn slots(&self, id: u32) -> &[u32] {
        &self.sources[id as usize].slots
    }

    /// Encodes every source that has been started, in as few runs as the queue allows.
    pub fn encode<B: Backend>(
        &mut self,
        queue: &mut B::Queue,
        network: &Transformer<B>,
        encoder: &Stack<B>,
    ) -> Result<()> {
        let Self { sources, slots, pools, encoder_pools, encoder_buffers, decoder_buffers, pending, rows, .. } = self;
        let listener = network.listener.as_ref().zip(self.listener_buffers);
        pending.clear();
        let waiting = (0..).zip(&*sources).filter(|(_, source)| source.roots > 0 && source.slots.is_empty());
        pending.extend(
            waiting.map(|(id, source)| (id, listener.map_or(source.tokens.len(), |_| encoder.shape.positions))),
        );
        let (budget, length) = (queue.row_budget(), |&(_, len): &(u32, usize)| len);
        in_runs(pending, budget, length, |part| {
            rows.clear();
            for &(id, len) in part {
                rows.tokens.extend_from_slice(&sources[id as usize].tokens);
                rows.push_sequence(len);
            }
            if let Some((_, [frames, _])) = listener {
                let windows: Vec<&[f32]> = part.iter().map(|&(id, _)| &sources[id as usize].frames[..]).collect();
                queue.write(frames, &windows.concat())?;
            }
            slots.take::<B>(queue, rows.positions.len(), &mut rows.slots)?;
            rows.own.slots.extend_from_slice(&rows.slots);
            let ran = queue.run(&rows.batch(), None, &|queue| {
                if let Some((listener, buffers)) = listener {
                    listener.forward(queue, buffers, part.len(), encoder_buffers.states, encoder_buffers.stream)?;
                }
                encoder.forward(queue, encoder_buffers, encoder_pools, &[])?;
                network.decoder.store_source(queue, encoder_buffers.states, decoder_buffers, pools)
            });
            ran.inspect_err(|_| slots.give_back(&rows.slots))?;
            let mut taken = rows.slots.iter();
            for &(id, len) in part {
                sources[id as usize].slots.extend(taken.by_ref().take(len));
                sources[id as usize].frames = Vec::new();
            }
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
