from fleetlore.mcp.describing import describe
from fleetlore.mcp.surfaces import SURFACES
from tools.reference.markdown import blocks, code, table

_INTRO = """
# MCP tools

[The guide](../mcp.md) says how to connect. Each description is the one that a model reads. Required
arguments are in bold.
"""


def page() -> str:
    sections = []
    for path, surface in sorted(SURFACES.items(), key=lambda pair: len(pair[1].tools)):
        rows = []
        for tool in map(describe, surface.tools):
            required = tool.input_schema.get("required", ())
            names = tool.input_schema.get("properties", ())
            arguments = (f"**{code(name)}**" if name in required else code(name) for name in names)
            rows.append([code(tool.name), tool.description or "", ", ".join(arguments)])
        sections += [f"## {code(path)}", table(["Tool", "Does", "Arguments"], rows)]
    return blocks(_INTRO, *sections)
