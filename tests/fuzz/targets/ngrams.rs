//! Other toolkits' n-gram files.

use std::path::Path;

use lugha::Result;
use lugha::base::Monitor;
use lugha::engine::open_ngram;

use super::case::{Case, Sample};
use super::material::{file, files_in, first_lines, ngram, order};
use super::{Target, query};

pub const ARPA: Target = Target { name: "arpa", jobs: query::NGRAM_JOBS, samples: arpa_samples, read };
pub const KENLM: Target = Target { name: "kenlm", jobs: query::NGRAM_JOBS, samples: kenlm_samples, read };

fn arpa_samples(folder: &Path) -> Vec<Sample> {
    for (length, lines) in [(3, 3), (8, 1)] {
        ngram(&first_lines(lines), &order(length))
            .save(&folder.join(format!("order-{length}.arpa")), &Monitor::default())
            .unwrap();
    }
    let odd = [
        "closed-vocabulary",
        "crlf",
        "infinity",
        "order-1",
        "prose-before-data",
        "pruned-context",
        "pruned-suffix",
        "upper-case-unk",
    ];
    let odd = odd.map(|name| (name.to_owned(), format!("tests/ngram/arpa/{name}.arpa").into()));
    files_in(folder).into_iter().chain(odd).map(|(name, path)| Sample::new(&name, &[("model", file(path))])).collect()
}

fn kenlm_samples(_: &Path) -> Vec<Sample> {
    let binaries = files_in("tests/ngram/kenlm").into_iter().filter(|(name, _)| name.ends_with(".bin"));
    binaries.map(|(name, path)| Sample::new(&name, &[("model", file(path))])).collect()
}

fn read(case: &Case<'_>, folder: &Path) -> Result<()> {
    case.write(folder);
    query::ngrams(open_ngram(&folder.join("model"), &Default::default(), &Default::default())?, case.job, folder)
}
