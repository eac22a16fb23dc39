//! A back end that computes no network. A slot holds a digest of what its row attended to, and a score
//! is that digest, so any key that is wrong, stale or out of order shows. It also counts the work.

use std::sync::{Arc, Mutex, MutexGuard};

use lugha::backend::{
    Activation, Addend, Attention, Backend, Batch, Buffer, Convolution, Embedding, Keys, Linear, Norm, Placement, Pool,
    Queue, Weights,
};
use lugha::base::{Device, Error, Result};
use lugha::lm::{Candidate, Rows};
use lugha::text::Token;

/// What the queue was asked to do, and its limits.
pub struct Books {
    pub row_budget: usize,
    /// A larger run, or a larger pool, is out of memory.
    pub most_rows: usize,
    pub most_slots: usize,
    /// The rows of each run that succeeded.
    pub encoder_runs: Vec<usize>,
    pub decoder_runs: Vec<usize>,
    /// The entries in the last run's own and source keys.
    pub keys: [usize; 2],
    pub largest_pool: usize,
    pub growths: usize,
    pub prepared: usize,
}

#[derive(Clone)]
pub struct Ledger(Arc<Mutex<Books>>);

impl Ledger {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(Books {
            row_budget: 4096,
            most_rows: usize::MAX,
            most_slots: usize::MAX,
            encoder_runs: Vec::with_capacity(1024),
            decoder_runs: Vec::with_capacity(1024),
            keys: [0; 2],
            largest_pool: 0,
            growths: 0,
            prepared: 0,
        })))
    }

    pub fn books(&self) -> MutexGuard<'_, Books> {
        self.0.lock().unwrap()
    }
}

fn mix(digest: u32, more: u32) -> u32 {
    (digest ^ more).wrapping_mul(0x9E37_79B1).rotate_left(13).wrapping_add(1)
}

fn digest(tokens: &[Token]) -> u32 {
    (0..).zip(tokens).map(|(position, &token)| mix(position, token << 16)).fold(0, mix)
}

fn as_score(state: u32) -> f32 {
    -((state >> 8) as f32)
}

/// What any token scores after `history`, start token included: a transformer's, or a feed-forward window.
pub fn expected_score(source: &[Token], history: &[Token]) -> f32 {
    as_score(if source.is_empty() { digest(history) } else { mix(digest(history), digest(source)) })
}

pub struct LedgerQueue {
    ledger: Ledger,
    pools: Vec<Vec<u32>>,
    /// The pool that encoded sources go to, and the one that histories' keys go to.
    source_pool: Option<Pool>,
    key_pool: Option<Pool>,
    /// The pool that the current run keeps its states in.
    state_pool: Option<Pool>,
}

impl Backend for Ledger {
    type Matrix = ();
    type Vector = ();
    type Queue = LedgerQueue;

    fn device(&self) -> Device {
        Device::Cpu
    }

    fn matrix(&self, _: &Weights) -> Result<()> {
        Ok(())
    }

    fn vector(&self, _: &[f32]) -> Result<()> {
        Ok(())
    }

    fn queue(&self, _: usize) -> Result<LedgerQueue> {
        Ok(LedgerQueue { ledger: self.clone(), pools: Vec::new(), source_pool: None, key_pool: None, state_pool: None })
    }
}

impl LedgerQueue {
    fn attend(&self, pool: Pool, keys: Keys<'_>, row: usize) -> u32 {
        let slots = &keys.slots[keys.spans[row].start as usize..][..keys.spans[row].len as usize];
        slots.iter().map(|&slot| self.pools[pool.0][slot as usize]).fold(0, mix)
    }

    fn write_keys(&mut self, pool: Pool, batch: &Batch<'_>) {
        for ((&slot, &token), &position) in batch.slots.iter().zip(batch.tokens).zip(batch.positions) {
            self.pools[pool.0][slot as usize] = mix(position, token << 16);
        }
    }
}

impl Queue<Ledger> for LedgerQueue {
    fn buffer(&mut self, _: usize) -> Buffer {
        Buffer(0)
    }

    fn stream(&mut self, _: usize) -> Buffer {
        Buffer(0)
    }

    fn key_pool(&mut self, _: &Attention<Ledger>) -> Pool {
        self.state_pool(0)
    }

    fn state_pool(&mut self, _: usize) -> Pool {
        self.pools.push(Vec::new());
        Pool(self.pools.len() - 1)
    }

    fn reserve(&mut self, pool: Pool, slots: usize) -> Result<()> {
        let mut books = self.ledger.books();
        if slots > books.most_slots {
            return Err(Error::out_of_memory(slots));
        }
        books.largest_pool = books.largest_pool.max(slots);
        books.growths += usize::from(pool.0 == 0);
        let pool = &mut self.pools[pool.0];
        pool.resize(slots.max(pool.len()), 0);
        Ok(())
    }

    fn row_budget(&self) -> usize {
        self.ledger.books().row_budget
    }

    fn run(
        &mut self,
        batch: &Batch<'_>,
        program: Option<u32>,
        operations: &dyn Fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let rows = batch.rows();
        if rows > self.ledger.books().most_rows {
            return Err(Error::out_of_memory(rows));
        }
        (self.state_pool, self.key_pool) = (None, None);
        operations(self)?;
        assert_eq!(program.is_some(), self.state_pool.is_some(), "every run but an encoder's is a program");
        let Some(states) = self.state_pool else {
            let pool = self.source_pool.unwrap();
            self.write_keys(pool, batch);
            // Each of an encoder's rows sees its whole sentence.
            let mut first = 0;
            for sentence in batch.positions.chunk_by(|a, b| a < b) {
                let rows = first..first + sentence.len();
                assert!(
                    rows.clone().all(|row| self.attend(pool, batch.own, row) == digest(&batch.tokens[rows.clone()]))
                );
                first = rows.end;
            }
            self.ledger.books().encoder_runs.push(rows);
            return Ok(());
        };
        if let Some(pool) = self.key_pool {
            self.write_keys(pool, batch);
        }
        let window = batch.tokens.len() / rows;
        for (row, &slot) in batch.slots.iter().enumerate() {
            let own = self.key_pool.map_or_else(
                || digest(&batch.tokens[row * window..][..window]),
                |pool| self.attend(pool, batch.own, row),
            );
            let state = self.source_pool.map_or(own, |pool| mix(own, self.attend(pool, batch.source, row)));
            self.pools[states.0][slot as usize] = state;
        }
        let mut books = self.ledger.books();
        books.decoder_runs.push(rows);
        books.keys = [batch.own.slots.len(), batch.source.slots.len()];
        Ok(())
    }

    fn embed(&mut self, _: &Embedding<Ledger>, _: Buffer) -> Result<()> {
        Ok(())
    }

    fn norm(&mut self, _: Buffer, _: Option<&Norm<Ledger>>, _: Placement, _: Buffer) -> Result<()> {
        Ok(())
    }

    fn linear(&mut self, _: Buffer, _: &Linear<Ledger>, _: Activation, _: Buffer) -> Result<()> {
        Ok(())
    }

    fn merge(
        &mut self,
        _: Buffer,
        _: &Linear<Ledger>,
        _: Buffer,
        _: &Norm<Ledger>,
        _: Placement,
        _: Buffer,
    ) -> Result<()> {
        Ok(())
    }

    fn convolve(&mut self, _: Buffer, _: &[usize], _: &Convolution<Ledger>, _: Activation, _: Buffer) -> Result<()> {
        unreachable!("no text model convolves")
    }

    fn begin(&mut self, _: Buffer, _: Addend<'_, Ledger>, _: Buffer) -> Result<()> {
        unreachable!("no text model starts from frames")
    }

    fn filter(&mut self, _: Buffer, _: Buffer, _: usize, _: Activation, _: Buffer) -> Result<()> {
        unreachable!("no text model has samples")
    }

    fn norm_in_place(&mut self, _: Buffer, _: &Norm<Ledger>, _: Activation) -> Result<()> {
        unreachable!("no text model normalises in place")
    }

    fn attention_weights(
        &mut self,
        _: Buffer,
        _: &Attention<Ledger>,
        _: usize,
        _: Pool,
        _: &[u32],
        _: &mut [f32],
    ) -> Result<()> {
        unreachable!("no text model aligns")
    }

    fn self_attend(&mut self, _: Buffer, _: &Attention<Ledger>, pool: Pool, _: Buffer) -> Result<()> {
        self.key_pool = Some(pool);
        Ok(())
    }

    fn store(&mut self, _: Buffer, pool: Pool) -> Result<()> {
        self.source_pool = Some(pool);
        Ok(())
    }

    fn cross_attend(&mut self, _: Buffer, _: &Attention<Ledger>, _: Pool, _: Buffer) -> Result<()> {
        Ok(())
    }

    fn keep(&mut self, _: Buffer, pool: Pool) -> Result<()> {
        self.state_pool = Some(pool);
        Ok(())
    }

    fn prepare(&mut self, _: &Linear<Ledger>, _: Pool, slots: &[u32]) -> Result<()> {
        self.ledger.books().prepared += slots.len();
        Ok(())
    }

    fn score(&mut self, _: &Linear<Ledger>, pool: Pool, slots: &[u32], _: &[Token], out: &mut [f32]) -> Result<()> {
        slots.iter().zip(out).for_each(|(&slot, score)| *score = as_score(self.pools[pool.0][slot as usize]));
        Ok(())
    }

    fn add_rows(&mut self, _: &Linear<Ledger>, _: Pool, _: &[u32], _: f32, _: &mut [f32]) -> Result<()> {
        unreachable!("whole rows never come to the host in these tests")
    }

    fn best(&mut self, _: &Linear<Ledger>, _: Pool, _: &[u32], _: f32, _: &Rows, out: &mut [Candidate]) -> Result<()> {
        out.fill(Candidate::NONE);
        Ok(())
    }

    fn write(&mut self, _: Buffer, _: &[f32]) -> Result<()> {
        unreachable!("no text model writes a buffer")
    }

    fn read(&mut self, _: Buffer) -> Result<Vec<f32>> {
        unreachable!("no text model reads a buffer")
    }
}
