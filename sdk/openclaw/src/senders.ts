/** Whom a run is for. */

export interface Run {
  trigger?: string;
  sessionKey?: string;
  channel?: string;
  accountId?: string;
  /** The chat, group or room. */
  channelId?: string;
  senderId?: string;
  inputProvenance?: { kind: string };
}

/** OpenClaw's own surfaces, which take the operator's credentials. */
const OWN_CHANNEL = "webchat";
const OPERATORS_SESSION = /^(main$|dashboard:|explicit:|tui-)/;
/** A request to the gateway's HTTP API that gave a `user`. */
const API_USERS_SESSION = /^open(?:ai|responses)-user:(.+)/s;

export function isIncognito({ sessionKey = "" }: Run): boolean {
  return /^agent:[^:]+:(dashboard|subagent|internal-session-effects):incognito-/i.test(sessionKey);
}

/** By default OpenClaw gives all direct messages one history, which each writer's turn can read. */
export function isInCommonConversation({ channel = OWN_CHANNEL, sessionKey = "" }: Run): boolean {
  return channel !== OWN_CHANNEL && /^(agent:[^:]+:)?(main|global)$/.test(sessionKey);
}

/**
 * An id for the person who speaks, in the place where the answer will be read. So what someone
 * said in private is not recalled in front of a group. Undefined if no known person speaks.
 */
export function senderOf(run: Run): string | undefined {
  const { channel = OWN_CHANNEL, accountId = "default", channelId, senderId } = run;
  // A schedule's or another agent's prompt may hold anyone's words, and its answer go anywhere.
  const isFromPerson = (run.inputProvenance?.kind ?? "external_user") === "external_user";
  if (run.trigger !== "user" || !isFromPerson) return undefined;

  const session = run.sessionKey?.replace(/^agent:[^:]+:/, "") ?? "";
  // On its own channel, OpenClaw gives the client program as the sender, which may serve many people.
  if (senderId && channel !== OWN_CHANNEL) {
    if (channelId === senderId) return id(channel, accountId, senderId);
    // For a place that it cannot name, OpenClaw gives the channel's own name.
    const place = channelId && channelId !== channel ? channelId : session;
    return id(channel, accountId, senderId, place);
  }
  const apiUser = API_USERS_SESSION.exec(session)?.[1];
  if (apiUser) return id("api", apiUser);
  return channel === OWN_CHANNEL && OPERATORS_SESSION.test(session) ? "operator" : undefined;
}

/** Escaped, so that no sender's name can spell another's id. */
function id(...parts: string[]): string {
  return parts.map((part) => part.replace(/[%:\s\p{Cc}]/gu, encodeURIComponent)).join(":");
}
