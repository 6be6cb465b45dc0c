import { Calls } from "./calls.js";
import type { Arguments, Reply, Schemas, Without } from "./operations.js";

type Turn = Without<Arguments<"finalize_turn">, "session_id" | "turn_id" | "turns"> & {
  /** With the same id again, a turn adds nothing or, with other words, replaces the first. */
  turn_id?: string;
};
export type CaptureOptions = Turn & { session_id: string; turns?: Schemas["Message"][] };

/** A message in the shape that LLMs' APIs have. */
export interface ChatMessage {
  role: string;
  content?: string | readonly { type?: string; text?: string }[] | null;
  name?: string;
}

const ROLES = new Map<string, "user" | "assistant">([
  ["user", "user"],
  ["human", "user"],
  ["assistant", "assistant"],
  ["ai", "assistant"],
]);

/** A message's own words, without images, tool calls or a model's reasoning. */
export function textOf({ content }: Pick<ChatMessage, "content">): string {
  if (typeof content === "string") return content;
  const parts = (content ?? []).filter(({ type = "text" }) => type.endsWith("text"));
  return parts.flatMap(({ text }) => (text ? [text] : [])).join("\n");
}

/** The client. Options and results have the API's field names. */
export class Fleetlore extends Calls {
  /** Store a memory. When this resolves it is redacted, audited and findable. */
  readonly remember = this.bind("create_memory", "content");
  /** Find memories by meaning and by keyword, best first. */
  readonly search = this.bind("search", "query");
  /** Follow causes or effects, from what `query` finds or from `anchor_ids`. */
  readonly trace = this.bind("trace");
  /** Say how a task went, which moves the weight of the memories and skills that it used. */
  readonly reportOutcome = this.bind("report_outcome", "outcome", "outcome_type");
  /** Say that the agent is running, and learn which of its skills need a sync. */
  readonly heartbeat = this.bind("send_heartbeat", "client", "version");
  /** What was learned in a day or a week, with citations. */
  readonly digest = this.bind("get_digest");
  /** What the server takes the caller to be. */
  readonly whoami = this.bind("whoami");
  /** The tenant's plan, and what it has used. */
  readonly usage = this.bind("get_usage");

  /** Search, and get the hits as text for a prompt. */
  recall(
    query: string,
    options: Without<Arguments<"recall">, "query"> = {},
  ): Promise<Reply<"recall">> {
    return this.call("recall", { items_alias: false, ...options, query });
  }

  /** Store up to 100 memories. Each succeeds or fails by itself, so check `errors`. */
  async rememberMany(
    items: readonly (string | Without<Schemas["NewMemory"], Placement>)[],
    options: Without<Arguments<"create_memories">, "items"> = {},
  ): Promise<Reply<"create_memories">> {
    if (!Array.isArray(items)) throw new TypeError("items must be an array.");
    const drafts = items.map((item) => (typeof item === "string" ? { content: item } : item));
    return this.call("create_memories", { ...options, items: drafts });
  }

  /** Record a finished turn: any messages in `turns`, then `user`, then `assistant`. */
  capture(
    user: string | undefined,
    assistant: string | undefined,
    options: CaptureOptions,
  ): Promise<Reply<"finalize_turn">> {
    const turns = [...(options.turns ?? [])];
    if (user) turns.push({ role: "user", content: user });
    if (assistant) turns.push({ role: "assistant", content: assistant });
    const turn_id = options.turn_id ?? crypto.randomUUID();
    return this.call("finalize_turn", { ...options, turn_id, turns });
  }

  /** Record a chat's new messages. What the end user says of themselves becomes facts. */
  async add(
    messages: string | readonly ChatMessage[],
    options: Turn & { session_id?: string } = {},
  ): Promise<Reply<"finalize_turn">> {
    this.#user(options.user_id ?? options.metadata?.user_id);
    const chat = typeof messages === "string" ? [{ role: "user", content: messages }] : messages;
    const turns = chat.flatMap((message: ChatMessage) => {
      const [role, content] = [ROLES.get(message.role.toLowerCase()), textOf(message)];
      return role && content.trim() ? [{ role, content, speaker: message.name ?? null }] : [];
    });
    const session_id = options.session_id ?? "chat";
    return this.capture(undefined, undefined, { ...options, session_id, turns });
  }

  /** An end user's current facts, preferences and recent matters. `text` is for a prompt. */
  async profile(
    options: Partial<Arguments<"get_user_profile">> = {},
  ): Promise<Reply<"get_user_profile">> {
    return this.call("get_user_profile", { ...options, user_id: this.#user(options.user_id) });
  }

  /** Trace or search, as the question calls for, and say how well grounded the answer is. */
  execute(
    query: string,
    { explain = false, ...how }: Asking<Arguments<"execute">, "raw_query"> = {},
  ): Promise<Reply<"execute">> {
    return this.call("execute", { request: { ...how, raw_query: query }, explain });
  }

  readonly memories = {
    get: this.bind("get_memory", "memory_id"),
    list: this.bindPages("list_memories"),
    count: this.bind("count_memories"),
    update: this.bind("edit_memory", "memory_id"),
    setStatus: this.bind("set_memory_status", "memory_id", "status"),
    versions: this.bind("list_memory_versions", "memory_id"),
    reveal: this.bind("reveal_memory", "memory_id"),
    contradictions: this.bind("get_memory_contradictions", "memory_id"),
    delete: this.bind("delete_memory", "memory_id"),
    deleteMany: this.bind("delete_memories", "ids"),
    deleteMatching: this.bind("delete_matching_memories"),
  };
  readonly sessions = {
    start: this.bind("start_session", "session_id"),
    flush: this.bind("flush_session", "session_id"),
    continuity: this.bind("get_continuity"),
    recall: this.bind("recall_with_effort", "query"),
    search: (
      query: string,
      { explain = false, ...within }: Asking<Arguments<"search_anchors">, "query_text"> = {},
    ): Promise<Reply<"search_anchors">> =>
      this.call("search_anchors", { request: { ...within, query_text: query }, explain }),
    hydrate: this.bind("hydrate", "bead_ids"),
    /** The cursors default to the events' span. */
    submitTranscript: async (
      node_id: string,
      events: Arguments<"submit_transcript">["events"],
      window: Partial<Without<Arguments<"submit_transcript">, "node_id" | "events">> = {},
    ): Promise<Reply<"submit_transcript">> => {
      const [first, last] = [events[0], events.at(-1)];
      if (!first || !last) throw new TypeError("There are no events to submit.");
      const span = { cursor_from: first.seq, cursor_to: last.seq };
      return this.call("submit_transcript", { ...span, ...window, node_id, events });
    },
  };
  readonly users = {
    list: this.bindPages("list_users"),
    exportRecords: (userId: string) => this.exported({ user_id: userId }),
  };
  readonly entities = {
    list: this.bindPages("list_entities"),
    get: this.bind("get_entity", "entity_id"),
    upsert: this.bind("upsert_entity", "canonical_name", "entity_type"),
    relate: this.bind("upsert_relation", "from_entity_id", "relation_type", "to_entity_id"),
    graph: this.bind("get_entity_graph"),
    merge: this.bind("merge_entity", "entity_id"),
    split: this.bind("split_entity", "entity_id"),
  };
  readonly links = {
    add: this.bind("add_link", "source_id", "relation", "target_id"),
    list: this.bindPages("list_links"),
    retract: this.bind("retract_link", "link_id"),
    exportGraphml: this.bind("export_graphml"),
  };
  readonly documents = {
    put: this.bind("put_document", "collection", "doc_id", "data"),
    get: this.bind("get_document", "collection", "doc_id"),
    list: this.bindPages("query_documents", "collection"),
    search: this.bind("search_documents", "query"),
    collections: this.bind("list_collections"),
    delete: this.bind("delete_document", "collection", "doc_id"),
  };
  readonly ingest = {
    preview: this.bind("preview_ingest"),
    commit: this.bind("commit_ingest", "facts"),
    undo: this.bind("undo_ingest", "run_id"),
  };
  readonly sources = {
    list: this.bindPages("list_sources"),
    get: this.bind("get_source", "source_id"),
    remove: this.bind("remove_source", "source_id"),
  };
  readonly claims = {
    state: this.bind("state_claim", "subject", "predicate", "value"),
    get: this.bind("get_claim", "claim_id"),
    list: this.bindPages("list_claims"),
  };
  readonly conflicts = {
    list: this.bindPages("list_conflicts"),
    resolve: this.bind("resolve_conflict", "conflict_id"),
  };
  readonly rulings = {
    list: this.bindPages("list_rulings"),
    undo: this.bind("undo_ruling", "ruling_id"),
  };
  readonly upkeep = {
    start: this.bind("start_upkeep_run", "kind"),
    get: this.bind("get_upkeep_run", "run_id"),
    list: this.bindPages("list_upkeep_runs"),
    undo: this.bind("undo_upkeep_run", "run_id"),
  };
  readonly insights = {
    generate: this.bind("generate_insights", "focus"),
    health: this.bind("memory_health"),
  };
  readonly skills = {
    list: this.bindPages("list_installable_skills"),
    exportZip: this.bind("export_skill", "slug"),
    /** The zip is given in base64. */
    importZip: this.bind("import_skill", "file"),
  };
  readonly keystones = {
    list: this.bind("list_keystones"),
    put: this.bind("set_keystone", "doc_id"),
    delete: this.bind("delete_keystone", "doc_id"),
  };
  readonly agents = {
    list: this.bind("list_agents"),
    get: this.bind("get_agent", "agent_id"),
    setTrust: this.bind("set_agent_trust", "agent_id"),
    record: this.bind("get_agent_record", "agent_id"),
    trustProposals: this.bind("list_trust_proposals"),
    decideTrust: this.bind("decide_trust_proposal", "agent_id", "decision", "trust_level"),
    tune: this.bind("tune_agent", "agent_id"),
    explainAccess: this.bind("explain_access", "agent_id", "memory_id"),
    delete: this.bind("delete_agent", "agent_id"),
  };
  readonly fleets = { list: this.bind("list_fleets") };
  readonly agentKeys = {
    create: this.bind("provision_agent_key", "agent_id"),
    list: this.bind("list_agent_keys"),
    rotate: this.bind("rotate_agent_key", "key_id"),
    revoke: this.bind("revoke_agent_key", "key_id"),
  };
  readonly tenantKeys = {
    create: this.bind("issue_tenant_key"),
    list: this.bind("list_tenant_keys"),
    rotate: this.bind("rotate_tenant_key", "key_id"),
    revoke: this.bind("revoke_tenant_key", "key_id"),
  };
  readonly settings = { get: this.bind("get_settings"), update: this.bind("change_settings") };
  readonly changes = {
    list: this.bindPages("list_changes"),
    get: this.bind("get_change", "change_id"),
    undo: this.bind("undo_change", "change_id"),
  };
  readonly reviewQueue = {
    list: this.bindPages("list_review_queue"),
    approve: this.bind("approve_memory", "memory_id"),
    reject: this.bind("reject_memory", "memory_id"),
  };
  readonly rollbacks = {
    create: this.bind("roll_back_agent", "agent_id"),
    list: this.bind("list_rollbacks"),
    undo: this.bind("undo_rollback", "rollback_id"),
  };
  readonly erasures = {
    preview: this.bind("preview_erasure", "selector"),
    create: this.bind("erase", "selector"),
    get: this.bind("get_erasure", "erasure_id"),
    list: this.bindPages("list_erasures"),
  };
  readonly webhooks = {
    create: this.bind("add_webhook", "url"),
    list: this.bind("list_webhooks"),
    update: this.bind("change_webhook", "webhook_id"),
    delete: this.bind("remove_webhook", "webhook_id"),
    test: this.bind("test_webhook", "webhook_id"),
    deliveries: this.bindPages("list_deliveries", "webhook_id"),
    resend: this.bind("resend_delivery", "webhook_id", "delivery_id"),
  };
  readonly legalHold = {
    get: this.bind("get_legal_hold"),
    place: this.bind("place_legal_hold", "reason"),
    release: this.bind("release_legal_hold"),
  };
  readonly transfer = {
    /** Throws a `NetworkError` if the export is cut short. */
    exportRecords: () => this.exported({}),
    importRecords: this.bind("import_records", "records"),
    importNotes: this.bind("import_notes", "notes"),
  };
  readonly auditLog = {
    list: this.bindPages("list_audit_entries"),
    verify: this.bind("verify_audit_log"),
  };
  readonly recallLog = { list: this.bindPages("list_recalls") };

  #user(named: unknown): string {
    const userId = named || this.userId;
    if (typeof userId === "string") return userId;
    throw new TypeError("Name the end user: call asUser() first, or give user_id.");
  }
}

/** A bulk request says these once, for all of its items. */
type Placement = Exclude<keyof Schemas["NewMemories"], "items">;
type Asking<Body extends { request: object }, Query> = Without<Body["request"], Query> & {
  explain?: boolean;
};
