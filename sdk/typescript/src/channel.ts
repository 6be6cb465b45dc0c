/** Sends requests, and sends them again where that is safe. */
import {
  type FleetloreError,
  NetworkError,
  RequestTimeoutError,
  UnexpectedReplyError,
} from "./errors.js";
import { ROUTES } from "./generated/routes.js";
import type { Operation } from "./operations.js";
import { errorOf, jsonOf } from "./replies.js";
import { type Fields, type Request, requestFor } from "./requests.js";
import { failedToConnect, NOT_SENT, pauseBeforeRetry, sleep } from "./retries.js";

export interface Settings {
  url: string;
  headers: Record<string, string>;
  userId?: string;
  timeoutMs: number;
  maxRetries: number;
  signal?: AbortSignal | undefined;
  fetch: typeof fetch;
}

/** Runs one wait for the server under the time limit. */
type Timed = <T>(waiting: Promise<T>) => Promise<T>;

export async function call(via: Settings, operation: Operation, fields: Fields): Promise<unknown> {
  const { response, bytes } = await send(via, checked(via, operation, fields), async (opened) => ({
    response: opened,
    bytes: new Uint8Array(await opened.arrayBuffer()),
  }));
  if (response.status === 204) return undefined;
  return ROUTES[operation].givesBytes ? bytes : jsonOf(response, new TextDecoder().decode(bytes));
}

export async function* pages(
  via: Settings,
  operation: Operation,
  { page_size: limit = 100, ...filters }: Fields,
): AsyncGenerator<unknown> {
  let fields: Fields | undefined = { ...filters, limit };
  while (fields) {
    const reply = (await call(via, operation, fields)) as Fields;
    const items = Array.isArray(reply) ? reply : reply.items;
    if (!Array.isArray(items)) throw new UnexpectedReplyError("The reply is not a page of items.");
    yield* items;
    fields = nextPage(operation, fields, reply, items);
  }
}

function nextPage(
  operation: Operation,
  fields: Fields,
  reply: Fields,
  items: Fields[],
): Fields | undefined {
  const { query } = ROUTES[operation];
  if (reply.next_cursor) return { ...fields, offset: undefined, cursor: reply.next_cursor };
  // The server gives cursors for its default order only.
  const isDefaultOrder =
    (fields.sort ?? "created_at") === "created_at" && (fields.order ?? "desc") === "desc";
  if (query.includes("cursor") && (isDefaultOrder || !query.includes("offset"))) return undefined;
  if (items.length < Number(fields.limit)) return undefined;
  const mark = ["seq", "id"].find((name) => query.includes(`before_${name}`));
  if (mark) return { ...fields, [`before_${mark}`]: items.at(-1)?.[mark] };
  return { ...fields, offset: Number(fields.offset ?? 0) + items.length };
}

/** An export's records as they arrive. The time limit is for each wait, and not for the whole. */
export async function* records(via: Settings, fields: Fields): AsyncGenerator<Fields> {
  const request = checked(via, "export_tenant", fields);
  const [response, timed] = await send(via, request, async (...opened) => opened);
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  let last: Fields = {};
  try {
    for (;;) {
      const piece = reader && (await timed(reader.read()).catch(() => undefined));
      via.signal?.throwIfAborted();
      if (!piece || piece.done) break;
      const lines = (rest + piece.value).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) {
        last = jsonOf(response, line) as Fields;
        if (last.record !== "abort") yield last;
      }
    }
  } finally {
    // A stream that has failed fails its cancellation too.
    await reader?.cancel().catch(() => undefined);
  }
  if (last.record === "end") return;
  const reason = typeof last.reason === "string" ? last.reason : "The export was cut short.";
  throw new NetworkError(reason, { code: "CUT_SHORT" });
}

function checked(via: Settings, operation: Operation, fields: Fields): Request {
  for (const holder of [fields, fields.metadata, fields.metadata_filter] as (
    Fields | undefined
  )[]) {
    const isUnset = holder && Object.hasOwn(holder, "user_id") && (holder.user_id ?? null) === null;
    if (isUnset && via.userId === undefined) {
      throw new TypeError("user_id has no value. For a call that is for all users, leave it out.");
    }
  }
  return requestFor(operation, fields);
}

async function send<T>(
  via: Settings,
  request: Request,
  read: (response: Response, timed: Timed) => Promise<T>,
): Promise<T> {
  let mayHaveRun = false;
  for (let retries = 0; ; retries++) {
    via.signal?.throwIfAborted();
    const limit = new AbortController();
    const timed: Timed = (waiting) => {
      const timer = setTimeout(() => limit.abort(), via.timeoutMs);
      return waiting.finally(() => clearTimeout(timer));
    };
    const attempt = async (): Promise<{ result: T } | FleetloreError> => {
      const { fetch } = via;
      const response = await fetch(via.url + request.target, {
        method: request.method,
        headers: { ...via.headers, ...request.headers },
        body: request.body ?? null,
        // A redirect would turn a write into a GET, and its reply would pass for success.
        redirect: "manual",
        signal: via.signal ? AbortSignal.any([via.signal, limit.signal]) : limit.signal,
      });
      if (response.ok) return { result: await read(response, timed) };
      mayHaveRun ||= response.status >= 500;
      return errorOf(response, await response.text());
    };
    const outcome = await timed(attempt()).catch((failure: unknown) => {
      via.signal?.throwIfAborted();
      mayHaveRun ||= !failedToConnect(failure);
      const facts = { code: mayHaveRun ? "NO_REPLY" : NOT_SENT, cause: failure };
      return limit.signal.aborted
        ? new RequestTimeoutError(`No reply from ${via.url} in ${via.timeoutMs} ms.`, facts)
        : new NetworkError(`No reply from ${via.url}: ${reasonOf(failure)}`, facts);
    });
    if ("result" in outcome) return outcome.result;
    const pause = pauseBeforeRetry(request, outcome, retries);
    if (pause === undefined || retries >= via.maxRetries) throw outcome;
    await sleep(pause, via.signal);
  }
}

function reasonOf(failure: unknown): string {
  if (!(failure instanceof Error)) return String(failure);
  return (failure.cause instanceof Error && failure.cause.message) || failure.message;
}
