//! Brings what other scorers add to a network's rows to the device. Shared vectors, such as an
//! n-gram's unigrams or the successors of a common context, travel once and stay there.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::arguments::{CHUNK, RowParts, Term};
use super::expect_size;
use super::memory::{Allocation, Parcel};
use super::seam::{Address, Driver, Stream};
use crate::base::{Error, Result};
use crate::lm::{Entry, Rows, Vector};

/// The store of vectors starts at this size, and doubles each time that it fills up.
const FIRST_SIZE: usize = 4 << 20;
/// From this size on, a full store is emptied instead.
const FULL_SIZE: usize = 128 << 20;

/// Offsets of a vector's values and, if it is sparse, of its chunks' bounds.
#[derive(Clone, Copy)]
struct Place {
    values: usize,
    bounds: Option<usize>,
}

pub struct Parts {
    store: Allocation,
    used: usize,
    places: HashMap<u64, Place>,
    /// The row width that the stored vectors were laid out for.
    width: usize,
    /// Vectors that are about to be appended to the store.
    arrivals: Parcel,
    /// The description of one call's rows.
    memory: Allocation,
    parcel: Parcel,
    parts: Vec<RowParts>,
    terms: Vec<Term>,
    entries: Vec<Entry>,
    sorted: Vec<Entry>,
    bounds: Vec<u32>,
}

impl Parts {
    pub fn new(driver: &Arc<dyn Driver>) -> Self {
        Self {
            store: Allocation::empty(driver),
            used: 0,
            places: HashMap::default(),
            width: 0,
            arrivals: Parcel::default(),
            memory: Allocation::empty(driver),
            parcel: Parcel::default(),
            parts: Vec::new(),
            terms: Vec::new(),
            entries: Vec::new(),
            sorted: Vec::new(),
            bounds: Vec::new(),
        }
    }

    /// Uploads `range` of `rows`, and returns the addresses of their parts, terms and entries.
    pub fn send(&mut self, stream: &mut dyn Stream, rows: &Rows, range: Range<usize>) -> Result<[Address; 3]> {
        if std::mem::replace(&mut self.width, rows.width()) != rows.width() {
            self.empty_store();
        }
        self.fill_store(stream, rows, range).inspect_err(|_| self.empty_store())?;
        self.parcel.clear();
        let offsets = [self.parcel.push(&self.parts), self.parcel.push(&self.terms), self.parcel.push(&self.entries)];
        let address = self.parcel.send(stream, &mut self.memory)?;
        Ok(offsets.map(|offset| address + offset))
    }

    fn empty_store(&mut self) {
        self.places.clear();
        self.used = 0;
    }

    /// Describes the rows, and uploads the vectors that the store lacks.
    fn fill_store(&mut self, stream: &mut dyn Stream, rows: &Rows, range: Range<usize>) -> Result<()> {
        self.describe(rows, range.clone())?;
        while self.used + self.arrivals.bytes().len() > self.store.size() {
            let needed = self.arrivals.bytes().len().next_power_of_two();
            self.empty_store();
            self.store.fit(stream, (2 * self.store.size()).clamp(FIRST_SIZE, FULL_SIZE).max(needed))?;
            self.describe(rows, range.clone())?;
        }
        stream.upload(self.store.address() + self.used, self.arrivals.bytes())?;
        self.used += self.arrivals.bytes().len();
        Ok(())
    }

    fn describe(&mut self, rows: &Rows, range: Range<usize>) -> Result<()> {
        self.arrivals.clear();
        self.parts.clear();
        self.terms.clear();
        self.entries.clear();
        for row in range {
            self.push_parts(rows.constant(row));
            self.entries.extend_from_slice(rows.entries(row));
            if let Some(dense) = rows.dense(row) {
                let place = self.add_dense(dense)?;
                self.push_term(place, 1.0);
            }
            // The kernel wants the dense terms first.
            for sparse in [false, true] {
                for term in rows.terms(row).iter().filter(|term| term.vector.tokens().is_some() == sparse) {
                    let place = self.place_of(&term.vector)?;
                    self.push_term(place, term.weight);
                }
            }
        }
        self.push_parts(0.0);
        Ok(())
    }

    fn push_parts(&mut self, constant: f32) {
        self.parts.push(RowParts {
            first_term: self.terms.len() as u32,
            first_entry: self.entries.len() as u32,
            constant,
        });
    }

    fn push_term(&mut self, Place { values, bounds }: Place, weight: f32) {
        let store = self.store.address();
        let bounds = bounds.map_or(Address::NULL, |bounds| store + bounds);
        self.terms.push(Term { values: store + values, bounds, weight, unused: 0 });
    }

    fn place_of(&mut self, vector: &Vector) -> Result<Place> {
        if let Some(&place) = self.places.get(&vector.id()) {
            return Ok(place);
        }
        let place = match vector.tokens() {
            Some(tokens) => self.add_sparse(tokens, vector.values())?,
            None => self.add_dense(vector.values())?,
        };
        self.places.insert(vector.id(), place);
        Ok(place)
    }

    fn add_dense(&mut self, values: &[f32]) -> Result<Place> {
        expect_size(values.len(), self.width, "a dense vector of scores")?;
        Ok(Place {
            values: self.used + self.arrivals.push_padded(values, self.width.next_multiple_of(8), 0),
            bounds: None,
        })
    }

    /// Sorts the entries by chunk, by counting, so that each block of the kernel reads only its own.
    fn add_sparse(&mut self, tokens: &[u32], values: &[f32]) -> Result<Place> {
        let chunks = self.width.div_ceil(CHUNK);
        self.bounds.clear();
        self.bounds.resize(chunks + 2, 0);
        for &token in tokens {
            if token as usize >= self.width {
                return Err(Error::invalid(format!("token {token} is outside the vocabulary of {}", self.width)));
            }
            self.bounds[token as usize / CHUNK + 2] += 1;
        }
        (2..chunks + 2).for_each(|chunk| self.bounds[chunk] += self.bounds[chunk - 1]);
        self.sorted.resize(tokens.len(), Entry::NONE);
        for (&token, &score) in tokens.iter().zip(values) {
            let next = &mut self.bounds[token as usize / CHUNK + 1];
            self.sorted[*next as usize] = Entry { token, score };
            *next += 1;
        }
        let bounds = Some(self.used + self.arrivals.push(&self.bounds[..=chunks]));
        Ok(Place { values: self.used + self.arrivals.push(&self.sorted), bounds })
    }
}
