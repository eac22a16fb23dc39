//! A folder as people really have it works, and any other gets an error that names the fault.

use std::sync::{Arc, Mutex};

use lugha::ErrorKind::{BadInput, InvalidArgument, NotFound, Unsupported};
use lugha::base::{Cancellation, Monitor, Precision};
use lugha::engine::{OpenOptions, network};
use serde_json::json;

use crate::parity;
use crate::support::{FIXTURES, Scratch, assert_fails, expected, fixture, model_files, open_f32, try_open, try_scores};

fn open(folder: &Scratch) -> lugha::Result<()> {
    try_open(folder.path(), None).map(drop)
}

#[test]
fn unsupported_architectures_and_settings_are_named() {
    let cases = [
        ("gpt2", json!({"model_type": "mamba"}), "\"mamba\""),
        ("gpt2", json!({"architectures": ["GPT2ForSequenceClassification"]}), "GPT2ForSequenceClassification"),
        ("gpt2", json!({"scale_attn_by_inverse_layer_idx": true}), "scale_attn_by_inverse_layer_idx"),
        ("gpt2", json!({"activation_function": "mish"}), "activation_function = \"mish\""),
        ("llama", json!({"rope_scaling": {"type": "yarn"}}), "yarn"),
        ("llama", json!({"quantization_config": {"bits": 4}}), "quantization_config"),
        ("t5", json!({"feed_forward_proj": "gated-mish", "dense_act_fn": null}), "gated-mish"),
    ];
    for (name, changes, named) in cases {
        assert_fails(open(Scratch::of(name).set("config.json", changes)), Unsupported, &["config.json", named]);
    }
    let groups = json!({"num_beam_groups": 2});
    assert_fails(open(Scratch::of("t5").set("generation_config.json", groups)), Unsupported, &["num_beam_groups"]);
}

#[test]
fn impossible_settings_and_tensors_are_named() {
    let cases = [
        ("gpt2", json!({"n_head": 3}), "n_head: 3 heads do not divide"),
        ("gpt2", json!({"n_embd": null}), "n_embd: this setting is missing"),
        ("gpt2", json!({"n_layer": "two"}), "n_layer: invalid type"),
        ("gpt2", json!({"n_layer": 0}), "n_layer: 0 is not between"),
        ("gpt2", json!({"eos_token_id": 50256}), "eos_token_id: 50256 is outside"),
        ("gpt2", json!({"n_layer": 1_000_000}), "the tensor h.2.attn.c_attn.weight is missing"),
        ("gpt2", json!({"tie_word_embeddings": false}), "the tensor lm_head.weight is missing"),
        ("llama", json!({"attention_bias": true}), "layers.0.self_attn.q_proj.bias is missing"),
        ("llama", json!({"num_key_value_heads": 3}), "cannot share 3 key heads"),
        (
            "llama",
            json!({"intermediate_size": 41}),
            "gate_proj.weight has shape [40, 24], but config.json implies [41, 24]",
        ),
        ("ffnn-untied", json!({"tie_word_embeddings": true}), "cannot be tied"),
    ];
    for (name, changes, named) in cases {
        assert_fails(open(Scratch::of(name).set("config.json", changes)), BadInput, &[named]);
    }
    let integers = open(Scratch::of("ffnn").replace("model.safetensors", b"F32", b"I32"));
    assert_fails(integers, Unsupported, &["embedding.weight", "I32"]);
}

#[test]
fn missing_files_are_named() {
    let shard = "model-00002-of-00003.safetensors";
    for (name, file) in [
        ("t5", "config.json"),
        ("t5", "model.safetensors"),
        ("t5", "tokenizer.json"),
        ("llama", shard),
        ("marian", "target.spm"),
    ] {
        assert_fails(open(Scratch::of(name).remove(file)), NotFound, &[file]);
    }
    assert_fails(try_open(&fixture("t5/model.safetensors"), None), InvalidArgument, &["give the folder"]);
    assert_fails(try_open("openai-community/gpt2".as_ref(), None), NotFound, &["no such file"]);
    let pointer = |bytes: &mut Vec<u8>| *bytes = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n".into();
    assert_fails(open(Scratch::of("t5").edit("model.safetensors", pointer)), BadInput, &["git lfs pull"]);
    let outside = open(Scratch::of("llama").replace("model.safetensors.index.json", b"model-0", b"../model-0"));
    assert_fails(outside, BadInput, &["not a file in the model's folder"]);
}

#[test]
fn half_downloaded_files_are_named() {
    for name in FIXTURES {
        for file in model_files(name) {
            for eighths in [0, 1, 4, 7] {
                let folder = Scratch::of(name);
                if name == "gpt2" && ["vocab.json", "merges.txt"].contains(&&*file) {
                    folder.remove("tokenizer.json");
                }
                let opened = open(folder.edit(&file, |bytes| bytes.truncate(bytes.len() * eighths / 8)));
                assert!(opened.is_err_and(|error| error.to_string().contains(&file)), "{name}: {eighths}/8 of {file}");
            }
        }
    }
}

#[test]
fn a_pickle_that_holds_more_than_tensors_is_refused() {
    let folder = Scratch::of("marian-separate");
    folder.replace("pytorch_model.bin", b"ctorch._utils\n_rebuild_tensor_v2\n", b"cbuiltins\nprint\n");
    assert_fails(open(&folder), Unsupported, &["pytorch_model.bin", "builtins.print", "nothing is run"]);
}

#[test]
fn non_finite_numbers_are_errors() {
    let case = &expected("gpt2").cases[0];
    for tensor in ["h.1.mlp.c_fc.weight", "h.0.ln_1.bias", "wte.weight"] {
        for (precision, poison) in
            [(Precision::F32, f32::NAN), (Precision::Int8, f32::NAN), (Precision::Int8, f32::INFINITY)]
        {
            let folder = Scratch::of("gpt2");
            folder.edit("model.safetensors", |bytes| {
                let (header, tensors) = safetensors::SafeTensors::read_metadata(bytes).unwrap();
                let at = 8 + header + tensors.info(&format!("transformer.{tensor}")).unwrap().data_offsets.0;
                bytes[at..at + 4].copy_from_slice(&poison.to_le_bytes());
            });
            let scored = try_open(folder.path(), Some(precision)).and_then(|model| try_scores(&model, case));
            assert_fails(scored, BadInput, &["finite"]);
        }
    }
}

#[test]
fn damage_anywhere_gives_an_error_or_a_number() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut refused = 0;
    for name in FIXTURES {
        let (folder, case) = (Scratch::of(name), &expected(name).cases[0]);
        for file in model_files(name) {
            let whole = std::fs::read(fixture(name).join(&file)).unwrap();
            for _ in 0..if file.ends_with(".json") { 20 } else { 60 } {
                // Tables of contents lie at the start, and digits keep JSON well formed.
                let at = random.usize(..whole.len().min(12_000));
                let byte = if whole[at].is_ascii_digit() { random.u8(b'0'..=b'9') } else { random.u8(..) };
                folder.edit(&file, |bytes| bytes[at] = byte);
                let used = try_open(folder.path(), None).and_then(|model| {
                    model.info().tokenizer.encode("the ﬁsh 雨 fällt", &mut Vec::new())?;
                    try_scores(&model, case)
                });
                refused += usize::from(used.is_err());
                folder.edit(&file, |bytes| bytes.clone_from(&whole));
            }
        }
    }
    assert!(refused > 300, "only {refused} changes were noticed");
}

#[test]
fn text_files_may_come_from_any_editor() {
    for name in ["gpt2", "llama", "t5", "marian"] {
        let folder = Scratch::of(name);
        for file in model_files(name).iter().filter(|file| file.ends_with(".json") || file.ends_with(".txt")) {
            folder.edit(file, |bytes| {
                *bytes = format!("\u{feff}{}\n\n", str::from_utf8(bytes).unwrap()).replace('\n', "\r\n").into();
            });
        }
        if name == "gpt2" {
            folder.remove("tokenizer.json");
        }
        parity::check(name, &open_f32(folder.path()), &expected(name));
    }
}

#[test]
fn older_spellings_of_settings_mean_the_same() {
    let scaling = json!({
        "rope_type": "llama3", "factor": 4, "low_freq_factor": 1, "high_freq_factor": 4,
        "original_max_position_embeddings": 32,
    });
    let llama = Scratch::of("llama");
    llama.set(
        "config.json",
        json!({"rope_parameters": null, "rope_theta": 100, "rope_scaling": scaling, "eos_token_id": [2, 5]}),
    );
    parity::check("llama", &open_f32(llama.path()), &expected("llama"));
    let marian = Scratch::of("marian");
    marian.remove("generation_config.json").set("config.json", json!({"bad_words_ids": [[2]]}));
    parity::check("marian", &open_f32(marian.path()), &expected("marian"));
    // T5 v1.1 is mT5's network under T5's name.
    let t5 = Scratch::of("mt5");
    t5.set("config.json", json!({"model_type": "t5", "tie_word_embeddings": false}));
    parity::check("mt5", &open_f32(t5.set("tokenizer_config.json", json!({"extra_ids": 0})).path()), &expected("mt5"));
}

#[test]
fn a_tied_marian_model_ignores_a_stale_head() {
    use safetensors::{Dtype, SafeTensors, tensor::TensorView};
    let folder = Scratch::of("marian");
    folder.edit("model.safetensors", |bytes| {
        let mut tensors = SafeTensors::deserialize(bytes).unwrap().tensors();
        let zeros = vec![0; 80 * 16 * 4];
        tensors.push(("lm_head.weight".into(), TensorView::new(Dtype::F32, vec![80, 16], &zeros).unwrap()));
        let rewritten = safetensors::serialize(tensors, None).unwrap();
        *bytes = rewritten;
    });
    parity::check("marian", &open_f32(folder.path()), &expected("marian"));
}

#[test]
fn linear_rotary_scaling_stretches_every_wave() {
    let (folder, case) = (Scratch::of("llama"), &expected("llama").cases[1]);
    let with = |scaling| {
        folder.set("config.json", json!({"rope_parameters": null, "rope_scaling": scaling}));
        try_scores(&open_f32(folder.path()), case).unwrap()
    };
    // So does Llama 3's, if no wave turned even once within the trained length.
    let stretched = with(json!({
        "rope_type": "llama3", "factor": 4, "low_freq_factor": 1, "high_freq_factor": 4,
        "original_max_position_embeddings": 1,
    }));
    assert_eq!(with(json!({"type": "linear", "factor": 4})), stretched);
    assert_ne!(with(json!(null)), stretched);
}

#[test]
fn unused_tensors_bring_a_warning_and_loading_can_be_cancelled() {
    let warnings = Arc::new(Mutex::new(Vec::new()));
    let heard = Arc::clone(&warnings);
    let monitor = Monitor::default().with_log(move |_, message| heard.lock().unwrap().push(message.to_owned()));
    let options = OpenOptions { monitor, ..OpenOptions::default() };
    FIXTURES.iter().for_each(|name| drop(network::open(&fixture(name), &options).unwrap()));
    assert_eq!(*warnings.lock().unwrap(), [""; 0]);
    network::open(Scratch::of("gpt2").set("config.json", json!({"n_layer": 1})).path(), &options).unwrap();
    assert!(warnings.lock().unwrap()[0].contains("12 of the tensors, such as transformer.h.1."));

    let cancellation = Cancellation::default();
    cancellation.cancel();
    let options = OpenOptions { monitor: Monitor::default().with_cancellation(cancellation), ..options };
    assert_fails(network::open(&fixture("gpt2"), &options), lugha::ErrorKind::Cancelled, &[]);
}

#[test]
fn tensors_may_be_tied_but_not_without_end() {
    let read = |names: usize| {
        let folder = tempfile::tempdir().unwrap();
        // PyTorch's older format: its magic, version and system; one tensor of 4,096 numbers under every name; its storage.
        let mut file = b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.K\x01.}.}(U\x01a".to_vec();
        file.extend(
            b"ctorch._utils\n_rebuild_tensor_v2\n((U\x07storagectorch\nFloatStorage\nU\x010U\x03cpuM\x00\x10tQ",
        );
        file.extend(b"K\x00M\x00\x10\x85K\x01\x85tRq\x01");
        (1..names).for_each(|name| file.extend(format!("U\x03{name:03}h\x01").bytes()));
        file.extend(b"u.]U\x010a.".iter().chain(&4096_u64.to_le_bytes()).chain(&[0; 4 * 4096]));
        std::fs::write(folder.path().join("pytorch_model.bin"), file).unwrap();
        lugha::neural::read_tensors(folder.path())?.map(|tensor| Ok(tensor?.2.len())).sum::<lugha::Result<usize>>()
    };
    assert_eq!(read(4).unwrap(), 4 * 4096);
    assert_fails(read(200), Unsupported, &["pytorch_model.bin", "64 times over"]);
}
