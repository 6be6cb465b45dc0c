/** The text that a model is given, and the text that is taken from a turn. */
import { type ChatMessage, type Schemas, textOf } from "@fleetlore/client";

// Each line of a quoted memory starts with ">", so none can end the block early.
const BLOCK = /<fleetlore-memories>\n.*?\n<\/fleetlore-memories>/gs;
// Of each side, so that a turn stays under the server's 256 KiB however it is encoded.
const LONGEST_MESSAGE = 20_000;
const LONGEST_QUERY = 5_000;

export function memoriesBlock(quotes: string): string {
  return `<fleetlore-memories>\n${quotes}\n</fleetlore-memories>`;
}

export function rulesBlock(keystones: Schemas["KeystoneDocument"][]): string | undefined {
  if (!keystones.length) return undefined;
  const rules = keystones.map(({ data }) => `${data.title}: ${data.content}`);
  const items = rules.map((rule) => `- ${rule.replaceAll("\n", "\n  ")}`);
  return ["## Fleet rules", "These are mandatory, and the weightiest come first.", ...items].join(
    "\n",
  );
}

/** Some harnesses keep the added text in the transcript, and a model may repeat it. */
function ownWords(text: string): string {
  return text.replace(BLOCK, "").replaceAll("\0", "").trim();
}

/** The end, since a prompt that has history ends with the request. */
export function queryOf(prompt: string): string {
  return ownWords(prompt).slice(-LONGEST_QUERY).toWellFormed();
}

type Message = ChatMessage & { toolName?: string };

/** The last exchange of a transcript. Tool arguments, tool results and thinking are left out. */
export function lastTurn(transcript: unknown[]) {
  const messages = transcript as Message[];
  const start = messages.findLastIndex(({ role }) => role === "user");
  const turn = start < 0 ? [] : messages.slice(start);
  const wordsOf = (side: string) =>
    ownWords(
      turn
        .filter(({ role }) => role === side)
        .map(textOf)
        .findLast(Boolean) ?? "",
    )
      .slice(0, LONGEST_MESSAGE)
      .toWellFormed();
  const answer = wordsOf("assistant");
  return {
    user: wordsOf("user"),
    // OpenClaw's word for staying silent.
    assistant: answer === "NO_REPLY" ? "" : answer,
    traces: turn
      .filter(({ role }) => role === "toolResult")
      .map(({ toolName }) => ({ tool: toolName })),
  };
}

/** The time here, with its offset, from which the server works out "yesterday". */
export function localTime(now = new Date()): string {
  const minutes = -now.getTimezoneOffset();
  const offset = new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
  const shifted = new Date(now.getTime() + minutes * 60_000).toISOString();
  return shifted.replace("Z", `${minutes < 0 ? "-" : "+"}${offset}`);
}
