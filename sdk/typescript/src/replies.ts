/** Turns replies into values and errors. */
import * as errors from "./errors.js";

const BY_CODE = new Map<string | undefined, typeof errors.APIError>([
  ["DUPLICATE_MEMORY", errors.DuplicateMemoryError],
  ["INVALID_ARGUMENTS", errors.InvalidArgumentsError],
  ["QUOTA_EXCEEDED", errors.QuotaExceededError],
  ["VERSION_CONFLICT", errors.VersionConflictError],
]);
const BY_STATUS: Record<number, typeof errors.APIError> = {
  400: errors.BadRequestError,
  401: errors.AuthenticationError,
  403: errors.PermissionDeniedError,
  404: errors.NotFoundError,
  409: errors.ConflictError,
  413: errors.TooLargeError,
  422: errors.PolicyError,
  429: errors.RateLimitError,
  502: errors.UnavailableError,
  503: errors.UnavailableError,
  504: errors.UnavailableError,
};

function factsOf(response: Response): { status: number; requestId: string | undefined } {
  return { status: response.status, requestId: response.headers.get("X-Request-ID") ?? undefined };
}

function parsed(text: string): object | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

export function jsonOf(response: Response, text: string): object {
  const value = parsed(text);
  if (value) return value;
  throw new errors.UnexpectedReplyError("The reply is not Fleetlore's JSON.", factsOf(response));
}

export function errorOf(response: Response, text: string): errors.APIError {
  type Envelope = { error?: { code?: unknown; message?: string; details?: object } };
  const { status } = response;
  const given = (parsed(text) as Envelope | undefined)?.error;
  const code = typeof given?.code === "string" ? given.code : undefined;
  // The body is left out: a proxy's error page may repeat the request's headers.
  const message = (code && given?.message) || `HTTP ${status}, without a Fleetlore error.`;
  const details: Record<string, unknown> = code ? { ...given?.details } : {};
  const seconds = response.headers.get("Retry-After") ?? "";
  if (/^\d+$/.test(seconds)) details.retry_after ??= Number(seconds);
  // Taken for "no such document", a wrong URL would look like an empty store.
  const known = !code && status === 404 ? undefined : (BY_CODE.get(code) ?? BY_STATUS[status]);
  const Kind = known ?? (status >= 500 ? errors.ServerError : errors.APIError);
  return new Kind(message, { code, details, ...factsOf(response) });
}
