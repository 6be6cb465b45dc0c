"""Values that stand apart from their names, in YAML, JSON, XML, SQL and code."""

from collections.abc import Iterator

from fleetlore_common.redaction.recognizers.base import pattern, scan
from fleetlore_common.redaction.recognizers.tables import Field, table_cells

_NAME = r"(?P<name>[A-Za-z_][\w.:/-]{0,79}+)"
_QUOTED = r"""(?:\\?"(?P<value>(?:[^"\\\n]|\\[^"\n]){1,4096}+)\\?"|'(?P<value>[^'\n]{1,4096}+)')"""
_QUOTE = r"""\\?["']"""
_PAIR = pattern(rf"""
      # name: DB_PASSWORD, then value: ...
      (?:[Nn]ame|[Kk]ey)(?:{_QUOTE})?\ ?[:=]\ ?(?:{_QUOTE})?{_NAME}(?:{_QUOTE})?
      (?: (?:[\s,]|\#[^\n]{{0,200}}+){{1,64}}+
          (?:{_QUOTE})?(?:Parameter)?[Vv]alue(?:{_QUOTE})?[ ]{{0,8}}[:=][ ]{{0,8}}
          (?:{_QUOTED}|(?P<value>[^\s"',}}\\]\S{{0,4096}}+))
        | >(?P<value>[^<\n]{{1,4096}}+)</ )
    | -\ value:\ (?:{_QUOTED}|(?P<value>\S{{1,4096}}+))\s{{1,64}}+name:\ {_NAME}
      # An option and its value, as two items of a list
    | --{_NAME}(?:["'],\s{{0,64}}+|["']?\r?\n[ ]{{0,64}}+-\ )
      (?!["']?-)(?:{_QUOTED}|(?P<value>\S{{1,4096}}+))
    | <{_NAME}>(?P<value>[^<\n]{{1,4096}}+)</
      # define("DB_PASSWORD", "..."), and a look-up with a default
    | (?:define|[sg]et[A-Za-z_]{{0,12}}|put|putenv|env|fetch|Add)
      \(\ ?["']{_NAME}["'],\ ?(?:default=)?{_QUOTED}
    | \$\{{{_NAME}(?<=:-)(?P<value>[^\s}}]{{1,256}}+)\}}
    | variable\ "{_NAME}"\ \{{[^{{}}]{{0,256}}?\bdefault\ {{1,16}}=\ {_QUOTED}
      # A block in YAML
    | :\ [|>][+-]?\r?\n(?<=(?<![\w.-])(?P<name>[\w.-]{{1,80}}):\ [|>][+-]?\r?\n)
      [ ]{{1,64}}+(?P<value>\S++)(?=\r?\n|\Z)
""")
# A row that is cut off still matches, or the scan would read it again from each later bracket.
_INSERT = pattern(r"""
    \((?P<names>[\w\s,"`\[\]]{1,1024}+)\)\s{0,16}(?i:values)
    (?:[\s,]{0,64}+(?P<row>\((?:'(?:[^']|''){0,1024}+'|\([^()]{0,256}+\)|[^'()]){1,1024}+\)?))++
""")
_SQL_VALUE = pattern(r"[(,]\s*+(?:N?'(?P<value>(?:[^']|'')*+)'|(?:\([^()]*+\)|[^,()])*+)")
_KUBERNETES_SECRET = pattern(r"(?m)^[ ]*+kind:\ Secret\r?$")
_DATA = pattern(r"""(?m)
    ^(?P<indent>[ ]*+)(?:data|stringData):\r?\n
    (?:(?P=indent)[ ]++(?P<name>[\w.-]++):\ ["']?(?P<value>[^\s"']++)[^\n]*+\n?)++
""")
_ABOUT_THE_SERVER = pattern(r"(?i).*(?:user(?:name)?|host|port|database|ur[il])")


def named_values(text: str) -> Iterator[Field]:
    if "\n" in text or "|" in text:
        yield from table_cells(text)
    if not any(sign in text for sign in ":=<(-"):
        return
    for pair in scan(_PAIR, text):
        yield Field(pair["name"].removesuffix(":-"), *pair.span("value"))
    yield from _inserted(text)
    if "kind: Secret" in text:
        yield from _kubernetes_data(text)


def _inserted(text: str) -> Iterator[Field]:
    for insert in scan(_INSERT, text):
        names = [name.strip(' \t\r\n"`[]') for name in insert["names"].split(",")]
        for start, end in insert.spans("row"):
            for name, cell in zip(names, scan(_SQL_VALUE, text[start:end]), strict=False):
                if cell["value"]:
                    yield Field(name, start + cell.start("value"), start + cell.end("value"))


def _kubernetes_data(text: str) -> Iterator[Field]:
    """Whatever its name, a value in a Secret is one."""
    offset = 0
    for document in text.split("\n---"):
        for data in scan(_DATA, document) if any(scan(_KUBERNETES_SECRET, document)) else ():
            for name, (start, end) in zip(data.captures("name"), data.spans("value"), strict=True):
                if not _ABOUT_THE_SERVER.fullmatch(name) or document[end - 1] == "=":
                    yield Field("password", offset + start, offset + end)
        offset += len(document) + len("\n---")
