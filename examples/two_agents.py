"""Two agents share what they learn. It needs a running server and a tenant's key, and no LLM.

FLEETLORE_API_KEY=fl_tenant_... python examples/two_agents.py
"""

import uuid

from fleetlore_client import Fleetlore

QUESTION = "Why do staging deploys fail?"


def share_a_lesson(scout: Fleetlore, fixer: Fleetlore) -> None:
    lesson = scout.remember(
        "Staging deploys fail on a cold cache. Warm it first, or ask dana@example.com."
    )
    scout.remember("I suspect the staging proxy too, but have no proof.", visibility="scope_agent")

    print("The fixer gets the scout's lesson, redacted, and not its private hunch:")
    recalled = fixer.recall(QUESTION, brief=False, written_by=lesson.agent_id)
    print(recalled.summary)

    report = fixer.report_outcome(
        "Warmed the cache, and the deploy passed.", "success", related_ids=recalled.citations
    )
    for moved in report.weight_adjustments:
        print(f"\nIt helped: its weight goes from {moved.old_weight} to {moved.new_weight}.")

    scout.remember("Staging deploys now warm the cache by themselves.", supersedes_id=lesson.id)
    print("\nOnce the scout replaces the lesson, the same question gives:")
    print(fixer.recall(QUESTION, brief=False, written_by=lesson.agent_id).summary)


def main() -> None:
    # A fleet of its own keeps the example apart from the tenant's real agents.
    run = uuid.uuid4().hex[:6]
    fleet = f"example-{run}"
    with Fleetlore() as tenant:
        keys = {
            name: tenant.agent_keys.create(name, initial_fleet=fleet).raw_key
            for name in (f"scout-{run}", f"fixer-{run}")
        }
        scout_key, fixer_key = keys.values()
        try:
            with Fleetlore(scout_key) as scout, Fleetlore(fixer_key) as fixer:
                share_a_lesson(scout, fixer)
        finally:
            for name in keys:
                tenant.as_agent(name).memories.delete_matching(written_by=name)
                tenant.agents.delete(name)


if __name__ == "__main__":
    main()
