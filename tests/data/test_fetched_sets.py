"""Downloads, against a server on loopback."""

import hashlib
import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from gpufs import load
from gpufs.data import Unavailable
from gpufs.data.sets.fetched import FETCHED

FORMATS = Path(__file__).resolve().parents[2] / ".." / "shared" / "data" / "formats"
CSV = b"MZ1,MZ2,Class\n0.5,1,b'Cancer'\n0.25,0,b'Normal'\n0.75,1,b'Cancer'\n"


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Every set's address points here, and the cache is empty."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append(self.path)
            content = self.server.content
            self.send_response(404 if content is None else 200)
            self.end_headers()
            self.wfile.write(content or b"")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.content, server.requests = None, []
        for name, remote in FETCHED.items():
            url = f"http://127.0.0.1:{server.server_port}/{Path(remote.url).name}"
            monkeypatch.setitem(FETCHED, name, remote._replace(url=url))
        monkeypatch.setenv("GPUFS_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture
def ovarian(server, monkeypatch):
    server.content = CSV
    blob = "git:" + hashlib.sha1(f"blob {len(CSV)}\0".encode() + CSV).hexdigest()
    monkeypatch.setitem(
        FETCHED, "ovarian", FETCHED["ovarian"]._replace(checksum=blob, shape=(3, 2))
    )


@pytest.mark.parametrize("name", FETCHED)
@pytest.mark.parametrize("download", [None, False])
def test_nothing_is_fetched_unasked(name, download, server):
    with pytest.raises(Unavailable, match="download=true"):
        load(name, download=download)
    assert not server.requests


def test_blood_89_needs_a_file(server):
    with pytest.raises(Unavailable, match="data=FILE"):
        load("blood_89", download=True)
    assert not server.requests


def test_fetched_once_and_then_cached(ovarian, server):
    for download in (True, True, None):
        data = load("ovarian", download=download)
        assert_array_equal(data.X, [[0.5, 1], [0.25, 0], [0.75, 1]])
        assert list(data.y) == ["Cancer", "Normal", "Cancer"]
    assert server.requests == ["/OvarianCancer.csv"]
    assert data.citation.startswith("Petricoin")


def test_a_damaged_cache_is_noticed_and_replaced(ovarian, tmp_path):
    load("ovarian", download=True)
    (tmp_path / "cache" / "ovarian.csv").write_bytes(CSV.replace(b"0.5", b"0.6"))
    with pytest.raises(Unavailable, match="damaged"):
        load("ovarian")
    assert load("ovarian", download=True).X[0, 0] == 0.5


@pytest.mark.parametrize("name", ["ovarian", "colon_asu"])
@pytest.mark.parametrize(("content", "cause"), [(CSV, "checksum"), (None, "could not be fetched")])
def test_a_failed_download_leaves_nothing(name, content, cause, server, tmp_path):
    server.content = content
    with pytest.raises(Unavailable, match=cause):
        load(name, download=True)
    assert not list((tmp_path / "cache").iterdir())


def test_a_matlab_set(server, monkeypatch):
    X, file = np.arange(12.0).reshape(3, 4), io.BytesIO()
    savemat(file, {"X": X, "Y": [[1], [2], [1]]})
    server.content = file.getvalue()
    checksum = "sha256:" + hashlib.sha256(server.content).hexdigest()
    remote = FETCHED["smk_can_187"]._replace(checksum=checksum, shape=(3, 4))
    monkeypatch.setitem(FETCHED, "smk_can_187", remote)
    assert_array_equal(load("smk_can_187", download=True).X, X)


@pytest.mark.parametrize(
    ("name", "file", "shape"),
    [
        ("leukemia_raw", "leukemia.arff", (72, 7129)),
        ("colon_asu", "skfeature_colon.mat", (62, 2000)),
        ("leukemia_asu", "skfeature_leukemia.mat", (72, 7070)),
    ],
)
def test_the_real_files_match_their_checksums(name, file, shape, server):
    if not (FORMATS / file).is_file():
        pytest.skip(f"../shared/data/formats/{file} is not here")
    server.content = (FORMATS / file).read_bytes()
    assert load(name, download=True).X.shape == shape
