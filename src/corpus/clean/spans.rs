//! Joins the lines that one piece of markup spans, such as a script, so that it can be stripped whole.

use std::collections::VecDeque;
use std::rc::Rc;

use regex::Regex;

use crate::base::Result;
use crate::corpus::Rows;

/// What opens a span, what closes it, and the most lines that it may have. An opening that is not closed within those
/// is taken for text, so that a mention of `<script>` does not swallow a corpus.
const KINDS: [(&str, &str, usize); 4] = [
    ("<!--", "-->", 2000),
    (r"(?i)<script(?:\s|>|$)", r"(?i)</script\s*>", 10_000),
    (r"(?i)<style(?:\s|>|$)", r"(?i)</style\s*>", 10_000),
    (r#"<[A-Za-z][A-Za-z0-9]*(?:\s+[A-Za-z-]+=["']|\s*$)"#, ">", 20),
];

/// A file's name and a line's number.
pub type Place = (Rc<str>, u64);

pub struct Spans<'a> {
    rows: Rows<'a>,
    kinds: Vec<(Regex, Regex, usize)>,
    ahead: VecDeque<(Vec<String>, Place)>,
    name: Rc<str>,
    /// For each kind, how many of the rows ahead are known not to close it.
    searched: [usize; KINDS.len()],
}

impl<'a> Spans<'a> {
    /// Unless it `joins`, it only gives each row its place.
    pub fn new(rows: Rows<'a>, joins: bool) -> Self {
        let regex = |pattern| Regex::new(pattern).expect("the patterns are valid");
        let kinds = KINDS.into_iter().filter(|_| joins).map(|(open, close, most)| (regex(open), regex(close), most));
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
            if open.find_iter(line).last().is_none_or(|opening| close.is_match(&line[opening.start()..])) {
                continue;
            }
            for index in self.searched[kind]..*most {
                if !self.look_ahead(index)? {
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
