//! An input for a target: the parts of a sound sample, some of them changed, and the job to do with them.

use std::collections::BTreeMap;
use std::path::Path;

/// Stands before each part's name in an encoded case.
const MARK: &[u8] = b"\n\xffpart ";

/// Named runs of bytes, such as the files of a folder or the sections of a container.
pub type Parts = Vec<(String, Vec<u8>)>;

/// Input that a target accepts. Its first part is the one most worth changing.
#[derive(Clone)]
pub struct Sample {
    pub name: String,
    pub parts: Parts,
}

impl Sample {
    pub fn new<B: AsRef<[u8]>>(name: &str, parts: &[(&str, B)]) -> Self {
        Self {
            name: name.into(),
            parts: parts.iter().map(|(name, bytes)| ((*name).into(), bytes.as_ref().into())).collect(),
        }
    }
}

#[derive(Clone)]
pub struct Case<'a> {
    pub sample: &'a Sample,
    pub job: usize,
    /// By their places among the sample's parts.
    pub changed: BTreeMap<usize, Vec<u8>>,
}

impl<'a> Case<'a> {
    pub fn new(sample: &'a Sample, job: usize) -> Self {
        Self { sample, job, changed: BTreeMap::new() }
    }

    /// The sample's name and the job, and then the changed parts.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = format!("{} {}", self.sample.name, self.job).into_bytes();
        for (&place, bytes) in &self.changed {
            out.extend([MARK, self.sample.parts[place].0.as_bytes(), b"\n", bytes].concat());
        }
        out
    }

    pub fn decode(bytes: &[u8], samples: &'a [Sample]) -> Option<Self> {
        let mut ends = memchr::memmem::find_iter(bytes, MARK).chain([bytes.len()]);
        let mut start = ends.next()?;
        let (name, job) = str::from_utf8(&bytes[..start]).ok()?.split_once(' ')?;
        let mut case = Self::new(samples.iter().find(|sample| sample.name == name)?, job.parse().ok()?);
        for end in ends {
            let part = &bytes[std::mem::replace(&mut start, end) + MARK.len()..end];
            let line_end = memchr::memchr(b'\n', part)?;
            case.changed.insert(case.place(str::from_utf8(&part[..line_end]).ok()?)?, part[line_end + 1..].into());
        }
        Some(case)
    }

    pub fn place(&self, name: &str) -> Option<usize> {
        self.sample.parts.iter().position(|part| part.0 == name)
    }

    /// The part at `place`, to be changed.
    pub fn part_mut(&mut self, place: usize) -> &mut Vec<u8> {
        self.changed.entry(place).or_insert_with(|| self.sample.parts[place].1.clone())
    }

    pub fn parts(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let parts = self.sample.parts.iter().enumerate();
        parts.map(|(place, (name, sound))| (&**name, &**self.changed.get(&place).unwrap_or(sound)))
    }

    pub fn part(&self, name: &str) -> Option<&[u8]> {
        self.parts().find(|part| part.0 == name).map(|part| part.1)
    }

    /// Writes each part to a file of its name.
    pub fn write(&self, folder: &Path) {
        self.parts().for_each(|(name, bytes)| std::fs::write(folder.join(name), bytes).unwrap());
    }
}
