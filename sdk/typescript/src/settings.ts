/** Checks a client's options. */
import type { Settings } from "./channel.js";
import { ConfigurationError } from "./errors.js";
import { VERSION } from "./generated/routes.js";
import { headerValue } from "./requests.js";

const DEFAULT_URL = "http://127.0.0.1:8000";
// A timer that is set for longer fires at once.
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface CallOptions {
  /** For each try: 60,000 by default. */
  timeoutMs?: number | undefined;
  /** 3 by default. */
  maxRetries?: number | undefined;
  /** Ends calls, and the pauses between their tries, with the signal's own reason. */
  signal?: AbortSignal | undefined;
}

export interface ClientOptions extends CallOptions {
  /** `FLEETLORE_API_KEY` if left out. */
  apiKey?: string | undefined;
  /** `FLEETLORE_URL` if left out, or else `http://127.0.0.1:8000`. */
  url?: string | undefined;
  /** Needed only with the operator's key. */
  tenantId?: string | undefined;
  /** For a proxy, your own certificates or a test. */
  fetch?: typeof fetch | undefined;
}

export function settingsOf(options: ClientOptions): Settings {
  if (typeof options !== "object") throw new ConfigurationError("Give options, as in { apiKey }.");
  const environment = globalThis.process?.env ?? {};
  // A key that is given but unset does not fall back to the environment's, which may have wider rights.
  const key = ("apiKey" in options ? options.apiKey : environment.FLEETLORE_API_KEY)?.trim();
  if (!key) throw new ConfigurationError("Give apiKey, or set FLEETLORE_API_KEY.");
  // Left to fetch, a malformed key would be quoted in the error.
  if (!/^[ -~]+$/.test(key)) {
    throw new ConfigurationError("The API key holds a character that no key has.");
  }
  const headers = {
    Authorization: `Bearer ${key}`,
    "User-Agent": `fleetlore-client-js/${VERSION}`,
    ...(options.tenantId === undefined ? {} : { "X-Tenant-ID": headerValue(options.tenantId) }),
  };
  const url = serverUrl(options.url || environment.FLEETLORE_URL || DEFAULT_URL);
  const send = options.fetch ?? ((...request) => fetch(...request));
  return changed({ url, headers, timeoutMs: 60_000, maxRetries: 3, fetch: send }, options);
}

export function changed(settings: Settings, options: CallOptions): Settings {
  const { timeoutMs = settings.timeoutMs, maxRetries = settings.maxRetries } = options;
  if (!(timeoutMs > 0)) throw new ConfigurationError("timeoutMs must be more than 0.");
  if (!(maxRetries >= 0)) throw new ConfigurationError("maxRetries must be 0 or more.");
  const signal = options.signal ?? settings.signal;
  return { ...settings, timeoutMs: Math.min(timeoutMs, LONGEST_TIMER_MS), maxRetries, signal };
}

function serverUrl(given: string): string {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (
    !url ||
    !/^https?:$/.test(url.protocol) ||
    url.username ||
    url.password ||
    /[?#]/.test(given)
  ) {
    // The message leaves the URL out, since a key may have been given in its place.
    throw new ConfigurationError(
      `The URL must be like ${DEFAULT_URL}, with no user, query or fragment.`,
    );
  }
  return url.href.replace(/\/+$/, "").replace(/\/api\/v1$/, "");
}
