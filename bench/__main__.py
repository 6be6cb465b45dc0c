import click

from bench.locomo import locomo
from bench.redaction import redaction

main = click.Group(commands=[locomo, redaction], help="Benchmarks. docs/benchmarks.md has methods.")
main(prog_name="./run bench")
