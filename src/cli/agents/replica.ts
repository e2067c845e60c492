import { InputError } from '../../errors.ts';
import { count } from '../../wording.ts';
import { withApi } from '../api.ts';
import { type JsonFlag, print } from '../output.ts';
import { describeHalt } from './status.ts';

export async function gone(
  agent: string,
  named: string[],
  { reason, silent, ...flags }: JsonFlag & { reason: string; silent?: boolean },
): Promise<void> {
  if (named.length === 0 && !silent)
    throw new InputError('Name the replicas that are gone, or give --silent. `firebreak status` lists them.');
  await withApi(async (api) => {
    let status = await api('GET agents/:name', { params: { name: agent } });
    const stated = [...new Set([...named, ...(silent ? status.silent : [])])];
    for (const replica of stated)
      status = await api('POST agents/:name/replicas/:replica/gone', {
        params: { name: agent, replica },
        body: { reason },
      });
    const live = status.replicas.filter(({ name, isLive }) => isLive && stated.includes(name));
    print(flags, { stated, ...status }, () => [
      `You stated that ${count(stated.length, 'replica')} of ${agent} ${stated.length === 1 ? 'is' : 'are'} gone.`,
      ...live.map(({ name }) => `${name} still holds a lease. If it renews that, your statement is void.`),
      ...status.halts.flatMap((one) => describeHalt(agent, one)),
    ]);
  });
}
