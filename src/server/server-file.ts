import { existsSync, readFileSync, rmSync } from 'node:fs';
import { z } from 'zod';
import { writeWhole } from '../config/files.ts';
import { type ProjectFolder, statePath, writableStatePath } from '../config/project-folder.ts';
import type { ServerAddress } from '../guard/server.ts';

const FILE = 'server.json';
const ServerFile = z.object({ url: z.string(), token: z.string() });

/** Tells local commands where the server is, and lets them act as the local administrator. */
export function writeServerFile(project: ProjectFolder, address: ServerAddress): void {
  writeWhole(writableStatePath(project, FILE), `${JSON.stringify(address)}\n`, 0o600);
}

export function readServerFile(project: ProjectFolder): ServerAddress | undefined {
  const file = statePath(project, FILE);
  return existsSync(file) ? ServerFile.parse(JSON.parse(readFileSync(file, 'utf8'))) : undefined;
}

export function removeServerFile(project: ProjectFolder): void {
  rmSync(statePath(project, FILE), { force: true });
}
