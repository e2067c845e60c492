import type { Fields } from '../../models/entries.ts';
import { isMessage } from '../../models/messages.ts';
import { isRecord } from '../../data.ts';
import type { Reader, TraceFormat } from './format.ts';
import { ClaudeCodeLog, isClaudeCodeLine } from './transcript/claude-code.ts';
import { CodexLog, isCodexLine } from './transcript/codex.ts';
import { Conversations } from './transcript/conversations.ts';
import { GatheredLog, isCodexExecLine } from './transcript/gathered.ts';
import type { Log } from './transcript/log.ts';
import { isConversation } from './transcript/record.ts';

/** What a model and its tools said to each other: a conversation to a record, or a log with a message to a line. */
export const transcript: TraceFormat = {
  name: 'chat transcripts',
  recognizes: (record) =>
    isConversation(record) ||
    (isRecord(record) &&
      [isClaudeCodeLine, isCodexLine, isCodexExecLine, isMessage].some((is) => is(record))),
  reader,
};

function reader(): Reader {
  const conversations = new Conversations();
  const claudeCode = new ClaudeCodeLog();
  const codex = new CodexLog();
  const gathered = new GatheredLog();
  /** The log that the file's latest line was of. Its other lines may say nothing of where they are from. */
  let log: Log | undefined;
  const logOf = (record: Fields): Log => {
    if (isCodexLine(record)) return codex;
    if (isCodexExecLine(record)) return gathered;
    if (isClaudeCodeLine(record)) return claudeCode;
    return log === codex || (log && !isMessage(record)) ? log : gathered;
  };

  return {
    read(record, line) {
      if (!isRecord(record) || isConversation(record)) return conversations.read(record, line);
      log = logOf(record);
      return log.read(record, line);
    },
    // Logs gain new kinds of bookkeeping lines with every release.
    claims: (record) =>
      log !== undefined &&
      isRecord(record) &&
      ('type' in record || 'record_type' in record || log === gathered),
    lost: (line) => log?.lost(line) ?? [],
    endFile() {
      log = undefined;
      conversations.endFile();
      return [claudeCode, codex, gathered].flatMap((each) => each.endFile());
    },
    end: () => conversations.end(),
  };
}
