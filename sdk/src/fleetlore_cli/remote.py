"""What the commands that call a server share. They need no database or data folder."""

import functools
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any
from urllib.parse import quote

import click
import httpx

from fleetlore_common.skills.files import UnusableSkill

Command = Callable[..., Any]
_OPTION_FOR = {"agent_id": "--agent", "tenant_id": "--tenant", "user_id": "--user"}

url_option = click.option(
    "--url",
    default="http://127.0.0.1:8000",
    envvar="FLEETLORE_URL",
    show_envvar=True,
    callback=lambda _context, _option, url: url.strip().rstrip("/").removesuffix("/api/v1"),
    help="The server.",
)
agent_option = click.option("--agent", help="With the tenant's key, the agent whose rights apply.")
user_option = click.option("--user", help="The end user that it is for, and is held to.")


def _checked_key(_context: click.Context, _option: click.Parameter, key: str | None) -> str | None:
    if key is None:
        return None
    if not (key.strip().isascii() and key.strip().isprintable()):
        raise click.BadParameter("It holds a character that no key has.")
    return key.strip()


def key_option(*variables: str, required: bool = True) -> Callable[[Command], Command]:
    return click.option(
        "--key",
        required=required,
        envvar=[*variables, "FLEETLORE_API_KEY"],
        show_envvar=True,
        callback=_checked_key,
        help="The API key.",
    )


def headers_for(
    key: str, agent: str | None, user: str | None, tenant: str | None = None
) -> dict[bytes, bytes]:
    given = {"X-API-Key": key, "X-Agent-ID": agent, "X-Tenant-ID": tenant}
    if user is not None and not (user.strip() and user.isprintable()):
        # To go on without it would share that user's words with all.
        raise click.BadParameter("It is empty, or holds a control character.", param_hint="--user")
    given["X-User-ID"] = user and user.strip()
    return {name.encode(): value.encode() for name, value in given.items() if value}


class Unreachable(click.ClickException):
    """The one failure that is worth a later try."""

    exit_code = 3
    retry_after: int | None = None


class Refused(click.ClickException):
    def __init__(self, message: str, status: int, code: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code = status, code


class Server:
    def __init__(self, client: httpx.Client, url: str, *, as_json: bool) -> None:
        self._client, self._base, self.as_json = client, f"{url}/api/v1", as_json

    def send(self, method: str, path: str, **parts: Any) -> httpx.Response:
        with self._reaching():
            return self._accepted(self._client.request(method, self._base + path, **parts))

    def download(self, path: str, file: IO[bytes]) -> None:
        with self._reaching(), self._client.stream("GET", self._base + path) as reply:
            file.writelines(self._accepted(reply).iter_bytes())

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Unreachable(
                f"{self._base} cannot be reached ({type(error).__name__}). "
                "Is the server running, and is FLEETLORE_URL its address?"
            ) from None

    def _accepted(self, reply: httpx.Response) -> httpx.Response:
        if reply.is_success:
            return reply
        reply.read()
        try:
            error = reply.json()["error"]
            cause, code = "{message} ({code})".format(**error), error["code"]
        except (ValueError, KeyError, TypeError):
            cause, code = "Is this Fleetlore's address?", None
        message = f"{self._base} answered {reply.status_code}. {printable(cause)}"
        if reply.status_code == 422 and (option := _OPTION_FOR.get(cause.partition(":")[0])):
            message += f" On the command line, that is {option}."
        if reply.status_code in (429, 502, 503, 504):
            failure = Unreachable(message)
            if (seconds := reply.headers.get("Retry-After", "")).isdecimal():
                failure.retry_after = int(seconds)
            raise failure
        raise Refused(message, reply.status_code, code)

    def ask(self, method: str, path: str, *names: str, **fields: Any) -> Any:
        """Each `{}` in the path takes a name. Fields that are None are left out."""
        given = {name: value for name, value in fields.items() if value is not None}
        # Or ".." would be resolved away, and leave the path of something else.
        path = path.format(*(quote(name, safe="").replace(".", "%2E") for name in names))
        reply = self.send(method, path, **{"params" if method == "GET" else "json": given})
        try:
            return reply.json() if reply.content else {}
        except ValueError:
            raise Refused(f"{self._base} gave no JSON. Is this Fleetlore's address?", 200) from None

    def show(
        self,
        result: Any,
        columns: str,
        *,
        only: str | None = None,
        if_empty: str = "There are none.",
    ) -> None:
        """A list as a table, and anything else as one field to a line. Or `only` that field."""
        if only:
            click.echo(result[only])
        elif self.as_json:
            click.echo(json.dumps(result, indent=2))
        elif not isinstance(result, list):
            _table([[name, result[name]] for name in columns.split()])
        elif result:
            _table(
                [columns.upper().split(), *([row[n] for n in columns.split()] for row in result)]
            )
        elif if_empty:
            click.echo(if_empty, err=True)


def printable(text: str) -> str:
    """Agents write this text, and a terminal would obey its control characters."""
    line = " ".join(text.split())
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)


def _table(rows: Sequence[Sequence[Any]]) -> None:
    def cell(value: Any) -> str:
        return (
            "-"
            if value is None
            else printable(f"{value:.2f}" if type(value) is float else str(value))
        )

    cells = [[cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def connected(*key_variables: str, has_json: bool = True) -> Callable[[Command], Command]:
    """Adds the options that name a server, and passes that server as the first argument."""

    def decorate(command: Command) -> Command:
        @url_option
        @key_option(*key_variables)
        @agent_option
        @user_option
        @click.option("--tenant", help="With the operator's key, the tenant to work in.")
        @functools.wraps(command)
        def run(
            url: str,
            key: str,
            agent: str | None,
            user: str | None,
            tenant: str | None,
            as_json: bool = False,
            **rest: Any,
        ) -> None:
            headers = headers_for(key, agent, user, tenant)
            try:
                with httpx.Client(headers=headers, timeout=120) as client:
                    command(Server(client, url, as_json=as_json), **rest)
            except (UnusableSkill, OSError, UnicodeError) as error:
                raise click.ClickException(str(error)) from None

        json_option = click.option(
            "--json", "as_json", is_flag=True, help="Print JSON, for scripts."
        )
        return json_option(run) if has_json else run

    return decorate
