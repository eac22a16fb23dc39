"""`transformers` loads the folder of each kind of model, and writes with it what the library does with the file."""

import argparse
from typing import Any

import soundfile
from common import DATA, Bench, lines, parallel, row, write
from transformers import AutoModelForSeq2SeqLM, AutoModelForSpeechSeq2Seq, AutoProcessor, AutoTokenizer

COUNT, LENGTH = 20, 40
BRIEF = ["--quiet", "--restart", "--precision", "f32", "--dev-size", 2]


def compare(what: str, ours: list[str], theirs: list[str]) -> None:
    differing = [(a, b) for a, b in zip(ours, theirs, strict=True) if a.split() != b.split()]
    row(what, len(ours), len(set(ours)), len(ours) - len(differing), *differing)


def translator(bench: Bench, what: str, command: str, *options: object) -> None:
    """Sepedi has a letter, š, that T5 must be given."""
    model, sources = bench.work / "text.lugha", lines(parallel("nso", "test")[0])[:COUNT]
    train = [write(bench.work / path.name, lines(path)[:3000]) for path in parallel("nso", "train")]
    bench.train(command, model, "--train", *train, "--dev", *parallel("nso", "dev"), *BRIEF, *options)
    search = ["--beam", 1, "--max-length", LENGTH, "--long-input", "refuse"]
    ours = bench.search("translate", "--model", model, write(bench.work / "sources.txt", sources), *search)
    network, tokenizer = (auto.from_pretrained(f"{model}.hf") for auto in (AutoModelForSeq2SeqLM, AutoTokenizer))
    assert tokenizer.unk_token_id not in tokenizer("tšweletša").input_ids
    # The library drops the byte-order marks that joined files have left on some lines.
    inputs = tokenizer([source.strip("\ufeff ") for source in sources], return_tensors="pt", padding=True)
    found = network.generate(**inputs, num_beams=1, max_new_tokens=LENGTH)
    compare(what, ours.splitlines(), tokenizer.batch_decode(found, skip_special_tokens=True))


def whisper(bench: Bench) -> None:
    model, speech = bench.work / "speech.lugha", DATA / "speech/swahili-alffa"
    everything = lines(speech / "transcripts.txt")
    train, dev = write(bench.work / "train.txt", everything[:24]), write(bench.work / "dev.txt", everything[24:26])
    options = ["--model", "hf:openai/whisper-tiny", "--language", "Swahili", "--epochs", 1, "--freeze", "encoder"]
    bench.train("finetune", model, "--train", speech, train, "--dev", speech, dev, *options, *BRIEF)
    paths = [speech / f"{line.split()[0]}.flac" for line in everything[:COUNT]]
    ours = bench.search("transcribe", "--model", model, "--beam", 1, *paths).splitlines()
    network, processor = (auto.from_pretrained(f"{model}.hf") for auto in (AutoModelForSpeechSeq2Seq, AutoProcessor))
    sounds: list[Any] = [soundfile.read(path)[0] for path in paths]
    found = network.generate(**processor(sounds, sampling_rate=16000, return_tensors="pt"), max_new_tokens=100)
    theirs = processor.batch_decode(found, skip_special_tokens=True)
    compare("whisper-tiny", [line.partition(" ")[2] for line in ours], theirs)


def main() -> None:
    bench = Bench("folders", argparse.ArgumentParser(description=__doc__))
    row("Greedy search in transformers", "Inputs", "Distinct outputs", "Outputs that are the library's")
    small = ["--size", 500, "--width", 64, "--layers", 1, "--batch-tokens", 1024, "--epochs", 1, "--warm-up", 10]
    for kind in ["sentencepiece-bpe", "subword-nmt"]:
        translator(bench, f"A translator over {kind}", "translator", "--kind", kind, *small)
    for start, how in [("google-t5/t5-small", []), ("google/flan-t5-small", ["--lora", 0])]:
        translator(bench, start, "finetune", "--model", f"hf:{start}", "--epochs", 0.02, *how)
    whisper(bench)


if __name__ == "__main__":
    main()
