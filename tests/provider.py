"""An outside provider on loopback. Its shapes follow the providers' own SDKs and source."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import numpy as np

from inference.embedding.local import LocalEmbedder
from inference.quirks import quirks_of

HANG = "hang"
DRIP = "drip"


@dataclass
class Answer:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def error(status, message="It went wrong.", **headers):
    body = {"error": {"message": message, "type": "api_error", "param": None, "code": None}}
    return Answer(body, status, {name.replace("_", "-"): value for name, value in headers.items()})


def completion(content, finish_reason="stop", tokens=100):
    text = json.dumps(content) if isinstance(content, dict) else content
    choice = {"index": 0, "message": {"role": "assistant", "content": text}}
    usage = {"prompt_tokens": tokens - 10, "completion_tokens": 10, "total_tokens": tokens}
    return Answer({"choices": [choice | {"finish_reason": finish_reason}], "usage": usage})


class Provider:
    """`answers` maps a path to what it gives: an answer, or a function of the request's body."""

    def __init__(self, tls=None):
        self.requests = []
        self.answers = {"/v1/embeddings": self.embeddings}
        self.dimensions, self.seed, self.read_words = 96, 0, None
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
            self.origin = f"https://localhost:{self._server.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        # A later provider may get the same port.
        quirks_of.cache_clear()

    def on(self, path, answer):
        self.answers[f"/v1/{path}"] = answer

    def chat(self, **by_purpose):
        def answer(body):
            found = by_purpose[body["response_format"]["json_schema"]["name"]]
            found = found(body["messages"][-1]["content"]) if callable(found) else found
            return completion(found) if isinstance(found, dict) else found

        self.on("chat/completions", answer)

    def bodies(self, path):
        return [body for at, _, body in self.requests if at == f"/v1/{path}"]

    def embeddings(self, body):
        """The real embedder, projected into a space of its own, so that meaning still counts."""
        texts = [" ".join(text.split()[: self.read_words]) for text in body["input"]]
        projection = np.random.default_rng(self.seed).normal(size=(384, self.dimensions))
        vectors = np.array(LocalEmbedder().embed(texts, "write")) @ projection
        data = [
            {"object": "embedding", "index": index, "embedding": vector.tolist()}
            for index, vector in enumerate(vectors[:, : body.get("dimensions")])
        ]
        return Answer({"object": "list", "model": body["model"], "data": data})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        provider = self.server.provider
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        match self.headers.get_content_type():
            case "application/x-www-form-urlencoded":
                body = dict(parse_qsl(sent.decode()))
            case "application/x-protobuf":
                body = sent
            case _:
                body = json.loads(sent or "null")
        provider.requests.append((self.path, self.headers, body))
        answer = provider.answers.get(self.path.partition("?")[0], error(404))
        answer = answer(body) if callable(answer) else answer
        if answer == DRIP:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
        if answer in (HANG, DRIP):
            while not provider._closing.wait(0.05):
                try:
                    self.wfile.write(b" " * (answer == DRIP))
                except OSError:
                    break
            return
        data = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(data), **answer.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST

    def log_message(self, *_):
        pass
