//! Lattices and n-best lists, rescored.

use std::path::Path;

use lugha::Result;
use lugha::base::Monitor;
use lugha::engine::rescore::{Files, Rescorer, Settings, Source};

use super::Target;
use super::case::{Case, Sample};
use super::material::{LATTICE, WORDS};

pub const LATTICES: Target = Target { name: "lattices", jobs: 4, samples: lattices, read: read_lattices };
pub const N_BEST: Target = Target { name: "n-best", jobs: 4, samples: lists, read: read_lists };

const SYMBOLS: &str = "<eps> 0\nthe 1\nferry 2\nfairy 3\nsil 4\n";

fn lattices(_: &Path) -> Vec<Sample> {
    let on_nodes = "VERSION=1.0\nUTTERANCE=a/one.mfc\nbase=10 acscale=0.5 wdpenalty=-1\nstart=0 end=3\n\
        NODES=4 LINKS=4\nI=0 t=0.0 W=!NULL\nI=1 t=0.2 W=\"the\" v=1\nI=2 t=0.5 W=caf\\303\\251\nI=3 t=0.9 W=</s>\n\
        J=0 S=0 E=1 a=-1 l=-2 r=-1\nJ=1 S=1 E=2 a=-3 p=0.5\nJ=2 S=2 E=3 d=:a,0.1:\nJ=3 S=1 E=3 a=-9\n";
    let compact = "one\n0 1 1 1.5,20,3_4\n1 2 2 2,10,5\n1 2 3 4,9,\n2 3 4 0,1,6\n2 0,0,\n3\n\ntwo\n0 1 2\n1 1,1,7\n\n";
    let of_states = "one\n0 1 7 the 1,2\n1 2 8 ferry\n1 2 0 <eps> 3,4\n2 0.5,0\n";
    vec![
        Sample::new("slf", &[("first", LATTICE)]),
        Sample::new("slf-nodes", &[("first", on_nodes)]),
        Sample::new("kaldi-compact", &[("first", compact), ("words", SYMBOLS)]),
        Sample::new("kaldi-states", &[("first", of_states)]),
        Sample::new("kaldi-binary-compact", &[("first", binary("compactlattice44")), ("words", SYMBOLS.into())]),
        Sample::new("kaldi-binary-states", &[("first", binary("lattice4")), ("words", SYMBOLS.into())]),
    ]
}

/// Three states in a row, with two arcs between neighbours.
fn binary(arcs: &str) -> Vec<u8> {
    let numbers = |numbers: &[u32]| bytemuck::cast_slice::<_, u8>(numbers).to_vec();
    let name = |name: &str| [numbers(&[name.len() as u32]), name.into()].concat();
    let weight = |cost: f32| numbers(&[cost.to_bits(), cost.to_bits(), 1, 9][..if arcs == "lattice4" { 2 } else { 4 }]);
    let mut parts = vec![b"one ".into(), numbers(&[2_125_659_606]), name("vector"), name(arcs)];
    parts.push(numbers(&[2, 0, 3, 0, 0, 0, 3, 0, 0, 0]));
    for state in 0..2 {
        parts.extend([weight(f32::INFINITY), numbers(&[2, 0])]);
        parts.extend(
            [1, 2].into_iter().flat_map(|word| [numbers(&[word + state; 2]), weight(1.5), numbers(&[state + 1])]),
        );
    }
    parts.extend([weight(0.0), numbers(&[0, 0])]);
    parts.concat()
}

fn lists(_: &Path) -> Vec<Sample> {
    let moses = "0 ||| the ferry ||| LM0= -4 TM0= -1 -2 ||| -5 ||| 0-0 1-1\n\
        0 ||| the fairy ||| LM0= -8 TM0= -1 -1 ||| -6\n\
        0 ||| a ferry ||| LM0= -6 TM0= -3 -1 ||| -7\n0 ||| ferry ||| LM0= -2 TM0= -5 -4 ||| -10\n\
        1 ||| the tide ||| lm: -2 ||| -1\n1 ||| tide ||| lm: -4 ||| -2\n1 |||  ||| LM0= -10 TM0= 0 0 ||| -5\n";
    let marian = "0 ||| the ferry ||| 0-0 1-1 ||| F0= -2 F1= -4 ||| -3\n\
        0 ||| THE FAIRY ||| F0= -8 ||| -4\n2 ||| é ||| F0=-1 ||| -1\n";
    let (acoustic, language) = (("acoustic", "a-1 20.5\na-2 19\nb-c-1 3\n"), ("language", "a-1 4\na-2 9\nb-c-1 0\n"));
    vec![
        Sample::new("moses", &[("first", moses)]),
        Sample::new("marian", &[("first", marian)]),
        Sample::new("kaldi-words", &[("first", "a-1 the ferry\na-2 the fairy sil\nb-c-1\n"), acoustic]),
        Sample::new(
            "kaldi-numbers",
            &[("first", "a-1 1 2\na-2 1 3 4\nb-c-1 2\n"), acoustic, language, ("words", SYMBOLS)],
        ),
    ]
}

fn read_lattices(case: &Case<'_>, folder: &Path) -> Result<()> {
    rescore(case, folder, Some(&folder.join("out")))
}

fn read_lists(case: &Case<'_>, folder: &Path) -> Result<()> {
    rescore(case, folder, None)
}

fn rescore(case: &Case<'_>, folder: &Path, out: Option<&Path>) -> Result<()> {
    case.write(folder);
    let [words, acoustic_costs, lm_costs] =
        ["words", "acoustic", "language"].map(|name| case.part(name).map(|_| folder.join(name)));
    let files = Files {
        sources: vec![Source::Path(folder.join("first"))],
        words,
        acoustic_costs,
        lm_costs,
        silent: vec!["sil".into()],
    };
    let (lm, old_lm) = ((case.job > 0).then(|| WORDS.clone()), (case.job == 2).then(|| WORDS.clone()));
    let settings = Settings { histories: (case.job == 3).then_some(1), ..Default::default() };
    Rescorer::new(lm, old_lm, settings, 1)?.rescore_files(files, 5, out, &Monitor::default()).map(drop)
}
