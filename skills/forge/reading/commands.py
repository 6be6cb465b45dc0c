"""Finds the commands in a note, however it sets them off, and tells whether two are the same."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

from memory.indexing.terms import STOP_WORDS
from skills.forge.reading.verbs import Form, verb_of

CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)

# Any other is known by its flags, or because some run put it in backticks.
_PROGRAMS = """
    alembic ansible-playbook apt apt-get aws az brew bundle cargo certbot chmod chown composer
    conda curl dbt df dig docker docker-compose dotnet du gcloud gh git gradle helm journalctl
    kubectl lsof mvn npm npx openssl pip pipenv pnpm poetry psql pytest python python3 rails rake
    redis-cli rm rsync rustup sudo systemctl terraform uv vault yarn
""".split()  # noqa: SIM905
# In second place, any other word is taken for the name of a thing.
_SUBCOMMANDS = frozenset(
    """
    add apply clean clear cp create delete describe down drop get history install list ls mv pop
    prune pull push remove reset restart restore rm run set show start status stop sync undo up
    update upgrade verify
    """.split()  # noqa: SIM905
)
_FENCE = re.compile(r"```(\w*)[ \t]*\n(.*?)```", re.DOTALL)
_SHELLS = ("", "sh", "bash", "zsh", "shell", "console")
_PROMPTED = re.compile(r"^[ \t]*\$ +([^`\n]+)$", re.MULTILINE)
_WORD = re.compile(r"""(?:"[^"\n]*"|'[^'\n]*'|\S)+""")
_FLAG = re.compile(r"--?[A-Za-z]")
_PROGRAM = re.compile(r"[a-z./~][\w./-]*")
_CUE = re.compile(
    r"(?:^|[\n:;,.(>*)-]|\b(?:r[au]n(?:ning)?|executed?|with|using|used|via|then|and|by|do|did"
    r"|is|was|first|finally))\s*$",
    re.IGNORECASE,
)
_PROSE = re.compile(
    r"->|→|=>|-|—|\(.*|`.*|(?:say|show|fail|report|return|hang|work|give|print|exit|crashe|passe"
    r"|succeed|list|throw|take|keep|need|die|time)s|\w{3,}(?:ed|ly)|now|first|still|without"
    r"|said|hung|threw|came|comes|runs|worked|instead|afterwards?|followed|via|using|twice"
)
_WRAPPER = re.compile(
    r"^(?:sudo |\w+=\S+ |(?:uv|poetry|pipenv) run |bundle exec |npx |python3? -m )+"
)
_STATEMENT = re.compile(r"(?:[a-z./~$][\w./-]*|[A-Z]{3,}|[A-Z]\w+-[A-Z]\w+|\w+=\S+) +[^=:\s]")


def programs_in(text: str) -> set[str]:
    spans = (span.strip("`") for span in CODE.findall(_with_fences_opened(text)))
    return {words_of(span)[0] for span in spans if is_command(span)} - STOP_WORDS


def is_command(code: str) -> bool:
    return bool(_STATEMENT.match(code) or code in _PROGRAMS or re.match(r"\./|[A-Z]{4,};$", code))


def words_of(command: str) -> list[str]:
    """From the program on."""
    return _WORD.findall(_WRAPPER.sub("", command)) or [command]


def is_flag(word: str) -> bool:
    return bool(_FLAG.match(word))


def with_commands_marked(text: str, programs: Collection[str]) -> str:
    """Each stands in backticks of its own."""
    text = _with_fences_opened(text)
    spans = CODE.findall(text)
    marked = (
        "\n".join(_marked(line, programs) for line in p.split("\n")) for p in CODE.split(text)
    )
    return "".join(
        prose + _unchained(span) for prose, span in zip(marked, [*spans, ""], strict=True)
    )


def _with_fences_opened(text: str) -> str:
    def opened(fence: re.Match[str]) -> str:
        lines = [line.strip() for line in re.sub(r"\s*\\\n\s*", " ", fence[2]).splitlines()]
        # Where there are prompts, the other lines are output.
        lines = [line[2:] for line in lines if line.startswith("$ ")] or lines
        lines = [line for line in lines if line and not line.startswith("#")]
        is_script = fence[1] in _SHELLS and all(is_command(c) and "`" not in c for c in lines)
        return "\n".join(f"`{line}`" for line in lines) if is_script else fence[0]

    return _PROMPTED.sub(r"`\1`", _FENCE.sub(opened, text))


def _unchained(span: str) -> str:
    words = _WORD.findall(span.strip("`"))
    # What follows a change of folder or of environment makes no sense alone.
    if "\n" in span or "&&" not in words or {"cd", "export", "source", "-c"} & set(words):
        return span
    return (
        "`"
        + " ".join("`; `" if word == "&&" else word for word in words).replace(" `; ` ", "`; `")
        + "`"
    )


def _marked(line: str, programs: Collection[str]) -> str:
    pieces, done = [], 0
    for start, end in _bare_commands(line, programs):
        pieces += [line[done:start], _unchained(f"`{line[start:end]}`")]
        done = end
    return "".join(pieces) + line[done:]


def _bare_commands(line: str, programs: Collection[str]) -> Iterator[tuple[int, int]]:
    words, end = list(_WORD.finditer(line)), 0
    for at, word in enumerate(words):
        if word.start() < end or not _PROGRAM.fullmatch(word[0]) or word[0].endswith("."):
            continue
        is_known = word[0] in _PROGRAMS or word[0] in programs or word[0].startswith("./")
        if not is_known and (_is_prose(word[0]) or verb_of(word[0])):
            continue
        arguments = list(_arguments(words[at + 1 : at + 40]))
        has_flag = any(is_flag(line[start:]) for start, _ in arguments[:3])
        is_cued = bool(_CUE.search(line[max(word.start() - 20, 0) : word.start()]))
        if arguments and is_known + is_cued + has_flag >= 2:
            end = arguments[-1][1]
            yield word.start(), end


def _arguments(words: list[re.Match[str]]) -> Iterator[tuple[int, int]]:
    for word in words:
        bare = word[0] if word[0] in (".", "..") else word[0].rstrip(".,;:!?")
        if not bare or _is_prose(bare):
            return
        yield word.start(), word.start() + len(bare)
        if bare != word[0]:
            return


def _is_prose(word: str) -> bool:
    verb = verb_of(word)
    is_inflected = verb is not None and verb.form is not Form.BARE
    return word in STOP_WORDS or is_inflected or bool(_PROSE.fullmatch(word))


def likeness(one: str, other: str) -> float:
    """Nothing for another program or subcommand, and at least a half for the same."""
    ours, theirs = words_of(one), words_of(other)
    if ours[0].lower() != theirs[0].lower():
        return 0
    first, second = _subcommands(ours), _subcommands(theirs)
    differing = [
        (at, pair) for at, pair in enumerate(zip(first, second, strict=False)) if len({*pair}) > 1
    ]
    if any(at == 0 or _SUBCOMMANDS.intersection(pair) for at, pair in differing[:1]):
        return 0
    mine, yours = ({*re.findall(r"[\w-]+", " ".join(words[1:]))} for words in (ours, theirs))
    if mine and yours and not mine & yours and ours[0].isupper():
        return 0
    return 0.5 + 0.5 * (len(mine & yours) + 1) / (len(mine | yours) + 1)


def _subcommands(words: list[str]) -> list[str]:
    """The first words that are neither a flag, its value nor plainly an argument."""
    free = [w for before, w in pairwise(words) if not is_flag(before)]
    plain = [word for word in free if not is_flag(word)][:2]
    return [word for word in plain if re.fullmatch(r"[A-Za-z]+(?:[-:][a-z]+)*", word)]
