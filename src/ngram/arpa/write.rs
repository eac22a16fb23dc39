//! Writes ARPA in the strictest form that other toolkits ask for.

use std::io::Write;

use super::number;
use crate::base::{Error, Monitor, Result};
use crate::ngram::START;
use crate::ngram::tables::Tables;

/// Writes `tables` to `out`, which is called `name` in messages.
pub fn write(tables: &Tables, out: &mut dyn Write, name: &str, monitor: &Monitor) -> Result<()> {
    let total = tables.orders.iter().map(|table| table.len() as u64).sum();
    let mut text = b"\\data\\\n".to_vec();
    for (table, order) in tables.orders.iter().zip(1..) {
        text.extend(format!("ngram {order}={}\n", table.len()).bytes());
    }
    // Each n-gram may bring a new context in every order.
    let (mut done, wave) = (0, (tables.wave() / tables.orders.len()).next_power_of_two());
    for (lower, table) in tables.orders.iter().enumerate() {
        text.extend(format!("\n\\{}-grams:\n", lower + 1).bytes());
        let contexts: Vec<_> =
            tables.orders[..lower].iter().map(|table| (&table.starts[..], &table.words[..])).collect();
        // The index, in each lower order, of the current n-gram's first words.
        let mut path = vec![0; lower];
        let backoffs = &table.backoffs[..];
        for (index, (&word, &score)) in table.words.iter().zip(&*table.scores).enumerate() {
            let mut child = index;
            for (at, (starts, _)) in path.iter_mut().zip(&contexts).rev() {
                while starts[*at + 1] as usize <= child {
                    *at += 1;
                }
                child = *at;
            }
            if word == START {
                text.extend(b"-99")
            } else {
                number::print(score, &mut text)
            }
            text.push(b'\t');
            for (&at, (_, words)) in path.iter().zip(&contexts) {
                text.extend_from_slice(tables.vocabulary.word(words[at]));
                text.push(b' ');
            }
            text.extend_from_slice(tables.vocabulary.word(word));
            if let Some(&backoff) = backoffs.get(index) {
                text.push(b'\t');
                number::print(backoff, &mut text);
            }
            text.push(b'\n');
            if index & (wave - 1) == 0 {
                tables.release();
            }
            if text.len() >= 1 << 18 {
                out.write_all(&text).map_err(|cause| Error::io(name, &cause))?;
                text.clear();
                monitor.progress("writing", done + index as u64, Some(total))?;
            }
        }
        done += table.len() as u64;
    }
    text.extend(b"\n\\end\\\n");
    out.write_all(&text).map_err(|cause| Error::io(name, &cause))
}
