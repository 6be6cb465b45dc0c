"""MCP, as the protocol's conformance suite and a model's tokenizer see it."""

import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.api import ok
from tests.node.tools import node, npm

SUITE = "node_modules/@modelcontextprotocol/conformance/dist/index.js"
# The rest need the suite's own sample tools, or capabilities that this server does not claim.
SCENARIOS = ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"]


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mcp")
    (folder / "package.json").write_text("{}")
    npm(folder, "install", "@modelcontextprotocol/conformance@0.1.16", "gpt-tokenizer@4.1.2")
    return folder


@pytest.fixture
def keyed_url(server, tenant):
    """The suite cannot send a key, so this proxy adds one."""
    key = {"X-API-Key": tenant.provision("alice").key}

    class Forwarder(BaseHTTPRequestHandler):
        def do_POST(self):
            upstream = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
            body = self.rfile.read(int(self.headers["Content-Length"]))
            upstream.request("POST", self.path, body, dict(self.headers) | key)
            with upstream.getresponse() as reply:
                self.send_response(reply.status)
                self.send_header("Content-Type", reply.getheader("Content-Type"))
                self.end_headers()
                self.wfile.write(reply.read())
            upstream.close()

        def do_GET(self):
            self.send_error(405)

    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()


@pytest.mark.parametrize("path", ["/mcp", "/mcp/compact"])
def test_the_scenarios_that_apply_pass(tools, keyed_url, path):
    for scenario in SCENARIOS:
        said = node(tools, SUITE, "server", "--url", keyed_url + path, "--scenario", scenario)
        assert "SUCCESS" in said
        assert " 0 failed" in said


def test_the_compact_tools_fit_in_1500_tokens(tools, server, tenant):
    asked = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    reply = tenant.post(f"{server.url}/mcp/compact", json=asked)
    assert ok(reply)["result"]["tools"]
    count = 'require("gpt-tokenizer/encoding/o200k_base").encode(process.env.LISTING).length'

    assert int(node(tools, "--print", count, LISTING=reply.text)) < 1500
