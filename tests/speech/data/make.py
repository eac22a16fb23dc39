"""Writes the audio fixtures, all of one synthetic sweep, and its features as transformers computes them.

Needs av, numpy, soundfile and transformers.
"""

import json
from pathlib import Path
from typing import Any

import av
import numpy as np
import numpy.typing as npt
import soundfile
from transformers import WhisperFeatureExtractor

HERE = Path(__file__).parent
SECONDS = 3
FRAMES = [0, 1, 150, 299, 301, 302, 2999]


def sweep(rate: int, seconds: int = SECONDS) -> npt.NDArray[np.float32]:
    """The same as `sweep` in support.rs."""
    time = np.arange(seconds * rate) / rate
    return np.asarray(0.5 * np.sin(2 * np.pi * (200 * time + 100 * time**2)), dtype=np.float32)


def encode(name: str, codec: str, rate: int, video: bool = False) -> None:
    with av.open(str(HERE / name), "w") as container:
        if video:
            pictures = container.add_stream("mpeg4", rate=1, width=16, height=16)
        sound: Any = container.add_stream(codec, rate=rate, layout="mono", bit_rate=16_000)
        if video:
            for _ in range(SECONDS):
                picture = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8), format="rgb24")
                container.mux(pictures.encode(picture))
            container.mux(pictures.encode(None))
        frame = av.AudioFrame.from_ndarray(sweep(rate)[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*sound.encode(frame), *sound.encode(None)])


def features(bins: int, seconds: int) -> list[list[float]]:
    extracted = WhisperFeatureExtractor(feature_size=bins)(sweep(16_000, seconds), sampling_rate=16_000)
    return [[round(float(value), 4) for value in row] for row in extracted["input_features"][0].T[FRAMES]]


soundfile.write(HERE / "sweep.flac", sweep(8_000), 8_000, subtype="PCM_S8")
soundfile.write(HERE / "sweep.ogg", sweep(22_050), 22_050, compression_level=1.0)
soundfile.write(HERE / "sweep.mp3", sweep(16_000), 16_000, compression_level=0.9)
encode("sweep-video.mp4", "aac", 16_000, video=True)
encode("sweep-video.mkv", "aac", 16_000, video=True)
encode("sweep.opus", "libopus", 48_000)
cases = [
    {"bins": bins, "seconds": seconds, "frames": FRAMES, "values": features(bins, seconds)}
    for bins, seconds in [(80, SECONDS), (128, 31)]
]
(HERE / "mel.json").write_text(json.dumps(cases, separators=(",", ":")) + "\n")
