"""MkDocs hooks that complete the catalogue and the models' pages from the registry.

A file in `models/` describes the estimators that are named as it is, or those that its front
matter lists under `covers`. It holds only what their docstrings and parameters don't say.
"""

import importlib
import itertools
import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from mkdocs.exceptions import PluginError
from mkdocs.structure.pages import Page
from mkdocs.utils import meta

import tsext
from tsext import Estimator
from tsext.adapters.classes import doc_sections
from tsext.tasks import BUILT_IN_TASKS

MODELS = Path(__file__).parent / "models"
TASKS = {task.name: task for task in BUILT_IN_TASKS}


def on_page_markdown(markdown: str, *, page: Page, **_: object) -> str:
    """Add the generated parts to a page."""
    path = page.file.src_uri
    if path == "models.md":
        return f"{markdown}\n\n{catalogue()}"
    if path.startswith("models/"):
        return model_page(markdown, [one for one, home in homes() if home == path])
    return markdown.replace("<!-- tasks -->", task_table())


def task_table() -> str:
    """Each built-in task, with its base and the algorithm that `tsext new` starts it from."""
    rows = [
        [
            f"`{task.name}`",
            task.title,
            f"`{task.base.__name__}`",
            importlib.import_module(str(task.template)).YourName.__doc__.partition("\n\n")[0],
        ]
        for task in BUILT_IN_TASKS
    ]
    return _table(["Task", "Estimators", "Base in `tsext.core`", "Template"], rows)


def homes() -> list[tuple[Estimator, str]]:
    """Each built-in estimator, in the order of the tasks, with the page that describes it."""
    pages = {
        name.lower(): f"models/{path.name}"
        for path in MODELS.glob("*.md")
        for name in meta.get_data(path.read_text(encoding="utf-8"))[1].get("covers", [path.stem])
    }
    built_in = [one for one in tsext.all_estimators() if one.package == "tsext"]
    found = []
    for one in sorted(built_in, key=lambda one: (list(TASKS).index(one.task), one.name.lower())):
        page = pages.get(one.public_names["sktime"].lower(), pages.get(one.name.lower()))
        home = "metrics.md" if one.task.endswith("metric") else page
        if home is None:
            raise PluginError(f"{one.name} has no page. Write docs/models/{one.name.lower()}.md.")
        found.append((one, home))
    return found


def catalogue() -> str:
    """A table for each task."""
    parts = []
    for task, members in itertools.groupby(homes(), key=lambda pair: pair[0].task):
        extra = ["Covariates"] if task == "forecast" else []
        rows = [
            [
                f"[{one.name}]({home})",
                doc_sections(one.source)[""].partition("\n\n")[0],
                *([_covariates(one)] if extra else []),
                _needs(one),
            ]
            for one, home in members
        ]
        parts += [f"## {TASKS[task].title}", _table(["Name", "What it is", *extra, "Needs"], rows)]
    return "\n\n".join(parts)


def model_page(notes: str, estimators: Sequence[Estimator]) -> str:
    """The written notes, after the estimators' purposes and before their parameters."""
    title, _, body = notes.strip().partition("\n")
    if not estimators:
        raise PluginError(f"The page {title!r} covers no registered estimator.")
    sections = [doc_sections(one.source) for one in estimators]
    rows = [
        [*(f"`{name}`" for name in one.public_names.values()), own[""], _needs(one)]
        for one, own in zip(estimators, sections, strict=True)
    ]
    if len(rows) == 1:
        sktime, darts, purpose, needs = rows[0]
        head = [
            purpose,
            _table(["sktime", "Darts", "Needs"], [[sktime, darts, needs or "nothing"]]),
        ]
    else:
        names = [[f"{a}<br>{b}" if a != b else a, *rest] for a, b, *rest in rows]
        head = [_table(["sktime, Darts", "Purpose", "Needs"], names)]
    references = dict.fromkeys(own["References"] for own in sections if "References" in own)
    cited = ["## Reference", *references] if references else []
    details = map(_details, estimators, sections)
    return "\n\n".join([title, *head, body, *cited, "## Parameters", *details])


def _details(estimator: Estimator, sections: dict[str, str]) -> str:
    """A folded block with the parameters and the fitted attributes."""
    parameters = [
        [f"`{p.name}`", f"`{p.default!r}`", f"{p.doc} Takes {p.allowed}."]
        for p in estimator.source.parameters()
    ]
    entries = re.findall(r"^(\S.*) : (.*)((?:\n .*)+)", sections.get("Attributes", ""), re.M)
    attributes = [[f"`{name}`", kind, text] for name, kind, text in entries]
    tables = [_table(["Parameter", "Default", "Meaning"], parameters) if parameters else "None."]
    if attributes:
        tables.append(_table(["Fitted attribute", "Type", "Meaning"], attributes))
    content = textwrap.indent("\n\n".join(tables), "    ")
    return f'??? info "{estimator.public_names["sktime"]}"\n\n{content}'


def _covariates(estimator: Estimator) -> str:
    kinds = ("past", "future", "static")
    return ", ".join(kind for kind in kinds if f"{kind}_covariates" in estimator.capabilities)


def _needs(estimator: Estimator) -> str:
    return ", ".join(estimator.source.requires.values())


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)
