import { suggestPolicy } from '../../traces/suggest/suggest.ts';
import { type JsonFlag, print } from '../output.ts';
import { reportBadLines } from './bad-lines.ts';

export async function suggest(files: string[], flags: JsonFlag): Promise<void> {
  const { draft, bad } = await suggestPolicy(files);
  reportBadLines(bad.listed, bad.count);
  print(flags, draft.toJS(), () => draft.toString({ lineWidth: 110, singleQuote: true }).trimEnd());
}
