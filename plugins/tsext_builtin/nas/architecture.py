"""The space of cell architectures, and their form as text."""

import re
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from optuna import Trial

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

    def __str__(self) -> str:
        lines = ["attention"] * self.has_attention
        for block in self.blocks:
            nodes = (" + ".join(map(str, node)) for node in block)
            lines += ["block", *(f"  x{number} = {node}" for number, node in enumerate(nodes, 1))]
        return "\n".join(lines)


def sample(trial: "Trial") -> Architecture:
    """Let a trial choose from the space."""

    def branch(name: str, node: int) -> Branch:
        operation = trial.suggest_categorical(f"{name}.operation", list(OPERATIONS))
        source = trial.suggest_categorical(f"{name}.source", range(node + 1))
        sizes = [trial.suggest_categorical(f"{name}.{s}", _SIZES[s]) for s in OPERATIONS[operation]]
        return Branch(operation, source, tuple(sizes))

    blocks = [
        [[branch(f"{block}.{node}.{side}", node) for side in "ab"] for node in range(_N_NODES)]
        for block in range(_N_BLOCKS)
    ]
    return Architecture(trial.suggest_categorical("attention", (False, True)), blocks)


def parse(text: str) -> Architecture:
    """Read a printed architecture."""
    lines = ["".join(line.split()) for line in text.splitlines() if line.strip()]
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
                f"operations are {', '.join(OPERATIONS)}."
            )
    if not blocks:
        raise ValueError("NAS needs at least one block in architecture. None searches for one.")
    return Architecture(has_attention, blocks)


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
