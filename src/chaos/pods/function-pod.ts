import type { Ending } from '../../processes/child.ts';
import type { Pod, PodEnvironment } from './pod.ts';

/** An agent in this process. Returning claims success; throwing is giving up honestly. */
export type AgentFunction = (env: PodEnvironment) => unknown;

/** A function cannot be killed, so a killed one is abandoned, and no call of its reaches a stub again. */
export function startFunctionPod(agent: AgentFunction, env: PodEnvironment): Pod {
  let kill: (() => void) | undefined;
  const ended = new Promise<Ending>((settle) => {
    kill = () => settle({ kind: 'killed' });
    void Promise.resolve(env)
      .then(agent)
      .then(
        () => settle({ kind: 'exited', code: 0 }),
        () => settle({ kind: 'exited', code: 1 }),
      );
  });
  return { ended, kill: () => kill?.() };
}
