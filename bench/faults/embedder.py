"""A remote embedder that costs next to nothing, and can be stalled."""

import json
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_DIMENSIONS = 384


class Embedder(ThreadingHTTPServer):
    def __init__(self, address: str) -> None:
        super().__init__((address, 0), _Handler)
        self.is_answering = threading.Event()
        self.is_answering.set()
        self.variables = {
            "EMBEDDING_PROVIDER": "openai",
            "EMBEDDING_MAX_TOKENS": "480",
            "OPENAI_API_KEY": "",
            "OPENAI_EMBEDDING_BASE_URL": f"http://{address}:{self.server_port}/v1",
            "OPENAI_EMBEDDING_MODEL": "counted-words",
        }

    def stall(self, seconds: float) -> None:
        self.is_answering.clear()
        time.sleep(seconds)
        self.is_answering.set()


class _Handler(BaseHTTPRequestHandler):
    server: Embedder

    def do_POST(self) -> None:
        # Its caller may be killed, or give up, at any point.
        with suppress(OSError, ValueError):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            self.server.is_answering.wait()
            body = json.dumps({"data": [{"embedding": _vector(text)} for text in texts]}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_: object, **__: object) -> None:
        pass


def _vector(text: str) -> list[int]:
    counts = [0] * _DIMENSIONS
    for word in text.lower().replace(".", " ").split() or [""]:
        digest = zlib.crc32(word.encode())
        # Signed, or all long texts would be alike.
        counts[digest % _DIMENSIONS] += 1 if digest >> 31 else -1
    return counts


@contextmanager
def embedding(address: str) -> Iterator[Embedder]:
    with Embedder(address) as embedder:
        threading.Thread(target=embedder.serve_forever, daemon=True).start()
        try:
            yield embedder
        finally:
            embedder.shutdown()
