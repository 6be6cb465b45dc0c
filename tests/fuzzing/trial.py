"""All that is sent to one operation: what Schemathesis generates, then the edges of what worked."""

import random
from dataclasses import dataclass, replace
from urllib.parse import quote

from hypothesis import given, seed, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from tests.fuzzing.depth import DEPTH, SEED, UNSHRUNK
from tests.fuzzing.edges import edges
from tests.fuzzing.specimens import Specimens

EXAMPLES = {GenerationMode.POSITIVE: 1 + DEPTH, GenerationMode.NEGATIVE: DEPTH}
EDGES = 2 * DEPTH**2
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
JSON = "application/json"
WRONG_KIND_OF_KEY = ("USER_SCOPE_FORBIDDEN", "AGENT_CREDENTIAL_FORBIDDEN", "ADMIN_REQUIRED")


@dataclass(frozen=True)
class Request:
    path_parameters: dict
    query: dict
    headers: dict
    body: object
    media_type: str | None


class Trial:
    def __init__(self, operation, operator, tenant, agent):
        self.operation, self.clients = operation, (operator, tenant, agent)
        self.definition = operation.definition.raw
        self.components = operation.schema.raw_schema["components"]["schemas"]
        self.name = self.definition["operationId"]
        self.is_read = operation.method.upper() == "GET"
        self.keys = [agent.key, tenant.key, operator.key]
        self.random = random.Random(f"{SEED} {self.name}")
        self.uses_up = False
        self.faults = {}
        self.refusal = None
        """Why even the simplest request was refused, if it was."""

    def run(self):
        self.renew()
        simplest, *others = self.generated(GenerationMode.POSITIVE)
        if self.operation.body:
            simplest = replace(simplest, body=simplest.body or {}, media_type=JSON)
        self.start_with(simplest)
        accepted = [simplest]
        for request in others + self.generated(GenerationMode.NEGATIVE):
            # Left as it is, a request mostly names what does not exist, which is a case too.
            if self.random.random() < 0.2 and "tenant_id" not in request.path_parameters:
                self.send(request)
            elif self.send(self.grounded(request, self.random.random() < 0.7)).status_code < 300:
                accepted.append(request)
        sound = self.random.choice(accepted)
        count = len(list(self.at_edges(sound)))
        for index in self.random.sample(range(count), min(count, EDGES)):
            self.send(list(self.at_edges(sound))[index])

    def generated(self, mode):
        found = []

        @seed(SEED)
        @settings(UNSHRUNK, max_examples=EXAMPLES[mode])
        @given(self.operation.as_strategy(generation_mode=mode))
        def collect(case):
            parts = (dict(part or {}) for part in (case.path_parameters, case.query, case.headers))
            found.append(Request(*parts, case.body, case.media_type))

        if mode is GenerationMode.POSITIVE or self.operation.query or self.operation.body:
            collect()
        return found

    def renew(self):
        self.specimens, self.hints = Specimens(*self.clients), None

    def start_with(self, request):
        """Finds the kinds of key that it takes, and whether a request can be repeated."""
        sent = self.grounded(request)
        reply = self.send(sent, self.keys[0])
        while reply.status_code == 403 and reply.json()["error"]["code"] in WRONG_KIND_OF_KEY:
            self.keys.pop(0)
            reply = self.send(sent, self.keys[0])
        # Where another key will do, the operator's gets nowhere without naming a tenant.
        self.keys = self.keys[:-1] or self.keys
        if reply.status_code >= 300:
            self.refusal = reply.text[:300]
        # In a shallow run, fresh objects would cost more than all of the requests.
        elif DEPTH > 1 and not self.is_read and self.send(sent, self.keys[0]).status_code >= 300:
            self.uses_up = True
            self.renew()

    def grounded(self, request, hinted=True):
        if self.hints is None:
            self.hints = self.specimens.hints(self.name)
        path, query = ({p["name"] for p in self.parameters(place)} for place in ("path", "query"))
        fields = self.body_schema().get("properties", {}).keys()

        def part(given, names):
            if not isinstance(given, dict):
                return given
            hints = {name: value for name, value in self.hints.items() if name in names}
            return self.specimens.grounded({n: given[n] for n in given if n not in hints}) | hints

        return replace(
            request,
            path_parameters=part(request.path_parameters, path),
            query=part(request.query, query - path if hinted else ()),
            body=part(request.body, fields - path if hinted else ()),
        )

    def parameters(self, place):
        return [each for each in self.definition.get("parameters", []) if each["in"] == place]

    def body_schema(self):
        if content := self.definition.get("requestBody", {}).get("content"):
            return self.components[content[JSON]["schema"]["$ref"].rpartition("/")[2]]
        return {}

    def at_edges(self, request):
        sound = self.grounded(request)
        if schema := self.body_schema():
            for body in edges(schema, sound.body, self.components):
                yield replace(sound, body=body, media_type=JSON)
        for place, part in (("path", "path_parameters"), ("query", "query")):
            for parameter in self.parameters(place):
                for edge in edges(parameter["schema"], None, self.components):
                    if parameter["name"] != "tenant_id" and isinstance(edge, str | int | float):
                        text = str(edge).encode(errors="replace").decode()
                        value = {parameter["name"]: quote(text) if place == "path" else text}
                        yield replace(sound, **{part: getattr(sound, part) | value})

    def send(self, request, key=None):
        case = self.operation.Case(**vars(request) | {"headers": None})
        headers = request.headers | {"X-API-Key": key or self.random.choice(self.keys)}
        if "X-Bulk-Attempt-Id" in headers:
            headers["X-Bulk-Attempt-Id"] += str(self.random.random())
        reply = case.call(headers=headers)
        try:
            case.validate_response(reply, checks=CHECKS)
        except FailureGroup as group:
            for failure in group.exceptions:
                fault = f"{failure.title} ({reply.status_code}) {failure.message[:200]}"
                self.faults.setdefault(fault, f"{request!a:.600}")
        if self.uses_up and reply.status_code < 300:
            self.renew()
        return reply
