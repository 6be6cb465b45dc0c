import { type Fleetlore, NetworkError } from "@fleetlore/client";
import { type SkillFile, SkillsFolder } from "./skills-folder.ts";

interface Skill {
  folder: string;
  content_hash: string;
  skill_md: string;
  support_files: { path: string; content: string; encoding?: "base64"; executable?: boolean }[];
}

function filesOf({ skill_md, support_files }: Skill): SkillFile[] {
  return [{ path: "SKILL.md", content: skill_md }, ...support_files].map((file) => ({
    ...file,
    data: Buffer.from(file.content, file.encoding ?? "utf8"),
  }));
}

/** Makes `root` hold the skills that are approved for the client's agent. */
export async function syncSkills(
  client: Fleetlore,
  root: string,
  warn: (message: string) => void,
): Promise<void> {
  const approved: Skill[] = [];
  for await (const { data } of client.skills.list({ include_content: false, page_size: 1000 })) {
    approved.push(data as unknown as Skill);
  }
  // Withdrawals first: they must happen even if a download then fails.
  const folder = new SkillsFolder(root, warn);
  for (const name of Object.keys(folder.hashes())) {
    if (!approved.some((skill) => skill.folder === name)) folder.remove(name);
  }
  for (const [offset, { folder: name, content_hash }] of approved.entries()) {
    try {
      if (folder.holds(name, content_hash)) continue;
      // One at a time, since a skill can be megabytes. If the list has moved, the next sync gets it.
      const [served] = await client.call("list_installable_skills", { offset, limit: 1 });
      const skill = served?.data as unknown as Skill | undefined;
      if (skill?.folder === name) folder.install(name, skill.content_hash, filesOf(skill));
    } catch (error) {
      if (error instanceof NetworkError) throw error;
      warn(`The skill ${name} is not installed: ${(error as Error).message}`);
    }
  }
}
