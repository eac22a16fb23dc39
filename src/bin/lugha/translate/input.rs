//! The sources and their target prefixes, line by line.

use std::sync::mpsc;

use lugha::Error;
use lugha::text::Lines;

use super::Arguments;
use crate::common::{check_present, lines_of, or_standard_input};

pub struct Line {
    /// The file and the line's number.
    pub place: String,
    pub text: String,
    pub target_prefix: String,
}

/// Reads the input on a thread of its own, so that waiting for a line never holds back an answer.
pub fn read_ahead(arguments: &Arguments) -> lugha::Result<mpsc::Receiver<lugha::Result<Line>>> {
    let paths = or_standard_input(arguments.text.clone());
    check_present(&paths)?;
    let mut prefixes = arguments.target_prefixes.as_deref().map(Lines::open).transpose()?;
    let for_all = arguments.target_prefix.clone().unwrap_or_default();
    let (sender, receiver) = mpsc::sync_channel(256);
    let mut read = move |sender: &mpsc::SyncSender<_>| {
        for path in &paths {
            let mut lines = lines_of(path)?;
            while let Some(text) = lines.next_text()?.map(str::to_owned) {
                let place = lines.place();
                let target_prefix = match &mut prefixes {
                    Some(prefixes) => prefixes.next_text()?.map(str::to_owned).ok_or_else(|| {
                        Error::bad_input("the file of target prefixes ends before this line").at(&place)
                    })?,
                    None => for_all.clone(),
                };
                if sender.send(Ok(Line { place, text, target_prefix })).is_err() {
                    return Ok(());
                }
            }
        }
        if let Some(prefixes) = &mut prefixes {
            while let Some(prefix) = prefixes.next_text()? {
                if !prefix.trim().is_empty() {
                    return Err(Error::bad_input("this target prefix has no source line").at(prefixes.place()));
                }
            }
        }
        Ok(())
    };
    std::thread::spawn(move || read(&sender).or_else(|error| sender.send(Err(error))));
    Ok(receiver)
}
