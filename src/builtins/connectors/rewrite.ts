import { createReadStream, fstatSync, ftruncateSync } from 'node:fs';
import {
  appendFile,
  type FileHandle,
  link,
  mkdir,
  open,
  rename,
  rm,
  stat,
  utimes,
  writeFile,
} from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { errorCode, NoAnswerError } from '../../errors.ts';
import { sha256 } from '../../digest.ts';
import { type Chunks, unwrap } from './content/bytes.ts';
import { type RowFilter, stretchesOf, withoutRows } from './content/line-files.ts';
import { reading } from './content/search.ts';

/** A folder beside a file that is being rewritten. It holds the draft, and is the lock against other purges. */
export const WORK_FOLDER = /^\.firebreak-[\da-f]{12}$/;
const HEARTBEAT_MS = 1000;
const ABANDONED_AFTER_MS = 30_000;
/** A file that has not changed for this long is taken to have no writer at work. */
const QUIET_MS = 250;
const POLL_MS = 25;

/**
 * Takes the matching rows out of a file that a program may have open. The file keeps its inode, and with it its mode,
 * owner, links and writers: a logger whose file was replaced would go on writing to one that nobody can read.
 */
export async function removeRows(file: string, filter: RowFilter): Promise<void> {
  const work = join(dirname(file), `.firebreak-${sha256(basename(file)).slice(0, 12)}`);
  await holding(work, async () => {
    const before = await stat(file);
    await setTimeout(Math.min(QUIET_MS, Math.max(0, before.mtimeMs + QUIET_MS - Date.now())));
    const isUntouched = async (): Promise<boolean> => {
      const { ino, size, mtimeMs } = await stat(file);
      return ino === before.ino && size === before.size && mtimeMs === before.mtimeMs;
    };
    if (!(await isUntouched())) return blankRows(file, filter);

    await using(join(work, 'draft'), 'wx+', async (draft) => {
      await reading(createReadStream(file), (chunks) => writeFile(draft, withoutRows(chunks, filter)));
      // Only root may give a file away. The draft stands in for a moment, so it can do without.
      await draft.chown(before.uid, before.gid).catch(() => {});
      await draft.chmod(before.mode);
      await draft.utimes(before.atimeMs / 1000, before.mtimeMs / 1000);
      await draft.sync();
      await ((await isUntouched()) ? swap(file, work, draft, before.size) : blankRows(file, filter));
    });
  });
}

/** Runs `use` while this process alone has the folder, and removes it afterwards with whatever a dead one left. */
export async function holding(work: string, use: () => Promise<void>): Promise<void> {
  for (;;) {
    try {
      await mkdir(work, { mode: 0o700 });
      break;
    } catch (error) {
      if (errorCode(error) !== 'EEXIST') throw error;
    }
    const beatAt = (await stat(work).catch(() => undefined))?.mtimeMs ?? Date.now();
    if (Date.now() - beatAt > ABANDONED_AFTER_MS) await rm(work, { recursive: true, force: true });
    else await setTimeout(POLL_MS);
  }
  const heartbeat = setInterval(
    () => void utimes(work, new Date(), new Date()).catch(() => {}),
    HEARTBEAT_MS,
  );
  try {
    await use();
  } finally {
    clearInterval(heartbeat);
    await rm(work, { recursive: true, force: true });
  }
}

/**
 * The draft takes the file's name while the original is made like it, and then gives the name back. So the name
 * always leads to a whole file, even after a crash. What either gains meanwhile is carried over.
 */
async function swap(file: string, work: string, draft: FileHandle, originalSize: number): Promise<void> {
  const [draftPath, aside] = [join(work, 'draft'), join(work, 'original')];
  const { ino, size, atimeMs, mtimeMs } = await draft.stat();
  const original = await link(file, aside)
    .then(() => open(aside, 'r+'))
    .catch(() => undefined);
  await rename(draftPath, file);
  // It is read-only, or its file system has no hard links, so the draft keeps the name.
  if (!original) return;

  try {
    let end = await copy(draft, 0, original, 0, size);
    // Nothing may come between the last look at the size and the cut.
    for (let seen = originalSize; ;) {
      const now = fstatSync(original.fd).size;
      if (now <= seen) break;
      end = await copy(original, seen, original, end, now);
      seen = now;
    }
    ftruncateSync(original.fd, end);
    if (end === size) await original.utimes(atimeMs / 1000, mtimeMs / 1000).catch(() => {});
    await original.sync();
  } finally {
    await original.close();
  }
  // If the draft has been rotated away meanwhile, the name is another file's.
  if ((await stat(file)).ino !== ino) return;
  await rename(aside, file);
  // A program that opened the draft has a moment to finish its write.
  await setTimeout(POLL_MS);
  const gained = await buffer(bytesOf(draft, size, Infinity));
  if (gained.length > 0) await appendFile(file, gained);
}

/** A file cannot be shortened under a busy writer without loss, so each matching row is overwritten with line ends. */
async function blankRows(file: string, filter: RowFilter): Promise<void> {
  await using(file, 'r+', async (handle) => {
    const { chunks, isWrapped } = await unwrap(bytesOf(handle, 0, (await handle.stat()).size));
    if (isWrapped)
      throw new NoAnswerError(
        'A compressed or UTF-16 file is still being written. Its rows go once it rests.',
      );
    let at = 0;
    for await (const { bytes, isMatch } of stretchesOf(chunks, filter)) {
      if (isMatch) await handle.write(Buffer.alloc(bytes.length, '\n'), 0, bytes.length, at);
      at += bytes.length;
    }
    await handle.sync();
  });
}

/** Copies the bytes from `start` up to `end`, and says where they end in `target`. */
async function copy(
  source: FileHandle,
  start: number,
  target: FileHandle,
  at: number,
  end: number,
): Promise<number> {
  for await (const chunk of bytesOf(source, start, end)) {
    for (let done = 0; done < chunk.length;)
      done += (await target.write(chunk, done, chunk.length - done, at + done)).bytesWritten;
    at += chunk.length;
  }
  return at;
}

async function* bytesOf(handle: FileHandle, start: number, end: number): Chunks {
  for (let at = start; at < end;) {
    const { buffer: read, bytesRead } = await handle.read({
      buffer: Buffer.alloc(Math.min(2 ** 16, end - at)),
      position: at,
    });
    if (bytesRead === 0) return;
    yield read.subarray(0, bytesRead);
    at += bytesRead;
  }
}

async function using(path: string, flags: string, use: (handle: FileHandle) => Promise<void>): Promise<void> {
  const handle = await open(path, flags, 0o600);
  try {
    await use(handle);
  } finally {
    await handle.close();
  }
}
