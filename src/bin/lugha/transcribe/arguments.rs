//! What `transcribe` and `tune transcribe` share: the models and the settings.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lugha::engine::adapt::{Session, files_of};
use lugha::engine::network::{Speech, open_speech};
use lugha::engine::transcribe::{Settings, Task};
use lugha::lm::Model;

use crate::adapt::AdaptArguments;
use crate::common::{Failure, LmArguments, OpenArguments, Terminal, help, usage};

const DEFAULT_MODEL: &str = "hf:openai/whisper-small";
const LM_WEIGHT_HELP: &str = "The weight of each language model, in order. In a --language that Whisper hardly knows, \
    such as Swahili, a word model has 0.3, and the costs below differ too";

#[derive(clap::Args)]
pub struct RecogniserArguments {
    /// Audio or video files, folders of them, or - for standard input
    #[arg(required = true)]
    pub audio: Vec<PathBuf>,
    #[arg(short, long)]
    #[arg(help = format!("Whisper or wav2vec2: a folder, a .lugha file or hf:NAME [default: {DEFAULT_MODEL}]"))]
    model: Option<PathBuf>,
    #[command(flatten)]
    pub lms: LmArguments,
    /// The language of the speech, such as sw or Swahili; for MMS, its adapter [default: Whisper detects it]
    #[arg(short, long)]
    language: Option<String>,
    /// Whisper: transcribe, or translate into English [default: transcribe]
    #[arg(long)]
    task: Option<Task>,
    /// Whisper: text to take as having gone before, which sets the style and the spelling of names
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
    /// Threads to use; 0 means one for each core
    #[arg(long, default_value_t = 0, value_parser = crate::shared::threads::count(), value_name = "N")]
    pub threads: usize,
    #[command(flatten)]
    search: SearchArguments,
    #[command(flatten)]
    adapt: AdaptArguments,
    #[command(flatten)]
    open: OpenArguments,
}

fn help_for_both(text: &str, whisper: f32, ctc: f32) -> String {
    help(text, format_args!("{whisper} for Whisper, {ctc} for wav2vec2"))
}

fn ctc() -> lugha::engine::decode::Settings {
    Settings::default().for_ctc()
}

#[derive(clap::Args)]
#[command(next_help_heading = "Search (scores are natural logarithms)")]
struct SearchArguments {
    /// Settings from `lugha tune transcribe`; options given here override them
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    #[arg(long, value_name = "N", help = format!("Hypotheses to keep; 1 is greedy [default: 5 for Whisper, 12 with an LM; {} for wav2vec2]", ctc().beam))]
    beam: Option<usize>,
    #[arg(long, value_name = "X")]
    #[arg(help = help_for_both("How far below the best one another may fall, with an LM", 5.0, ctc().beam_threshold))]
    beam_threshold: Option<f32>,
    /// Windows of sound in progress at one time; on the CPU it never changes the results
    #[arg(long, visible_alias = "batch", value_name = "N")]
    batch_size: Option<usize>,
    #[arg(long, value_name = "W", value_delimiter = ',', allow_negative_numbers = true)]
    #[arg(help = help_for_both(LM_WEIGHT_HELP, Settings::LM_WEIGHT, ctc().weights(1)[0]))]
    lm_weight: Vec<f32>,
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    #[arg(help = help_for_both("Added for every word", Settings::WORD_COSTS.word_bonus, ctc().word_bonus))]
    word_bonus: Option<f32>,
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    #[arg(help = help_for_both("A word model's cost for unknown words", Settings::WORD_COSTS.unknown_penalty, ctc().unknown_penalty))]
    unknown_penalty: Option<f32>,
    #[arg(long, value_name = "W")]
    #[arg(help = help_for_both("The weight of their spelling", Settings::WORD_COSTS.spelling_weight, ctc().spelling_weight))]
    spelling_weight: Option<f32>,
    /// Whisper: how much of a word's rarity a word model forgives, from 0 to 1 [default: 1]
    #[arg(long, value_name = "X")]
    unigram_discount: Option<f32>,
    /// Whisper: added by a word model for every letter [default: 0]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    letter_bonus: Option<f32>,
    /// Whisper: the power of the length that divides a hypothesis's score [default: 1, or 0 with an LM]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    length_penalty: Option<f32>,
}

/// All that the arguments name, opened.
pub struct Models {
    pub speech: Speech,
    pub lms: Vec<Arc<dyn Model>>,
    /// Of the first language model, or of none.
    pub session: Session,
}

impl RecogniserArguments {
    pub fn settings(&self) -> Result<Settings, Failure> {
        let SearchArguments { beam, batch_size, word_bonus, unknown_penalty, spelling_weight, length_penalty, .. } =
            self.search;
        let given = Settings {
            language: self.language.clone(),
            task: self.task,
            prompt: self.prompt.clone(),
            lm_weights: self.search.lm_weight.clone(),
            beam,
            letter_bonus: self.search.letter_bonus,
            beam_threshold: self.search.beam_threshold,
            unigram_discount: self.search.unigram_discount,
            batch_size,
            length_penalty,
            word_bonus,
            unknown_penalty,
            spelling_weight,
        };
        given.check(self.lms.count()).map_err(usage)?;
        let Some(path) = &self.search.settings else { return Ok(given) };
        let settings = given.or(Settings::read(path)?);
        settings.check(self.lms.count()).map_err(|error| error.at(path.display()))?;
        Ok(settings)
    }

    /// Opens the speech model last, so that a mistake in the others costs no download.
    pub fn models(&self, settings: &Settings, terminal: &Terminal) -> Result<Models, Failure> {
        let options = self.open.options(terminal);
        let mut lms = self.lms.open(&options, self.threads)?;
        let session = self.adapt.session(&mut lms, terminal)?;
        if self.model.is_none() {
            let note = "which is downloaded on first use (1 GB); --model chooses another";
            terminal.monitor().note(format_args!("the model is {DEFAULT_MODEL}, {note}"));
        }
        let model = self.model.as_deref().unwrap_or(Path::new(DEFAULT_MODEL));
        Ok(Models { speech: open_speech(model, settings.language.as_deref(), &options)?, lms, session })
    }

    /// The files that the options name, beside the audio, and those that recipes name.
    pub fn inputs(&self) -> Vec<PathBuf> {
        // What is wrong with a recipe is reported when it is opened, before anything is written.
        let lms = self.lms.paths().flat_map(|path| files_of(path).unwrap_or_else(|_| vec![path.clone()]));
        self.model.iter().chain(&self.search.settings).chain(self.adapt.inputs()).cloned().chain(lms).collect()
    }
}
