import type { Document } from 'yaml';
import { Url } from '../../config/fields.ts';
import { notOneOf, parseOrThrow } from '../../config/problems.ts';
import { loadProject } from '../../config/project.ts';
import { InputError } from '../../errors.ts';
import { Upstream } from '../../gateway/upstream.ts';
import { Name } from '../../names.ts';
import { draftFromMcp, draftFromOpenApi, type DraftNames } from '../../traces/suggest/described.ts';
import { suggestPolicy } from '../../traces/suggest/suggest.ts';
import { type JsonFlag, print } from '../output.ts';
import { reportBadLines } from './bad-lines.ts';

interface SuggestFlags extends JsonFlag {
  openapi?: string;
  mcp?: string | true;
  only?: string[];
  agent: string;
}

export async function suggest(words: string[], flags: SuggestFlags): Promise<void> {
  const draft = await draftOf(words, flags);
  print(flags, draft.toJS(), () => draft.toString({ lineWidth: 110, singleQuote: true }).trimEnd());
}

async function draftOf(
  words: string[],
  { openapi, mcp, only = [], ...flags }: SuggestFlags,
): Promise<Document> {
  const agent = parseOrThrow(Name, flags.agent, '--agent');
  const sources = [openapi !== undefined, mcp !== undefined, words.length > 0 && mcp !== true];
  if (sources.filter(Boolean).length !== 1 || (mcp === true && words.length === 0))
    throw new InputError('Give one source: trace files, --openapi FILE, --mcp URL, or --mcp -- COMMAND.');
  if (only.length > 0 && openapi === undefined)
    throw new InputError('--only narrows the paths of --openapi.');
  if (openapi !== undefined) return draftFromOpenApi(openapi, { agent, name: 'api' }, only);
  if (mcp !== undefined) return fromMcp(mcp, words, { agent, name: 'mcp' });
  const { draft, bad } = await suggestPolicy(words);
  reportBadLines(bad.listed, bad.count);
  return draft;
}

async function fromMcp(server: string | true, command: string[], names: DraftNames): Promise<Document> {
  const { listToolsAt, listToolsOf } = await import('../../gateway/mcp/list-tools.ts');
  if (server === true) return draftFromMcp(await listToolsOf(command), names);
  if (!Name.safeParse(server).success) {
    const url = parseOrThrow(Url, server, '--mcp');
    // A query may hold a key, which has no place in a file.
    const { origin, pathname } = new URL(url);
    return draftFromMcp(await listToolsAt(url, {}), names, origin + pathname);
  }
  const { root, config } = loadProject();
  const known = Object.values(config.agents)
    .flatMap(({ upstreams }) => Object.entries(upstreams))
    .filter(([, { protocol }]) => protocol === 'mcp');
  const [, upstream] = known.find(([name]) => name === server) ?? [];
  if (!upstream)
    throw new InputError(
      `--mcp ${notOneOf(
        'MCP upstream',
        server,
        known.map(([name]) => name),
      )}`,
    );
  return draftFromMcp(
    await listToolsAt(upstream.url, new Upstream(server, upstream, root).held().headers),
    names,
  );
}
