import { constants } from 'node:os';

/** Settles with the shell's exit code for the first Ctrl-C or SIGTERM. A second of its kind ends the process at once. */
export function interrupted(): Promise<number> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
      const code = 128 + constants.signals[signal];
      let isSecond = false;
      process.on(signal, () => {
        if (isSecond) process.exit(code);
        isSecond = true;
        resolve(code);
      });
    }
  });
}

/** Ends the process once its output is out, since a step that was cut off may still hold a timer or a child. */
export function exitWhenFlushed(): void {
  process.stdout.write('', () => process.exit());
}
