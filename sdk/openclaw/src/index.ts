import { setTimeout as sleep } from "node:timers/promises";
import { listAgentIds } from "openclaw/plugin-sdk/agent-scope-runtime";
import { definePluginEntry, type OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { Agent, keyOf, type Options, syncIntervalMs } from "./agent.ts";

const STOP_TIMEOUT_MS = 2000;
const QUIET_MS = 10 * 60_000;

function register(api: OpenClawPluginApi): void {
  const options = (api.pluginConfig ?? {}) as Options;

  // An outage would otherwise fill the log with the same few lines.
  let warned = { since: 0, messages: new Set<string>() };
  function warn(message: string): void {
    if (Date.now() - warned.since > QUIET_MS) warned = { since: Date.now(), messages: new Set() };
    if (!warned.messages.has(message)) api.logger.warn(`fleetlore: ${message}`);
    warned.messages.add(message);
  }

  /** Whatever goes wrong in here, the agent goes on. */
  async function as<T>(
    agentId: string | undefined,
    work: (agent: Agent) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T | undefined> {
    try {
      if (!agentId || keyOf(options, agentId) === undefined) return undefined;
      const stateDir = api.runtime.state.resolveStateDir(process.env);
      const workspaceDir = api.runtime.agent.resolveAgentWorkspaceDir(api.config, agentId);
      return await work(new Agent(options, { agentId, stateDir, workspaceDir, warn, signal }));
    } catch (error) {
      warn(`Agent ${agentId}: ${(error as Error).message}`);
      return undefined;
    }
  }

  const asEach = (work: (agent: Agent) => Promise<void>, signal: AbortSignal) =>
    Promise.all(listAgentIds(api.config).map((agentId) => as(agentId, work, signal)));

  api.on("before_prompt_build", (event, run) =>
    as(run.agentId, (agent) => agent.beforeTurn(event.currentUserMessage ?? event.prompt, run)),
  );
  api.on("agent_end", async (event, run) => {
    if (event.success) await as(run.agentId, (agent) => agent.afterTurn(event.messages, run));
  });
  // Each agent is asked, since this event does not always name its own.
  api.on("session_end", async ({ sessionId }) => {
    await asEach((agent) => agent.endSession(sessionId), AbortSignal.timeout(STOP_TIMEOUT_MS));
  });

  async function keepCheckingIn(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await asEach((agent) => agent.checkIn(), signal);
      await sleep(syncIntervalMs(options), undefined, { signal, ref: false }).catch(
        () => undefined,
      );
    }
  }

  let service: AbortController | undefined;
  api.registerService({
    id: "fleetlore",
    start() {
      const keyless = listAgentIds(api.config).filter((id) => keyOf(options, id) === undefined);
      if (keyless.length) warn(`No memory for ${keyless.join(", ")}: set apiKey or agentKeys.`);
      if (api.config.plugins?.entries?.fleetlore?.hooks?.allowConversationAccess !== true) {
        warn("Nothing is recalled or captured: set hooks.allowConversationAccess to true.");
      }
      service = new AbortController();
      void keepCheckingIn(service.signal);
    },
    async stop() {
      service?.abort();
      await asEach((agent) => agent.endSession(), AbortSignal.timeout(STOP_TIMEOUT_MS));
    },
  });
}

export default definePluginEntry({
  id: "fleetlore",
  name: "Fleetlore",
  description: "Governed shared memory for fleets of AI agents.",
  register,
});
