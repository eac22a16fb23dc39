"""Times CTranslate2 in int8 on one job, and prints its figures as JSON.

Standard input holds the job: the model's folder, the batch size, the threads and the tokenised lines. Neither
loading nor tokenising is timed, and the interpreter's own memory is not counted.
"""

import json
import sys
import time
from typing import Any


def peak_mebibytes() -> float:
    with open("/proc/self/status", encoding="ascii") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM:")) / 1024


def main() -> None:
    job = json.load(sys.stdin)
    interpreter = peak_mebibytes()
    # Its converters would import these, which take far more memory than it does.
    sys.modules.update(dict.fromkeys(["torch", "transformers"]))  # type: ignore[arg-type]
    import ctranslate2

    settings = {"compute_type": "int8", "intra_threads": job["threads"], "inter_threads": 1}
    figures: dict[str, Any]
    if job["task"] == "translate":
        translator = ctranslate2.Translator(job["model"], **settings)
        start = time.perf_counter()
        results = translator.translate_batch(job["lines"], beam_size=4, max_batch_size=job["batch"])
        figures = {"seconds": time.perf_counter() - start, "pieces": [result.hypotheses[0] for result in results]}
        figures["tokens"] = sum(map(len, figures["pieces"]))
    else:
        generator = ctranslate2.Generator(job["model"], **settings)
        start = time.perf_counter()
        results = generator.score_batch(job["lines"], max_batch_size=job["batch"])
        figures = {"seconds": time.perf_counter() - start}
        scores = [score for result in results for score in result.log_probs]
        figures.update(tokens=len(scores), log_probability=sum(scores))
    json.dump({**figures, "memory": peak_mebibytes() - interpreter}, sys.stdout)


if __name__ == "__main__":
    main()
