//! The sizes and markers that `transformers` takes where `config.json` is silent, and the other names that it reads
//! them under.

use serde_json::{Value, json};

use super::Family;
use crate::neural::config::Config;

/// `config` under its family's own keys, with none of those absent.
pub fn complete(family: Family, config: &Config) -> Config {
    let aliases = ["hidden_size", "num_attention_heads", "num_hidden_layers", "max_position_embeddings", "head_dim"];
    let keys: &[Option<&str>] = match family {
        Family::Gpt2 => &[Some("n_embd"), Some("n_head"), Some("n_layer"), Some("n_positions")],
        Family::T5 | Family::Mt5 => &[Some("d_model"), Some("num_heads"), Some("num_layers"), None, Some("d_kv")],
        // `transformers` 4 wrote `num_hidden_layers` for these and never read it, so it is often stale.
        Family::Marian | Family::M2m100 | Family::Whisper => &[Some("d_model"), Some("encoder_attention_heads")],
        Family::FeedForward | Family::Llama | Family::Wav2Vec2 => &[],
    };
    config.completed(aliases.into_iter().zip(keys).filter_map(|(alias, &key)| Some((alias, key?))), defaults(family))
}

fn defaults(family: Family) -> Value {
    let translator = |vocabulary: usize, width: usize, layers: usize, heads: usize, end: u32| {
        json!({
            "vocab_size": vocabulary, "d_model": width, "eos_token_id": end,
            "encoder_layers": layers, "encoder_attention_heads": heads, "encoder_ffn_dim": 4 * width,
            "decoder_layers": layers, "decoder_attention_heads": heads, "decoder_ffn_dim": 4 * width,
        })
    };
    let t5 = |vocabulary: usize, inner: usize, layers: usize, heads: usize| {
        json!({
            "vocab_size": vocabulary, "d_model": 512, "d_kv": 64, "d_ff": inner, "num_layers": layers,
            "num_heads": heads, "eos_token_id": 1,
        })
    };
    let with = |mut defaults: Value, key: &str, token: u32| {
        defaults[key] = token.into();
        defaults
    };
    match family {
        Family::FeedForward => json!({}),
        Family::Gpt2 => json!({
            "vocab_size": 50_257, "n_positions": 1024, "n_embd": 768, "n_layer": 12, "n_head": 12,
            "bos_token_id": 50_256, "eos_token_id": 50_256,
        }),
        Family::Llama => json!({
            "vocab_size": 32_000, "hidden_size": 4096, "intermediate_size": 11_008, "num_hidden_layers": 32,
            "num_attention_heads": 32, "bos_token_id": 1, "eos_token_id": 2,
        }),
        Family::T5 => t5(32_128, 2048, 6, 8),
        Family::Mt5 => t5(250_112, 1024, 8, 6),
        Family::Marian => with(translator(58_101, 1024, 12, 16, 0), "pad_token_id", 58_100),
        Family::M2m100 => with(translator(128_112, 1024, 12, 16, 2), "decoder_start_token_id", 2),
        Family::Whisper => with(translator(51_865, 384, 4, 6, 50_256), "decoder_start_token_id", 50_257),
        Family::Wav2Vec2 => json!({
            "hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "intermediate_size": 3072,
            "conv_dim": vec![512; 7], "conv_kernel": [10, 3, 3, 3, 3, 2, 2], "conv_stride": [5, 2, 2, 2, 2, 2, 2],
        }),
    }
}
