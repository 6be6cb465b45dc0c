/** When a failed request may be sent again. */
import { type FleetloreError, NetworkError, RateLimitError, UnavailableError } from "./errors.js";
import type { Request } from "./requests.js";

export const NOT_SENT = "NOT_SENT";
const FIRST_PAUSE_MS = 500;
const LONGEST_BACKOFF_MS = 8_000;
// A rate limit lifts within a minute. A longer wait is a monthly quota's.
const LONGEST_PAUSE_MS = 60_000;

/** Milliseconds to wait, or undefined if the request must not be sent again. */
export function pauseBeforeRetry(
  request: Request,
  error: FleetloreError,
  retriesMade: number,
): number | undefined {
  const hadNoEffect = error.code === NOT_SENT || error instanceof RateLimitError;
  const mayPass =
    error instanceof NetworkError ||
    error instanceof UnavailableError ||
    error.code === "REQUEST_IN_PROGRESS";
  if (!hadNoEffect && !(mayPass && request.isRepeatable)) return undefined;
  const asked = (Number(error.details.retry_after) || 0) * 1000;
  if (asked > LONGEST_PAUSE_MS) return undefined;
  const backoff = Math.min(FIRST_PAUSE_MS * 2 ** retriesMade, LONGEST_BACKOFF_MS);
  return Math.max(asked, backoff * (0.75 + Math.random() / 4));
}

/** Node says at which step a fetch failed. Where a runtime does not, the request may have gone. */
export function failedToConnect(failure: unknown): boolean {
  if (failure instanceof AggregateError) return failure.errors.every(failedToConnect);
  if (!(failure instanceof Error)) return false;
  const { syscall, code } = failure as { syscall?: string; code?: string };
  if (syscall === "connect" || syscall === "getaddrinfo") return true;
  return code === "UND_ERR_CONNECT_TIMEOUT" || failedToConnect(failure.cause);
}

export function sleep(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    signal?.addEventListener("abort", wake);
  });
}
