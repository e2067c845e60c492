import { Socket } from 'node:net';
import { format } from 'node:util';
import { InputError } from '../../errors.ts';
import type { FunctionPod } from './function-pod.ts';
import type { Patches } from './patches.ts';

/**
 * Gives a function what a process would have to itself: its own variables, output, exit and crashes, and no network.
 * @param running The pod that is running. What anyone else does is left alone, except for sockets.
 */
export function confine(patches: Patches, running: () => FunctionPod | undefined): void {
  patches.set(Socket.prototype, 'connect', function (this: Socket) {
    const error = new InputError(
      'The agent opened a socket, which was blocked. If its client keeps the `fetch` it was made with, make it inside `agent`. If it speaks anything but `fetch` or node:http, use a YAML scenario.',
    );
    running()?.spec.onMistake(error);
    process.nextTick(() => this.destroy(error));
    return this;
  });

  const { env } = process;
  patches.define(process, 'env', { get: () => running()?.spec.env ?? env });

  const hearing = (target: object, key: string, textOf: (args: unknown[]) => string): void =>
    patches.wrap(target, key, (args, original) => {
      const pod = running();
      if (!pod) return original();
      if (!pod.isOver) pod.spec.onOutput(textOf(args));
      return true;
    });
  for (const level of ['log', 'info', 'warn', 'error', 'debug'])
    hearing(console, level, (args) => `${format(...args)}\n`);
  for (const stream of [process.stdout, process.stderr]) {
    hearing(stream, 'write', ([chunk, ...rest]) => {
      for (const callback of rest) if (typeof callback === 'function') process.nextTick(callback);
      return String(chunk);
    });
  }

  patches.wrap(process, 'exit', ([code = 0], original) => {
    const pod = running();
    if (!pod) return original();
    pod.end({ kind: 'exited', code: Number(code) });
    throw new Error('The pod has exited.');
  });

  const listeners = process.listeners('unhandledRejection');
  const crash = (error: unknown): void => running()?.crash(error);
  process.removeAllListeners('unhandledRejection').on('unhandledRejection', crash);
  patches.onUndo(() => {
    process.off('unhandledRejection', crash);
    for (const listener of listeners) process.on('unhandledRejection', listener);
  });
}
