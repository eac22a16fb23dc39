//! Joins the lines that one piece of markup spans, such as a script or a paragraph, so that it can be read whole.

use std::collections::VecDeque;
use std::rc::Rc;

use regex::Regex;

use super::markup::{BLOCKS, HIDDEN};
use crate::base::Result;
use crate::corpus::Rows;

const KINDS: usize = HIDDEN.len() + 2;

/// What opens a span, what closes it, and the most lines that it may have. So that text which speaks of markup is not
/// swallowed, an opening counts only if it is closed within those, and no text leads up to it.
fn kinds() -> [(String, &'static str, usize); KINDS] {
    let after_markup = |opening: &str| format!(r"(?:^|>)\s*{opening}");
    let [comment, script, style] = HIDDEN.map(|(opening, closing)| (after_markup(opening), closing, 10_000));
    let names = BLOCKS.replace(' ', "|");
    let tag = format!(r#"(?i)<(?:[a-z][a-z0-9]*\s+[a-z-]+=["']|(?:{names}|img|input|span)\s*$)|^\s*<a\s*$"#);
    [comment, script, style, (tag, ">", 20), (after_markup(r"(?i:<p(?:\s[^<>]*)?>)"), "(?i)</p>", 100)]
}

/// A file's name and a line's number.
pub type Place = (Rc<str>, u64);

pub struct Spans<'a> {
    rows: Rows<'a>,
    kinds: Vec<(Regex, Regex, usize)>,
    ahead: VecDeque<(Vec<String>, Place)>,
    name: Rc<str>,
    /// For each kind, how many of the rows ahead are known not to close it.
    searched: [usize; KINDS],
}

impl<'a> Spans<'a> {
    /// Unless it `joins`, it only gives each row its place.
    pub fn new(rows: Rows<'a>, joins: bool) -> Self {
        let regex = |pattern: &str| Regex::new(pattern).expect("the patterns are valid");
        let kinds = kinds().into_iter().filter(|_| joins).map(|(open, close, most)| (regex(&open), regex(close), most));
        Self { rows, kinds: kinds.collect(), ahead: VecDeque::new(), name: "".into(), searched: Default::default() }
    }

    /// Reads until there is a row at `index` ahead, and says whether there is.
    fn look_ahead(&mut self, index: usize) -> Result<bool> {
        while self.ahead.len() <= index {
            let Some(row) = self.rows.next_row()? else { return Ok(false) };
            let (name, number) = self.rows.place();
            if *self.name != *name {
                self.name = name.into();
            }
            self.ahead.push_back((row, (Rc::clone(&self.name), number)));
        }
        Ok(true)
    }

    fn pop(&mut self) -> Option<(Vec<String>, Place)> {
        self.searched.iter_mut().for_each(|searched| *searched = searched.saturating_sub(1));
        self.ahead.pop_front()
    }

    /// How many of the rows ahead a span that `line` leaves open takes in.
    fn reach(&mut self, line: &str) -> Result<usize> {
        for kind in (0..self.kinds.len()).filter(|_| line.contains('<')) {
            let (open, close, most) = &self.kinds[kind];
            if open.find_iter(line).last().is_none_or(|opening| close.is_match(&line[opening.end()..])) {
                continue;
            }
            for index in self.searched[kind]..*most {
                // No span goes on into the next file.
                if !self.look_ahead(index)? || self.ahead[index].1.1 == 1 {
                    break;
                }
                if self.kinds[kind].1.is_match(&self.ahead[index].0[0]) {
                    return Ok(index + 1);
                }
                self.searched[kind] = index + 1;
            }
        }
        Ok(0)
    }

    pub fn next_row(&mut self) -> Result<Option<(Vec<String>, Place)>> {
        self.look_ahead(0)?;
        let Some((mut row, place)) = self.pop() else { return Ok(None) };
        let mut last = 0;
        while let reach @ 1.. = self.reach(&row[0][last..])? {
            for (more, _) in std::iter::from_fn(|| self.pop()).take(reach) {
                last = row[0].len();
                row[0].extend([" ", &more[0]]);
            }
        }
        Ok(Some((row, place)))
    }
}
