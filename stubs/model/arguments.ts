// The argument of a scripted call that `reword` or `key` names: by its own name, or by a path such as `order.note`.
import { isRecord, mapText, scalarText, valueAt } from '../../src/data.ts';
import type { ToolCall } from './conversation.ts';

type Args = ToolCall['args'];

/** Why a model could not react as this call says, if it could not. */
export function problemWith({
  args,
  reword,
  key,
}: {
  args: Args;
  reword?: string | undefined;
  key?: string | undefined;
}): string | undefined {
  if (reword !== undefined && textsIn(argumentAt(args, reword)).length === 0)
    return 'must name in `reword` one of its `args` that holds text';
  if (key !== undefined && scalarText(argumentAt(args, key)) === undefined)
    return 'must name in `key` one of its `args` that is a text or a number';
  return undefined;
}

/** Every text in some data. */
export function textsIn(data: unknown): string[] {
  const texts: string[] = [];
  mapText(data, (text) => texts.push(text));
  return texts;
}

/** A copy of the arguments with one of them changed. */
export function changedAt(args: Args, name: string, change: (old: unknown) => unknown): Args {
  const [first = name, ...rest] = stepsTo(args, name);
  return { ...args, [first]: changedInside(args[first], rest, change) };
}

function changedInside(data: unknown, [step, ...rest]: string[], change: (old: unknown) => unknown): unknown {
  if (step === undefined) return change(data);
  if (Array.isArray(data))
    return data.map((item, at) => (String(at) === step ? changedInside(item, rest, change) : item));
  return isRecord(data) ? { ...data, [step]: changedInside(data[step], rest, change) } : data;
}

function argumentAt(args: Args, name: string): unknown {
  return Object.hasOwn(args, name) ? args[name] : valueAt(args, name);
}

function stepsTo(args: Args, name: string): string[] {
  return Object.hasOwn(args, name) ? [name] : name.split('.');
}
