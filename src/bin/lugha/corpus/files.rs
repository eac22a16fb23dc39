//! The files that the corpus tools read, and those that they write: all whole, or none at all.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use lugha::Error;
use lugha::base::Prepared;
use lugha::corpus::Rows;
use lugha::text::is_table_name;

use crate::common::{Failure, check_present, lines_of, or_standard_input, standard_output};
use crate::outputs::{check_distinct, check_place};

#[derive(clap::Args)]
pub struct Inputs {
    /// Text files, which may be compressed [default: standard input]
    pub text: Vec<PathBuf>,
    /// The files are the sides of one corpus, and match line for line
    #[arg(long)]
    pub parallel: bool,
}

impl Inputs {
    /// The lines in a row.
    pub fn width(&self) -> usize {
        if self.parallel { self.text.len() } else { 1 }
    }

    /// As [`Self::rows`], for a tool that would spoil a table.
    pub fn plain_rows(&self) -> Result<Rows<'static>, Failure> {
        if let Some(table) = self.text.iter().find(|path| is_table_name(&path.to_string_lossy())) {
            let remedy = "put each column of text in a file, as `cut -f 2` does, and give them with --parallel";
            return Err(Failure::Usage(format!("{} is a table; {remedy}", table.display())));
        }
        self.rows()
    }

    pub fn rows(&self) -> Result<Rows<'static>, Failure> {
        if !self.parallel {
            check_present(&self.text)?;
            return Ok(Rows::in_turn(or_standard_input(self.text.clone()).into_iter().map(|path| lines_of(&path))));
        }
        if self.text.len() < 2 || self.text.iter().filter(|&path| path == "-").count() > 1 {
            return Err(Failure::Usage("--parallel needs two files or more, one for each side".into()));
        }
        Ok(Rows::side_by_side(self.text.iter().map(|path| lines_of(path)).collect::<Result<_, _>>()?))
    }

    /// Fails unless there is one of `outputs` for each side, or none for standard output, and they and the `extra` one
    /// replace neither these files nor the `others` that are read.
    pub fn check_outputs<'a>(
        &'a self,
        outputs: &[PathBuf],
        extra: Option<&PathBuf>,
        others: impl Iterator<Item = &'a PathBuf> + Clone,
    ) -> Result<(), Failure> {
        if outputs.len() != self.width() && (self.parallel || !outputs.is_empty()) {
            let message = match self.parallel {
                true => format!("give -o once for each of the {} sides, in their order", self.width()),
                false => "there are several outputs; if the files are the sides of one corpus, add --parallel".into(),
            };
            return Err(Failure::Usage(message));
        }
        check_distinct(outputs.iter().chain(extra))?;
        outputs.iter().chain(extra).try_for_each(|output| check_place(output, self.text.iter().chain(others.clone())))
    }
}

/// Open files, in the order of their paths.
pub struct Outputs<'a> {
    files: Vec<(Option<&'a Path>, &'a mut dyn Write)>,
    /// Why standard output failed, which is no fault of the input's.
    closed: &'a mut Option<io::Error>,
}

impl Outputs<'_> {
    fn with(&mut self, index: usize, act: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> lugha::Result<()> {
        let (path, file) = &mut self.files[index];
        act(file).map_err(|cause| match path {
            Some(path) => Error::io(path.display(), &cause),
            None => Error::io("standard output", self.closed.insert(cause)),
        })
    }

    /// Writes each line of `row` to a file, from the one at `first`.
    pub fn write(&mut self, first: usize, row: &[String]) -> lugha::Result<()> {
        (first..).zip(row).try_for_each(|(index, line)| self.with(index, |file| writeln!(file, "{line}")))
    }
}

type Fill<'a> = &'a mut dyn FnMut(&mut Outputs<'_>) -> lugha::Result<()>;

/// Opens `paths` beside those that are `open`, has them filled, and gives the complete files.
fn open_rest(paths: &[Option<&Path>], open: Outputs<'_>, fill: Fill<'_>) -> lugha::Result<Vec<Prepared>> {
    let Some((&path, rest)) = paths.split_first() else {
        let mut open = open;
        fill(&mut open)?;
        return (0..open.files.len()).try_for_each(|index| open.with(index, |file| file.flush())).map(|()| Vec::new());
    };
    let mut later = Vec::new();
    let go_on = |file: &mut dyn Write| {
        let earlier = open.files.into_iter().map(|(path, file)| (path, file as &mut dyn Write));
        let files = earlier.chain([(path, file as &mut dyn Write)]).collect();
        open_rest(rest, Outputs { files, closed: open.closed }, fill).map(|files| later = files)
    };
    let own = match path {
        Some(path) => Some(Prepared::text(path, go_on)?),
        None => go_on(&mut standard_output(!rest.is_empty())).map(|()| None)?,
    };
    Ok(own.into_iter().chain(later).collect())
}

/// Has `fill` write to `paths`, or to standard output if there are none, and then to the `extra` file.
pub fn write_all<T>(
    paths: &[PathBuf],
    extra: Option<&PathBuf>,
    fill: impl FnOnce(&mut Outputs<'_>) -> lugha::Result<T>,
) -> Result<T, Failure> {
    let named = paths.iter().chain(extra).map(|path| Some(path.as_path()));
    let paths: Vec<_> = paths.is_empty().then_some(None).into_iter().chain(named).collect();
    let (mut closed, mut fill, mut value) = (None, Some(fill), None);
    let outcome = open_rest(&paths, Outputs { files: Vec::new(), closed: &mut closed }, &mut |outputs| {
        fill.take().map(|fill| fill(outputs)).transpose().map(|filled| value = filled)
    });
    closed.map_or(Ok(()), Err)?;
    Prepared::commit(outcome?)?;
    Ok(value.expect("the files were filled"))
}
