"""Where each file of a data folder is downloaded from."""

from pathlib import PurePosixPath

from tsext.datasets._zenodo import RECORDS

_GITHUB = "https://raw.githubusercontent.com"
_ZENODO = "https://zenodo.org/records"
_TRANAD = f"{_GITHUB}/imperial-qore/TranAD/7ffb98d0c18189cc3d9ab732b4cb0278200a0af0/data"

# The first prefix that fits is replaced by its address.
_PREFIXES = {
    "forecasting/ETT-small/": (
        f"{_GITHUB}/zhouhaoyi/ETDataset/1d16c8f4f943005d613b5bc962e9eeb06058cf07/ETT-small/"
    ),
    "forecasting/exchange_rate/exchange_rate.txt.gz": (
        f"{_GITHUB}/laiguokun/multivariate-time-series-data/"
        "7f402f185cc2435b5e66aed13a3b560ed142e023/exchange_rate/exchange_rate.txt.gz"
    ),
    "forecasting/": (
        "https://huggingface.co/datasets/thuml/Time-Series-Library/resolve/"
        "2b66e59ee19dac8f6f19fb5d4997f289fdfea357/"
    ),
    "m4/": f"{_GITHUB}/Mcompetitions/M4-methods/6c1067e5a57161249b17289a565178dc7a3fb3ca/Dataset/",
    "anomaly/ServerMachineDataset/": (
        f"{_GITHUB}/NetManAIOps/OmniAnomaly/7fb0e0acf89ea49908896bcc9f9e80fcfff6baf4/"
        "ServerMachineDataset/"
    ),
    "anomaly/telemanom/data/": f"{_TRANAD}/SMAP_MSL/",
    "anomaly/telemanom/": f"{_GITHUB}/khundman/telemanom/2e6c5b6c3558e7835601519b7bdef37c649bdbdc/",
    "anomaly/NAB/": f"{_GITHUB}/numenta/NAB/ea702d75cc2258d9d7dd35ca8e5e2539d71f3140/",
    "anomaly/ucr_anomaly/": f"{_TRANAD}/UCR/",
    "changepoint/SKAB/": f"{_GITHUB}/waico/SKAB/b2c0d46c2971dcbfe71e26087b6d231998bb91c2/",
    "changepoint/TSSB/": (
        f"{_GITHUB}/ermshaua/time-series-segmentation-benchmark/"
        "e0c7a1f6cee6874e60cbacd3b8601f2de259606e/tssb/datasets/"
    ),
    "changepoint/TCPD/": (
        f"{_GITHUB}/alan-turing-institute/TCPD/83b3039b5c67eaf21a720e3eac4ffdade3fb421c/"
    ),
    "reference/tsml/": (
        f"{_GITHUB}/time-series-machine-learning/tsml-eval/"
        "b71665415853fae7a6a109a4245487608dbf88a0/results/"
    ),
}


def address(file: str) -> str | None:
    """The address of a file, or of the zip archive that holds it; None if it has none."""
    path = PurePosixPath(file)
    if path.parts[0] in ("ucr", "uea", "regression"):
        record = RECORDS[path.parts[0]].get(path.parent.name)
        if record and path.suffix == ".ts":
            return f"{_ZENODO}/{record}/files/{path.name}"
        # The archives' own site has further sets and formats.
        return f"https://timeseriesclassification.com/aeon-toolkit/{path.parent.name}.zip"
    if path.parts[0] == "monash":
        record = RECORDS["monash"].get(path.stem)
        return f"{_ZENODO}/{record}/files/{path.stem}.zip" if record else None
    for prefix, start in _PREFIXES.items():
        if file.startswith(prefix):
            return start + file.removeprefix(prefix)
    return None
