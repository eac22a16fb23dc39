"""Made-up inputs of any size. Each function is named for what grows, and writes that much of it to a path."""

import random
import struct
import wave
from collections.abc import Callable, Iterable
from itertools import accumulate, product
from pathlib import Path

SYLLABLES = [first + second for first, second in product("bdfghklmnprstvwz", "aeiou")]
TOKENS = ["<pad>", "|", *"abcdefghijklmnopqrstuvwxyz"]


def word(rank: int) -> str:
    return (word(rank // len(SYLLABLES) - 1) if rank >= len(SYLLABLES) else "") + SYLLABLES[rank % len(SYLLABLES)]


def draw(count: int, seed: int = 1) -> list[str]:
    """Words by Zipf's law, from a stock of 30,000."""
    stock = range(30_000)
    words, weights = [word(rank) for rank in stock], list(accumulate(1 / (rank + 1) for rank in stock))
    return random.Random(seed).choices(words, cum_weights=weights, k=count)


def sentences(count: int, seed: int = 1) -> list[str]:
    words = draw(10 * count, seed)
    return [" ".join(words[at : at + 10]) for at in range(0, len(words), 10)]


def write(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def lines(path: Path, count: int) -> None:
    """A blank line follows each twenty."""
    write(path, (line + "\n" * (at % 20 == 19) for at, line in enumerate(sentences(count))))


def other_lines(path: Path, count: int) -> None:
    write(path, (line + "\n" * (at % 20 == 19) for at, line in enumerate(sentences(count, seed=2))))


def words_in_a_line(path: Path, count: int) -> None:
    write(path, [" ".join(draw(count))])


def misheard_words_in_a_line(path: Path, count: int) -> None:
    write(path, [" ".join("oops" if at % 10 == 9 else word for at, word in enumerate(draw(count)))])


def sentences_in_a_line(path: Path, count: int) -> None:
    write(path, [" ".join(f"{sentence.capitalize()} mwisho." for sentence in sentences(count))])


def letters_in_a_word(path: Path, count: int) -> None:
    write(path, [*sentences(200), "".join(draw(count // 2))[:count]])


def accents_on_a_letter(path: Path, count: int) -> None:
    write(path, [*sentences(200), "a" + "\u0301\u0323" * (count // 2)])


def marks_in_a_line(path: Path, count: int) -> None:
    """Long runs of what opens a tag, an entity, an address or an abbreviation, and closes none."""
    marks = [
        "<a ",
        "<",
        "<!--",
        "<script>",
        "&",
        "[[",
        "{{",
        "(",
        "a.",
        "A. ",
        "a@",
        "www.",
        "http://",
        '." ',
        "。」と",
    ]
    write(path, [*sentences(200), *(f"neno {mark * count} neno" for mark in marks)])


def distinct_words(path: Path, count: int) -> None:
    words = [word(rank) for rank in range(count)] * 2
    random.Random(1).shuffle(words)
    write(path, (" ".join(words[at : at + 10]) for at in range(0, len(words), 10)))


def listed_words(path: Path, count: int) -> None:
    write(path, map(word, range(count)))


def phrases(path: Path, count: int) -> None:
    write(path, (f"{common} {word(rank + 1000)}" for rank, common in enumerate(draw(count))))


def classed_words(path: Path, count: int) -> None:
    write(path, (f"{word(rank)}\tclass{rank % 50}" for rank in range(count)))


def concepts(path: Path, count: int) -> None:
    words = draw(30 * count)
    rows = (",".join([f"concept {row}", *words[30 * row : 30 * row + 30]]) for row in range(count))
    write(path, [",".join(["concept", *map(word, range(30))]), *rows])


def frames(path: Path, count: int) -> None:
    """Each letter takes two frames, and is likelier than a rival that changes."""
    chance = random.Random(1)
    rows = {}
    for token, rival in product(TOKENS, TOKENS):
        scores = (0 if name == token else -2 if name == rival else -12 for name in TOKENS)
        rows[token, rival] = struct.pack(f"<{len(TOKENS)}f", *scores)
    spoken = [token for letter in "|".join(draw(count // 4))[: count // 2] for token in (letter, "<pad>")]
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({len(spoken)}, {len(TOKENS)}), }}".ljust(117)
    body = b"".join(rows[token, chance.choice(TOKENS)] for token in spoken)
    path.write_bytes(b"\x93NUMPY\x01\x00\x76\x00" + header.encode() + b"\n" + body)


def seconds(path: Path, count: int) -> None:
    with wave.open(str(path), "wb") as out:
        out.setparams((1, 2, 16_000, 0, "NONE", ""))
        out.writeframes(random.Random(1).randbytes(32_000 * count))


def copies(folder: Path, count: int, ending: str, make: Callable[[Path, int], None], size: int) -> None:
    folder.mkdir(exist_ok=True)
    make(folder / f"0.{ending}", size)
    contents = (folder / f"0.{ending}").read_bytes()
    for number in range(1, count):
        (folder / f"{number}.{ending}").write_bytes(contents)


def emission_files(path: Path, count: int) -> None:
    copies(path, count, "npy", frames, 60)


def recordings(path: Path, count: int) -> None:
    copies(path, count, "wav", seconds, 1)


def text_files(path: Path, count: int) -> None:
    copies(path, count, "txt", lines, 3)


def references(path: Path, count: int) -> None:
    write(path, (f"{number} {sentence}" for number, sentence in enumerate(sentences(count))))


def links(path: Path, count: int) -> None:
    """An SLF lattice with five words between each node and the next."""
    nodes = count // 5 + 1
    arcs = (f"J={at} S={at // 5} E={at // 5 + 1} W={word} a=-{at % 7} l=-3" for at, word in enumerate(draw(count)))
    write(path, [f"N={nodes} L={count}", *(f"I={node}" for node in range(nodes)), *arcs])


def kaldi_lattices(path: Path, count: int) -> None:
    arcs = [f"{at // 3} {at // 3 + 1} {word} 3,{at % 7}," for at, word in enumerate(draw(30))]
    write(path, (line for number in range(count) for line in [f"u{number}", *arcs, "10", ""]))


def hypotheses(path: Path, count: int) -> None:
    """One Moses list."""
    write(path, (f"0 ||| {text} ||| TM0= -{at % 9} ||| -{at % 9}" for at, text in enumerate(sentences(count))))
