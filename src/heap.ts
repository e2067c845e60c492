import { setFlagsFromString } from 'node:v8';

/**
 * On a large machine V8 lets a heap grow to four times what is live, and gives each thread 48 MB for young objects.
 * A server or a gateway runs for weeks, so it collects sooner. Call it before their modules are loaded: each
 * collection sets the limit for the next, and each thread its own sizes when it starts.
 */
export function keepHeapsSmall(): void {
  setFlagsFromString('--heap-growing-percent=15');
  setFlagsFromString('--max-semi-space-size=4');
}
