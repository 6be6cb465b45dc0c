import type { Fleetlore } from "../client.js";

type Fields = { [name: string]: unknown } | null | undefined;

/** A user who is named in the options of one call is meant for the other calls too. */
export function heldToItsUser(client: Fleetlore, ...options: Fields[]): Fleetlore {
  return options
    .flatMap((each) => [each, each?.metadata, each?.metadata_filter] as Fields[])
    .filter((each) => each && Object.hasOwn(each, "user_id"))
    .reduce<Fleetlore>((held, each) => held.asUser(each?.user_id as string), client);
}
