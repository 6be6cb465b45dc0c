/** Calls by the name of their operation, and the means to give one a shorter form. */
import { call, pages, records, type Settings } from "./channel.js";
import { ROUTES } from "./generated/routes.js";
import type {
  Arguments,
  Item,
  Operation,
  Options,
  PageArguments,
  Paged,
  Previewable,
  Reply,
  Schemas,
  Without,
} from "./operations.js";
import { type Fields, headerValue } from "./requests.js";
import { type CallOptions, changed, type ClientOptions, settingsOf } from "./settings.js";

/** The fields `Names` in their order, and then an object with the others. */
type Positional<T, Names extends (keyof T)[]> = [
  ...{ [At in keyof Names]: NonNullable<T[Names[At] & keyof T]> },
  ...Options<Without<T, Names[number]>>,
];

function gathered(names: PropertyKey[], given: unknown[]): Fields {
  const options = given[names.length] ?? {};
  if (typeof options !== "object") throw new TypeError("Give further arguments in an object.");
  return { ...options, ...Object.fromEntries(names.map((name, at) => [name, given[at]])) };
}

export class Calls {
  #settings: Settings;

  constructor(options: ClientOptions = {}) {
    this.#settings = settingsOf(options);
  }

  /** The end user that this client is held to. */
  get userId(): string | undefined {
    return this.#settings.userId;
  }

  /** With a tenant's key, a client that acts as this agent and has only its rights. */
  asAgent(agentId: string): this {
    const headers = { ...this.#settings.headers, "X-Agent-ID": headerValue(agentId) };
    return this.#copy({ ...this.#settings, headers });
  }

  /** A client that reaches this end user's memories, and no other user's. */
  asUser(id: string | number | bigint): this {
    // A larger number has lost digits, and may be someone else's id.
    const userId = Number.isSafeInteger(id) || typeof id === "bigint" ? String(id) : (id as string);
    const headers = { ...this.#settings.headers, "X-User-ID": headerValue(userId) };
    if ((this.userId ?? userId) !== userId) {
      throw new TypeError("This client is held to another end user.");
    }
    return this.#copy({ ...this.#settings, headers, userId });
  }

  /** A client that differs in the options given. */
  withOptions(options: CallOptions): this {
    return this.#copy(changed(this.#settings, options));
  }

  /** Any operation of the API, with the fields of its path, query and body in one object. */
  call<O extends Operation>(operation: O, ...[fields]: Options<Arguments<O>>): Promise<Reply<O>> {
    return call(this.#settings, operation, { ...(fields as Fields) }) as Promise<Reply<O>>;
  }

  /** The items of any list, fetched a page at a time as you go. */
  pages<O extends Paged>(
    operation: O,
    ...[fields]: Options<PageArguments<O>>
  ): AsyncGenerator<Item<O>> {
    return pages(this.#settings, operation, { ...(fields as Fields) }) as AsyncGenerator<Item<O>>;
  }

  /** What a change would do. To make it only if that still holds, pass its `digest` as `confirm`. */
  async preview<O extends Previewable>(
    operation: O,
    ...[fields]: Options<Arguments<O>>
  ): Promise<Schemas["ChangePreview"]> {
    if (!ROUTES[operation]?.query.includes("preview")) {
      throw new TypeError(`${operation} has no preview.`);
    }
    const asked = { ...(fields as Fields), preview: true };
    return (await call(this.#settings, operation, asked)) as Schemas["ChangePreview"];
  }

  protected bind<O extends Operation, const Names extends (keyof Arguments<O>)[]>(
    operation: O,
    ...names: Names
  ): (...given: Positional<Arguments<O>, Names>) => Promise<Reply<O>> {
    return async (...given) =>
      (await call(this.#settings, operation, gathered(names, given))) as Reply<O>;
  }

  protected bindPages<O extends Paged, const Names extends (keyof PageArguments<O>)[]>(
    operation: O,
    ...names: Names
  ): (...given: Positional<PageArguments<O>, Names>) => AsyncGenerator<Item<O>> {
    return (...given) =>
      pages(this.#settings, operation, gathered(names, given)) as AsyncGenerator<Item<O>>;
  }

  protected exported(fields: Fields): AsyncGenerator<Fields> {
    return records(this.#settings, fields);
  }

  #copy(settings: Settings): this {
    const Same = this.constructor as new (options: ClientOptions) => this;
    const copy = new Same({ apiKey: "replaced below", url: settings.url });
    copy.#settings = settings;
    return copy;
  }
}
