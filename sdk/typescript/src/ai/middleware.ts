import type { LanguageModelMiddleware } from "ai";
import { type CaptureOptions, type Fleetlore, textOf } from "../client.js";
import { FleetloreError } from "../errors.js";
import type { Arguments, Without } from "../operations.js";
import { heldToItsUser } from "./users.js";

export interface MiddlewareOptions {
  /** The conversation. With one, the model is also given what matters from earlier sessions. */
  sessionId?: string;
  /** Recall, but start no session and capture nothing. */
  readOnly?: boolean;
  recallOptions?: Without<Arguments<"recall">, "query" | "brief">;
  captureOptions?: Pick<CaptureOptions, "metadata" | "fleet_id" | "visibility" | "authoring_mode">;
  /** How long to wait for the server, before the model's answer and again after: 5,000 by default. */
  timeoutMs?: number;
  /** By default a warning on the console, and the run goes on. Throw to fail the run. */
  onError?: (error: FleetloreError) => void;
}

type Call = Parameters<NonNullable<LanguageModelMiddleware["transformParams"]>>[0]["params"];
type Part = { type: string; toolName?: string; providerExecuted?: boolean };

const LONGEST_QUERY = 5000;

/** Gives the model what bears on the user's message, quoted as data, and captures finished turns. */
export function memoryMiddleware(
  client: Fleetlore,
  options: MiddlewareOptions = {},
): LanguageModelMiddleware {
  const { sessionId, readOnly, recallOptions, captureOptions, timeoutMs = 5000 } = options;
  const { onError = (error) => console.warn(`Fleetlore: ${error.message}`) } = options;
  const held = heldToItsUser(client, recallOptions, captureOptions).withOptions({
    timeoutMs,
    maxRetries: 0,
  });
  // What the user said is kept apart from the prompt, so that no quoted memory is captured again.
  const turns = new WeakMap<Call, { said: string; earlier: Part[] }>();

  function tolerated(error: unknown): undefined {
    if (!(error instanceof FleetloreError)) throw error;
    onError(error);
  }

  async function contextFor(said: string, signal: AbortSignal | undefined): Promise<string> {
    const asking = held.withOptions({ signal });
    const query = Array.from(said.trim()).slice(-LONGEST_QUERY).join("");
    const session = (session_id: string) =>
      readOnly ? asking.sessions.continuity({ session_id }) : asking.sessions.start(session_id);
    const [window, recall] = await Promise.all([
      sessionId ? session(sessionId).catch(tolerated) : undefined,
      query ? asking.recall(query, { ...recallOptions, brief: false }).catch(tolerated) : undefined,
    ]);
    const quotes = [
      window?.records.length && window.text,
      recall?.memories.length && recall.summary,
    ];
    return quotes.filter(Boolean).join("\n\n");
  }

  async function capture(call: Call, answer: string, parts: Part[], reason: string): Promise<void> {
    const turn = turns.get(call);
    const awaitsTool = parts.some((part) => part.type === "tool-call" && !part.providerExecuted);
    const isFinished = !awaitsTool && (reason === "stop" || reason === "length");
    if (readOnly || !turn || !isFinished || !(turn.said + answer).trim()) return;
    const traces = [...turn.earlier, ...parts]
      .filter((part) => part.type === "tool-call")
      .map((part) => ({ tool: part.toolName }));
    const session_id = sessionId ?? "chat";
    await held
      .capture(turn.said, answer, { ...captureOptions, session_id, traces })
      .catch(tolerated);
  }

  return {
    async transformParams({ params }) {
      const at = params.prompt.findLastIndex(({ role }) => role === "user");
      const message = params.prompt[at];
      if (message?.role !== "user") return params;
      const said = textOf(message);
      const text = await contextFor(said, params.abortSignal);
      // In the user's message, since a system message would give stored text the host's authority.
      const content = text
        ? [{ type: "text" as const, text }, ...message.content]
        : message.content;
      const call = { ...params, prompt: params.prompt.with(at, { ...message, content }) };
      const earlier = params.prompt
        .slice(at)
        .flatMap((each): Part[] => (each.role === "assistant" ? each.content : []));
      turns.set(call, { said, earlier });
      return call;
    },

    async wrapGenerate({ doGenerate, params }) {
      const result = await doGenerate();
      const answer = result.content.map((part) => (part.type === "text" ? part.text : "")).join("");
      await capture(params, answer, result.content, result.finishReason.unified);
      return result;
    },

    async wrapStream({ doStream, params }) {
      const result = await doStream();
      const calls: Part[] = [];
      let answer = "";
      const stream: typeof result.stream = result.stream.pipeThrough(
        new TransformStream({
          async transform(part, output) {
            if (part.type === "text-delta") answer += part.delta;
            if (part.type === "tool-call") calls.push(part);
            // Before the stream ends, since a serverless host may stop the process then.
            if (part.type === "finish")
              await capture(params, answer, calls, part.finishReason.unified);
            output.enqueue(part);
          },
        }),
      );
      return { ...result, stream };
    },
  };
}
