import subprocess
import sys
import traceback
from pathlib import Path

import pytest

from governance.redaction import RedactionFailed, Redactor

BASE = "fleetlore_common.redaction.recognizers.base"
ADDRESS = "ops@example.com"


def run_python(source):
    return subprocess.run(
        [sys.executable, "-c", source],
        cwd=Path(__file__).parents[3],
        capture_output=True,
        text=True,
        check=True,
    ).stdout.split()


def test_a_timeout_fails_closed(monkeypatch):
    monkeypatch.setattr(f"{BASE}.TIMEOUT_SECONDS", 1e-6)

    with pytest.raises(RedactionFailed, match="TimeoutError"):
        Redactor().text(f"{ADDRESS} " * 10_000)


def test_a_failure_never_quotes_the_text(monkeypatch, caplog):
    def crash(self, name, value):
        raise ValueError(value)

    monkeypatch.setattr(f"{BASE}.Recognizer.analyze_field", crash)
    caplog.set_level("DEBUG")

    with pytest.raises(RedactionFailed) as failure:
        Redactor().json({"owner": ADDRESS})

    assert failure.value.__context__ is None
    assert ADDRESS not in "".join(traceback.format_exception(failure.value)) + caplog.text


def test_json_too_deep_to_scan_fails_closed():
    value = [ADDRESS]
    for _ in range(sys.getrecursionlimit()):
        value = [value]

    with pytest.raises(RedactionFailed):
        Redactor().json(value)


@pytest.mark.parametrize(
    "unit", ["a.", "1", "1 ", "a@", "a:", "://a:", "password=$A ", "eyJ-", "curl ", "(a) values ('"]
)
def test_the_longest_write_is_scanned_to_its_end(unit):
    text = unit * (200_000 // len(unit))

    assert Redactor().text(f"{text}\n{ADDRESS}") == f"{text}\n«EMAIL»"


def test_thousands_of_values_are_all_masked():
    assert Redactor().text(f"{ADDRESS} " * 12_000) == "«EMAIL» " * 12_000


def test_importing_loads_neither_presidio_nor_django():
    loaded = run_python("import sys, governance.redaction; print(*sys.modules)")

    assert not {"presidio_analyzer", "spacy", "django"} & set(loaded)


def test_a_cold_start_tries_no_connection():
    output = run_python(f"""
import sys

def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print(event)
        raise OSError(event)

sys.addaudithook(refuse_network)
from governance.redaction import Redactor, warm_up
warm_up()
print(ascii(Redactor().text("{ADDRESS}")))
""")

    assert output == [ascii("«EMAIL»")]


def test_text_that_never_settles_fails_closed():
    with pytest.raises(RedactionFailed, match="kept uncovering"):
        Redactor().text("+14155550100" * 20)
