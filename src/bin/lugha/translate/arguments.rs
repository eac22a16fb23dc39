//! What `translate` and `tune translate` share: the models and the settings.

use std::path::PathBuf;
use std::sync::Arc;

use lugha::engine::adapt::files_of;
use lugha::engine::translate::{LongInput, Settings, Stopping};
use lugha::lm::Model;

use crate::common::{Failure, OpenArguments, Terminal, help, usage};

#[derive(clap::Args)]
pub struct TranslatorArguments {
    /// The translator: a .lugha file, a Hugging Face folder or hf:NAME. Repeat it for an ensemble
    #[arg(short, long, required = true)]
    model: Vec<PathBuf>,
    /// A language model of the target language, over words, subwords or characters
    #[arg(long)]
    lm: Option<PathBuf>,
    /// Text to put before every source, such as T5's "translate English to German: "
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,
    /// The sources' language, as the model names it: en, eng_Latn
    #[arg(long, visible_alias = "from", value_name = "CODE")]
    source_language: Option<String>,
    /// The language to translate into
    #[arg(long, visible_alias = "to", value_name = "CODE")]
    target_language: Option<String>,
    /// Split lines of over 64 tokens at sentences, or keep lines whole and refuse any that is too long [default: split]
    #[arg(long, value_name = "split|refuse")]
    long_input: Option<LongInput>,
    /// Settings from `lugha tune translate`; options given here override them
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Threads to use; 0 means one for each core
    #[arg(long, default_value_t = 0, value_parser = crate::shared::threads::count(), value_name = "N")]
    pub threads: usize,
    #[command(flatten)]
    search: SearchArguments,
    #[command(flatten)]
    open: OpenArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Search (the model's generation config comes before these defaults)")]
struct SearchArguments {
    /// Hypotheses kept for each sentence; 1 is greedy [default: 4]
    #[arg(long, value_name = "N")]
    beam: Option<usize>,
    /// Sentences translated side by side; on the CPU it never changes the output [default: 32, or 128 on a GPU]
    #[arg(long, visible_alias = "batch", value_name = "N")]
    batch_size: Option<usize>,
    /// Fewest tokens in a translation [default: 0]
    #[arg(long, value_name = "N")]
    min_length: Option<usize>,
    /// Most tokens in a translation, its end included [default: 256, or 3 times the source's]
    #[arg(long, value_name = "N")]
    max_length: Option<usize>,
    /// Totals are divided by length to this power; higher gives longer output [default: 1]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    length_penalty: Option<f32>,
    /// When a sentence's search stops [default: heuristic]
    #[arg(long, value_name = "full|heuristic|exact")]
    stopping: Option<Stopping>,
    /// Multiplies the log-probability of a token that was already written [default: 1]
    #[arg(long, value_name = "X")]
    repetition_penalty: Option<f32>,
    /// Never write a run of N tokens twice; 0 allows any [default: 0]
    #[arg(long, value_name = "N")]
    no_repeat_ngram: Option<usize>,
    #[arg(long, value_name = "W", requires = "lm", help = help("The language model's weight", Settings::LM_WEIGHT))]
    lm_weight: Option<f32>,
    #[arg(long, value_name = "X", requires = "lm", allow_negative_numbers = true)]
    #[arg(help = help("Added by a word model for every word", Settings::WORD_COSTS.word_bonus))]
    word_bonus: Option<f32>,
    #[arg(long, value_name = "X", requires = "lm", allow_negative_numbers = true)]
    #[arg(help = help("A word model's cost for an unknown word", Settings::WORD_COSTS.unknown_penalty))]
    unknown_penalty: Option<f32>,
}

/// The translators, and the language model.
pub type Models = (Vec<Arc<dyn Model>>, Option<Arc<dyn Model>>);

impl TranslatorArguments {
    /// The settings given as options, and then those in the settings file.
    pub fn settings(&self, n_best: Option<usize>) -> Result<Settings, Failure> {
        let search = &self.search;
        let given = Settings {
            prefix: self.prefix.clone(),
            source_language: self.source_language.clone(),
            target_language: self.target_language.clone(),
            long_input: self.long_input,
            beam: search.beam,
            n_best,
            batch_size: search.batch_size,
            min_length: search.min_length,
            max_length: search.max_length,
            length_penalty: search.length_penalty,
            stopping: search.stopping,
            repetition_penalty: search.repetition_penalty,
            no_repeat_ngram: search.no_repeat_ngram,
            lm_weight: search.lm_weight,
            word_bonus: search.word_bonus,
            unknown_penalty: search.unknown_penalty,
        };
        given.check().map_err(usage)?;
        Ok(given.or(self.settings.as_deref().map(Settings::read).transpose()?.unwrap_or_default()))
    }

    /// The files that the options name, and those that a recipe names.
    pub fn inputs(&self) -> lugha::Result<Vec<PathBuf>> {
        let lm = self.lm.as_deref().map(files_of).transpose()?.unwrap_or_default();
        Ok(self.model.iter().chain(&self.settings).cloned().chain(lm).collect())
    }

    pub fn models(&self, terminal: &Terminal) -> lugha::Result<Models> {
        let options = self.open.options(terminal);
        let open = |path: &PathBuf| lugha::engine::open(path, &options);
        let lm = self.lm.as_ref().map(open).transpose()?;
        Ok((self.model.iter().map(open).collect::<lugha::Result<_>>()?, lm))
    }
}
