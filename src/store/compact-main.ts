// The process that `compact` starts, with the file to rewrite.
import Sqlite from 'better-sqlite3';
import { errorCode } from '../errors.ts';
import { COMPACT_EXITS } from './compact-exits.ts';
import { keepFlushing } from './flush.ts';

const WRITER_WAIT_MS = 10_000;
/** Writes wait for as long as the checkpoint waits for a reader. */
const READER_WAIT_MS = 1000;

try {
  const database = new Sqlite(process.argv[2], { fileMustExist: true, timeout: WRITER_WAIT_MS });
  keepFlushing();
  database.exec(`vacuum; pragma busy_timeout = ${READER_WAIT_MS}`);
  const isBusy = database.pragma('wal_checkpoint(truncate)', { simple: true }) !== 0;
  database.close();
  process.exit(isBusy ? COMPACT_EXITS.inUse : COMPACT_EXITS.done);
} catch (error) {
  const isDisk = /^SQLITE_(FULL|IOERR)/.test(errorCode(error) ?? '');
  process.exit(isDisk ? COMPACT_EXITS.noSpace : COMPACT_EXITS.inUse);
}
