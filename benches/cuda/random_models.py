"""Full-size models with random weights, and a made-up language for them, so that nothing is downloaded."""

import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

END, UNKNOWN, PAD = 0, 1, 2
MARKERS = ["</s>", "<unk>", "<pad>"]
TOKEN_IDS: dict[str, Any] = {"eos_token_id": END, "bos_token_id": END, "pad_token_id": PAD}


def piece_names(size: int) -> list[str]:
    """Runs of syllables. Odd ids start a word, and even ids go on with one."""
    syllables = [consonant + vowel for consonant in "bdfghjklmnprstvwyz" for vowel in "aeiou"]
    runs = ("".join(run) for length in (1, 2, 3) for run in itertools.product(syllables, repeat=length))
    return MARKERS + list(itertools.islice((name for run in runs for name in ("▁" + run, run)), size - len(MARKERS)))


def zipf(random: np.random.Generator, kinds: int, count: int) -> np.ndarray:
    """Ranks from 0 to kinds - 1, each about as frequent as one over its rank."""
    return (np.exp(random.random(count) * np.log(kinds / 2 + 1)) * 2 - 2).astype(np.int64)


def sentences(vocabulary: int, count: int, seed: int) -> list[list[int]]:
    """Sentences of 8 to 24 words from a lexicon of 100,000. Half the words depend on the word before."""
    words, pairs = 100_000, (vocabulary - len(MARKERS)) // 2
    fixed, random = np.random.default_rng(0), np.random.default_rng(seed)
    # The commonest words are one piece each, and rarer ones are spelt in two or three.
    starts = np.where(np.arange(words) < pairs // 2, np.arange(words), zipf(fixed, pairs, words)) * 2 + 3
    rests = (zipf(fixed, pairs, 2 * words) * 2 + 4).reshape(words, 2).tolist()
    lexicon = [[int(starts[w]), *rests[w][: 0 if w < pairs // 2 else 1 + w % 2]] for w in range(words)]
    chosen = zipf(random, words, 24 * count).reshape(count, 24)
    for place in range(1, 24):
        favourite = (chosen[:, place - 1] * 31 + zipf(random, 200, count)) % 3000
        chosen[:, place] = np.where(random.random(count) < 0.5, favourite, chosen[:, place])
    lengths = random.integers(8, 25, count).tolist()
    return [[piece for w in row[:n] for piece in lexicon[w]] for row, n in zip(chosen.tolist(), lengths, strict=True)]


def save_tokenizer(folder: Path, size: int) -> None:
    tokenizer = Tokenizer(models.Unigram([(name, -1.0) for name in piece_names(size)], unk_id=UNKNOWN))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer.add_special_tokens(MARKERS)
    tokenizer.save(str(folder / "tokenizer.json"))


def saved(model: Any, folder: Path) -> Any:
    model.save_pretrained(folder)
    save_tokenizer(folder, model.config.vocab_size)
    return model.eval()


def marian(folder: Path, corpus: list[list[int]]) -> Any:
    """OPUS-MT's size. Its output bias is the corpus's unigram distribution, so that an n-gram knows what it writes."""
    sizes = {"layers": 6, "attention_heads": 8, "ffn_dim": 2048}
    config = transformers.MarianConfig(
        vocab_size=58101,
        d_model=512,
        max_position_embeddings=512,
        activation_function="swish",
        scale_embedding=True,
        init_std=0.08,
        decoder_start_token_id=PAD,
        forced_eos_token_id=None,
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
        **TOKEN_IDS,
    )
    model = transformers.MarianMTModel(config)
    counts = np.bincount([piece for sentence in corpus for piece in sentence], minlength=config.vocab_size)
    # The square root keeps beam search from writing the few commonest pieces and nothing else.
    model.final_logits_bias[0] = torch.tensor(np.log(counts + 0.01) / 2)
    return saved(model, folder)


def t5(folder: Path) -> Any:
    """flan-t5-base's size, with feed-forward outputs in the encoder that overflow fp16, as trained ones do."""
    config = transformers.T5Config(
        d_model=768,
        d_ff=2048,
        num_layers=12,
        num_heads=12,
        feed_forward_proj="gated-gelu",
        decoder_start_token_id=PAD,
        **TOKEN_IDS,
    )
    model = transformers.T5ForConditionalGeneration(config)
    with torch.no_grad():
        model.encoder.block[10].layer[1].DenseReluDense.wo.weight *= 1e5
        model.lm_head.weight *= 0.1
    return saved(model, folder)


def gpt2(folder: Path) -> Any:
    return saved(transformers.GPT2LMHeadModel(transformers.GPT2Config(**TOKEN_IDS)), folder)


def whisper(folder: Path) -> Any:
    """whisper-small's size."""
    sizes: dict[str, Any] = {"layers": 12, "attention_heads": 12, "ffn_dim": 3072}
    config = transformers.WhisperConfig(
        d_model=768,
        init_std=0.04,
        decoder_start_token_id=PAD,
        begin_suppress_tokens=None,
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
        **TOKEN_IDS,
    )
    model = saved(transformers.WhisperForConditionalGeneration(config), folder)
    names = ["startoftranscript", "en", "translate", "transcribe", "startofprev", "nospeech", "notimestamps"]
    controls = {f"<|{name}|>": token for token, name in enumerate(names, 50258)}
    (folder / "added_tokens.json").write_text(json.dumps(controls))
    return model


def wav2vec2(folder: Path, stable: bool) -> Any:
    """wav2vec2-base's size, with its own norms or with those of XLS-R."""
    norms: dict[str, Any] = {"feat_extract_norm": "layer", "do_stable_layer_norm": True} if stable else {}
    model: Any = transformers.Wav2Vec2ForCTC(transformers.Wav2Vec2Config(**norms))
    model.save_pretrained(folder)
    names = ["<pad>", *piece_names(model.config.vocab_size + 2)[3:]]
    (folder / "vocab.json").write_text(json.dumps({name: token for token, name in enumerate(names)}))
    (folder / "preprocessor_config.json").write_text(json.dumps({"do_normalize": False}))
    return model.eval()


class FeedForward(torch.nn.Module):
    """Shapiro's best isiZulu model: two tokens of context, width 2,000, and 8,000 tied embeddings."""

    CONTEXT, WIDTH, VOCABULARY = 2, 2000, 8000

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.embedding = torch.nn.Embedding(self.VOCABULARY, self.WIDTH)
        self.hidden = torch.nn.ModuleList([torch.nn.Linear(self.CONTEXT * self.WIDTH, self.WIDTH)])
        torch.nn.init.normal_(self.embedding.weight, std=0.3)
        config = {
            "model_type": "ffnn",
            "vocab_size": self.VOCABULARY,
            "context_length": self.CONTEXT,
            "embedding_size": self.WIDTH,
            "hidden_sizes": [self.WIDTH],
            "activation_function": "relu",
            "tie_word_embeddings": True,
            **TOKEN_IDS,
        }
        folder.mkdir()
        (folder / "config.json").write_text(json.dumps(config))
        save_file(self.state_dict(), folder / "model.safetensors")
        save_tokenizer(folder, self.VOCABULARY)

    def forward(self, contexts: torch.Tensor) -> torch.Tensor:
        hidden = torch.relu(self.hidden[0](self.embedding(contexts).flatten(1)))
        return torch.nn.functional.linear(hidden, self.embedding.weight)
