"""PyTorch's side. Batches are padded and on the device before the clock starts; results come back before it stops."""

import time
from collections.abc import Callable
from typing import Any

import torch
from random_models import END, PAD, FeedForward
from torch.nn.functional import cross_entropy

Sentences = list[list[int]]
Timed = Callable[[], float]


def padded(sentences: Sentences, filler: int = PAD) -> torch.Tensor:
    longest = max(map(len, sentences))
    return torch.tensor([sentence + [filler] * (longest - len(sentence)) for sentence in sentences]).cuda()


def batches(sentences: Sentences, size: int) -> list[Sentences]:
    """Grouped by length, which spares padding."""
    ordered = sorted(sentences, key=len)
    return [ordered[first : first + size] for first in range(0, len(ordered), size)]


def timed(work: Callable[[], list[torch.Tensor]]) -> Timed:
    def run() -> float:
        started = time.perf_counter()
        with torch.inference_mode():
            for result in work():
                result.cpu()
        return time.perf_counter() - started

    return run


def translation(model: Any, sources: Sentences, batch: int, beam: int, length: int) -> Timed:
    inputs = [(ids, ids != PAD) for ids in map(padded, batches(sources, batch))]
    settings = {"num_beams": beam, "min_new_tokens": length, "max_new_tokens": length, "do_sample": False}
    return timed(lambda: [model.generate(input_ids=ids, attention_mask=mask, **settings) for ids, mask in inputs])


def gpt2_batch(sentences: Sentences) -> tuple[torch.Tensor, torch.Tensor]:
    return padded([[END, *tokens] for tokens in sentences]), padded([[*tokens, END] for tokens in sentences], -100)


def gpt2_totals(model: Any, inputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    # Padding is on the right, so causal attention needs no mask and can use the fastest kernel.
    logits = model(input_ids=inputs, use_cache=False).logits
    losses = cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
    return -losses.view_as(targets).sum(1, dtype=torch.float32)


def gpt2_scoring(model: Any, sentences: Sentences, batch: int) -> Timed:
    inputs = [gpt2_batch(part) for part in batches(sentences, batch)]
    return timed(lambda: [gpt2_totals(model, *part) for part in inputs])


def windows(sentences: Sentences) -> torch.Tensor:
    """Each token, after its context."""
    order = FeedForward.CONTEXT + 1
    wrapped = ([END] * (order - 1) + tokens + [END] for tokens in sentences)
    return torch.tensor([tokens[at : at + order] for tokens in wrapped for at in range(len(tokens) - order + 1)]).cuda()


def feed_forward_scores(model: FeedForward, part: torch.Tensor) -> torch.Tensor:
    return -cross_entropy(model(part[:, :-1]), part[:, -1], reduction="none")


def feed_forward_scoring(model: FeedForward, sentences: Sentences, batch: int) -> Timed:
    parts = windows(sentences).split(batch)
    return timed(lambda: [torch.cat([feed_forward_scores(model, part) for part in parts])])


@torch.inference_mode()
def forced_scores(model: Any, source: list[int], target: list[int]) -> list[float]:
    """The log-probability of each token of a translation."""
    logits = model(input_ids=padded([source]), decoder_input_ids=padded([[PAD, *target[:-1]]])).logits[0]
    return (-cross_entropy(logits.float(), torch.tensor(target).cuda(), reduction="none")).tolist()


@torch.inference_mode()
def hear(model: Any, windows: torch.Tensor, tokens: Sentences) -> torch.Tensor:
    """Each window's logits or, from Whisper, the score of each token after the first, a step at a time."""
    windows = windows.to(model.dtype)
    if not model.config.is_encoder_decoder:
        return model(windows).logits.flatten(1).float()
    encoded, ids, cache, scores = model.model.encoder(windows.transpose(1, 2)), padded(tokens), None, []
    for step in range(1, ids.shape[1]):
        out = model(encoder_outputs=encoded, decoder_input_ids=ids[:, step - 1 : step], past_key_values=cache)
        cache = out.past_key_values
        scores.append(-cross_entropy(out.logits[:, 0].float(), ids[:, step], reduction="none"))
    return torch.stack(scores, 1)
