import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { describe, test, type TestContext } from "node:test";
import * as fleetlore from "@fleetlore/client";
import { Fleetlore } from "@fleetlore/client";
import { hire } from "./agents.ts";

/** A client of a server that answers like this, and the requests that it got. */
async function facing(t: TestContext, answer: RequestListener) {
  const seen: string[] = [];
  const server = createServer((request, response) => {
    seen.push(request.url ?? "");
    answer(request, response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/api/v1/`;
  return { client: new Fleetlore({ apiKey: "key", url, maxRetries: 1 }), seen, server };
}

const limited =
  (seconds: number): RequestListener =>
  (_, reply) =>
    reply.writeHead(429, { "Retry-After": seconds }).end();

describe("retries", { concurrency: true }, () => {
  test("a write whose reply is lost is stored once", async () => {
    let sent = 0;
    const client = await hire({
      async fetch(url, request) {
        const response = await fetch(url, request);
        if (request?.method === "POST" && ++sent % 2) throw new TypeError("fetch failed");
        return response;
      },
    });

    await client.remember("Releases go out on Tuesdays.");
    assert.equal((await client.rememberMany(["Logs rotate daily."])).created, 1);
    assert.ok((await client.capture("Any news?", "None.", { session_id: "s" })).duplicate);

    assert.equal(sent, 6);
    assert.equal((await client.memories.count()).total, 3);
  });

  test("only what is safe is sent again after a failure that may have had an effect", async (t) => {
    const failures: RequestListener[] = [
      (request) => request.socket.destroy(),
      (_, reply) => reply.writeHead(503).end("Authorization: Bearer key"),
    ];
    for (const failure of failures) {
      const { client, seen } = await facing(t, failure);
      await assert.rejects(client.reportOutcome("Done.", "success"), /No reply|HTTP 503, without/);
      await assert.rejects(client.search("x"));
      assert.deepEqual(seen, ["/api/v1/evolve/report", "/api/v1/search", "/api/v1/search"]);
    }
  });

  test("any call is sent again if it had no effect, unless the wait is long", async (t) => {
    const [brief, long, closed] = await Promise.all([0, 3600, 0].map((s) => facing(t, limited(s))));
    closed.server.close();

    await assert.rejects(brief.client.memories.delete("id"), fleetlore.RateLimitError);
    await assert.rejects(long.client.whoami(), { retryAfter: 3600 });
    await assert.rejects(closed.client.memories.delete("id"), { code: "NOT_SENT" });

    assert.deepEqual([brief.seen.length, long.seen.length], [2, 1]);
  });

  test("a stalled reply times out, and a signal ends a pause", async (t) => {
    const stalled = await facing(t, (_, reply) => reply.writeHead(200).write("{"));
    const waiting = await facing(t, limited(60));

    const hasty = stalled.client.withOptions({ timeoutMs: 100 });
    await assert.rejects(hasty.memories.delete("id"), {
      name: "RequestTimeoutError",
      code: "NO_REPLY",
    });
    await assert.rejects(hasty.transfer.exportRecords().next(), fleetlore.NetworkError);
    const signal = AbortSignal.timeout(300);
    await assert.rejects(waiting.client.withOptions({ signal }).whoami(), { name: "TimeoutError" });
  });

  test("another server's page is never taken for an answer", async (t) => {
    const names = { 200: "UnexpectedReplyError", 302: "APIError", 404: "APIError" };
    for (const [status, name] of Object.entries(names)) {
      const { client } = await facing(t, (_, reply) =>
        reply.writeHead(Number(status), { Location: "/login" }).end("<html>"),
      );
      await assert.rejects(client.documents.get("notes", "a"), { name });
    }
    const { client } = await facing(t, (_, reply) => reply.end('{"record":"memory"}\n'));
    await assert.rejects(Array.fromAsync(client.transfer.exportRecords()), { code: "CUT_SHORT" });
  });
});
