"""An OAuth client, step by step."""

import base64
import hashlib
import secrets
from urllib.parse import urlencode

import httpx

from tests.api import APPLICATION, Api, ok
from tests.doors.tools import call

ISSUER = "http://testserver.test"
CALLBACK = "https://assistant.example/callback"


def send(method, path, **request):
    with httpx.Client(transport=httpx.WSGITransport(APPLICATION), verify=False) as http:
        return http.request(method, ISSUER + path, **request)


def register(**fields):
    usual = {"client_name": "Assistant", "redirect_uris": [CALLBACK]}
    return send(
        "POST", "/oauth/register", json=usual | {"token_endpoint_auth_method": "none"} | fields
    )


def answer_on(page):
    url = httpx.URL(page.response.headers["Refresh"].removeprefix("0; url="))
    assert url.params["iss"] == ISSUER
    return url.params


class Assistant:
    def __init__(self, client_id=None, **fields):
        self.registered = {"client_id": client_id} if client_id else ok(register(**fields), 201)
        self.id, self.verifier = self.registered["client_id"], secrets.token_urlsafe(40)

    def query(self, **changes):
        digest = hashlib.sha256(self.verifier.encode()).digest()
        asked = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": CALLBACK,
            "state": "a b&c",
            "code_challenge": base64.urlsafe_b64encode(digest).decode().rstrip("="),
            "code_challenge_method": "S256",
            "resource": f"{ISSUER}/mcp/compact",
        }
        return urlencode({name: value for name, value in (asked | changes).items() if value})

    def ask(self, person, **changes):
        return person.open(f"authorize/?{self.query(**changes)}")

    def post(self, path, **form):
        own = {"client_id": self.id, "client_secret": self.registered.get("client_secret")}
        return send("POST", path, data={name: v for name, v in (own | form).items() if v})

    def redeem(self, code, **changes):
        form = {"code": code, "code_verifier": self.verifier, "redirect_uri": CALLBACK}
        return self.post("/oauth/token", grant_type="authorization_code", **form | changes)

    def refresh(self, tokens, **more):
        token = tokens["refresh_token"]
        return self.post("/oauth/token", grant_type="refresh_token", refresh_token=token, **more)

    def allowed(self, page, **chosen):
        code = answer_on(page.press("Allow", **{"agent_id": "alice"} | chosen))["code"]
        return ok(self.redeem(code))

    def connect(self, person, **chosen):
        return self.allowed(self.ask(person), **chosen)


def holder(tokens):
    api = Api()
    api.headers["Authorization"] = f"Bearer {tokens['access_token']}"
    return api


def outcome(tokens, tool="memory_stats", url="/mcp/compact", **arguments):
    is_error, body = call(holder(tokens), tool, url=url, **arguments)
    return body["error"]["code"] if is_error else "works"


def grants(tenant):
    return [key for key in ok(tenant.get("/admin/agent-keys")) if key["oauth_client_id"]]
