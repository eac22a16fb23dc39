//! Inputs that once caused a panic, a hang or a vast allocation, as changes to the samples.

use crate::targets::Target;
use crate::targets::case::Case;

struct Finding(&'static Target, Case<'static>);

fn sample(target: &str, name: &str) -> Finding {
    let target = Target::named(target);
    Finding(target, Case::new(target.samples().iter().find(|sample| sample.name == name).unwrap(), 0))
}

impl Finding {
    fn change(mut self, part: &str, change: impl FnOnce(&mut Vec<u8>)) -> Self {
        change(self.1.part_mut(self.1.place(part).unwrap()));
        self
    }

    /// Replaces the first `old` in `part`.
    fn replace(self, part: &str, old: impl AsRef<[u8]>, new: impl AsRef<[u8]>) -> Self {
        self.change(part, |bytes| {
            let start = memchr::memmem::find(bytes, old.as_ref()).expect("the sample has what is replaced");
            bytes.splice(start..start + old.as_ref().len(), new.as_ref().iter().copied());
        })
    }

    /// Does every job, and gives the errors.
    fn errors(self) -> String {
        let outcomes = (0..self.0.jobs).map(|job| self.0.run(&Case { job, ..self.1.clone() }));
        outcomes.filter_map(Result::err).map(|error| format!("{error}\n")).collect()
    }

    #[track_caller]
    fn fails_with(self, reason: &str) {
        let errors = self.errors();
        assert!(errors.contains(reason), "{errors:?} lacks {reason:?}");
    }
}

#[test]
fn a_small_file_cannot_ask_for_a_vast_table() {
    sample("checkpoints", "t5")
        .replace("config.json", "max_distance\": ", "max_distance\": 16000000, \"was\": ")
        .fails_with("relative_attention_max_distance");
    sample("tokenizers", "neural/fixtures/gpt2/tokenizer.json")
        .replace("definition", "\"vocab\":{", "\"vocab\":{\"far\":16000000,")
        .fails_with("numbers them up to");
    // A network takes only the tokens that it has embeddings for.
    assert_eq!(sample("checkpoints", "whisper-old").replace("vocab.json", "{", "{\"<far>\":4000000000,").errors(), "");
}

#[test]
fn a_decoder_cannot_multiply_its_spellings() {
    let doubling = [r#"{"type":"Replace","pattern":{"String":"e"},"content":"ee"}"#; 40].join(",");
    sample("tokenizers", "neural/fixtures/gpt2/tokenizer.json")
        .change("definition", |bytes| {
            let mut file: serde_json::Value = serde_json::from_slice(bytes).unwrap();
            file["decoder"] =
                serde_json::from_str(&format!(r#"{{"type":"Sequence","decoders":[{doubling}]}}"#)).unwrap();
            *bytes = file.to_string().into();
        })
        .fails_with("decoder");
}

#[test]
fn a_lattice_takes_time_and_memory_in_proportion_to_its_file() {
    sample("lattices", "slf").replace("first", "lmscale=10\n", "x=1\n".repeat(2000)).fails_with("header");
    let links = "J=0 S=0 E=1\n".repeat(2000);
    let text = format!("N=2 L=2000\nI=0\nI=1 d={}\n{links}", "x".repeat(100_000));
    assert_eq!(sample("lattices", "slf").change("first", |bytes| *bytes = text.into()).errors(), "");
}

#[test]
fn a_tensor_cannot_be_larger_than_its_storage() {
    // In the pickle, the first pair of small integers is a shape, and the second its strides.
    sample("checkpoints", "m2m100")
        .change("pytorch_model.bin#pickle", |bytes| {
            let strides = memchr::memmem::find(bytes, b"K\x01\x86").unwrap();
            bytes[strides - 1] = 0;
        })
        .fails_with("more places than stored numbers");
}

#[test]
fn damaged_ngrams_are_not_converted() {
    let lanes = |change: fn(&mut [[u32; 4]])| {
        sample("ngrams", "ngram/fast-3").change("ngram.leaves", |bytes| {
            let mut lanes: Vec<[u32; 4]> = bytemuck::pod_collect_to_vec(bytes);
            lanes.chunks_exact_mut(2).for_each(change);
            *bytes = bytemuck::cast_slice(&lanes).into();
        })
    };
    lanes(|bucket| bucket[1] = [f32::NAN.to_bits(); 4]).fails_with("without a number");
    lanes(|bucket| bucket[0] = bucket[0].map(|key| key.min(1) * bucket[0][0])).fails_with("an n-gram twice");
}

#[test]
fn a_damaged_table_of_replacements_never_reaches_the_crate_that_would_panic() {
    for table in ["\"", "\"?", "\"AAAAA", "\"////fwAA", "\"CAAAAAAAAAAA"] {
        sample("tokenizers", "neural/fixtures/t5/tokenizer.json")
            .replace("definition", "charsmap\":", format!("charsmap\":{table}\", \"was\":"))
            .fails_with("precompiled_charsmap is damaged");
    }
}
