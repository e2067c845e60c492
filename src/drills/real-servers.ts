import { type Forward, forwardTo } from '../chaos/network/forwards.ts';
import { mapText } from '../data.ts';
import { declared } from '../names.ts';
import type { Drill } from './drill-file.ts';

const ON_LOOPBACK = /^\w+:\/\/([^/@]*@)?(localhost|127\.0\.0\.1):\d+/;

/** The test instances that the drill names as `real` and the agent uses, where they are on this machine. */
export function realServersOf({ agent, real }: Drill): Forward[] {
  const used = agent.uses.filter(({ connector }) => real.connectors.includes(connector));
  const texts: string[] = [];
  mapText(
    used.map(({ connector }) => declared(agent.project.config.connectors, connector)),
    (text, path) => void texts.push(path.at(-1) === 'env' ? (process.env[text] ?? '') : text),
  );
  return texts.filter((text) => ON_LOOPBACK.test(text) && URL.canParse(text)).map(forwardTo);
}
