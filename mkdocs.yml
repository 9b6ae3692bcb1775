site_name: tsext
site_description: Time-series algorithms written once, native in both sktime and Darts.
site_dir: build/manual
use_directory_urls: false

theme:
  name: material
  font: false # The reader's own fonts, so that a page fetches nothing.
  features: [content.code.copy, navigation.footer, navigation.tabs]

hooks: [docs/hooks.py, docs/reference.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            # Signatures give the types, and ruff checks the docstrings' form.
            docstring_options: {warnings: false}
            filters: ["!^_"]
            members_order: source
            separate_signature: true
            show_if_no_docstring: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
            show_submodules: true
exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.details
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

nav:
  - Start:
      - index.md
      - installation.md
      - quickstart-sktime.md
      - quickstart-darts.md
      - choosing.md
  - Examples:
      - examples/demand.md
      - examples/load.md
      - examples/activity.md
      - examples/fleet.md
      - examples/segmentation.md
  - Guide:
      - forecasting.md
      - statistical.md
      - uncertainty.md
      - explanations.md
      - classification.md
      - clustering.md
      - distances.md
      - detection.md
      - monitoring.md
      - change-points.md
      - preprocessing.md
      - time.md
      - pipelines.md
      - exploration.md
      - metrics.md
      - training.md
      - tuning.md
      - bridges.md
      - scaling.md
      - saving.md
  - Models:
      - models.md
      - Baselines:
          - models/seasonalnaive.md
          - models/naive2.md
          - models/linear.md
      - Statistical:
          - models/arima.md
          - models/autoarima.md
          - models/autoets.md
          - models/holtwinters.md
          - models/theta.md
          - models/intermittent.md
          - models/prophet.md
          - models/var.md
      - Networks:
          - models/autoformer.md
          - models/chronos.md
          - models/deepar.md
          - models/globalrnn.md
          - models/hybridrnn.md
          - models/inceptiontime.md
          - models/lstnet.md
          - models/nbeats.md
          - models/patchtst.md
          - models/timesnet.md
          - models/ts2vec.md
      - Searches:
          - models/auto.md
          - models/nas.md
      - Neighbours and trees:
          - models/boosting.md
          - models/kneighbors.md
          - models/clusterers.md
          - models/quant.md
          - models/rocket.md
          - models/tsforest.md
          - models/elastic-distances.md
          - models/soft-distances.md
      - Detectors:
          - models/online.md
          - models/matrixprofile.md
          - models/kmeans.md
          - models/mahalanobis.md
          - models/pyod.md
          - models/tsisolationforest.md
          - models/tsoneclasssvm.md
          - models/vae.md
      - Segmenters:
          - models/clasp.md
          - models/ruptures.md
      - Transformers:
          - models/smoothers.md
          - models/imputers.md
          - models/stl.md
          - models/power-transforms.md
          - models/differencer.md
          - models/meannormalizer.md
          - models/countpostprocessor.md
  - Benchmarks:
      - benchmarks.md
      - benchmarks/forecasting.md
      - benchmarks/long-horizon.md
      - benchmarks/forecast-speed.md
      - benchmarks/searches.md
      - benchmarks/classification.md
      - benchmarks/classification-speed.md
      - benchmarks/detection.md
      - benchmarks/preprocessing.md
      - benchmarks/busy-machine.md
      - benchmarks/estimators.md
      - datasets.md
      - bench.md
  - Extending:
      - tutorial.md
      - plugins.md
      - base-classes.md
      - tasks.md
      - architecture.md
  - API:
      - tsext.core: api/core.md
      - tsext.nn: api/nn.md
      - tsext.testing: api/testing.md
      - tsext.datasets: api/datasets.md
      - tsext.bench: api/bench.md
      - tsext.explore: api/explore.md
      - tsext.inspection: api/inspection.md
      - tsext.plotting: api/plotting.md
      - tsext.tuning: api/tuning.md
