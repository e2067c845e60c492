import { syncBuiltinESMExports } from 'node:module';

/** Changes to this process that are undone together. */
export class Patches {
  readonly #undos: (() => void)[] = [];

  set(target: object, key: string, value: unknown): void {
    this.define(target, key, { value, writable: true });
  }

  define(target: object, key: string, descriptor: PropertyDescriptor): void {
    const before = Object.getOwnPropertyDescriptor(target, key);
    Object.defineProperty(target, key, {
      ...descriptor,
      configurable: true,
      enumerable: before?.enumerable ?? false,
    });
    this.onUndo(() =>
      before ? Object.defineProperty(target, key, before) : Reflect.deleteProperty(target, key),
    );
  }

  /** Replaces a method with one that is handed a way to call the original. */
  wrap<Target extends object>(
    target: Target,
    key: string,
    around: (args: unknown[], original: () => unknown, self: Target) => unknown,
  ): void {
    const method: unknown = Reflect.get(target, key);
    if (typeof method !== 'function') return;
    this.set(target, key, function (this: Target, ...args: unknown[]) {
      return around(args, () => Reflect.apply(method, this, args), this);
    });
  }

  onUndo(undo: () => unknown): void {
    this.#undos.push(undo);
  }

  /** Shows the changes to code that has `import { setTimeout } from 'node:timers'`. */
  publish(): void {
    syncBuiltinESMExports();
  }

  undo(): void {
    for (const undo of this.#undos.splice(0).toReversed()) undo();
    this.publish();
  }
}
