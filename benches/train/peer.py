"""Lugha's two language models as PyTorch's users write them, and how fast they train.

The peer has its batches ready before the clock starts, AdamW in its fused form, and no average of weights to keep. Each
of its transformer's batches holds sentences of one length, so nothing is padded.
"""

import json
import sys
import time
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

Config = dict[str, Any]


class FeedForward(nn.Sequential):
    def __init__(self, config: Config, dropout: float) -> None:
        width = config["context_length"] * config["embedding_size"]
        layers: list[nn.Module] = [nn.Embedding(config["vocab_size"], config["embedding_size"]), nn.Flatten()]
        for outputs in config["hidden_sizes"]:
            layers += [nn.Dropout(dropout), nn.Linear(width, outputs), nn.GELU()]
            width = outputs
        super().__init__(*layers, nn.Dropout(dropout), nn.Linear(width, config["vocab_size"]))


class Block(nn.Module):
    def __init__(self, config: Config, dropout: float) -> None:
        super().__init__()
        width, hidden = config["hidden_size"], config["intermediate_size"]
        self.heads, self.dropout = config["num_attention_heads"], nn.Dropout(dropout)
        self.first_norm, self.second_norm = nn.RMSNorm(width, 1e-6), nn.RMSNorm(width, 1e-6)
        self.query, self.key, self.value, self.out = (nn.Linear(width, width, bias=False) for _ in range(4))
        self.gate, self.up = (nn.Linear(width, hidden, bias=False) for _ in range(2))
        self.down = nn.Linear(hidden, width, bias=False)

    def forward(self, states: Tensor, rotations: Tensor) -> Tensor:
        def rotated(rows: Tensor) -> Tensor:
            return torch.view_as_real(torch.view_as_complex(rows.unflatten(-1, (-1, 2))) * rotations).flatten(-2)

        normed = self.first_norm(states)
        query, key, value = (
            part(normed).unflatten(-1, (self.heads, -1)) for part in (self.query, self.key, self.value)
        )
        parts = (part.transpose(1, 2) for part in (rotated(query), rotated(key), value))
        mixed = functional.scaled_dot_product_attention(*parts, is_causal=True).transpose(1, 2).flatten(2)
        states = states + self.dropout(self.out(mixed))
        normed = self.second_norm(states)
        return states + self.dropout(self.down(functional.silu(self.gate(normed)) * self.up(normed)))


class Transformer(nn.Module):
    def __init__(self, config: Config, dropout: float) -> None:
        super().__init__()
        width = config["hidden_size"]
        self.embedding, self.dropout = nn.Embedding(config["vocab_size"], width), nn.Dropout(dropout)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        self.blocks = nn.ModuleList(Block(config, dropout) for _ in range(config["num_hidden_layers"]))
        self.norm = nn.RMSNorm(width, 1e-6)
        pairs = width // config["num_attention_heads"] // 2
        angles = torch.outer(torch.arange(2048.0), 10_000 ** -(torch.arange(pairs) / pairs))
        self.rotations = torch.polar(torch.ones_like(angles), angles)[:, None]

    def forward(self, tokens: Tensor) -> Tensor:
        states = self.dropout(self.embedding(tokens))
        for block in self.blocks:
            states = block(states, self.rotations[: tokens.shape[1]])
        return functional.linear(self.norm(states), self.embedding.weight).flatten(0, 1)


def windows(sentences: list[list[int]], context: int, size: int) -> list[tuple[Tensor, Tensor]]:
    rows = torch.cat([torch.tensor([0] * context + tokens + [0]).unfold(0, context + 1, 1) for tokens in sentences])
    return [(part[:, :-1].clone(), part[:, -1].clone()) for part in rows[torch.randperm(len(rows))].split(size)]


def equally_long(sentences: list[list[int]], size: int) -> list[tuple[Tensor, Tensor]]:
    """Full batches, whose lengths are those of the tokens' sentences."""
    batches = []
    for index in torch.multinomial(torch.tensor([len(tokens) + 1.0 for tokens in sentences]), 1000, replacement=True):
        length = len(sentences[index])
        rows = torch.tensor([[0, *tokens, 0] for tokens in sentences if len(tokens) == length])
        rows = rows[torch.randint(len(rows), (max(1, round(size / (length + 1))),))]
        batches.append((rows[:, :-1].clone(), rows[:, 1:].flatten()))
    return batches


def main() -> None:
    job = json.load(sys.stdin)
    config, sentences, size = job["config"], job["sentences"], job["batch_tokens"]
    torch.set_num_threads(job["threads"])
    torch.manual_seed(1)
    model: nn.Module
    if config["model_type"] == "ffnn":
        model, batches = FeedForward(config, job["dropout"]), windows(sentences, config["context_length"], size)
    else:
        model, batches = Transformer(config, job["dropout"]), equally_long(sentences, size)
    optimizer = torch.optim.AdamW(model.parameters(), 0.002, (0.9, 0.99), weight_decay=0.2, fused=True)
    done: list[tuple[float, int]] = []
    for inputs, targets in batches[: job["steps"] + 5]:
        optimizer.zero_grad()
        functional.cross_entropy(model(inputs), targets).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
        done.append((time.perf_counter(), len(targets)))
    speed = sum(tokens for _, tokens in done[5:]) / (done[-1][0] - done[4][0])
    print(json.dumps({"tokens_per_second": speed, "parameters": sum(part.numel() for part in model.parameters())}))


if __name__ == "__main__":
    main()
