//! A feed-forward model's histories: only the last few tokens matter, so histories that end alike are one state.

use std::sync::Arc;

use super::rows::{RunRows, in_runs};
use super::slots::Slots;
use super::table::Table;
use super::{Histories, NONE};
use crate::backend::{Backend, Buffer, Pool, Queue};
use crate::base::{Result, try_reserve};
use crate::lm::{Context, StateId};
use crate::neural::feed_forward::FeedForward;
use crate::text::Token;

/// Names the network's operations to a back end that replays them.
const PROGRAM: u32 = 0;

#[derive(Clone, Copy)]
struct Window {
    /// Where the final state lies; [`NONE`] while it is pending.
    slot: u32,
    /// Set only within a call.
    marked: bool,
}

pub struct Windows<B: Backend> {
    network: Arc<FeedForward<B>>,
    /// What fills the window before a sentence, and before a history of which nothing is known.
    fillers: [Token; 2],
    /// Keyed by their tokens, the oldest first.
    windows: Table<Window>,
    held: Vec<u32>,
    slots: Slots,
    pool: Pool,
    buffers: Vec<Buffer>,
    key: Vec<Token>,
    order: Vec<u32>,
    rows: RunRows,
}

impl<B: Backend> Windows<B> {
    pub fn new(network: Arc<FeedForward<B>>, start: Token, unknown: Option<Token>, queue: &mut B::Queue) -> Self {
        let pool = queue.state_pool(network.width());
        Self {
            fillers: [start, unknown.unwrap_or(start)],
            windows: Table::new(network.shape.context),
            held: Vec::new(),
            slots: Slots::new(vec![pool]),
            pool,
            buffers: network.buffers(queue),
            key: vec![start; network.shape.context],
            order: Vec::new(),
            rows: RunRows::default(),
            network,
        }
    }

    fn check(&self, states: &[StateId]) -> Result<()> {
        states.iter().find(|state| self.windows.get(state.0).is_none()).map_or(Ok(()), |&state| Err(state.stale()))
    }

    /// The state whose tokens are `self.key`.
    #[inline]
    fn hold(&mut self) -> Result<StateId> {
        try_reserve(&mut self.held, 1)?;
        let (id, new) = self.windows.insert(&self.key, Window { slot: NONE, marked: false })?;
        if new {
            self.held.push(id);
        }
        Ok(StateId(id))
    }
}

impl<B: Backend> Histories<B> for Windows<B> {
    fn start<'a>(&mut self, context: &Context<'a>) -> Result<(StateId, &'a [Token])> {
        self.key.fill(self.fillers[usize::from(!context.sentence_start)]);
        Ok((self.hold()?, context.prompt))
    }

    #[inline]
    fn advance(&mut self, from: StateId, token: Token) -> Result<StateId> {
        self.check(&[from])?;
        self.key.clear();
        self.key.extend_from_slice(&self.windows.key(from.0)[1..]);
        self.key.push(token);
        self.hold()
    }

    fn pool(&self) -> Pool {
        self.pool
    }

    fn evaluate(&mut self, queue: &mut B::Queue, states: &[StateId], out: &mut Vec<u32>) -> Result<()> {
        self.check(states)?;
        let Self { network, windows, slots, pool, buffers, order, rows, .. } = self;
        order.clear();
        for &StateId(id) in states {
            if windows[id].slot == NONE && !std::mem::replace(&mut windows[id].marked, true) {
                order.push(id);
            }
        }
        order.iter().for_each(|&id| windows[id].marked = false);
        let (budget, one_row) = (queue.row_budget(), |_: &u32| 1);
        in_runs(order, budget, one_row, |part| {
            rows.clear();
            part.iter().for_each(|&id| rows.tokens.extend_from_slice(windows.key(id)));
            rows.positions.resize(part.len(), 0);
            slots.take::<B>(queue, part.len(), &mut rows.slots)?;
            let ran = queue.run(&rows.batch(), Some(PROGRAM), &|queue| {
                let states = network.forward(queue, buffers)?;
                queue.keep(states, *pool)
            });
            ran.inspect_err(|_| slots.give_back(&rows.slots))?;
            part.iter().zip(&rows.slots).for_each(|(&id, &slot)| windows[id].slot = slot);
            Ok(())
        })?;
        out.extend(states.iter().map(|state| windows[state.0].slot));
        Ok(())
    }

    fn retain(&mut self, live: &[StateId]) -> Result<()> {
        self.check(live)?;
        let Self { windows, held, slots, .. } = self;
        live.iter().for_each(|state| windows[state.0].marked = true);
        held.retain(|&id| {
            let stays = std::mem::take(&mut windows[id].marked);
            if !stays {
                if windows[id].slot != NONE {
                    slots.give_back(&[windows[id].slot]);
                }
                windows.remove(id);
            }
            stays
        });
        Ok(())
    }
}
