import type { Schemas } from "./operations.js";

export { type CaptureOptions, type ChatMessage, Fleetlore, textOf } from "./client.js";
export * from "./errors.js";
export type { Arguments, Item, Operation, Reply, Schemas } from "./operations.js";
export type { CallOptions, ClientOptions } from "./settings.js";

export type Memory = Schemas["MemoryReply"];
