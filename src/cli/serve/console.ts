import { requireServer } from '../api.ts';
import { type JsonFlag, print } from '../output.ts';

export function describeLink(link: string): string {
  return `Sign in to the console (works once, for 30 minutes): ${link}`;
}

export async function printLink(flags: JsonFlag): Promise<void> {
  const answer = await requireServer()('POST session/links');
  print(flags, answer, () => describeLink(answer.link));
}
