/** A harness's skills folder. It changes only the files that its manifest lists. */
import fs from "node:fs";
import path from "node:path";
import { digest, readJson, write } from "./files.ts";

// The same as those of `fleetlore skills sync`, so that either can take over from the other.
const MANIFEST = ".fleetlore-skills.json";
const BACKUPS = ".fleetlore-edited";

export interface SkillFile {
  path: string;
  data: Uint8Array;
  executable?: boolean | undefined;
}

interface Installed {
  content_hash: string | null;
  /** The digests that each file may have: two while it is being replaced. */
  files: Record<string, string[]>;
}

function requireInside(relative: string): void {
  const unsafe = /^[. ]*$|^\.git$|[\\:\p{Cc}]/iu;
  if (relative.split("/").some((part) => unsafe.test(part))) {
    throw new Error(`The path ${JSON.stringify(relative)} cannot be in a skill.`);
  }
}

export class SkillsFolder {
  readonly #root: string;
  readonly #warn: (message: string) => void;
  readonly #skills: Map<string, Installed>;

  constructor(root: string, warn: (message: string) => void) {
    this.#root = root;
    this.#warn = warn;
    const manifest = path.join(root, MANIFEST);
    try {
      const stored = readJson<{ skills?: Record<string, Installed> }>(manifest);
      this.#skills = new Map(Object.entries(stored?.skills ?? {}));
      for (const [name, { files }] of this.#skills)
        [name, ...Object.keys(files)].forEach(requireInside);
    } catch (cause) {
      throw new Error(`${manifest} is damaged. Delete it, and the skills that it listed.`, {
        cause,
      });
    }
  }

  /** The `content_hash` of each installed skill, by its folder's name. */
  hashes(): Record<string, string | null> {
    return Object.fromEntries([...this.#skills].map(([name, each]) => [name, each.content_hash]));
  }

  holds(name: string, contentHash: string): boolean {
    const isIntact = ([file, known]: [string, string[]]) =>
      this.#isPlainFile(`${name}/${file}`) && known.includes(digest(this.#read(`${name}/${file}`)));
    return (
      this.#skills.get(name)?.content_hash === contentHash &&
      [...this.#filesOf(name)].every(isIntact)
    );
  }

  remove(name: string): void {
    this.#replace(name, [], null);
  }

  install(name: string, contentHash: string, files: SkillFile[]): void {
    for (const file of files) requireInside(`${name}/${file.path}`);
    const foreign = files.map((file) => this.#inTheWay(name, file.path)).find(Boolean);
    if (!foreign) return this.#replace(name, files, contentHash);
    // What is installed is no longer approved, so it must not stay.
    this.remove(name);
    throw new Error(`${this.#at(foreign)} is not Fleetlore's.`);
  }

  #at(relative: string): string {
    return path.join(this.#root, relative);
  }

  #read(relative: string): Buffer {
    return fs.readFileSync(this.#at(relative));
  }

  #filesOf(name: string): Map<string, string[]> {
    return new Map(Object.entries(this.#skills.get(name)?.files ?? {}));
  }

  /** Goes down a path as far as real folders lead, and never through a link. */
  #reach(relative: string): { reached: string; stats: fs.Stats | undefined } {
    const parts = relative.split("/");
    for (let depth = 1; ; depth++) {
      const reached = parts.slice(0, depth).join("/");
      const stats = fs.lstatSync(this.#at(reached), { throwIfNoEntry: false });
      if (depth === parts.length || !stats?.isDirectory()) return { reached, stats };
    }
  }

  #isPlainFile(relative: string): boolean {
    const { reached, stats } = this.#reach(relative);
    return reached === relative && Boolean(stats?.isFile());
  }

  #inTheWay(name: string, file: string): string | undefined {
    const { reached, stats } = this.#reach(`${name}/${file}`);
    if (stats?.isDirectory()) {
      const inside = fs.readdirSync(this.#at(reached));
      if (!inside.length) return reached;
      return inside.map((each) => this.#inTheWay(name, `${file}/${each}`)).find(Boolean);
    }
    const isOurs = stats?.isFile() && this.#filesOf(name).has(reached.slice(name.length + 1));
    return stats && !isOurs ? reached : undefined;
  }

  #replace(name: string, files: SkillFile[], contentHash: string | null): void {
    const old = this.#filesOf(name);
    const next = new Map(files.map((file) => [file.path, [digest(file.data)]]));
    const either = (file: string) => [...(old.get(file) ?? []), ...(next.get(file) ?? [])];
    if (!old.size && !next.size) return;
    // Recorded first, so that after a kill the next run knows every file for its own.
    this.#save(
      name,
      null,
      new Map([...old.keys(), ...next.keys()].map((file) => [file, either(file)])),
    );
    for (const file of old.keys()) {
      const relative = `${name}/${file}`;
      if (!this.#isPlainFile(relative)) continue;
      const data = this.#read(relative);
      if (!either(file).includes(digest(data))) {
        // Renamed, so that no harness loads it as a skill.
        const backup = this.#at(`${BACKUPS}/${relative}.${digest(data).slice(0, 8)}`);
        write(backup, data, 0o644);
        this.#warn(`Your changes to ${relative} are kept in ${backup}.`);
      }
      if (!next.has(file)) this.#delete(relative);
    }
    // SKILL.md last, so that a harness never finds a new skill without its files.
    const isMain = (file: SkillFile) => Number(file.path === "SKILL.md");
    for (const file of files.toSorted((a, b) => isMain(a) - isMain(b))) {
      write(this.#at(`${name}/${file.path}`), file.data, file.executable ? 0o755 : 0o644);
    }
    this.#save(name, contentHash, next);
  }

  #delete(relative: string): void {
    fs.unlinkSync(this.#at(relative));
    let above = path.posix.dirname(relative);
    while (above !== "." && !fs.readdirSync(this.#at(above)).length) {
      fs.rmdirSync(this.#at(above));
      above = path.posix.dirname(above);
    }
  }

  #save(name: string, content_hash: string | null, files: Map<string, string[]>): void {
    if (files.size) this.#skills.set(name, { content_hash, files: Object.fromEntries(files) });
    else this.#skills.delete(name);
    const skills = Object.fromEntries(this.#skills);
    write(this.#at(MANIFEST), JSON.stringify({ skills }, null, 1), 0o644);
  }
}
