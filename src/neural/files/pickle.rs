//! Reads Python's pickle format as data. A call is noted, never made.

use std::collections::HashMap;

use super::cut_off;
use crate::base::{Error, Result};

/// The most values in one pickle; a tensor takes about twenty.
const VALUE_LIMIT: usize = 1 << 22;

/// A value's place in [`Pickle::values`]. Values refer to each other so, and sharing copies nothing.
pub type Id = usize;

pub enum Value<'a> {
    Integer(i64),
    Text(&'a str),
    /// A tuple or a list.
    Items(Vec<Id>),
    /// Keys and values in turn.
    Dictionary(Vec<Id>),
    /// A module, and a name in it.
    Global(&'a str, &'a str),
    /// A function, and the tuple of its arguments.
    Call(Id, Id),
    /// The description of something that is stored outside the pickle.
    Persistent(Id),
    /// Something that no tensor is made of, such as a float or `None`.
    Other,
}

pub struct Pickle<'a> {
    pub values: Vec<Value<'a>>,
    pub root: Id,
}

/// Why a step failed.
enum Fault {
    CutOff,
    Malformed,
    Unknown(u8),
}

struct Machine<'a> {
    rest: &'a [u8],
    values: Vec<Value<'a>>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<usize, Id>,
}

impl<'a> Pickle<'a> {
    /// Reads the pickle at `file[*at..]`, and moves `at` past it.
    pub fn read(file: &'a [u8], at: &mut usize) -> Result<Self> {
        let (values, stack, marks, memo) = Default::default();
        let mut machine = Machine { rest: &file[*at..], values, stack, marks, memo };
        while machine.values.len().max(machine.stack.len()).max(machine.marks.len()) < VALUE_LIMIT {
            let step = machine.step();
            *at = file.len() - machine.rest.len();
            match step {
                Ok(None) => {}
                Ok(Some(root)) => return Ok(Self { values: machine.values, root }),
                Err(Fault::CutOff) => return Err(cut_off(file.len())),
                Err(Fault::Malformed) => return Err(Error::bad_input(format!("its pickle is damaged at byte {at}"))),
                Err(Fault::Unknown(code)) => {
                    return Err(Error::unsupported(format!(
                        "its pickle has the operation {code:#04x}, which no plain set of tensors needs"
                    )));
                }
            }
        }
        Err(Error::unsupported(format!("its pickle holds more than {VALUE_LIMIT} values")))
    }

    pub fn text(&self, id: Id) -> Option<&'a str> {
        if let Value::Text(text) = self.values[id] { Some(text) } else { None }
    }

    pub fn size(&self, id: Id) -> Option<usize> {
        if let Value::Integer(number) = self.values[id] { number.try_into().ok() } else { None }
    }

    pub fn items(&self, id: Id) -> Option<&[Id]> {
        if let Value::Items(items) = &self.values[id] { Some(items) } else { None }
    }
}

impl<'a> Machine<'a> {
    fn take(&mut self, len: usize) -> Result<&'a [u8], Fault> {
        self.rest.split_off(..len).ok_or(Fault::CutOff)
    }

    /// An unsigned number of `len` bytes.
    fn number(&mut self, len: usize) -> Result<usize, Fault> {
        Ok(self.take(len)?.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    fn text(&mut self, len: usize) -> Result<&'a str, Fault> {
        std::str::from_utf8(self.take(len)?).map_err(|_| Fault::Malformed)
    }

    fn line(&mut self) -> Result<&'a str, Fault> {
        let line = self.text(memchr::memchr(b'\n', self.rest).ok_or(Fault::CutOff)?)?;
        self.take(1).map(|_| line)
    }

    fn top(&self) -> Result<Id, Fault> {
        self.stack.last().copied().ok_or(Fault::Malformed)
    }

    /// The top `count` values, or else those above the last mark.
    fn pop(&mut self, count: Option<usize>) -> Result<Vec<Id>, Fault> {
        let first = count.map_or_else(|| self.marks.pop(), |count| self.stack.len().checked_sub(count));
        Ok(self.stack.split_off(first.filter(|&first| first <= self.stack.len()).ok_or(Fault::Malformed)?))
    }

    /// Runs one operation, and gives the result if it was the last.
    fn step(&mut self) -> Result<Option<Id>, Fault> {
        let code = self.take(1)?[0];
        match code {
            b'.' => return self.top().map(Some),
            // The protocol's version, and a frame's length.
            0x80 => _ = self.take(1)?,
            0x95 => _ = self.take(8)?,
            b'(' => self.marks.push(self.stack.len()),
            b'q' | b'r' | 0x94 => {
                let key = if code == 0x94 { self.memo.len() } else { self.number(if code == b'q' { 1 } else { 4 })? };
                self.memo.insert(key, self.top()?);
            }
            b'h' | b'j' => {
                let key = self.number(if code == b'h' { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&key).ok_or(Fault::Malformed)?);
            }
            b'a' | b'e' | b's' | b'u' => {
                let more = self.pop(matches!(code, b'a' | b's').then_some(1 + usize::from(code == b's')))?;
                let top = self.top()?;
                if let Value::Items(items) | Value::Dictionary(items) = &mut self.values[top] {
                    items.extend(more);
                }
            }
            // An object's attributes, such as a state dictionary's record of versions.
            b'b' => _ = self.pop(Some(1))?,
            _ => {
                let value = self.value(code)?;
                self.stack.push(self.values.len());
                self.values.push(value);
            }
        }
        Ok(None)
    }

    /// Runs an operation that makes a value.
    fn value(&mut self, code: u8) -> Result<Value<'a>, Fault> {
        Ok(match code {
            b'N' | 0x88 | 0x89 => Value::Other,
            b'G' => self.take(8).map(|_| Value::Other)?,
            b'K' => Value::Integer(self.number(1)? as i64),
            b'M' => Value::Integer(self.number(2)? as i64),
            b'J' => Value::Integer(i64::from(self.number(4)? as i32)),
            0x8a => {
                let len = self.number(1)?;
                match self.take(len)? {
                    bytes @ [.., ..0x80] if len <= 8 => {
                        Value::Integer(bytes.iter().rev().fold(0, |number, &byte| number << 8 | i64::from(byte)))
                    }
                    _ => Value::Other,
                }
            }
            b'X' | b'T' | b'U' | 0x8c => {
                let len = self.number(if matches!(code, b'X' | b'T') { 4 } else { 1 })?;
                Value::Text(self.text(len)?)
            }
            b')' | b']' => Value::Items(Vec::new()),
            b't' => Value::Items(self.pop(None)?),
            0x85..=0x87 => Value::Items(self.pop(Some(usize::from(code - 0x84)))?),
            b'}' => Value::Dictionary(Vec::new()),
            b'Q' => Value::Persistent(self.pop(Some(1))?[0]),
            b'c' => Value::Global(self.line()?, self.line()?),
            0x93 | b'R' => {
                let pair = self.pop(Some(2))?;
                match (code, &self.values[pair[0]], &self.values[pair[1]]) {
                    (0x93, &Value::Text(module), &Value::Text(name)) => Value::Global(module, name),
                    (0x93, ..) => return Err(Fault::Malformed),
                    (_, Value::Global("collections", "OrderedDict"), _) => Value::Dictionary(Vec::new()),
                    _ => Value::Call(pair[0], pair[1]),
                }
            }
            _ => return Err(Fault::Unknown(code)),
        })
    }
}
