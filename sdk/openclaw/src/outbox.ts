/**
 * What waits to be sent. It is on disk, since the server may be away, and since OpenClaw runs a
 * plugin's hooks in several instances. The server knows a repeat by its id, so two may send at once.
 */
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import {
  APIError,
  AuthenticationError,
  type CaptureOptions,
  type Fleetlore,
  RateLimitError,
  ServerError,
  UnavailableError,
} from "@fleetlore/client";
import { digest, listed, readJson, write } from "./files.ts";

export type Turn = CaptureOptions & { turn_id: string; user: string; assistant: string };
type Letter = { userId: string | undefined } & (
  { turn: Turn } | { flush: { session_id: string; flush_tx_id: string } }
);

const MOST_LETTERS = 10_000;
let written = 0;

export class Outbox {
  readonly #waiting: string;
  /** For each open session and each of its users, the flush that will end it. */
  readonly #flushes: string;
  readonly #warn: (message: string) => void;

  constructor(folder: string, warn: (message: string) => void) {
    this.#waiting = path.join(folder, "outbox");
    this.#flushes = path.join(folder, "sessions");
    this.#warn = warn;
  }

  addTurn(userId: string | undefined, turn: Turn): void {
    if (listed(this.#waiting).length >= MOST_LETTERS) {
      throw new Error(`${MOST_LETTERS} turns already wait in ${this.#waiting}.`);
    }
    const { session_id } = turn;
    const flush = { session_id, flush_tx_id: randomUUID() };
    const name = `${digest(session_id)}-${digest(userId ?? "")}`;
    write(this.#next(), JSON.stringify({ userId, turn } satisfies Letter));
    write(path.join(this.#flushes, name), JSON.stringify({ userId, flush } satisfies Letter));
  }

  /** With no id, every open session. */
  endSession(sessionId?: string): void {
    const prefix = sessionId === undefined ? "" : digest(sessionId);
    for (const file of listed(this.#flushes)) {
      if (path.basename(file).startsWith(prefix)) fs.renameSync(file, this.#next());
    }
  }

  /** Oldest first. If the server is away it throws, and the rest stay for the next time. */
  async send(client: Fleetlore): Promise<void> {
    for (const file of listed(this.#waiting)) {
      try {
        const letter = readJson<Letter>(file);
        if (letter) await deliver(client, letter);
      } catch (error) {
        if (error instanceof ServerError && !(error instanceof UnavailableError)) {
          // The fault may lie in this one, which must not hold up the others.
          this.#warn(`${file} will be sent again: ${error.message}`);
          continue;
        }
        if (!isFinal(error)) throw error;
        this.#warn(`A turn or a flush was refused, and is dropped: ${(error as Error).message}`);
      }
      fs.rmSync(file, { force: true });
    }
  }

  #next(): string {
    const order = `${Date.now()}-${String(written++).padStart(9, "0")}`;
    return path.join(this.#waiting, `${order}-${randomUUID()}.json`);
  }
}

function deliver(client: Fleetlore, letter: Letter): Promise<unknown> {
  const held = letter.userId === undefined ? client : client.asUser(letter.userId);
  if ("flush" in letter) return held.call("flush_session", letter.flush);
  const { user, assistant, ...options } = letter.turn;
  return held.capture(user, assistant, options);
}

/** A damaged file, or Fleetlore's own refusal. A proxy's page, a bad key or a limit may pass. */
function isFinal(error: unknown): boolean {
  if (error instanceof SyntaxError || error instanceof TypeError) return true;
  const mayPass = [AuthenticationError, RateLimitError, ServerError].some(
    (kind) => error instanceof kind,
  );
  return error instanceof APIError && error.code !== undefined && !mayPass;
}
