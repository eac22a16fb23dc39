"""Fine-tunes whisper-tiny on one Swahili broadcast, and tests it on another, without and with a language model."""

import argparse

from common import DATA, Bench, lines, row, spent, write

SPEECH, START = DATA / "speech/swahili-alffa", "hf:openai/whisper-tiny"
BROADCASTS = {"train": "SWH-05-20101113", "test": "SWH-05-20110123"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=5)
    bench = Bench("whisper", parser)
    everything = lines(SPEECH / "transcripts.txt")
    first, second = ([line for line in everything if line.startswith(name)] for name in BROADCASTS.values())
    # A fifth of the first broadcast decides when to stop, and the weights of the search.
    parts = {"train": [line for index, line in enumerate(first) if index % 5], "dev": first[::5], "test": second}
    text = {part: write(bench.work / f"{part}.txt", own) for part, own in parts.items()}
    audio = {part: [SPEECH / f"{line.split()[0]}.flac" for line in own] for part, own in parts.items()}

    def show(what: str, *options: object) -> None:
        heard = write(bench.work / "heard.txt", bench.search("transcribe", *options, *audio["test"]).splitlines())
        row(what, *(bench.score(metric, text["test"], heard)["score"] for metric in ("wer", "cer")))

    model, lm, settings = (bench.work / name for name in ("tuned.lugha", "swahili.lugha", "fusion.toml"))
    data = ["--train", SPEECH, text["train"], "--dev", SPEECH, text["dev"], "--language", "sw"]
    report = bench.train("finetune", model, "--model", START, *data, "--minutes", bench.options.minutes)
    bench.lugha("ngram", "build", DATA / "text/sw-alffa/train.txt", "-o", lm)
    fused = ["--model", model, "--lm", lm]
    bench.search("tune", "transcribe", *fused, "--references", text["dev"], *audio["dev"], "-o", settings)
    row("On the second broadcast", "WER", "CER")
    show("whisper-tiny", "--model", START, "--language", "sw")
    show(f"Fine-tuned: {spent(report)}", "--model", model)
    show("With the n-gram, by default", *fused)
    show(f"With the n-gram, tuned: {', '.join(lines(settings))}", *fused, "--settings", settings)


if __name__ == "__main__":
    main()
