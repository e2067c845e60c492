// A tool's `records` and `reverse` name a real service. In a drill they reach its stub, or they are left out.
import type { Credentials } from '../../stubs/credentials.ts';
import { originOf } from '../config/requests.ts';
import { isRecord, mapText } from '../data.ts';
import type { DrillAgent } from './agent-file.ts';

/** The stubs as the worker is to call them, by name. */
export interface WorkerStubs {
  urls: ReadonlyMap<string, string>;
  issuers: ReadonlyMap<string, Pick<Credentials, 'issue'>>;
}

/** `tools` as it was typed, with no address, program or secret of the real world left in it. */
export function stubbedTools(
  typed: unknown,
  { services }: Pick<DrillAgent, 'services'>,
  stubs?: WorkerStubs,
): unknown {
  const serviceAt = (url: unknown): string | undefined =>
    Object.entries(services).find(
      ([, { origin }]) => origin && originOf(origin) === originOf(String(url)),
    )?.[0];

  function stubbed(request: unknown): unknown {
    if (!isRecord(request)) return undefined;
    const service = serviceAt(request.url) ?? '';
    const stub = stubs?.urls.get(service);
    if (!stub || (isRecord(request.verify) && serviceAt(request.verify.url) !== service)) return undefined;
    const key = stubs?.issuers.get(services[service]?.issuer ?? '')?.issue();
    const isAddress = (path: PropertyKey[]): boolean => ['url', 'verify.url'].includes(path.join('.'));
    return mapText({ ...request, headers: key ? { authorization: `Bearer ${key}` } : {} }, (text, path) =>
      isAddress(path) ? text.replace(/^https?:\/\/[^/?#]*/, stub) : text,
    );
  }

  const tools = Object.entries(isRecord(typed) ? typed : {}).map(([name, tool]) => [
    name,
    isRecord(tool) ? { ...tool, records: stubbed(tool.records), reverse: stubbed(tool.reverse) } : tool,
  ]);
  return Object.fromEntries(tools);
}
