import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

export function digest(data: string | Uint8Array): string {
  return createHash("sha256").update(data).digest("hex");
}

/** Whole or not at all, even if the process is killed. */
export function write(file: string, data: string | Uint8Array, mode = 0o600): void {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const temporary = path.join(path.dirname(file), `.sync-${randomUUID()}`);
  fs.writeFileSync(temporary, data, { mode });
  fs.renameSync(temporary, file);
}

export function readJson<T>(file: string): T | undefined {
  return fs.existsSync(file) ? (JSON.parse(fs.readFileSync(file, "utf8")) as T) : undefined;
}

/** The paths in a folder, in order, without files that are still being written. */
export function listed(folder: string): string[] {
  const names = fs.existsSync(folder) ? fs.readdirSync(folder).toSorted() : [];
  return names.filter((name) => !name.startsWith(".")).map((name) => path.join(folder, name));
}
