import { jsonSchema, type Schema, tool, type ToolSet } from "ai";
import type { Fleetlore } from "../client.js";
import * as errors from "../errors.js";
import type { Arguments, Without } from "../operations.js";
import { heldToItsUser } from "./users.js";

export interface ToolOptions {
  /** Give only `recall_memories`. */
  readOnly?: boolean;
  recallOptions?: Without<Arguments<"recall">, "query" | "brief">;
  rememberOptions?: Without<Arguments<"create_memory">, "content" | "idempotency_key">;
}

const ADVICE = [
  [errors.BadRequestError, "Correct the arguments and try again."],
  [errors.NotFoundError, "Use an id that recall_memories gave."],
  [errors.ConflictError, "Call recall_memories to see how things stand."],
  [errors.PolicyError, "Store it without that part, or not at all."],
  [errors.PermissionDeniedError, "Do not try this again."],
] as const;

/** The AI SDK shows the model whatever a tool throws. */
function explained(error: unknown): never {
  const advice = ADVICE.find(([kind]) => error instanceof kind)?.[1];
  if (!advice) throw error;
  throw new Error(`${(error as Error).message.replace(/\.$/, "")}. ${advice}`, { cause: error });
}

/** An object of texts, given by name and description. */
function texts<Required extends string, Optional extends string = never>(
  required: Record<Required, string>,
  optional?: Record<Optional, string>,
): Schema<Record<Required, string> & Partial<Record<Optional, string | null>>> {
  const described = Object.entries<string>({ ...required, ...optional });
  return jsonSchema({
    type: "object",
    properties: Object.fromEntries(
      described.map(([name, description]) => [name, { type: "string", description }]),
    ),
    required: Object.keys(required),
    additionalProperties: false,
  });
}

/** `recall_memories`, `store_memory` and `forget_memory`. No argument of theirs names a user. */
export function memoryTools(client: Fleetlore, options: ToolOptions = {}): ToolSet {
  const { readOnly, recallOptions, rememberOptions } = options;
  const held = heldToItsUser(client, recallOptions, rememberOptions);

  const recall_memories = tool({
    description:
      "Search what you and other agents have learned. Use it before you start on a task.",
    inputSchema: texts({ query: "A question or a few words about what you need to know." }),
    async execute({ query }, { abortSignal: signal }) {
      // A brief is an LLM's own words, without the marks that keep a memory from posing as an order.
      const { summary, citations } = await held
        .withOptions({ signal })
        .recall(query, { ...recallOptions, brief: false })
        .catch(explained);
      if (!summary) throw new errors.ConfigurationError("The tenant's recall.enabled is off.");
      if (readOnly || !citations.length) return summary;
      return `${summary}\n\nIds: ${citations.map((id, at) => `[${at + 1}] ${id}`).join(", ")}`;
    },
  });
  if (readOnly) return { recall_memories };

  const store_memory = tool({
    description:
      "Store a fact, decision or lesson that will be of use later, to you or to other agents.",
    inputSchema: texts(
      { content: "One statement that makes sense without this conversation." },
      { replaces: "The id of a memory that this one makes outdated." },
    ),
    async execute({ content, replaces }, { abortSignal: signal }) {
      const fields = { ...rememberOptions, ...(replaces ? { supersedes_id: replaces } : {}) };
      try {
        const { id, held_for } = await held.withOptions({ signal }).remember(content, fields);
        return `Stored as ${id}.${held_for ? " Others will see it only if a reviewer approves it." : ""}`;
      } catch (error) {
        if (!(error instanceof errors.DuplicateMemoryError)) return explained(error);
        return `Already stored as ${error.existingId}.${replaces ? " Nothing was replaced." : ""}`;
      }
    },
  });

  const forget_memory = tool({
    description: "Delete a memory that is wrong. If it is only out of date, store its replacement.",
    inputSchema: texts({ memory_id: "An id that recall_memories gave." }),
    async execute({ memory_id }, { abortSignal: signal }) {
      await held.withOptions({ signal }).memories.delete(memory_id).catch(explained);
      return "Forgotten.";
    },
  });
  return { recall_memories, store_memory, forget_memory };
}
