//! Recipes: TOML files that compose language models, topics, a cache and hot words, and open as one model.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use super::{Adaptation, CacheOptions, HotWords, Session, TopicOptions};
use crate::base::{Error, Monitor, Result};
use crate::classes::Members;
use crate::compose::mixture::{MAX_PARTS, Mixture};
use crate::engine::{self, Description, OpenOptions, settings_file};
use crate::lm::Model;
use crate::text::{Lines, is_blank, read_to_string};
use crate::topics::TopicModel;

/// The most recipes that may lie within one another.
const DEPTH_LIMIT: usize = 4;
/// The most files that a recipe and those within it may name, each as often as it is named.
const FILE_LIMIT: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recipe {
    #[serde(deserialize_with = "one_or_more")]
    lm: Vec<PathBuf>,
    weights: Option<Vec<f64>>,
    dev: Option<PathBuf>,
    #[serde(default)]
    online: bool,
    /// The file of members for each class.
    #[serde(default)]
    members: BTreeMap<String, PathBuf>,
    topics: Option<TopicsTable>,
    cache: Option<CacheOptions>,
    hot_words: Option<HotWordsTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the heading [topics], and under it model = 'FILE'")]
struct TopicsTable {
    model: PathBuf,
    power: Option<f32>,
    half_life: Option<f32>,
    text: Option<PathBuf>,
    #[serde(default)]
    first_pass: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the heading [hot_words], and under it list = 'FILE'")]
struct HotWordsTable {
    list: PathBuf,
    weight: Option<f32>,
}

fn one_or_more<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<PathBuf>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "`lm` must be a path in quotes, or a list of them")]
    enum Paths {
        One(PathBuf),
        More(Vec<PathBuf>),
    }
    Ok(match Paths::deserialize(input)? {
        Paths::One(path) => vec![path],
        Paths::More(paths) => paths,
    })
}

/// Whether `path` is named as a recipe.
pub fn is_recipe(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml")) && !path.is_dir()
}

impl Recipe {
    /// Reads the recipe at `path`, within `depth` others. Its paths start from its own folder.
    fn read(path: &Path, depth: usize) -> Result<Self> {
        let refuse = |message: String| Err(Error::bad_input(message).at(path.display()));
        if depth == DEPTH_LIMIT {
            return refuse(format!("recipes lie more than {DEPTH_LIMIT} deep; does one name itself?"));
        }
        let mut recipe: Self = settings_file::read(path)?;
        if !(1..=MAX_PARTS).contains(&recipe.lm.len()) {
            return refuse(format!("`lm` lists {} models; it takes 1 to {MAX_PARTS}", recipe.lm.len()));
        }
        if recipe.weights.is_some() && recipe.dev.is_some() {
            return refuse("give `weights`, or `dev` text to fit them on, but not both".into());
        }
        if recipe.paths().any(|named| named.as_os_str().is_empty()) {
            return refuse("one of its paths is empty".into());
        }
        for named in recipe.paths().filter(|named| !named.as_os_str().as_encoded_bytes().starts_with(b"hf:")) {
            *named = path.parent().unwrap_or(Path::new("")).join(&named);
        }
        Ok(recipe)
    }

    fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let topics = self.topics.iter_mut().flat_map(|topics| [&mut topics.model].into_iter().chain(&mut topics.text));
        self.lm
            .iter_mut()
            .chain(&mut self.dev)
            .chain(self.members.values_mut())
            .chain(topics)
            .chain(self.hot_words.iter_mut().map(|words| &mut words.list))
    }

    fn model(&self, options: &OpenOptions, depth: usize) -> Result<Arc<dyn Model>> {
        let part = |path: &PathBuf| {
            if is_recipe(path) { open_within(path, options, depth + 1) } else { engine::open(path, options) }
        };
        let mut models = self.lm.iter().map(part).collect::<Result<Vec<_>>>()?;
        for (name, list) in &self.members {
            engine::classes::replace_members(&mut models, name, &Members::read(Lines::open(list)?)?, &options.monitor)?;
        }
        let lm = match (models.len(), &self.weights, &self.dev) {
            (1, None, None) => models.remove(0),
            (_, weights, dev) => {
                let dev = dev.as_deref().map(Lines::open).transpose()?;
                Arc::new(mix(&models, weights.as_deref(), dev, &options.monitor)?)
            }
        };
        let topics = |table: &TopicsTable| -> Result<_> {
            Ok(TopicOptions {
                model: TopicModel::open(&table.model, options.load_mode)?,
                power: table.power.unwrap_or(TopicOptions::POWER),
                half_life: table.half_life.unwrap_or(TopicOptions::HALF_LIFE),
                text: table.text.as_deref().map(read_to_string).transpose()?,
                first_pass: table.first_pass,
            })
        };
        let hot_words =
            |table: &HotWordsTable| HotWords::read(Lines::open(&table.list)?)?.scaled(table.weight.unwrap_or(1.0));
        let adaptation = Adaptation {
            topics: self.topics.as_ref().map(topics).transpose()?,
            cache: self.cache,
            hot_words: self.hot_words.as_ref().map(hot_words).transpose()?,
            online: self.online,
        };
        Session::new(Some(lm), &adaptation, &options.monitor)?.into_model()
    }
}

/// Mixes `models` in the proportions of `weights`, or equally. With `dev` text, the weights are fitted on that.
pub fn mix(
    models: &[Arc<dyn Model>],
    weights: Option<&[f64]>,
    dev: Option<Lines>,
    monitor: &Monitor,
) -> Result<Mixture> {
    if let Some(index) = models.iter().position(|model| !Session::of(Some(Arc::clone(model))).is_plain()) {
        let number = index + 1;
        return Err(Error::invalid(format!("model {number} of the mixture adapts; mix first, and adapt the mixture")));
    }
    let mixture = Mixture::new(models, weights.unwrap_or(&vec![1.0; models.len()]))?;
    let Some(mut dev) = dev else { return Ok(mixture) };
    let mut sentences = Vec::new();
    while let Some(line) = dev.next_text()? {
        if !is_blank(line.as_bytes()) {
            let mut tokens = Vec::new();
            mixture.info().tokenizer.encode(line, &mut tokens).map_err(|error| error.at(dev.place()))?;
            sentences.push(tokens);
        }
    }
    mixture.fitted(&sentences, monitor).map_err(|error| error.at(dev.name()))
}

fn open_within(path: &Path, options: &OpenOptions, depth: usize) -> Result<Arc<dyn Model>> {
    Recipe::read(path, depth)?.model(options, depth).map_err(|error| error.at(path.display()))
}

/// Opens the recipe at `path`.
pub fn open(path: &Path, options: &OpenOptions) -> Result<Arc<dyn Model>> {
    // A fault in any recipe shows before a model is loaded.
    files_of(path)?;
    open_within(path, options, 0)
}

fn add_files(path: &Path, depth: usize, out: &mut Vec<PathBuf>) -> Result<()> {
    out.push(path.into());
    if out.len() > FILE_LIMIT + 1 {
        return Err(Error::bad_input(format!("it and its recipes name over {FILE_LIMIT} files")).at(out[0].display()));
    }
    if is_recipe(path) {
        Recipe::read(path, depth)?.paths().try_for_each(|named| add_files(named, depth + 1, out))?;
    }
    Ok(())
}

/// `path` and, if it is a recipe, all that it names.
pub fn files_of(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    add_files(path, 0, &mut files).map(|()| files)
}

/// Describes the recipe at `path`, with its weights as they were fitted. If `verify`, its model files are checked.
pub fn describe(path: &Path, verify: bool, monitor: &Monitor) -> Result<Description> {
    let session = Session::of(Some(open(path, &OpenOptions { monitor: monitor.clone(), ..OpenOptions::default() })?));
    let Recipe { lm, topics, weights, .. } = Recipe::read(path, 0)?;
    for file in lm.iter().chain(topics.iter().map(|topics| &topics.model)).filter(|file| verify && file.is_file()) {
        engine::describe(file, true, monitor)?;
    }
    let is_used = |index: usize| weights.as_ref().and_then(|weights| weights.get(index)) != Some(&0.0);
    let used = lm.iter().enumerate().filter(|&(index, _)| is_used(index));
    let metadata = serde_json::json!({
        "models": used.map(|(_, path)| path.to_string_lossy()).collect::<Vec<_>>(),
        "weights": session.weights(),
        "words": session.lm().map(|lm| lm.info().vocabulary().len()),
        "topics": session.topics().len(),
        "learns": session.learns(),
    });
    Ok(Description { format: "toml", kind: "recipe".into(), metadata, sections: Default::default(), verified: verify })
}
