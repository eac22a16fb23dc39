//! The command line reads as one program.

use std::collections::HashMap;

use clap::{Arg, Command, CommandFactory};

/// Every argument of `command` and of all below it, with the name of its command.
fn arguments(command: &Command) -> Vec<(&str, &Arg)> {
    let own = command.get_arguments().map(|argument| (command.get_name(), argument));
    own.chain(command.get_subcommands().flat_map(arguments)).collect()
}

#[test]
fn every_argument_is_well_formed_and_has_help() {
    let program = super::Arguments::command();
    for (command, argument) in arguments(&program) {
        assert!(argument.get_help().is_some(), "{command}: {}", argument.get_id());
    }
    program.debug_assert();
}

#[test]
fn an_option_is_spelt_alike_in_every_command() {
    let (program, mut first) = (super::Arguments::command(), HashMap::new());
    for (command, argument) in arguments(&program) {
        let Some(name) = argument.get_long() else { continue };
        let help = argument.get_help().filter(|_| name == "threads");
        let form = (argument.get_short(), argument.get_all_aliases(), help);
        let (other, other_form) = first.entry(name).or_insert_with(|| (command, form.clone()));
        assert_eq!(form, *other_form, "--{name} in {command} and in {other}");
    }
}
