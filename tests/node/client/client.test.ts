import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import * as fleetlore from "@fleetlore/client";
import { Fleetlore } from "@fleetlore/client";
import { hire, tenant } from "./agents.ts";

test("every kind of list pages to its end", async () => {
  const client = await hire();
  const texts = ["Logs rotate daily.", "Use UTC.", "Builds need Go.", "Tea is at 4.", "Ann bakes."];
  const run_id = "paging";
  const items = texts.map((content, at) => ({ content, run_id, weight: (at + 1) / 10 }));
  assert.equal((await client.rememberMany(items)).created, 5);
  for (const text of texts) await client.documents.put("notes", `a/${text} ?#%`, { text });
  const { agent_id } = await client.whoami();
  const page_size = 2;

  const byCursor = await Array.fromAsync(client.memories.list({ page_size, run_id }));
  const sorted = client.memories.list({ page_size, run_id, sort: "weight", order: "asc" });
  const documents = await Array.fromAsync(client.documents.list("notes", { page_size }));
  const log = (size: number) =>
    Array.fromAsync(tenant.auditLog.list({ agent_id, page_size: size }));

  assert.deepEqual(byCursor.map((each) => each.content).toSorted(), texts.toSorted());
  assert.deepEqual(await Array.fromAsync(sorted, (each) => each.content), texts);
  assert.deepEqual(
    documents.map((each) => each.data.text),
    texts,
  );
  assert.equal((await client.documents.get("notes", "a/Use UTC. ?#%")).data.text, "Use UTC.");
  assert.ok((await log(100)).length > page_size);
  assert.deepEqual(await log(page_size), await log(100));
});

test("a refusal is an error of its own kind", async () => {
  const client = await hire();
  const { id } = await client.remember("The API listens on port 9090.");

  await assert.rejects(client.remember("The API listens on port 9090."), (error) => {
    assert.ok(error instanceof fleetlore.DuplicateMemoryError && error.requestId);
    return error.existingId === id;
  });
  await assert.rejects(client.remember(""), fleetlore.InvalidArgumentsError);
  await assert.rejects(
    client.memories.update(id, { content: "No.", expected_version: 9 }),
    fleetlore.VersionConflictError,
  );
  await assert.rejects(client.tenantKeys.list(), fleetlore.PermissionDeniedError);
  await assert.rejects((await hire()).memories.get(id), fleetlore.NotFoundError);
  await assert.rejects(new Fleetlore({ apiKey: "wrong" }).whoami(), fleetlore.AuthenticationError);
});

test("an end user's memories reach nobody else", async () => {
  const client = await hire();
  const zoe = client.asUser("Zoë/李");
  await zoe.add([
    { role: "system", content: "Be brief." },
    { role: "user", content: [{ type: "text", text: "I'm vegetarian." }] },
  ]);

  assert.match((await zoe.profile()).text, /vegetarian/);
  assert.match((await zoe.recall("who is vegetarian?")).summary, /> User: I'm vegetarian/);
  for (const other of [client, client.asUser(7)]) {
    assert.deepEqual((await other.search("who is vegetarian?")).items, []);
  }
  await assert.rejects(zoe.search("x", { user_id: "ben" }), { code: "USER_MISMATCH" });
  const exported = JSON.stringify(await Array.fromAsync(tenant.users.exportRecords("Zoë/李")));
  assert.match(exported, /vegetarian/);
  assert.doesNotMatch(exported, /Be brief/);
});

test("a preview changes nothing, and filters and bytes arrive whole", async () => {
  const client = await hire();
  const { id } = await client.remember("Deploys need a ticket.", { metadata: { team: "é&x" } });
  const kept = await client.remember("Lunch is at noon.", { memory_type: "fact" });
  const metadata_filter = { team: "é&x" };

  const { digest, effects } = await client.preview("delete_memory", { memory_id: id });
  assert.ok(digest && effects.length);
  assert.equal((await client.memories.count({ metadata_filter })).total, 1);
  assert.equal(await client.memories.deleteMatching({ metadata_filter }), undefined);
  const left = client.memories.list({ exclude_memory_types: ["plan", "task"] });
  assert.deepEqual(await Array.fromAsync(left, (each) => each.id), [kept.id]);
  assert.match(new TextDecoder().decode(await client.links.exportGraphml()), /<graphml/);
  assert.ok((await client.sessions.search("When is lunch?")).ok);
  assert.ok((await client.execute("When is lunch?")).ok);
});

test("what would reach too far is refused before it is sent", async () => {
  const client = new Fleetlore({ apiKey: "secret-key", fetch: () => assert.fail("It was sent.") });
  const unset = undefined as never;

  for (const id of [unset, "", " ann", "a\nb", "\ud800", 2 ** 53, {} as never]) {
    assert.throws(() => client.asUser(id), TypeError);
  }
  assert.throws(() => client.asUser("ann").asUser("ben"), /another end user/);
  for (const id of [unset, "", "..", "a/b"])
    await assert.rejects(client.memories.delete(id), TypeError);
  await assert.rejects(client.remember("Private.", { user_id: unset }), TypeError);
  await assert.rejects(client.remember("Private.", { metadata: { user_id: unset } }), TypeError);
  await assert.rejects(client.add("Private."), /Name the end user/);
  await assert.rejects(client.users.exportRecords(unset).next(), TypeError);
  await assert.rejects(client.memories.deleteMatching({ run_id: "r", status: unset }), TypeError);
  await assert.rejects(
    client.memories.deleteMatching({ metadata_filter: { a: 1, b: unset } }),
    TypeError,
  );
  await assert.rejects(client.search("x", { weight_min: NaN }), TypeError);
  await assert.rejects(client.preview("create_memory" as never, unset), /no preview/);
  assert.doesNotMatch(inspect(client, { showHidden: true }) + JSON.stringify(client), /secret-key/);
});

test("a key or a URL that cannot work is named, and never quoted", (t) => {
  process.env.FLEETLORE_API_KEY = "wider-rights";
  t.after(() => delete process.env.FLEETLORE_API_KEY);
  const urls = ["secret", "ftp://secret", "http://a:secret@b", "http://a?secret"];
  const options = [{ apiKey: undefined }, { apiKey: "a\nsecret" }, ...urls.map((url) => ({ url }))];

  for (const each of options) {
    assert.throws(
      () => new Fleetlore(each),
      (error) => error instanceof fleetlore.ConfigurationError && !error.message.includes("secret"),
    );
  }
});

/** For the type checker alone. */
export async function typed(client: Fleetlore): Promise<number> {
  // Generated with default options: what has a default is optional in a request.
  const least: fleetlore.Schemas["RecallBody"] = { query: "x" };
  // @ts-expect-error A misspelt option.
  await client.search("x", { topk: 3 });
  // @ts-expect-error A required field is missing.
  await client.call("get_memory");
  // @ts-expect-error No such status.
  await client.memories.setStatus("id", "gone");
  // @ts-expect-error It is no list.
  client.pages("whoami");
  await client.settings.update({ recall: { enabled: true } });
  const memory: fleetlore.Memory = await client.memories.update("id", { content: "x" });
  return memory.weight + (await client.call("recall", least)).tokens;
}
