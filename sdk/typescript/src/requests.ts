/** Turns an operation and its arguments into a request, with no I/O. */
import { ROUTES } from "./generated/routes.js";
import type { Operation } from "./operations.js";

export type Fields = Record<string, unknown>;

export interface Request {
  method: string;
  target: string;
  headers: Record<string, string>;
  body: string | undefined;
  /** Whether a second arrival changes nothing more than the first did. */
  isRepeatable: boolean;
}

// Not `preview_ingest`: a second try would spend the tenant's LLM tokens again.
const READS_BY_POST: Operation[] = [
  "execute",
  "hydrate",
  "preview_erasure",
  "query_documents",
  "query_installable_skills",
  "recall",
  "recall_with_effort",
  "search",
  "search_anchors",
  "search_documents",
  "trace",
];
const KNOWN_AGAIN_BY_BODY: Operation[] = [
  "add_link",
  "erase",
  "finalize_turn",
  "flush_session",
  "import_notes",
  "import_records",
  "place_legal_hold",
  "send_heartbeat",
  "start_session",
  "state_claim",
  "submit_transcript",
  "upsert_entity",
  "upsert_relation",
];
/** The server routes these as the rest of a path, so they may hold a slash. */
const WITH_SLASHES = ["/documents/{doc_id}", "/users/{user_id}/profile"];

export function requestFor(operation: Operation, given: Fields): Request {
  if (!Object.hasOwn(ROUTES, operation)) throw new TypeError(`There is no operation ${operation}.`);
  const route = ROUTES[operation];
  const fields = { ...given };
  const take = (name: string): unknown => {
    const value = fields[name];
    delete fields[name];
    return value;
  };
  if (operation === "flush_session") fields.flush_tx_id ??= crypto.randomUUID();
  if (operation === "delete_matching_memories") requireAllSet(fields);

  const slashes = WITH_SLASHES.some((ending) => route.path.endsWith(ending));
  const path = route.path.replace(/{(\w+)}/g, (_, name: string) => segment(take(name), slashes));
  const headers: Record<string, string> = {};
  if (route.headers.includes("Idempotency-Key")) {
    headers["Idempotency-Key"] = headerValue(take("idempotency_key") ?? crypto.randomUUID());
  }
  if (route.headers.includes("X-Bulk-Attempt-Id")) {
    headers["X-Bulk-Attempt-Id"] = crypto.randomUUID();
  }
  if (route.hasBody) headers["Content-Type"] = "application/json";

  const query = new URLSearchParams();
  // With no body, an unknown field goes in the URL too, so that the server can name it.
  for (const name of route.hasBody ? route.query : Object.keys(fields)) {
    for (const value of [take(name)].flat()) {
      if (value !== undefined && value !== null) query.append(name, queryValue(value));
    }
  }
  return {
    method: route.method,
    target: query.size ? `${path}?${query}` : path,
    headers,
    body: route.hasBody ? JSON.stringify(fields, finite) : undefined,
    isRepeatable:
      route.method === "GET" ||
      "Idempotency-Key" in headers ||
      [...READS_BY_POST, ...KNOWN_AGAIN_BY_BODY].includes(operation),
  };
}

/** Null is a value inside a filter of metadata, but JSON drops what is undefined at any depth. */
function requireAllSet(filters: object, isNested = false): void {
  for (const [name, value] of Object.entries(filters)) {
    if (value === undefined || (value === null && !isNested)) {
      throw new TypeError(`${name} has no value, which would match every memory.`);
    }
    if (value && typeof value === "object") requireAllSet(value, true);
  }
}

/** JSON.stringify would send null, which clears a field or drops a filter. */
function finite(name: string, value: unknown): unknown {
  if (typeof value !== "number" || Number.isFinite(value)) return value;
  throw new TypeError(`${name} is ${value}, which JSON cannot hold.`);
}

function queryValue(value: unknown): string {
  if (value instanceof Date) return value.toISOString();
  return typeof value === "string" ? value : JSON.stringify(value, finite);
}

function segment(name: unknown, slashes: boolean): string {
  // The server decodes a path before it routes, and fetch resolves dots even if they are encoded.
  if (typeof name !== "string" || /^\.{0,2}$/.test(name) || (!slashes && name.includes("/"))) {
    throw new TypeError(`${JSON.stringify(name)} cannot be an id or a name.`);
  }
  return encodeURIComponent(name);
}

export function headerValue(name: unknown): string {
  // A proxy may drop an empty header, which would leave the request with the key's full rights.
  if (typeof name !== "string" || !name || name !== name.trim() || /[\p{Cc}\p{Cs}]/u.test(name)) {
    throw new TypeError(`${JSON.stringify(name)} cannot be a name.`);
  }
  // fetch sends each character as one byte, and the server reads UTF-8.
  return String.fromCharCode(...new TextEncoder().encode(name));
}
