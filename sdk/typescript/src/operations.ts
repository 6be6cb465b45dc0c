/** What each operation of the OpenAPI schema takes and gives. */
import type { components, operations } from "./generated/schema.js";

export type Schemas = components["schemas"];
export type Operation = keyof operations;

export interface Route {
  method: string;
  path: string;
  /** The parameters that go in the URL. A body takes the rest. */
  query: string[];
  headers: string[];
  hasBody: boolean;
  givesBytes: boolean;
}

type Present<T> = [NonNullable<T>] extends [never] ? unknown : NonNullable<T>;
type Parameters<O extends Operation, In extends "path" | "query" | "header"> = Present<
  operations[O]["parameters"][In]
>;
type Json<T> = T extends { content: { "application/json": infer Value } } ? Value : never;
type Body<O extends Operation> = Present<Json<operations[O]["requestBody"]>>;
type Once<O extends Operation> = "Idempotency-Key" extends keyof Parameters<O, "header">
  ? { idempotency_key?: string }
  : unknown;

/** Like `Omit`, but keeps the named fields of a type that also has an index signature. */
export type Without<T, Names> = { [K in keyof T as K extends Names ? never : K]: T[K] };

/** The fields of an operation's path, query and body, in one object. */
export type Arguments<O extends Operation> = Without<
  Parameters<O, "path"> & Without<Parameters<O, "query">, "preview"> & Body<O> & Once<O>,
  never
>;

type Success<O extends Operation> = operations[O]["responses"][Extract<
  keyof operations[O]["responses"],
  number
>];
type Content<R> = R extends { content: { "application/json": infer Value } }
  ? Value
  : R extends { content: object }
    ? Uint8Array
    : undefined;

export type Previewable = {
  [O in Operation]: "preview" extends keyof Parameters<O, "query"> ? O : never;
}[Operation];

export type Reply<O extends Operation> = O extends Previewable
  ? Content<operations[O]["responses"][Extract<keyof operations[O]["responses"], 200 | 201 | 204>]>
  : Content<Success<O>>;

export type Paged = {
  [O in Operation]: "limit" extends keyof Arguments<O>
    ? Extract<keyof Arguments<O>, Place> extends never
      ? never
      : O
    : never;
}[Operation];
type Place = "offset" | "cursor" | "before_seq" | "before_id";

export type PageArguments<O extends Operation> = Without<Arguments<O>, "limit"> & {
  /** How many items each request fetches: 100 by default. */
  page_size?: number;
};

export type Item<O extends Operation> =
  Reply<O> extends (infer Each)[] | { items: (infer Each)[] } ? Each : never;

/** A last parameter, which may be left out if none of its fields is required. */
export type Options<T> = Record<never, never> extends T ? [options?: T] : [options: T];
