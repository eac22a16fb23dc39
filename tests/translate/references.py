"""Writes references.jsonl: what `transformers` generates under many settings, in f32.

Each line has a model, Lugha's settings, and a source; then the n-best list as tokens and scores, and the best text.
"""

import json
from pathlib import Path
from typing import Any

import torch
import transformers

HERE = Path(__file__).parent
FIXTURES = HERE.parent / "neural" / "fixtures"

TINY_SETTINGS: list[dict[str, Any]] = [
    {"beam": 1, "no_repeat_ngram": 2},
    {"beam": 4, "n_best": 2},
    {"beam": 12, "n_best": 2, "length_penalty": 0.0, "stopping": "exact", "no_repeat_ngram": 1},
    {"beam": 3, "repetition_penalty": 2.5, "min_length": 5, "length_penalty": 0.5},
]

PRETRAINED_SETTINGS: list[dict[str, Any]] = [
    {"beam": 1},
    {"beam": 4, "n_best": 4},
    {"beam": 4, "n_best": 4, "stopping": "full", "length_penalty": 2.0},
    {"beam": 3, "n_best": 3, "stopping": "exact", "length_penalty": 0.6, "min_length": 9},
    {"beam": 3, "n_best": 2, "repetition_penalty": 1.5, "no_repeat_ngram": 2},
]

# Sources, and target prefixes.
SENTENCES = [
    ("The children sing, and the children dance.", ""),
    ("Rain.", ""),
    ("My sister sells fish at the market.", "Auf dem Markt"),
]


def generate(model: Any, source: list[int], tag: list[int], prefix: list[int], settings: dict[str, Any]) -> list[Any]:
    options = {
        "num_beams": settings["beam"],
        "num_return_sequences": settings.get("n_best", 1),
        "max_new_tokens": settings["max_length"],
        "min_new_tokens": settings.get("min_length"),
        "repetition_penalty": settings.get("repetition_penalty"),
        "no_repeat_ngram_size": settings.get("no_repeat_ngram"),
        "length_penalty": settings.get("length_penalty"),
        "early_stopping": {"full": True, "exact": "never", "": None}[settings.get("stopping", "")],
        "decoder_input_ids": torch.tensor([tag + prefix]) if prefix else None,
        "forced_bos_token_id": tag[0] if tag and not prefix else None,
    }
    given = {name: value for name, value in options.items() if value is not None}
    found = model.generate(torch.tensor([source]), return_dict_in_generate=True, output_scores=True, **given)
    end = model.generation_config.eos_token_id
    lists = [sequence[1 + len(tag) :] + [end] for sequence in found.sequences.tolist()]
    scores = [round(score, 5) for score in found.sequences_scores.tolist()] if settings["beam"] > 1 else [None]
    return [[tokens[: tokens.index(end)], score] for tokens, score in zip(lists, scores, strict=True)]


def tiny(name: str, generation: dict[str, Any]) -> list[dict[str, Any]]:
    """`generation` is added to the model's generation config."""
    model: Any = transformers.AutoModelForSeq2SeqLM.from_pretrained(FIXTURES / name, dtype=torch.float32)
    model.generation_config.update(**generation)
    expected = json.loads((FIXTURES / name / "expected.json").read_text(encoding="utf-8"))
    languages = dict(zip(["source_language", "target_language"], expected["languages"], strict=True))
    cases = []
    for index, settings in enumerate(TINY_SETTINGS):
        case = expected["cases"][index % len(expected["cases"])]
        settings = {**settings, "max_length": 24, **{side: code for side, code in languages.items() if code}}
        found = generate(model, case["source_tokens"], case["prompt"], [], settings)
        cases.append(
            {"model": name, "generation": generation, "settings": settings, "source": case["source"], "found": found}
        )
    return cases


def pretrained(name: str) -> list[dict[str, Any]]:
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32)
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
    cases = []
    for settings in PRETRAINED_SETTINGS:
        settings = {**settings, "max_length": 24, "prefix": "translate English to German: "}
        for source, prefix in SENTENCES:
            tokens = tokenizer(settings["prefix"] + source).input_ids
            found = generate(model, tokens, [], tokenizer(prefix).input_ids[:-1], settings)
            text = tokenizer.decode(found[0][0], skip_special_tokens=True, clean_up_tokenization_spaces=False)
            line = {"source": source, "target_prefix": prefix, "found": found, "text": text}
            cases.append({"model": f"hf:{name}", "settings": settings, **line})
    return cases


def main() -> None:
    cases = [case for name in ["t5", "mt5", "marian", "marian-separate", "m2m100", "nllb"] for case in tiny(name, {})]
    cases += tiny("marian", {"renormalize_logits": True})
    cases += tiny("t5", {"renormalize_logits": True, "bad_words_ids": [[token] for token in range(3, 60, 2)]})
    cases += pretrained("google-t5/t5-small") + pretrained("google/flan-t5-small")
    lines = "".join(json.dumps(case, ensure_ascii=False, separators=(",", ":")) + "\n" for case in cases)
    (HERE / "references.jsonl").write_text(lines, encoding="utf-8")


if __name__ == "__main__":
    main()
