"""Says what a cluster lacks, in words that a reviewer can act on."""

from collections.abc import Sequence

from skills.forge.clustering import Cluster
from skills.forge.gates import Gate
from skills.models import SkillVersion
from skills.policy import factory_settings

_PLAIN = {
    Gate.ALREADY_PROPOSED: "Nothing. It has a skill already, which is served or waits for review.",
    Gate.STEPS: "The runs share no step. Agents must write down what they did, not only what they "
    "saw, and name those memories in their report or give them its run_id.",
    Gate.SCAN: "Its draft has a critical finding, or text that the tenant's policy refuses.",
    Gate.HASH_BINDING: "It changed while its draft was written. Forge will try again.",
    Gate.ERROR: "Forge met an unexpected error, and will try again.",
}


def shortfall(
    gate: Gate, whole: Cluster, fresh: Cluster | None = None, earlier: Sequence[SkillVersion] = ()
) -> str:
    """`fresh` has those of its runs that count."""
    if gate is Gate.POISON:
        until = max(version.quiet_until for version in earlier if version.quiet_until)
        return f"A draft for it was rejected. Its cool-off ends on {until:%Y-%m-%d}."
    if gate in _PLAIN:
        return _PLAIN[gate]
    fresh, limits = fresh or whole, factory_settings.current().forge
    runs = limits.min_cluster_size - len(fresh.runs)
    agents = limits.min_distinct_agents - len(fresh.agents)
    needed = f"It needs {_some(max(runs, agents), 'more successful run')}"
    if agents > 0:
        needed += f", from {_some(agents, 'other agent')}"
    if fleet := whole.audience.fleet_id:
        needed += f" in the fleet {fleet}"
    said = [f"{needed}."]
    if len(fresh.runs) < len(whole.runs):
        said.append("Runs from before its skill went stale or was retired do not count.")
    if whole.elsewhere:
        fleets = sorted({str(run.audience.fleet_id) for run in whole.elsewhere})
        said.append(
            f"The same was solved in {_some(len(whole.elsewhere), 'run')} in {', '.join(fleets)}, "
            "but fleets do not pool what only each may read. Such runs count once their memories "
            "are shared with every fleet (scope_org)."
        )
    return " ".join(said)


def _some(count: int, thing: str) -> str:
    return f"{count} {thing}{'' if count == 1 else 's'}"
