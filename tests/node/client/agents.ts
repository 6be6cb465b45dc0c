import { randomUUID } from "node:crypto";
import { type ClientOptions, Fleetlore } from "@fleetlore/client";

export const tenant = new Fleetlore({ apiKey: process.env.TENANT_KEY });

/** A new agent, in a fleet of its own. */
export async function hire(options: ClientOptions = {}): Promise<Fleetlore> {
  const name = `agent-${randomUUID().replaceAll(/\d/g, "x")}`;
  const { raw_key } = await tenant.agentKeys.create(name, { initial_fleet: name });
  return new Fleetlore({ apiKey: raw_key, ...options });
}
