/** One OpenClaw agent's dealings with Fleetlore. */
import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import path from "node:path";
import { Fleetlore, type Schemas } from "@fleetlore/client";
import manifest from "../package.json" with { type: "json" };
import { lastTurn, localTime, memoriesBlock, queryOf, rulesBlock } from "./context.ts";
import { digest, readJson, write } from "./files.ts";
import { Outbox } from "./outbox.ts";
import { isIncognito, isInCommonConversation, type Run, senderOf } from "./senders.ts";
import { SkillsFolder } from "./skills-folder.ts";
import { syncSkills } from "./skills.ts";

export interface Options {
  url?: string;
  apiKey?: string;
  agentKeys?: Record<string, string>;
  users?: Record<string, string>;
  shareFrom?: string[];
  tokenBudget?: number;
  timeoutMs?: number;
  syncSeconds?: number;
}

export interface Home {
  agentId: string;
  stateDir: string;
  workspaceDir: string;
  warn: (message: string) => void;
  signal?: AbortSignal | undefined;
}

/** Nothing is stored for this user. To name one keeps even a key with wide rights to what is shared. */
const NOBODY = "openclaw:nobody";
// OpenClaw gives `agent_end` 30 seconds.
const BACKGROUND_TIMEOUT_MS = 20_000;

function own<T>(record: Record<string, T> | undefined, name: string): T | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}

export function keyOf(options: Options, agentId: string): string | undefined {
  return own(options.agentKeys, agentId) ?? options.apiKey ?? process.env.FLEETLORE_API_KEY;
}

export function syncIntervalMs(options: Options): number {
  return (options.syncSeconds ?? 60) * 1000;
}

export class Agent {
  readonly #options: Options;
  readonly #home: Home;
  readonly #client: Fleetlore;
  readonly #folder: string;
  readonly #outbox: Outbox;

  constructor(options: Options, home: Home) {
    this.#options = options;
    this.#home = home;
    this.#client = new Fleetlore({
      apiKey: keyOf(options, home.agentId),
      url: options.url,
      timeoutMs: BACKGROUND_TIMEOUT_MS,
      maxRetries: 0,
      signal: home.signal,
    });
    this.#folder = path.join(home.stateDir, "fleetlore", home.agentId);
    this.#outbox = new Outbox(this.#folder, home.warn);
  }

  /** The keystones for the system prompt, and the memories for the user's message. */
  async beforeTurn(prompt: string, run: Run) {
    const client = this.#client.withOptions({ timeoutMs: this.#options.timeoutMs ?? 3000 });
    const [rules, memories] = await Promise.all([
      this.#keystones(client),
      this.#tolerating("The turn goes without memories", () => this.#recall(client, prompt, run)),
    ]);
    return { appendSystemContext: rulesBlock(rules), prependContext: memories };
  }

  async afterTurn(transcript: unknown[], run: Run & { sessionId?: string; runId?: string }) {
    const sender = this.#senderOf(run);
    const turn = lastTurn(transcript);
    if (sender && run.sessionId && !isIncognito(run) && (turn.user || turn.assistant)) {
      this.#outbox.addTurn(
        this.#options.shareFrom?.includes(sender) ? undefined : this.#userOf(sender),
        {
          ...turn,
          session_id: run.sessionId,
          turn_id: run.runId ? digest(run.runId) : randomUUID(),
          occurred_at: new Date().toISOString(),
        },
      );
    }
    // A run without a gateway has no service to do this.
    const last = readJson<number>(path.join(this.#folder, "checked-in.json")) ?? 0;
    await (Date.now() - last > 2 * syncIntervalMs(this.#options) ? this.checkIn() : this.#send());
  }

  /** With no id, every open session. */
  async endSession(sessionId?: string): Promise<void> {
    this.#outbox.endSession(sessionId);
    await this.#send();
  }

  /** Syncs skills, sends a heartbeat, and sends what waits. */
  async checkIn(): Promise<void> {
    const { workspaceDir, warn } = this.#home;
    const root = path.join(workspaceDir, "skills");
    write(path.join(this.#folder, "checked-in.json"), String(Date.now()));
    await this.#tolerating("Skills were not synced", () => syncSkills(this.#client, root, warn));
    await this.#tolerating("No heartbeat was sent", () =>
      this.#client.heartbeat("openclaw", manifest.version, {
        host: `${hostname()}/${this.#home.agentId}`,
        skills: new SkillsFolder(root, warn).hashes(),
      }),
    );
    await this.#send();
  }

  #senderOf(run: Run): string | undefined {
    const sender = senderOf(run);
    if (!sender || !isInCommonConversation(run)) return sender;
    if (own(this.#options.users, sender) || this.#options.shareFrom?.includes(sender))
      return sender;
    this.#home.warn(
      `${sender} has no memories of their own, since all direct messages share one conversation. ` +
        `Set session.dmScope to "per-channel-peer" or, if this is you, name them in users.`,
    );
    return undefined;
  }

  #userOf(sender: string): string {
    return own(this.#options.users, sender) ?? sender;
  }

  async #recall(client: Fleetlore, prompt: string, run: Run): Promise<string | undefined> {
    const [query, sender] = [queryOf(prompt), this.#senderOf(run)];
    // A query is kept in the recall log.
    if (!query || isIncognito(run)) return undefined;
    const { memories, summary } = await client
      .asUser(sender ? this.#userOf(sender) : NOBODY)
      .recall(query, {
        // A brief is an LLM's own words, without the marks that keep a memory from posing as an order.
        brief: false,
        top_k: 8,
        // Every prompt is searched for, and few are questions.
        min_relevance: 0.3,
        token_budget: this.#options.tokenBudget ?? 1000,
        reference_datetime: localTime(),
      });
    return memories.length && summary ? memoriesBlock(summary) : undefined;
  }

  /** The rules stay in force while the server is away. */
  async #keystones(client: Fleetlore): Promise<Schemas["KeystoneDocument"][]> {
    const file = path.join(this.#folder, "keystones.json");
    const fresh = await this.#tolerating("The last known keystones apply", client.keystones.list);
    if (!fresh) return readJson<Schemas["KeystoneDocument"][]>(file) ?? [];
    await this.#tolerating("The keystones were not saved", async () =>
      write(file, JSON.stringify(fresh)),
    );
    return fresh;
  }

  async #send(): Promise<void> {
    await this.#tolerating("Turns wait to be sent", () => this.#outbox.send(this.#client));
  }

  async #tolerating<T>(consequence: string, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      this.#home.warn(`${consequence}: ${(error as Error).message}`);
      return undefined;
    }
  }
}
