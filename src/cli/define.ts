import { type Command, Option } from 'commander';

/** Adds a command that takes `--json` and whose help ends with an example. */
export function command(parent: Command, usage: string, description: string, example: string): Command {
  const added = parent.command(usage).description(description).option('--json', 'print one JSON document');
  return withExample(added, example);
}

export function withExample(described: Command, example: string): Command {
  return described.addHelpText('after', `\nExample:\n  firebreak ${example}`);
}

/** Loads a command's code only when it runs, so that `--help` stays quick. */
export function lazily<Args extends unknown[]>(
  load: () => Promise<(...args: Args) => void | Promise<void>>,
): (...args: Args) => Promise<void> {
  return async (...args) => (await load())(...args);
}

export function purposeOption(doing = 'reading', usually = 'debugging'): Option {
  return new Option('--purpose <purpose>', `why you are ${doing}, for the audit log`)
    .choices(['incident', 'debugging', 'evaluation', 'audit'])
    .default(usually);
}

/** Lets a flag be given more than once. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}
