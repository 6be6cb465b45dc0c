/** What a call can throw. Catch `FleetloreError` for all of it, or a subclass for one kind. */

interface Facts {
  code?: string | undefined;
  details?: Record<string, unknown>;
  requestId?: string | undefined;
  status?: number;
  cause?: unknown;
}

export class FleetloreError extends Error {
  readonly code: string | undefined;
  readonly details: Record<string, unknown>;
  /** It is also in the audit log. */
  readonly requestId: string | undefined;
  readonly status: number | undefined;

  constructor(message: string, facts: Facts = {}) {
    super(message, "cause" in facts ? { cause: facts.cause } : {});
    this.name = new.target.name;
    this.code = facts.code;
    this.details = facts.details ?? {};
    this.requestId = facts.requestId;
    this.status = facts.status;
  }
}

/** The key, the URL or a setting cannot work. */
export class ConfigurationError extends FleetloreError {}
/** No reply came. Unless `code` is `NOT_SENT`, the server may have done what was asked. */
export class NetworkError extends FleetloreError {}
/** No reply came in time. */
export class RequestTimeoutError extends NetworkError {}
/** A reply reported success, in a form that Fleetlore does not give. */
export class UnexpectedReplyError extends FleetloreError {}
/** The server refused the request, or failed. */
export class APIError extends FleetloreError {}
/** The request makes no sense as a whole. */
export class BadRequestError extends APIError {}
/** `details.errors` lists the fields at fault. */
export class InvalidArgumentsError extends BadRequestError {}
/** The request is over a size limit. */
export class TooLargeError extends BadRequestError {}
/** The key is unknown, revoked or expired. */
export class AuthenticationError extends APIError {}
/** The caller may not do this. `code` names the rule. */
export class PermissionDeniedError extends APIError {}
/** It does not exist, or is hidden from the caller. */
export class NotFoundError extends APIError {}
/** The request is at odds with what is stored. */
export class ConflictError extends APIError {}
/** The agent has said this before. The original was reinforced. */
export class DuplicateMemoryError extends ConflictError {
  get existingId(): string {
    return String(this.details.existing_id);
  }
}
/** The memory is no longer at `expected_version`. */
export class VersionConflictError extends ConflictError {}
/** The tenant's policy refuses this content. `code` names the rule. */
export class PolicyError extends APIError {}
/** Too many requests. */
export class RateLimitError extends APIError {
  /** Seconds until the limit lifts. */
  get retryAfter(): number | undefined {
    return this.details.retry_after as number | undefined;
  }
}
/** The plan's monthly allowance is used up. */
export class QuotaExceededError extends RateLimitError {}
/** The server, or something in front of it, failed. */
export class ServerError extends APIError {}
/** The server, or something that it needs, is down for now. */
export class UnavailableError extends ServerError {}
