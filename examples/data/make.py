"""Makes ferry.flac, ferry.npy and tokens.txt: speaks reference.txt with espeak-ng, and runs wav2vec 2.0 on the sound.

Needs espeak-ng, soundfile, torch and transformers. The model is facebook/wav2vec2-base-960h (Apache 2.0).
"""

import io
import subprocess
import wave
from pathlib import Path

import numpy as np
import soundfile
import torch
from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor

HERE = Path(__file__).parent
MODEL = "facebook/wav2vec2-base-960h"
RATE = 16_000


def speak(text: str) -> np.ndarray:
    """The samples of `text` at RATE, with a little silence on each side."""
    command = ["espeak-ng", "-v", "en-us", "-s", "140", "--stdout", text]
    with wave.open(io.BytesIO(subprocess.run(command, check=True, capture_output=True).stdout)) as sound:
        rate = sound.getframerate()
        samples = np.pad(np.frombuffer(sound.readframes(sound.getnframes()), np.int16) / 32768, rate // 5)
    return np.fft.irfft(np.fft.rfft(samples), len(samples) * RATE // rate)


def main() -> None:
    processor, model = Wav2Vec2Processor.from_pretrained(MODEL), Wav2Vec2ForCTC.from_pretrained(MODEL)
    ids = processor.tokenizer.get_vocab()
    (HERE / "tokens.txt").write_text("".join(f"{token}\n" for token in sorted(ids, key=ids.get)))
    for line in (HERE / "reference.txt").read_text().splitlines():
        name, text = line.split(maxsplit=1)
        samples = speak(text.lower())
        soundfile.write(HERE / f"{name}.flac", samples / 2, RATE)
        sound = processor(samples, sampling_rate=RATE, return_tensors="pt").input_values
        with torch.inference_mode():
            scores = model(sound).logits[0].log_softmax(-1)
        np.save(HERE / f"{name}.npy", scores.numpy().astype(np.float16))
        print(name, processor.decode(scores.argmax(-1)))


if __name__ == "__main__":
    main()
