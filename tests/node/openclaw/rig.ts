/** The real OpenClaw in a home folder of its own, with a fake model, all on loopback. */
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer, request as httpRequest, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { json } from "node:stream/consumers";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

export const home = fs.mkdtempSync(path.join(tmpdir(), "openclaw-home-"));
export const stateDir = path.join(home, ".openclaw");

export async function listening(answer: RequestListener) {
  const server = createServer(answer).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  return { server, port, url: `http://127.0.0.1:${port}` };
}

export async function eventually(check: () => unknown): Promise<void> {
  for (let tries = 0; ; tries++) {
    try {
      return void (await check());
    } catch (error) {
      if (tries > 1200) throw error;
      await sleep(250);
    }
  }
}

/** What the model was last given. It answers with the memories in it, as a model may. */
export const given = { system: "", conversation: "" };
export const model = await listening(async (request, response) => {
  const { messages } = (await json(request)) as { messages: { role: string; content: unknown }[] };
  const texts = messages.map(({ content }) =>
    Array.isArray(content) ? content.map((part) => part.text).join("\n") : String(content),
  );
  Object.assign(given, { system: texts[0], conversation: texts.slice(1).join("\n") });
  const quoted = given.conversation.match(/<fleetlore-memories>.*?<\/fleetlore-memories>/gs);
  const delta = { role: "assistant", content: `Noted. ${quoted?.at(-1) ?? ""}` };
  const chunk = JSON.stringify({ id: "1", choices: [{ index: 0, delta, finish_reason: "stop" }] });
  response.writeHead(200, { "Content-Type": "text/event-stream" });
  response.end(`data: ${chunk}\n\ndata: [DONE]\n\n`);
});

/** The way to Fleetlore, which a test can cut. */
export const line = { isCut: false };
export const relay = await listening((request, response) => {
  if (line.isCut) return void request.socket.destroy();
  const { method, headers } = request;
  const onward = httpRequest(`${process.env.FLEETLORE_URL}${request.url}`, { method, headers });
  onward.on("response", (reply) =>
    reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
  );
  request.pipe(onward.on("error", () => response.destroy()));
});

export function configure(config: object): void {
  fs.mkdirSync(stateDir, { recursive: true });
  fs.writeFileSync(path.join(stateDir, "openclaw.json"), JSON.stringify(config));
}

export function openclaw(variables: object, ...command: string[]) {
  const program = path.join(process.env.OPENCLAW_FOLDER!, "node_modules/openclaw/openclaw.mjs");
  const quiet = { OPENCLAW_NO_AUTO_UPDATE: "1", OPENCLAW_DISABLE_BONJOUR: "1" };
  const own = { HOME: home, TMPDIR: home, PATH: process.env.PATH, OPENCLAW_NO_RESPAWN: "1" };
  const child = spawn(process.execPath, [program, ...command], {
    cwd: home,
    env: { ...own, ...quiet, ...variables },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  const exited = once(child, "exit");
  async function ended(): Promise<void> {
    assert.deepEqual(await exited, [0, null], output);
  }
  running.push(() => (child.kill(), exited));
  return { child, ended, output: () => output };
}

const running: (() => Promise<unknown>)[] = [];
after(async () => {
  await Promise.all(running.map((stop) => stop()));
  fs.rmSync(home, { recursive: true, force: true });
});
