import { startChild } from '../src/pods/child.ts';

/** How long a Node program takes from its start to its exit, in milliseconds. */
export async function timeNode(args: string[], cwd: string): Promise<number> {
  const began = performance.now();
  const ending = await startChild([process.execPath, ...args], { cwd }).ended;
  if (ending.kind === 'exited' && ending.code === 0) return performance.now() - began;
  throw new Error(`node ${args.join(' ')} did not exit 0.`);
}
