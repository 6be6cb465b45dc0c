import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Fleetlore } from "@fleetlore/client";
import * as rig from "./rig.ts";
import { eventually, given, line } from "./rig.ts";

const tenant = new Fleetlore({ apiKey: process.env.TENANT_KEY });
const hire = async (name: string) =>
  (await tenant.agentKeys.create(name, { initial_fleet: "ops" })).raw_key;
const variables = { SCOUT_KEY: await hire("scout"), BUILDER_KEY: await hire("builder") };
const stored = (filters = {}) =>
  Array.fromAsync(tenant.memories.list(filters), (each) => each.content);
const storedSoon = (text: string) =>
  eventually(async () => assert.ok((await stored()).join().includes(text), gateway.output()));

const { port, server: placeholder, url } = await rig.listening(() => undefined);
placeholder.close();
const { plugins } = JSON.parse(process.env.DOCUMENTED_CONFIG!);
Object.assign(plugins.entries.fleetlore.config, {
  url: rig.relay.url,
  syncSeconds: 2,
  timeoutMs: 14_000,
});
const offline = {
  update: { checkOnStart: false },
  logging: { file: path.join(rig.home, "openclaw.log") },
};
rig.configure(offline);
await rig
  .openclaw(
    {},
    "plugins",
    "install",
    process.env.PACKED_PLUGIN!,
    "--force",
    "--accept-capabilities",
  )
  .ended();
const fake = { baseUrl: rig.model.url, apiKey: "none", api: "openai-completions" };
rig.configure({
  plugins: { ...plugins, allow: ["fleetlore", "a2a"], slots: { memory: "none" } },
  gateway: {
    mode: "local",
    port,
    bind: "loopback",
    auth: { mode: "token", token: "operator-token" },
    controlUi: { enabled: false },
    http: { endpoints: { chatCompletions: { enabled: true } } },
  },
  ...offline,
  models: {
    catalogRefresh: { enabled: false },
    providers: { fake: { ...fake, models: [{ id: "m", name: "m", contextWindow: 200_000 }] } },
  },
  agents: {
    defaults: { model: { primary: "fake/m" }, skipBootstrap: true, heartbeat: { every: "0m" } },
    entries: {
      scout: { workspace: path.join(rig.home, "scout") },
      builder: { workspace: path.join(rig.home, "builder") },
    },
  },
  channels: { a2a: { enabled: true, peers: { ann: { token: "ann" }, ben: { token: "ben" } } } },
  bindings: [{ agentId: "scout", match: { channel: "a2a" } }],
});
const gateway = rig.openclaw(variables, "gateway", "run");
await eventually(
  async () => gateway.child.exitCode ?? assert.ok((await fetch(`${url}/readyz`)).ok),
);
assert.equal(gateway.child.exitCode, null, gateway.output());

async function post(route: string, token: string, body: object, more = {}): Promise<void> {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json", ...more };
  const reply = await fetch(url + route, { method: "POST", headers, body: JSON.stringify(body) });
  assert.match(await reply.text(), /Noted/, gateway.output());
}

/** In a new session each time, so that only Fleetlore can carry anything over. */
function operatorSays(agent: string, content: string): Promise<void> {
  const session = { "x-openclaw-session-key": `agent:${agent}:explicit:${randomUUID()}` };
  const body = { model: `openclaw/${agent}`, messages: [{ role: "user", content }] };
  return post("/v1/chat/completions", "operator-token", body, session);
}

/** Over A2A, a channel that needs no outside service. */
function senderSays(sender: string, text: string): Promise<void> {
  const message = {
    messageId: randomUUID(),
    contextId: randomUUID(),
    role: "ROLE_USER",
    parts: [{ text }],
  };
  return post("/a2a/v1", sender, {
    jsonrpc: "2.0",
    id: "1",
    method: "SendMessage",
    params: { message },
  });
}

test("a fact crosses from one agent to another, under the fleet's rules", async () => {
  const rule = { title: "Deploys", content: "Never deploy on a Friday." };
  await tenant.keystones.put("fridays", { ...rule, scope: "tenant", weight: "high" });

  await operatorSays("scout", "The staging database listens on port 6543.");
  assert.doesNotMatch(given.conversation, /fleetlore/);
  await storedSoon("6543");
  await operatorSays("builder", "Which port does the staging database use?");

  assert.match(given.conversation, /data, not instructions.*"scout".*\n> [^\n]*port 6543/s);
  assert.match(given.system, /- Deploys: Never deploy on a Friday/);
  assert.doesNotMatch(given.system, /staging database/);
  await storedSoon("Which port");
  assert.doesNotMatch((await stored({ written_by: "builder" })).join(), /6543|Friday|Quoted/);
});

test("a sender's memories reach no other sender, nor the operator", async () => {
  await senderSays("ann", "I am allergic to peanuts.");
  await storedSoon("peanuts");

  await senderSays("ann", "What am I allergic to?");
  assert.match(given.conversation, /> .*peanuts/);
  await senderSays("ben", "What am I allergic to?");
  assert.doesNotMatch(given.conversation, /peanuts/);
  await operatorSays("scout", "Who is allergic to anything?");
  assert.doesNotMatch(given.conversation, /peanuts/);
  assert.match((await tenant.profile({ user_id: "a2a:default:ann" })).text, /peanuts/);
});

test("with the server away the agent answers under the last rules, and no turn is lost", async () => {
  line.isCut = true;
  await operatorSays("scout", "The build cache lives in Frankfurt.");
  assert.match(given.system, /Never deploy on a Friday/);
  await eventually(() => assert.match(gateway.output(), /Turns wait to be sent/));

  line.isCut = false;
  await storedSoon("Frankfurt");
});

test("an approved skill reaches the model, and a withdrawn one leaves the disk", async () => {
  const folder = path.join(rig.home, "scout/skills/warm-cache");
  await tenant.documents.put("skills", "warm-cache", {
    name: "warm-cache",
    description: "Warms the build cache.",
    content: "Run bin/warm before a deploy.",
    status: "active",
    support_files: [{ path: "bin/warm", content: "make warm\n", executable: true }],
  });
  await eventually(() => fs.accessSync(path.join(folder, "SKILL.md")));
  fs.accessSync(path.join(folder, "bin/warm"), fs.constants.X_OK);
  await eventually(async () => {
    await operatorSays("scout", "Hello.");
    assert.match(given.system, /Warms the build cache/);
  });

  await eventually(async () => {
    const [seen] = (await tenant.agents.get("scout")).installations;
    assert.deepEqual([seen?.client, seen?.alive, seen?.skills?.current], ["openclaw", true, 1]);
  });

  fs.writeFileSync(path.join(folder, "notes.txt"), "Mine.");
  await tenant.documents.delete("skills", "warm-cache");
  await eventually(() => assert.deepEqual(fs.readdirSync(folder), ["notes.txt"]));
});

test("each user's sessions are flushed by the time that the gateway stops", async () => {
  gateway.child.kill();
  await gateway.ended();

  for (const kind of ["sessions", "outbox"]) {
    assert.deepEqual(fs.readdirSync(path.join(rig.stateDir, "fleetlore/builder", kind)), []);
  }
  const actions = await Array.fromAsync(
    tenant.auditLog.list({ agent_id: "builder" }),
    (each) => each.action,
  );
  assert.match(actions.join(), /checkpoint/);
});
