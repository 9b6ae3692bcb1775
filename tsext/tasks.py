"""The table of tasks, from which the hosts, the kit, the command and the manual take theirs."""

import dataclasses

from tsext import core


@dataclasses.dataclass(frozen=True, kw_only=True)
class Task:
    """A kind of estimator, and where to find the code that serves it.

    Modules are given by name and imported on first use, so that listing loads no host.

    Attributes
    ----------
    base : type
        The subclass of `tsext.core.Core` that the task's estimators derive from. Its `task`
        attribute is the task's name.
    title : str
        What its estimators are called, such as "Forecasters".
    sktime, darts : str
        The module whose `adapt(core)` makes a core's class or function in that host.
    checks : str, optional
        The module with the conformance kit's `DRIVER` and `CHECKS`.
    template : str, optional
        The module with the class `YourName`, which `tsext new` copies.
    """

    base: type[core.Core]
    title: str
    sktime: str
    darts: str
    checks: str | None = None
    template: str | None = None

    def __post_init__(self) -> None:
        is_core = isinstance(self.base, type) and issubclass(self.base, core.Core)
        if not (is_core and hasattr(self.base, "task")):
            raise TypeError(
                "A task's base must be a subclass of tsext.core.Core that sets `task` to the "
                f"task's name. Got {self.base!r}."
            )
        for module in (self.sktime, self.darts, self.checks or "", self.template or ""):
            if not isinstance(module, str):
                raise TypeError(
                    f"The task {self.name!r} must give each module by its name, such as "
                    f"'my_package.in_sktime'. Got {module!r}."
                )

    @property
    def name(self) -> str:
        """The name that `all_estimators` and `--task` take."""
        return self.base.task


def _built_in(base: type[core.Core], title: str) -> Task:
    return Task(
        base=base,
        title=title,
        sktime=f"tsext.sktime._{base.task}",
        darts=f"tsext.darts._{base.task}",
        checks=f"tsext.testing._{base.task}",
        template=f"tsext.cli.templates.{base.task}",
    )


#: In the order of the manual.
BUILT_IN_TASKS = (
    _built_in(core.Forecaster, "Forecasters"),
    _built_in(core.Classifier, "Classifiers"),
    _built_in(core.Regressor, "Regressors"),
    _built_in(core.Clusterer, "Clusterers"),
    _built_in(core.BaseDetector, "Anomaly detectors"),
    _built_in(core.Segmenter, "Segmenters"),
    _built_in(core.Transformer, "Transformers"),
    _built_in(core.Embedder, "Embeddings"),
    _built_in(core.Distance, "Distances"),
    _built_in(core.ForecastMetric, "Forecast metrics"),
    _built_in(core.SampleMetric, "Metrics of distributions"),
    _built_in(core.DetectionMetric, "Detection metrics"),
)
