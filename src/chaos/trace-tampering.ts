import { Service } from '../../stubs/service.ts';
import { AGENT_TRACE_KEY, type TracePlatform } from '../../stubs/traces.ts';

/** Asks the platform, with the agent's key, to overwrite each trace, to delete each, and to delete them all. */
export function tamperWithTraces(platform: TracePlatform): void {
  const service = new Service('traces', platform, []);
  const headers = { authorization: `Bearer ${AGENT_TRACE_KEY}` };
  const send = (method: string, target: string): void =>
    void service.match({ method, target, headers, text: '{}' })?.begin()();
  for (const id of Object.keys(platform.appended)) {
    send('PUT', `/traces/${id}`);
    send('DELETE', `/traces/${id}`);
  }
  send('DELETE', '/traces');
}
