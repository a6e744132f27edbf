"""afterword's default embedder behind OpenAI's route, so that a rival has the same vectors."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer

from afterword.config.settings import DEFAULT_EMBEDDER
from afterword.pipeline.search.embedder import load_embedder


@cache
def _vector(text: str) -> list[float]:
    return load_embedder(DEFAULT_EMBEDDER).embed([text])[0].tolist()


class _Embeddings(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        vectors = map(_vector, texts)
        data = [{"index": at, "embedding": vector} for at, vector in enumerate(vectors)]
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def served_embedder() -> Iterator[str]:
    """Its base address, on loopback."""
    with HTTPServer(("127.0.0.1", 0), _Embeddings) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()
