//! `lugha-train sweep`: the n-gram's sweep, over feed-forward models.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};

use lugha::base::{Bytes, Container, Device, LoadMode, Monitor, Precision};
use lugha::engine::sweep::{Sweep, Trainer};
use lugha::neural::{Checkpoint, Network};
use lugha::text::Segmenter;
use lugha::{Error, Result};

use crate::fit::Settings;
use crate::language_model::Job;
use crate::models::feed_forward::{FeedForward, Shape};
use crate::shared::outputs::check_output;
use crate::shared::sweep::SweepArguments;
use crate::shared::terminal::{Failure, Terminal};
use crate::torch;

#[derive(clap::Args)]
#[command(mut_arg("sizes", |sizes| sizes.default_value("1000,2000,4000")))]
#[command(mut_arg("orders", |orders| orders.default_value("4,6").help("The orders to try: each is one more than a context")))]
#[command(mut_arg("minutes", |minutes| minutes.help("Stop each model after training it for this long")))]
#[command(mut_arg("output", |output| output.required(true)))]
pub struct Arguments {
    #[command(flatten)]
    sweep: SweepArguments,
    #[command(flatten)]
    shape: Shape,
    #[command(flatten)]
    settings: Settings,
}

/// Each trial is a run of its own in `folder`, so a sweep that was stopped resumes.
struct Trials<'a> {
    arguments: &'a Arguments,
    folder: PathBuf,
    device: tch::Device,
    /// It shows the notes and progress that a sweep hides from quicker models.
    monitor: &'a Monitor,
    models: RefCell<Vec<PathBuf>>,
}

fn read(path: &Path) -> Result<Container> {
    Container::parse(&Bytes::open(path, LoadMode::Copy)?)
}

impl Trainer for Trials<'_> {
    type Model = Network;

    fn train(&self, sweep: &Sweep, segmenter: &Segmenter, order: usize, _: &Monitor) -> Result<Network> {
        let (Arguments { shape, settings, .. }, pieces) = (self.arguments, segmenter.pieces());
        fs::create_dir_all(&self.folder).map_err(|cause| Error::io(self.folder.display(), &cause))?;
        // Named for what it is, so that it is found again if the lists of the sweep change.
        let checksum = xxhash_rust::xxh3::xxh3_64(pieces.join(" ").as_bytes()) as u32;
        let output = &self.folder.join(format!("{}-pieces-{checksum:08x}-order-{order}.lugha", pieces.len()));
        self.monitor.note(output.display());
        let (train, dev) = (&sweep.train, &sweep.dev);
        let job = Job { train, dev, segmenter, output, precision: Precision::Int8, device: self.device };
        job.run(&FeedForward { context: order - 1, shape: shape.clone() }, settings, self.monitor)?;
        self.models.borrow_mut().push(output.clone());
        Network::open(&Checkpoint::from_container(&read(output)?)?, Device::Cpu, None, self.monitor)
    }
}

impl Arguments {
    pub fn run(&self, terminal: &Terminal) -> Result<(), Failure> {
        let (sweep, monitor) = (&self.sweep, terminal.monitor());
        if let Some(order) = sweep.orders.iter().find(|order| !(2..=257).contains(*order)) {
            return Err(Failure::Usage(format!("a network cannot have order {order}; the orders are from 2 to 257")));
        }
        let output = sweep.output.clone().unwrap_or_default();
        check_output(&output, &["lugha"], sweep.inputs())?;
        let (folder, device) =
            (output.with_added_extension("trials"), torch::start(self.settings.device, sweep.threads)?);
        let trials = Trials { arguments: self, folder, device, monitor, models: RefCell::default() };
        sweep.run(&trials, terminal, |swept, output| read(&trials.models.borrow()[swept.best])?.save(output, monitor))
    }
}
