//! `lugha ngram sweep`.

use lugha::ngram::{EstimateOptions, NgramModel};

use super::output::check_paths;
use crate::common::{Failure, Terminal, usage};
use crate::shared::sweep::SweepArguments;

pub fn run(arguments: &SweepArguments, terminal: &Terminal) -> Result<(), Failure> {
    let options = |order| EstimateOptions { order, threads: arguments.threads, ..EstimateOptions::default() };
    arguments.orders.iter().try_for_each(|&order| options(order).check()).map_err(usage)?;
    if let Some(output) = &arguments.output {
        if lugha::ngram::is_arpa_name(output).map_err(usage)? {
            return Err(Failure::Usage("ARPA cannot hold a tokeniser; name the output NAME.lugha".into()));
        }
        check_paths(output, arguments.inputs(), NgramModel::check_output)?;
    }
    arguments.run(&options(1), terminal, |swept, output| swept.model.save(output, terminal.monitor()))
}
