"""One assistant, many customers. It needs a running server and a tenant's key, and no LLM.

FLEETLORE_API_KEY=fl_tenant_... python examples/support_assistant.py
"""

import uuid

from fleetlore_client import Fleetlore


def answer(customer: Fleetlore, message: str) -> None:
    """Give `context` and the message to your own model. This one only prints them."""
    recalled = customer.recall(message, top_k=2, brief=False)
    context = f"{customer.profile().text}\n\n{recalled.summary}"
    print(f"{context.strip()}\n\nCustomer: {message}\n{'-' * 40}")
    reply = "Let me look into that."
    customer.add([{"role": "user", "content": message}, {"role": "assistant", "content": reply}])


def serve(assistant: Fleetlore, ann_id: str, ben_id: str) -> None:
    # It names no user, so it is for all of them.
    assistant.remember("Meal boxes can be made vegetarian or free of nuts, at no charge.")
    ann, ben = assistant.as_user(ann_id), assistant.as_user(ben_id)

    ann.add("I'm allergic to nuts. I live in Lisbon.")
    ann.add("I live in Porto now.")
    ben.add("I'm vegetarian. Please never call me, I prefer email.")

    answer(ann, "Which meal box should I order?")
    answer(ben, "Which meal box should I order?")


def main() -> None:
    run = uuid.uuid4().hex[:6]
    name, users = f"support-{run}", [f"ann-{run}@example.com", f"ben-{run}@example.com"]
    with Fleetlore() as tenant:
        key = tenant.agent_keys.create(name, initial_fleet=f"example-{run}").raw_key
        try:
            with Fleetlore(key) as assistant:
                serve(assistant, *users)
        finally:
            for user_id in users:
                preview = tenant.erasures.preview({"user_id": user_id})
                tenant.erasures.create({"user_id": user_id}, digest=preview.digest)
            tenant.memories.delete_matching(written_by=name)
            tenant.agents.delete(name)


if __name__ == "__main__":
    main()
