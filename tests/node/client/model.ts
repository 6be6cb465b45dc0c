import { simulateReadableStream } from "ai";
import { MockLanguageModelV4 } from "ai/test";

type Step = string | { tool: string; input: object };

const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};

const ending = (step: Step) => ({
  usage,
  finishReason: { unified: typeof step === "string" ? "stop" : "tool-calls", raw: "" } as const,
});

const callOf = ({ tool, input }: Exclude<Step, string>) =>
  ({ type: "tool-call", toolCallId: "1", toolName: tool, input: JSON.stringify(input) }) as const;

/** A model that takes these steps, and then says "Done." */
export function scripted(...steps: Step[]): MockLanguageModelV4 {
  return new MockLanguageModelV4({
    async doGenerate() {
      const step = steps.shift() ?? "Done.";
      const part = typeof step === "string" ? { type: "text" as const, text: step } : callOf(step);
      return { content: [part], warnings: [], ...ending(step) };
    },
    async doStream() {
      const step = steps.shift() ?? "Done.";
      const parts =
        typeof step === "string"
          ? [
              { type: "text-start" as const, id: "1" },
              ...step
                .split(/(?= )/)
                .map((delta) => ({ type: "text-delta" as const, id: "1", delta })),
              { type: "text-end" as const, id: "1" },
            ]
          : [callOf(step)];
      const chunks = [...parts, { type: "finish" as const, ...ending(step) }];
      return { stream: simulateReadableStream({ chunks }) };
    },
  });
}

/** For the samples in the docs. */
export const model = scripted();
