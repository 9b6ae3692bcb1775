"""Downloads, from a server on the loopback address."""

import hashlib
import http.server
import io
import threading
import zipfile

import pytest

from tsext.datasets import (
    DataError,
    DataUnavailableError,
    _addresses,
    _checksums,
    _competitions,
    fetch,
    load,
    names,
)

HUB = "/huggingface.co/datasets/thuml/Time-Series-Library/resolve"
REVISION = "2b66e59ee19dac8f6f19fb5d4997f289fdfea357"
ILI = f"{HUB}/{REVISION}/illness/national_illness.csv"
ILI_FILE = "forecasting/illness/national_illness.csv"
WALK = "/timeseriesclassification.com/aeon-toolkit/Walk.zip"
TS = "@problemName W\n@timeStamps false\n@univariate true\n@classLabel true a b\n@data\n1,2:b\n"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path not in self.server.files:
            return self.send_error(404)
        self.send_response(200)
        self.send_header(
            "Content-Length", len(body := self.server.files[self.path]) + self.server.lost
        )
        self.end_headers()
        return self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.lost = {}, [], 0
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("TSEXT_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("TSEXT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delitem(_checksums.CHECKSUMS, ILI_FILE)
        for name in ("TSEXT_DATA", "TSEXT_OFFLINE"):
            monkeypatch.delenv(name, raising=False)
        yield server
        server.shutdown()


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def test_file_is_downloaded_once_and_the_folder_comes_first(server, tmp_path):
    server.files[ILI] = b"served"
    assert [fetch(ILI_FILE).read_bytes() for _ in range(2)] == [b"served"] * 2
    assert server.requests == [ILI]
    (own := tmp_path / "mine" / ILI_FILE).parent.mkdir(parents=True)
    own.write_text("mine")
    assert fetch(ILI_FILE, tmp_path / "mine") == own


def test_checksum_decides(server, tmp_path, monkeypatch):
    monkeypatch.setitem(_checksums.CHECKSUMS, ILI_FILE, hashlib.sha256(b"right").hexdigest())
    server.files[ILI] = b"wrong"
    with pytest.raises(DataUnavailableError, match="SHA256"):
        fetch(ILI_FILE)
    assert files_in(tmp_path) == []
    server.files[ILI] = b"right"
    assert fetch(ILI_FILE).read_bytes() == b"right"


def test_cut_off_download_is_not_kept(server, tmp_path):
    server.files[ILI], server.lost = b"date,OT\n", 100
    with pytest.raises(DataUnavailableError, match="IncompleteRead"):
        load("ILI")
    assert files_in(tmp_path) == []


def test_download_that_is_not_the_data_is_not_kept(server, tmp_path):
    server.files[ILI] = b"<html>Sign in</html>"
    with pytest.raises(DataError, match="has been deleted"):
        load("ILI")
    assert files_in(tmp_path) == []


@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize(("name", "file"), [("ILI", ILI_FILE), ("UCR/Walk", "ucr/Walk/Walk.zip")])
def test_users_own_file_in_the_cache_is_never_deleted(server, tmp_path, name, file, is_named):
    (own := tmp_path / "cache" / file).parent.mkdir(parents=True)
    own.write_text("mine")
    with pytest.raises((DataError, DataUnavailableError), match=own.name):
        load(name, tmp_path / "cache" if is_named else None)
    assert (own.read_text(), server.requests) == ("mine", [])


def test_download_that_the_user_changed_is_not_deleted(server):
    server.files[ILI] = b"served"
    (path := fetch(ILI_FILE)).write_text("mine")
    with pytest.raises(DataError, match="If it is a download"):
        load("ILI")
    assert path.read_text() == "mine"


def test_only_the_wanted_members_leave_an_archive(server, tmp_path):
    server.files[WALK] = zipped({"../../../Walk_TRAIN.ts": TS, "a/Walk_TEST.ts": TS, "../x": ""})
    assert load("UCR/Walk").y_train.tolist() == ["b"]
    assert server.requests == [WALK]
    expected = ["Walk.zip", "Walk_TEST.ts", "Walk_TRAIN.ts"]
    assert files_in(tmp_path) == files_in(tmp_path / "cache/ucr/Walk") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"Walk_TRAIN.ts": TS})[:-30], "not a zip"),
        (zipped({"Walk_TRAIN.ts": TS}).replace(b"1,2", b"1,3"), "Bad CRC"),
        (zipped({"other.ts": TS}), "holds no Walk_TRAIN.ts"),
    ],
    ids=["cut off", "corrupt", "another"],
)
def test_bad_archive_is_not_kept(server, tmp_path, content, message):
    server.files[WALK] = content
    with pytest.raises(DataUnavailableError, match=message):
        load("UCR/Walk")
    assert files_in(tmp_path) == []


@pytest.mark.parametrize("offline", ["0", "1"])
def test_error_names_the_file_its_address_and_its_place(server, tmp_path, monkeypatch, offline):
    monkeypatch.setenv("TSEXT_OFFLINE", offline)
    with pytest.raises(DataUnavailableError) as caught:
        load("ILI", tmp_path)
    assert f"{ILI}. Get it yourself, and save it as {tmp_path / ILI_FILE}" in str(caught.value)
    assert len(server.requests) == (offline == "0")


def test_collections_are_known_without_a_folder():
    counts = {"M4": 6, "SMD": 28, "SKAB": 34, "TCPD": 32, "UCRAnomaly": 4}
    counts |= {"UCR": 128, "UEA": 30, "Regression": 63}
    assert {name: len(names(name)) for name in counts} == counts


def test_exchange_is_the_file_with_crlf_line_ends_at_a_fixed_revision(server):
    server.files[f"{HUB}/{REVISION}/exchange_rate/exchange_rate.csv"] = b"another"
    with pytest.raises(DataUnavailableError, match="expected 48b4d9d3d508f5104162e85b9a6042e3557f"):
        load("Exchange")


@pytest.mark.parametrize(
    ("name", "record"),
    [("UCR/FordA", 11191164), ("UEA/Cricket", 11206185), ("Regression/BIDMC32HR", 18485047)],
)
def test_archives_come_from_zenodo(server, name, record):
    for part in ("TRAIN", "TEST"):
        file = f"{name.partition('/')[2]}_{part}.ts"
        server.files[f"/zenodo.org/records/{record}/files/{file}"] = TS.encode()
    assert load(name).X_test["dim_0"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("name", "record", "stem"),
    [
        ("car_parts", 4656021, "car_parts_dataset_without_missing_values"),
        ("car_parts_dataset_with_missing_values", 4656022, "car_parts_dataset_with_missing_values"),
        ("temperature_rain", 5129091, "temperature_rain_dataset_without_missing_values"),
        ("elecdemand", 4656069, "elecdemand_dataset"),
    ],
)
def test_monash_name_leads_to_its_file(server, name, record, stem):
    text = f"@attribute series_name string\n@data\nA:{','.join(['1'] * 400)}\n"
    server.files[f"/zenodo.org/records/{record}/files/{stem}.zip"] = zipped({f"{stem}.tsf": text})
    assert load(f"Monash/{name}").horizon == {"c": 12, "t": 30, "e": 336}[name[0]]


def test_every_listed_name_has_an_address(monkeypatch):
    monkeypatch.setenv("TSEXT_OFFLINE", "1")
    assert {f"Monash/{name}" for name in _competitions._MONASH_HORIZONS} < set(names("Monash"))
    for name in [*names("Monash"), *names("UCRAnomaly"), *names("UCR"), *names("Regression")]:
        with pytest.raises(DataUnavailableError, match="Could not download"):
            load(name)


def test_md5_sum_decides_too(server):
    file = "changepoint/TCPD/datasets/ozone/ozone.json"
    server.files[_addresses.address(file).removeprefix("https:/")] = b"{}"
    with pytest.raises(DataUnavailableError, match="MD5"):
        fetch(file)
