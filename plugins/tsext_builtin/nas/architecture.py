"""The space of cell architectures, and their form as text."""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

T = TypeVar("T")

#: The first layer, and how the steps are reduced to one vector. The first of each goes unwritten.
STEMS, READOUTS = ("gru", "conv"), ("mean", "max", "last", "segments")
#: The sizes that each operation takes.
OPERATIONS = {
    "conv": ("units", "kernel"),
    "separable": ("units", "kernel"),
    "gru": ("units",),
    "lstm": ("units",),
    "identity": (),
}
_SIZES = {"units": (16, 32, 64), "kernel": (1, 3, 5)}
_N_BLOCKS, _N_NODES = 2, 4
_BRANCH = re.compile(r"(\w+)\(x(\d+)((?:,[1-9]\d*)*)\)")


class Branch(NamedTuple):
    """An operation on the block's input (source 0) or on an earlier node."""

    operation: str
    source: int
    sizes: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.operation}({', '.join([f'x{self.source}', *map(str, self.sizes)])})"


Block = list[list[Branch]]


class Architecture(NamedTuple):
    """Blocks of nodes, each the sum of its branches."""

    has_attention: bool
    blocks: list[Block]
    stem: str = STEMS[0]
    readout: str = READOUTS[0]

    def __str__(self) -> str:
        lines = [f"stem {self.stem}"] * (self.stem != STEMS[0]) + ["attention"] * self.has_attention
        for block in self.blocks:
            nodes = (" + ".join(map(str, node)) for node in block)
            lines += ["block", *(f"  x{number} = {node}" for number, node in enumerate(nodes, 1))]
        return "\n".join(lines + [f"readout {self.readout}"] * (self.readout != READOUTS[0]))


def sample(rng: np.random.Generator) -> Architecture:
    """Draw from the space, with all options of each choice equally likely."""

    def choose(options: Sequence[T]) -> T:
        return options[int(rng.integers(len(options)))]

    def branch(node: int) -> Branch:
        operation = choose(list(OPERATIONS))
        sizes = tuple(choose(_SIZES[size]) for size in OPERATIONS[operation])
        return Branch(operation, choose(range(node + 1)), sizes)

    blocks = [[[branch(node), branch(node)] for node in range(_N_NODES)] for _ in range(_N_BLOCKS)]
    return Architecture(choose((False, True)), blocks, choose(STEMS), choose(READOUTS))


def parse(text: str) -> Architecture:
    """Read a printed architecture."""
    lines = ["".join(line.split()) for line in text.splitlines() if line.strip()]
    stem, readout = STEMS[0], READOUTS[0]
    if lines and lines[0] in [f"stem{name}" for name in STEMS]:
        stem = lines.pop(0).removeprefix("stem")
    if lines and lines[-1] in [f"readout{name}" for name in READOUTS]:
        readout = lines.pop().removeprefix("readout")
    has_attention = lines[:1] == ["attention"]
    blocks: list[Block] = []
    for line in lines[has_attention:]:
        if line == "block":
            blocks.append([])
        elif blocks and (node := _node(line, len(blocks[-1]) + 1)):
            blocks[-1].append(node)
        else:
            raise ValueError(
                f"NAS can't read {line!r} in architecture. After a line 'block', nodes count from "
                "x1 and use earlier ones, as in 'x1 = conv(x0, 32, 3) + gru(x0, 16)'. The "
                f"operations are {', '.join(OPERATIONS)}. A first line may name the stem "
                f"({', '.join(STEMS)}) and a last one the readout ({', '.join(READOUTS)})."
            )
    if not blocks:
        raise ValueError("NAS needs at least one block in architecture. None searches for one.")
    return Architecture(has_attention, blocks, stem, readout)


def _node(line: str, number: int) -> list[Branch] | None:
    name, _, terms = line.partition("=")
    branches = []
    for match in map(_BRANCH.fullmatch, terms.split("+")):
        if not match or match[1] not in OPERATIONS:
            return None
        branch = Branch(match[1], int(match[2]), tuple(map(int, match[3].split(",")[1:])))
        if branch.source >= number or len(branch.sizes) != len(OPERATIONS[branch.operation]):
            return None
        branches.append(branch)
    return branches if name == f"x{number}" else None
