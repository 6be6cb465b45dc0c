import signal
import subprocess
import threading

from tests.api import Api, contents, ok
from tests.provider import HANG
from tests.serving.server import FLEETLORE, PATIENCE_SECONDS, Server, environment
from tests.serving.usage import ADMIN_API_KEY, ask, create_tenant

QUEUE, QUESTION = "The queue drains at 03:00", "when is the backlog emptied"
NOTES = [f"Note {number} is about the colour of bicycles" for number in range(70)]


def test_a_killed_run_resumes_and_the_server_serves_throughout(folder, provider):
    command = [*FLEETLORE, "reembed", f"--data-dir={folder.path}"]
    env = environment({"EMBEDDING_PROVIDER": "openai", "OPENAI_EMBEDDING_BASE_URL": provider.url})
    midway = threading.Event()

    def hang_midway(body):
        if NOTES[40] not in body["input"]:
            return provider.embeddings(body)
        midway.set()
        return HANG

    def best_hit():
        reply = ok(alice.post("/search", json={"query": QUESTION, "semantic_mode": "required"}))
        return contents(reply["items"])[0]

    with Server(folder.path, {"ADMIN_API_KEY": ADMIN_API_KEY}) as server:
        alice = Api(create_tenant(server, "acme"), server.url).provision("alice")
        alice.write_all(NOTES)
        provider.on("embeddings", hang_midway)

        with subprocess.Popen(command, env=env) as killed:
            try:
                assert midway.wait(PATIENCE_SECONDS)
                alice.write(QUEUE)
                assert best_hit() == QUEUE
            finally:
                killed.kill()
        assert (killed.returncode, best_hit()) == (-signal.SIGKILL, QUEUE)

        provider.on("embeddings", provider.embeddings)
        provider.requests.clear()
        subprocess.run(command, env=env, check=True, timeout=PATIENCE_SECONDS)

        sent = {text for body in provider.bodies("embeddings") for text in body["input"]}
        assert sent & {*NOTES, QUEUE} == {*NOTES[32:], QUEUE}
        assert best_hit() == QUEUE
        assert provider.bodies("embeddings")[-1]["input"] == [QUESTION]
        schema = ask(folder, "SELECT schema_name FROM tenants_tenant WHERE slug = 'acme'")
        widths = f'SELECT array_agg(vector_dims(vector)) FROM "{schema}".memory_embedding'
        assert ask(folder, widths) == [provider.dimensions] * (len(NOTES) + 1)
