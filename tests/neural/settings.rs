//! Each key of a folder's settings does what it does in `transformers`, or is refused by name.

use lugha::ErrorKind::{BadInput, NotFound, Unsupported};
use lugha::base::{Monitor, Precision};
use lugha::engine::network::{self, Speech};
use lugha::text::Tokenizer;
use serde_json::{Map, Value, json};

use crate::parity;
use crate::support::{Scratch, assert_fails, encode, expected, fixture, open_f32, try_open, try_open_speech};

/// A tiny model with these keys taken out of its `config.json`, and with no other file to give them.
fn without(name: &str, keys: &[&str]) -> Scratch {
    let folder = Scratch::of(name);
    for file in ["config.json", "generation_config.json"].into_iter().filter(|file| folder.path().join(file).exists()) {
        folder.edit(file, |bytes| {
            let mut values: Map<String, Value> = serde_json::from_slice(bytes).unwrap();
            values.retain(|key, _| !keys.contains(&key.as_str()));
            *bytes = serde_json::to_vec(&values).unwrap();
        });
    }
    folder
}

fn check(name: &str, folder: &Scratch) {
    parity::check(name, &open_f32(folder.path()), &expected(name));
}

fn open_speech(folder: &Scratch) -> lugha::Result<Speech> {
    try_open_speech(folder.path(), None, Precision::F32)
}

#[test]
fn absent_keys_take_their_usual_values() {
    for name in ["llama", "t5", "m2m100"] {
        check(name, &without(name, &["bos_token_id", "eos_token_id", "decoder_start_token_id"]));
    }
    open_speech(&without("wav2vec2", &["conv_kernel", "conv_stride"])).unwrap();
    assert_fails(try_open(without("gpt2", &["n_positions"]).path(), None), BadInput, &["implies [1024, 16]"]);
}

#[test]
fn other_names_for_a_key_overrule_it() {
    check("gpt2", Scratch::of("gpt2").set("config.json", json!({"n_head": 4, "num_attention_heads": 2})));
    check("t5", without("t5", &["d_kv", "d_model"]).set("config.json", json!({"head_dim": 8, "hidden_size": 16})));
    check("mt5", Scratch::of("mt5").set("config.json", json!({"feed_forward_proj": "relu", "is_gated_act": true})));
    check("marian", Scratch::of("marian").set("config.json", json!({"num_hidden_layers": 6})));
    check("llama", Scratch::of("llama").set("config.json", json!({"rope_scaling": {}})));
    let rope =
        json!({"rope_type": "llama3", "rope_theta": 100, "factor": 4, "low_freq_factor": 1, "high_freq_factor": 4});
    let changes = json!({"rope_parameters": rope, "original_max_position_embeddings": 32});
    check("llama", Scratch::of("llama").set("config.json", changes));
}

#[test]
fn what_cannot_be_followed_is_refused_by_name() {
    for (name, file, key, value) in [
        ("llama", "config.json", "is_causal", json!(false)),
        ("llama", "config.json", "per_layer_config", json!({"0": {"intermediate_size": 8}})),
        ("gpt2", "config.json", "transformers_weights", json!("other.safetensors")),
        ("llama", "tokenizer_config.json", "add_prefix_space", json!(false)),
        ("t5", "generation_config.json", "eos_token_id", json!([1, 5])),
        ("t5", "generation_config.json", "stop_strings", json!(["."])),
        ("t5", "generation_config.json", "watermarking_config", json!({"bias": 2})),
        ("whisper", "generation_config.json", "sequence_bias", json!([[[5], -1.0]])),
        ("whisper", "generation_config.json", "min_new_tokens", json!(3)),
        ("whisper", "preprocessor_config.json", "dither", json!(0.1)),
        ("wav2vec2", "tokenizer_config.json", "replace_word_delimiter_char", json!("_")),
    ] {
        assert_fails(
            try_open(Scratch::of(name).set(file, json!({key: value})).path(), None),
            Unsupported,
            &[file, key],
        );
    }
    let processor = json!({"feature_extractor": {"hop_length": 80}});
    assert_fails(
        open_speech(Scratch::of("whisper").set("processor_config.json", processor)),
        Unsupported,
        &["hop_length"],
    );
    assert_fails(try_open(Scratch::of("m2m100").remove("vocab.json").path(), None), NotFound, &["languages"]);
}

#[test]
fn a_byte_level_tokeniser_takes_its_space_from_the_settings() {
    let spaced = encode(&open_f32(&fixture("gpt2")), " the river");
    let folder = Scratch::of("gpt2");
    assert_ne!(encode(&open_f32(folder.path()), "the river"), spaced);
    folder.set("tokenizer_config.json", json!({"add_prefix_space": true}));
    assert_eq!(encode(&open_f32(folder.path()), "the river"), spaced);
    assert_eq!(encode(&open_f32(folder.remove("tokenizer.json").path()), "the river"), spaced);
}

#[test]
fn tokens_that_were_added_to_an_older_tokeniser_are_found() {
    let folder = Scratch::of("gpt2");
    let next =
        open_f32(folder.path()).info().vocabulary().iter().position(|name| name.starts_with(b"<unused")).unwrap();
    folder.remove("tokenizer.json").set("added_tokens.json", json!({"<speaker>": next}));
    assert_eq!(encode(&open_f32(folder.path()), "<speaker>"), [next as u32]);
    folder.set("added_tokens.json", json!({"<speaker>": next + 1}));
    assert_fails(try_open(folder.path(), None), BadInput, &["<speaker>", "gap"]);
}

#[test]
fn the_names_of_special_tokens_are_text_if_the_settings_say_so() {
    for (name, text) in [("gpt2", "<|endoftext|>"), ("llama", "</s>")] {
        let folder = Scratch::of(name);
        let (file, model) = (folder.path().join("model.lugha"), open_f32(folder.path()));
        assert_eq!(encode(&model, text), [model.info().end]);
        folder.set("tokenizer_config.json", json!({"split_special_tokens": true}));
        network::convert(folder.path(), &file, None, &Monitor::default()).unwrap();
        for path in [folder.path(), &file] {
            assert!(!encode(&open_f32(path), text).contains(&model.info().end), "{name}");
        }
    }
}

#[test]
fn a_ctc_model_writes_in_lower_case_if_its_tokeniser_does() {
    let folder = Scratch::of("wav2vec2");
    folder.set("tokenizer_config.json", json!({"do_lower_case": true}));
    let Speech::Ctc(model) = open_speech(&folder).unwrap() else { panic!("not a CTC model") };
    let mut text = Vec::new();
    [6, 11, 5].into_iter().for_each(|token| model.alphabet().spell(token, &mut text));
    assert_eq!(text, b"the");
    assert_fails(open_speech(folder.replace("vocab.json", b"\"R\"", b"\"e\"")), Unsupported, &["do_lower_case"]);
}

#[test]
fn safetensors_may_leave_their_numbers_unaligned() {
    for (name, file) in [("gpt2", "model.safetensors"), ("llama", "model-00002-of-00003.safetensors")] {
        let folder = Scratch::of(name);
        folder.edit(file, |bytes| {
            let header = u64::from_le_bytes(bytes[..8].try_into().unwrap());
            bytes.insert(8 + header as usize, b' ');
            bytes[..8].copy_from_slice(&(header + 1).to_le_bytes());
        });
        check(name, &folder);
        try_open(folder.path(), Some(Precision::Int8)).unwrap();
    }
}
