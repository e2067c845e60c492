import { randomUUID } from 'node:crypto';
import { access, constants, open, realpath, rename, rm, stat } from 'node:fs/promises';
import { unwritable } from '../../config/files.ts';

/** Replaces a file's text and keeps its mode and owner. A reader sees the old or the new, never half of each. */
export async function replaceFile(path: string, text: string): Promise<void> {
  let draft: string | undefined;
  try {
    const file = await realpath(path);
    const { mode, uid, gid } = await stat(file);
    draft = `${file}.${randomUUID()}.draft`;
    const handle = await open(draft, 'wx', 0o600);
    try {
      await handle.writeFile(text);
      await handle.chown(uid, gid);
      await handle.chmod(mode);
      await handle.sync();
    } finally {
      await handle.close();
    }
    await rename(draft, file);
  } catch (error) {
    if (draft) await rm(draft, { force: true });
    throw unwritable(path, error);
  }
}

export async function checkWritable(folder: string): Promise<void> {
  await access(folder, constants.W_OK).catch((error: unknown) => {
    throw unwritable(folder, error);
  });
}
