"""Runs a peer over audio files, and prints its texts, seconds and peak memory as JSON.

Standard input holds the job: the peer's name, the model, the threads and the files. Reading the files is timed, but
loading the model is not, and the memory of the interpreter and NumPy is not counted.
"""

import bisect
import json
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import soundfile

RATE = 16_000
BATCH = 8
# Like Lugha, it writes no timestamp tokens, which saves it steps. Unlike Lugha, it finds no word times.
SEARCH = {"beam_size": 5, "language": "en", "without_timestamps": True}

Recogniser = Callable[[Iterator[Any]], list[str]]


def faster_whisper(model: str, threads: int, batched: bool = False) -> Recogniser:
    # CTranslate2's converters would import these, which take far more memory than it does.
    sys.modules.update(dict.fromkeys(["torch", "transformers"]))  # type: ignore[arg-type]
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    whisper = WhisperModel(model, device="cpu", compute_type="int8", cpu_threads=threads)

    def singly(sounds: Iterator[Any]) -> list[str]:
        return ["".join(segment.text for segment in whisper.transcribe(sound, **SEARCH)[0]) for sound in sounds]

    def together(given: Iterator[Any]) -> list[str]:
        """It batches only within one recording, so the files become its clips. A clip may last 30 seconds."""
        sounds = list(given)
        bounds = np.cumsum([0, *map(len, sounds)]) / RATE
        spans = zip(bounds[:-1], bounds[1:], strict=True)
        clips = [{"start": at, "end": min(at + 30, end)} for start, end in spans for at in np.arange(start, end, 30)]
        pipeline, texts = BatchedInferencePipeline(whisper), [""] * len(sounds)
        for part in pipeline.transcribe(np.concatenate(sounds), clip_timestamps=clips, batch_size=BATCH, **SEARCH)[0]:
            texts[bisect.bisect(list(bounds), (part.start + part.end) / 2) - 1] += part.text
        return texts

    return together if batched else singly


def pytorch(name: str, threads: int) -> Recogniser:
    """Greedy search in f32, a file at a time: padding would change wav2vec2-base's output."""
    import torch
    import transformers

    torch.set_num_threads(threads)
    is_whisper = "whisper" in name
    kind = transformers.WhisperForConditionalGeneration if is_whisper else transformers.Wav2Vec2ForCTC
    model, processor = kind.from_pretrained(name).float().eval(), transformers.AutoProcessor.from_pretrained(name)

    def recognise(sound: Any) -> str:
        inputs = processor(sound, sampling_rate=RATE, return_tensors="pt")
        with torch.inference_mode():
            if not is_whisper:
                return str(processor.batch_decode(model(**inputs).logits.argmax(-1))[0])
            tokens = model.generate(**inputs, language="en", task="transcribe", num_beams=1, do_sample=False)
        return str(processor.batch_decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)[0])

    return lambda sounds: list(map(recognise, sounds))


def peak_mebibytes() -> float:
    """Unlike getrusage, this does not start at the parent's peak."""
    with open("/proc/self/status", encoding="ascii") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM:")) / 1024


def main() -> None:
    job, interpreter = json.load(sys.stdin), peak_mebibytes()
    if job["peer"] == "pytorch":
        recognise = pytorch(job["model"], job["threads"])
    else:
        recognise = faster_whisper(job["model"], job["threads"], batched=job["peer"] == "batched")
    start = time.perf_counter()
    texts = recognise(soundfile.read(path, dtype="float32")[0] for path in job["files"])
    figures = {"seconds": time.perf_counter() - start, "memory": peak_mebibytes() - interpreter}
    json.dump({**figures, "texts": [" ".join(text.split()) for text in texts]}, sys.stdout)


if __name__ == "__main__":
    main()
