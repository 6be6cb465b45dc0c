/** What the gateway's test cannot reach without outside services, or would take long over. */
import assert from "node:assert/strict";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { test, type TestContext } from "node:test";
import { Fleetlore } from "@fleetlore/client";
import { Agent } from "../../../sdk/openclaw/src/agent.ts";
import { senderOf } from "../../../sdk/openclaw/src/senders.ts";
import { SkillsFolder } from "../../../sdk/openclaw/src/skills-folder.ts";

function scratch(t: TestContext): string {
  const folder = fs.mkdtempSync(path.join(tmpdir(), "fleetlore-"));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  return folder;
}

const dm = {
  trigger: "user",
  channel: "telegram",
  senderId: "7",
  channelId: "7",
  sessionKey: "agent:a:main",
};
const own = { trigger: "user", channel: "webchat", sessionKey: "agent:a:main" };
const said = (content: string) => [{ role: "user", content }];
const files = (texts: Record<string, string>) =>
  Object.entries(texts).map(([name, text]) => ({ path: name, data: Buffer.from(text) }));

test("a person is another end user in each place, and an unknown speaker is nobody", () => {
  const cases = [
    [dm, "telegram:default:7"],
    [{ ...dm, accountId: "work" }, "telegram:work:7"],
    [{ ...dm, channelId: "-100" }, "telegram:default:7:-100"],
    [{ ...dm, senderId: "7:-100", channelId: "7:-100" }, "telegram:default:7%3A-100"],
    [{ ...dm, channelId: "telegram", sessionKey: "agent:a:room" }, "telegram:default:7:room"],
    [own, "operator"],
    [{ ...own, senderId: "cli" }, "operator"],
    [{ ...own, senderId: "gateway-client", sessionKey: "agent:a:customer-1" }, undefined],
    [{ ...own, sessionKey: "agent:a:openai-user:zed" }, "api:zed"],
    [{ ...own, sessionKey: "agent:a:openai:5f0c" }, undefined],
    [{ ...dm, senderId: undefined }, undefined],
    [{ ...dm, trigger: "cron" }, undefined],
    [{ ...own, inputProvenance: { kind: "inter_session" } }, undefined],
  ] as const;

  for (const [run, sender] of cases) assert.equal(senderOf(run), sender);
});

test("by default even the operator's turns are private, and some turns are never kept", async (t) => {
  const tenant = new Fleetlore({ apiKey: process.env.TENANT_KEY });
  const { raw_key } = await tenant.agentKeys.create("home", { initial_fleet: "home" });
  await tenant.agents.setTrust("home", { trust_level: 1, reads_all_users: true });
  const [folder, warnings] = [scratch(t), [] as string[]];
  const agent = new Agent(
    {
      apiKey: raw_key,
      users: { "telegram:default:7": "operator" },
      shareFrom: ["irc:default:lead"],
      timeoutMs: 14_000,
    },
    { agentId: "a", stateDir: folder, workspaceDir: folder, warn: (text) => warnings.push(text) },
  );
  const recalled = async (run: object) =>
    (await agent.beforeTurn("Where do I live?", run)).prependContext ?? "";
  const incognito = { ...own, sessionKey: "agent:a:dashboard:incognito-1", sessionId: "s" };

  await agent.afterTurn(said("I live in Lisbon."), { ...own, sessionId: "s" });
  await agent.afterTurn(said("I own a boat."), incognito);
  await agent.afterTurn(said("I own a boat."), { ...own, sessionId: "s", trigger: "heartbeat" });
  await agent.endSession("s");

  assert.match(await recalled(dm), /Lisbon/);
  const group = { ...dm, channelId: "-100", sessionKey: "agent:a:telegram:group:-100" };
  for (const other of [group, { ...own, trigger: "cron" }, incognito]) {
    assert.equal(await recalled(other), "");
  }
  const all = await Array.fromAsync(tenant.memories.list({ written_by: "home" }));
  assert.doesNotMatch(JSON.stringify(all), /boat/);
  const flushes = await Array.fromAsync(
    tenant.auditLog.list({ agent_id: "home" }),
    (each) => each.action,
  );
  assert.match(flushes.join(), /checkpoint/);
  assert.equal(warnings.join(), "");

  const stranger = { ...dm, senderId: "8", channelId: "8", sessionId: "s" };
  const alone = { ...stranger, sessionKey: "agent:a:telegram:direct:8" };
  await agent.afterTurn(said("I live in Oslo."), alone);
  assert.match(await recalled(alone), /Oslo/);
  assert.equal(await recalled(stranger), "");
  assert.match(warnings.join(), /telegram:default:8 has no memories.*dmScope/);

  await agent.afterTurn(said("The office is in Porto."), {
    ...own,
    channel: "irc",
    senderId: "lead",
    channelId: "lead",
    sessionId: "t",
  });
  const teammate = await tenant.agentKeys.create("teammate", { initial_fleet: "home" });
  const shared = await Array.fromAsync(new Fleetlore({ apiKey: teammate.raw_key }).memories.list());
  assert.deepEqual(
    shared.map((each) => each.content.includes("Porto")),
    [true],
  );
});

test("a sync keeps a person's edits, and never writes over a file or through a link", (t) => {
  const [root, elsewhere] = [scratch(t), scratch(t)];
  const at = (name: string) => path.join(root, name);
  const folder = () => new SkillsFolder(root, () => undefined);
  fs.mkdirSync(at("mine"));
  fs.writeFileSync(at("mine/SKILL.md"), "Mine.");
  fs.symlinkSync(elsewhere, at("linked"));

  for (const name of ["mine", "linked", "..", "a/.git"]) {
    assert.throws(
      () => folder().install(name, "1", files({ "SKILL.md": "x" })),
      /not Fleetlore's|cannot be/,
    );
  }
  folder().install("a", "1", files({ "SKILL.md": "One.", "b/c": "x" }));
  folder().install("a", "2", files({ "SKILL.md": "Two.", b: "x" }));
  assert.ok(folder().holds("a", "2"));
  fs.writeFileSync(at("a/SKILL.md"), "Edited.");
  assert.ok(!folder().holds("a", "2"));
  folder().remove("a");

  const [backup] = fs.readdirSync(at(".fleetlore-edited/a"));
  assert.equal(fs.readFileSync(at(`.fleetlore-edited/a/${backup}`), "utf8"), "Edited.");
  assert.equal(fs.readFileSync(at("mine/SKILL.md"), "utf8"), "Mine.");
  assert.deepEqual([fs.readdirSync(elsewhere), fs.existsSync(at("a"))], [[], false]);

  fs.writeFileSync(at(".fleetlore-skills.json"), '{"skills": {"..": {"files": {"x": []}}}}');
  assert.throws(folder, /is damaged/);
});
