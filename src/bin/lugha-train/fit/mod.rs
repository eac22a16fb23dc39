//! The one training loop.
//!
//! The weights after a step depend on the seed and the step's number, and never on the clock or on where the run will
//! stop. So a killed run resumes exactly, and a finished one can be given more time. That rules out a learning rate
//! that falls towards a set end. In its place the weights are averaged, and the rate halves when validation stalls.

mod curve;
mod interrupt;
pub mod optimizer;
mod point;
mod settings;
mod state;
mod task;

use std::path::{Path, PathBuf};
use std::time::Instant;

use fastrand::Rng;
use lugha::base::{Monitor, available_memory, write_file};
use lugha::{Error, ErrorKind, Result};
use serde_json::json;
use tch::Device;

pub use point::{Metric, Point, Score};
pub use settings::{Defaults, Recipe, Settings};
pub use task::{Gradients, Task, deal};

use crate::dropout::{Dropout, Noise};
use crate::weights::{self, Parameter, Weights};
use interrupt::Interrupt;
use state::State;

/// The average weighs step `s` as `s` to about this power, so it spans the last tenth or so of any run.
const AVERAGE_POWER: f64 = 9.0;

/// Why a run ended.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stop {
    Epochs,
    Minutes,
    Patience,
}

/// How a run went.
#[derive(serde::Serialize)]
pub struct Report {
    pub stop: Stop,
    /// The unit of the points' losses.
    pub measure: &'static str,
    pub parameters: u64,
    pub steps: u64,
    pub epochs: f64,
    pub seconds: f64,
    /// In the steps alone.
    pub tokens_per_second: f64,
    /// Where the weights that were kept are from.
    pub best: Point,
    pub curve: Vec<Point>,
}

/// The files of a run.
pub struct Places {
    pub model: PathBuf,
    /// Where the model of a run that diverged goes, so that it never replaces a good one.
    pub salvaged: PathBuf,
    pub checkpoint: PathBuf,
    pub curve: PathBuf,
}

impl Places {
    pub fn of(model: &Path) -> Self {
        let [checkpoint, curve] = ["checkpoint", "svg"].map(|ending| model.with_added_extension(ending));
        Self { model: model.into(), salvaged: model.with_extension("diverged.lugha"), checkpoint, curve }
    }
}

/// A generator for one `purpose` and one step or epoch.
fn generator(seed: u64, purpose: &str, number: u64) -> Rng {
    Rng::with_seed(xxhash_rust::xxh3::xxh3_64_with_seed(format!("{purpose} {number}").as_bytes(), seed))
}

fn clock(seconds: f64) -> String {
    let seconds = seconds.round() as u64;
    format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// Fails if the host has no room to train `parameters`, beside so many `activations`.
pub fn check_memory(parameters: &[Parameter], activations: u64, is_pretrained: bool) -> Result<()> {
    // The weights, two moments, the average and the best; their copies for a checkpoint; and the gradients.
    let needed = 4 * (11 * parameters.iter().map(Parameter::len).sum::<u64>() + activations);
    if needed <= available_memory() {
        return Ok(());
    }
    let [needed, free] = [needed, available_memory()].map(|bytes| bytes as f64 / 1e9);
    let remedy = match is_pretrained {
        true => {
            "train less of it with --lora or --freeze, lower --batch-tokens for text, or start from a smaller model"
        }
        false => "train a smaller network, or lower --batch-tokens",
    };
    let message = format!("training needs about {needed:.1} GB of memory, and {free:.1} are free; {remedy}");
    Err(Error::new(ErrorKind::OutOfMemory, message))
}

struct Run<'a, T: Task> {
    task: &'a T,
    settings: &'a Settings,
    places: &'a Places,
    monitor: &'a Monitor,
    recipe: Recipe,
    parameters: Vec<Parameter>,
    state: State,
    dropout: Dropout,
    /// An epoch's number, and its batches.
    epoch: (u64, Vec<Vec<T::Part>>),
}

/// Trains, from the checkpoint if there is one, and has `export` write the best weights to the path that it is given.
/// A run that diverges is an error, after its best weights have been salvaged.
pub fn fit<T: Task>(
    task: &T,
    settings: &Settings,
    device: Device,
    places: &Places,
    monitor: &Monitor,
    export: impl FnOnce(&Weights, &Path) -> Result<()>,
) -> Result<Report> {
    let mut run = Run::new(task, settings, device, places, monitor)?;
    let stop = run.train()?;
    run.finish(stop, export)
}

impl<'a, T: Task> Run<'a, T> {
    fn new(
        task: &'a T,
        settings: &'a Settings,
        device: Device,
        places: &'a Places,
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let (mut recipe, parameters) = (settings.recipe(&task.defaults()), task.parameters());
        let activations = if device == Device::Cpu { task.activations(recipe.batch_tokens) } else { 0 };
        check_memory(&parameters, activations, task.pretrained_from().is_some())?;
        let epoch = (0, task.epoch(recipe.batch_tokens, &mut generator(recipe.seed, "epoch", 0)));
        recipe.validate_every.get_or_insert((epoch.1.len() as u64).clamp(10, 2000));
        let mut identity = task.identity();
        json!(recipe).as_object().into_iter().flatten().for_each(|(key, value)| identity[key] = value.clone());
        let random = &mut generator(recipe.seed, "weights", 0);
        let mut state = State::new(identity, &parameters, recipe.optimizer, random, device);
        if places.checkpoint.exists() && !settings.restart {
            let remedy = |error: Error| Error::new(error.kind(), format!("{error}; --restart discards it"));
            state.resume(&places.checkpoint).map_err(|error| remedy(error.at(places.checkpoint.display())))?;
        }
        if state.record.steps > 0 {
            let (steps, time) = (state.record.steps, clock(state.record.seconds));
            monitor.note(format_args!("resuming from {}, at step {steps} and {time}", places.checkpoint.display()));
        }
        let dropout = Dropout::new(recipe.dropout, generator(recipe.seed, "flips", 0).u64(..));
        Ok(Self { task, settings, places, monitor, recipe, parameters, state, dropout, epoch })
    }

    fn epoch_steps(&self) -> u64 {
        self.epoch.1.len() as u64
    }

    fn epochs(&self) -> f64 {
        self.state.record.steps as f64 / self.epoch_steps() as f64
    }

    /// Until the nearer of the two limits. Early stopping may come sooner.
    fn seconds_left(&self) -> f64 {
        let spent = self.state.record.seconds;
        let by_epochs = spent * (self.settings.epochs / self.epochs() - 1.0);
        self.settings.minutes.map_or(by_epochs, |minutes| by_epochs.min(60.0 * minutes - spent)).max(0.0)
    }

    /// `None` if the run diverges.
    fn train(&mut self) -> Result<Option<Stop>> {
        let interrupt = Interrupt::put_off();
        let (started, before, mut saved) = (Instant::now(), self.state.record.seconds, Instant::now());
        // What training has to beat.
        if self.task.pretrained_from().is_some() && self.state.record.curve.is_empty() {
            let point = self.validate()?.ok_or_else(|| Error::bad_input("the model to start from gives no numbers"))?;
            self.add(point)?;
            self.state.record.seconds = started.elapsed().as_secs_f64();
            self.state.record.validation_seconds = self.state.record.seconds;
        }
        loop {
            let record = &self.state.record;
            // Time is kept back for the last validation.
            let end = record.seconds + record.validation_seconds;
            let is_late = self.settings.minutes.is_some_and(|minutes| end >= 60.0 * minutes);
            if record.idle >= self.settings.patience {
                return Ok(Some(Stop::Patience));
            } else if self.epochs() >= self.settings.epochs {
                return Ok(Some(Stop::Epochs));
            } else if is_late && record.steps > 0 {
                return Ok(Some(Stop::Minutes));
            } else if !self.step()? {
                return Ok(None);
            }
            self.state.record.seconds = before + started.elapsed().as_secs_f64();
            if self.recipe.validate_every.is_some_and(|steps| self.state.record.steps.is_multiple_of(steps)) {
                let Some(point) = self.validate()? else { return Ok(None) };
                self.add(point)?;
                self.state.record.seconds = before + started.elapsed().as_secs_f64();
                self.state.record.validation_seconds = self.state.record.seconds - point.seconds;
            }
            if interrupt.has_come() {
                self.state.save(&self.places.checkpoint)?;
                let message =
                    "interrupted; give the command again to go on, or with --minutes 0 to write the model now";
                return Err(Error::new(ErrorKind::Cancelled, message));
            }
            if saved.elapsed().as_secs_f64() >= self.settings.checkpoint_seconds {
                self.state.save(&self.places.checkpoint)?;
                saved = Instant::now();
            }
            let spent = self.state.record.seconds;
            self.monitor.progress("seconds of training", spent as u64, Some((spent + self.seconds_left()) as u64))?;
        }
    }

    /// Learns from the next batch. If the loss has diverged it changes nothing, and gives false.
    fn step(&mut self) -> Result<bool> {
        let (started, steps, epoch_steps) = (Instant::now(), self.state.record.steps, self.epoch_steps());
        let Self { task, recipe, parameters, state: State { record, weights, moments, average, .. }, epoch, .. } = self;
        if epoch.0 != steps / epoch_steps {
            epoch.0 = steps / epoch_steps;
            epoch.1 = task.epoch(recipe.batch_tokens, &mut generator(recipe.seed, "epoch", epoch.0));
        }
        let noise = &mut Noise::Training(&mut self.dropout, generator(recipe.seed, "step", steps));
        let Gradients { loss, tokens, gradients } =
            Gradients::of(*task, parameters, weights, &epoch.1[(steps % epoch_steps) as usize], noise)?;
        let norm = optimizer::norm(&gradients);

        // One batch's loss may be near zero under a pretrained model, and the next one's far from it.
        let ignorant = task.pretrained_from().map_or(loss, |guessing| guessing.max(loss));
        let (first, smoothed) = if steps == 0 { (ignorant, loss) } else { (record.first_loss, record.smoothed_loss) };
        let smoothed = 0.9 * smoothed + 0.1 * loss;
        if !(smoothed + norm).is_finite() || smoothed > 3.0 * first + 1.0 {
            return Ok(false);
        }
        let number = steps + 1;
        let warmth = (number as f64 / recipe.warm_up as f64).min(1.0);
        let learning_rate = recipe.learning_rate * warmth * 0.5_f64.powi(record.halvings);
        let step = optimizer::Step { recipe, number, learning_rate, scale: (recipe.clip / norm).min(1.0) };
        for (parameter, gradient) in parameters.iter().zip(gradients) {
            let mut weight = weights[&parameter.name].detach();
            step.apply(parameter, &mut weight, gradient, moments);
            let share = (AVERAGE_POWER + 1.0) / (AVERAGE_POWER + number as f64);
            let _ = average[&parameter.name].shallow_clone().lerp_(&weight, share);
        }
        (record.steps, record.first_loss, record.smoothed_loss) = (number, first, smoothed);
        record.tokens += tokens as u64;
        record.recent = (record.recent.0 + loss, record.recent.1 + 1);
        record.step_seconds += started.elapsed().as_secs_f64();
        Ok(true)
    }

    /// Measures the average, and changes nothing. `None` if that is no number.
    fn validate(&self) -> Result<Option<Point>> {
        let State { record, average, .. } = &self.state;
        let (dev, score) = self.task.validate(average, self.recipe.batch_tokens, self.monitor)?;
        let train = (record.recent.1 > 0).then(|| self.task.measure_of(record.recent.0 / record.recent.1 as f64));
        Ok(dev.is_finite().then_some(Point { epochs: self.epochs(), seconds: record.seconds, train, dev, score }))
    }

    /// Acts on a validation.
    fn add(&mut self, point: Point) -> Result<()> {
        let State { record, average, best, .. } = &mut self.state;
        if record.best.is_none_or(|best| point.compare(&record.curve[best]).is_lt()) {
            (record.best, *best) = (Some(record.curve.len()), weights::copy(average));
        }
        if point.gains_on(&record.curve) {
            record.idle = 0;
        } else {
            record.idle += 1;
            record.halvings += 1;
        }
        record.recent = (0.0, 0);
        record.curve.push(point);
        let (Point { epochs, train, dev, score, .. }, left) = (point, clock(self.seconds_left()));
        let dev = format!("dev {dev:.4} {}{}", T::MEASURE, score.map(|score| format!(", {score}")).unwrap_or_default());
        match train {
            Some(train) => {
                self.monitor.note(format_args!("epoch {epochs:.1}: train {train:.4}, {dev}; at most {left} left"))
            }
            None => self.monitor.note(format_args!("before training: {dev}")),
        }
        self.draw(&self.state.record.curve)
    }

    fn draw(&self, points: &[Point]) -> Result<()> {
        write_file(&self.places.curve, curve::svg(points, T::MEASURE))
    }

    /// The steps since the last validation get one of their own. It stays out of the checkpoint, so that a run that is
    /// given more time goes on as if it had never stopped.
    fn finish(mut self, stop: Option<Stop>, export: impl FnOnce(&Weights, &Path) -> Result<()>) -> Result<Report> {
        self.state.record.has_diverged = stop.is_none();
        self.state.save(&self.places.checkpoint)?;
        let State { record, average, best, .. } = &self.state;
        let last = if stop.is_some() && record.recent.1 > 0 { self.validate()? } else { None };
        let choices = record.best.map(|index| (record.curve[index], best)).into_iter().chain(last.zip(Some(average)));
        let chosen = choices.min_by(|a, b| a.0.compare(&b.0));
        let Some((stop, (best, weights))) = stop.zip(chosen) else {
            let (step, salvaged) = (record.steps + 1, &self.places.salvaged);
            let mut message = format!("the loss diverged at step {step}, so train again with a lower --learning-rate");
            if let Some((Point { train: Some(_), .. }, weights)) = chosen {
                export(weights, salvaged)?;
                message += &format!("; {} has the best weights from before that", salvaged.display());
            }
            return Err(Error::invalid(message));
        };
        if best.train.is_none() {
            self.monitor
                .warn("training has not yet improved on the model that it started from, so that one is written");
        }
        export(weights, &self.places.model)?;
        let report = Report {
            stop,
            measure: T::MEASURE,
            parameters: self.parameters.iter().map(Parameter::len).sum(),
            steps: record.steps,
            epochs: self.epochs(),
            seconds: record.seconds,
            tokens_per_second: record.tokens as f64 / record.step_seconds,
            best,
            curve: record.curve.iter().copied().chain(last).collect(),
        };
        self.draw(&report.curve).map(|()| report)
    }
}
