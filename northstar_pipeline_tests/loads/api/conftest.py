import json
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from northstar_pipeline.loads.api import source
from northstar_pipeline.model import retries
from northstar_pipeline.model.source_settings import SourceSettings


class Handler(BaseHTTPRequestHandler):
    """An answer is a body or (status, headers, body). A status of None hangs up."""

    def do_GET(self):
        request = SimpleNamespace(
            path=self.path, query=dict(parse_qsl(urlsplit(self.path).query)), headers=self.headers
        )
        self.server.requests.append(request)
        answer = self.server.answer(request)
        status, headers, body = answer if isinstance(answer, tuple) else (200, {}, answer)
        if status is None:
            return
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def serve(tmp_path):
    """Starts an API that answers with a function of the request, or with the items of a list in turn."""

    def start(answers):
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.requests = []
        server.answer = answers if callable(answers) else lambda _: answers[len(server.requests) - 1]
        server.url = f"http://127.0.0.1:{server.server_port}/items"
        server.load = lambda **settings: load(**{"url": server.url, **settings})
        server.ids = lambda **settings: [int(row["id"]) for row in server.load(**settings)]
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        stack.callback(server.shutdown)
        return server

    def load(url, since=None, record_path=None, **api):
        settings = SourceSettings(url=url, record_path=record_path, api=api)
        return source.extract(settings, tmp_path / "scratch", since).batches.read_all().to_pylist()

    with ExitStack() as stack:
        yield start


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch, tmp_path):
    """Each client would otherwise read every public authority's certificate, which takes longer than most tests."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(retries, "sleep", taken.append)
    return taken
