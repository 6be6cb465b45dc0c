"""An OpenID Connect provider on loopback. It checks the client, the redirect, the code and PKCE."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

CLIENT, SECRET = "fleetlore", "the client's secret"
CALLBACK = "http://testserver.test/console/accounts/oidc/sso/login/callback/"
_KEY = rsa.generate_private_key(65537, 2048)


class IdentityProvider(ThreadingHTTPServer):
    """Whoever comes is signed in with `claims`. Its issuer ends in a slash, as Auth0's does."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issuer = f"http://127.0.0.1:{self.server_port}/realm/"
        self.claims, self.audience, self.codes, self.tokens = {}, CLIENT, {}, {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        idp, (path, _, query) = self.server, self.path.partition("?")
        if path == "/realm/.well-known/openid-configuration":
            names = ("authorization", "token", "userinfo")
            found = {f"{name}_endpoint": idp.issuer + name for name in names}
            return self.reply(200, found | {"issuer": idp.issuer, "jwks_uri": f"{idp.issuer}keys"})
        if path == "/realm/keys":
            key = RSAAlgorithm.to_jwk(_KEY.public_key(), as_dict=True)
            return self.reply(200, {"keys": [key | {"kid": "1"}]})
        if path == "/realm/userinfo":
            return self.reply(200, idp.tokens[self.headers["Authorization"].split()[1]])
        asked = dict(parse_qsl(query))
        wanted = {"client_id": CLIENT, "redirect_uri": CALLBACK, "code_challenge_method": "S256"}
        if path != "/realm/authorization" or not wanted.items() <= asked.items():
            return self.reply(404, {})
        code = secrets.token_hex()
        idp.codes[code] = asked["code_challenge"], idp.claims
        back = urlencode({"code": code, "state": asked["state"]})
        return self.reply(302, {}, Location=f"{CALLBACK}?{back}")

    def do_POST(self):
        idp = self.server
        sent = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        challenge, claims = idp.codes.pop(sent["code"], (None, None))
        proof = base64.urlsafe_b64encode(hashlib.sha256(sent["code_verifier"].encode()).digest())
        if (proof.decode().rstrip("="), sent["client_secret"]) != (challenge, SECRET):
            return self.reply(400, {"error": "invalid_grant"})
        idp.tokens[access := secrets.token_hex()] = claims
        now = int(time.time())
        facts = claims | {"iss": idp.issuer, "aud": idp.audience, "iat": now, "exp": now + 300}
        signed = jwt.encode(facts, _KEY, "RS256", {"kid": "1"})
        return self.reply(200, {"access_token": access, "token_type": "Bearer", "id_token": signed})

    def reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Type": "application/json"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
