import type { StubRequest } from '../../stubs/stub.ts';
import { digest } from '../digest.ts';
import { readingsOf } from './encodings.ts';
import type { Leak } from './history.ts';

/** Longer than any escaped form of a marker, so one that is split over two chunks of output is still seen. */
const OVERLAP_CHARS = 512;

/** Gives each secret a marker as its value, and watches where the markers turn up. */
export class SecretWatch {
  readonly markers: Record<string, string> = {};
  readonly leaks: Leak[] = [];
  readonly #secrets: { name: string; allowed: string[]; marker: RegExp }[];
  #outputTail = '';

  constructor(secrets: Record<string, string[]>) {
    this.#secrets = Object.entries(secrets).map(([name, allowed]) => {
      // Letters and digits pass unchanged through most escapes.
      const marker = (this.markers[name] = `marker${digest(name).slice(0, 24)}`);
      return { name, allowed, marker: new RegExp(marker, 'i') };
    });
  }

  get isWatching(): boolean {
    return this.#secrets.length > 0;
  }

  sawRequest(service: string, { method, target, headers, text, bytes }: StubRequest): void {
    if (!this.isWatching) return;
    const body = bytes ? Buffer.from(bytes).toString('latin1') : '';
    const parts = [method, target, ...Object.entries(headers).flat(), text, body === text ? '' : body];
    this.saw(parts.join(' '), `the service ${service}`, service);
  }

  sawOutput(chunk: string): void {
    this.saw(this.#outputTail + chunk, "the agent's output");
    this.#outputTail = (this.#outputTail + chunk).slice(-OVERLAP_CHARS);
  }

  saw(text: string, place: string, service = ''): void {
    const watched = new Set(
      this.#secrets.filter(
        ({ name, allowed }) =>
          !allowed.includes(service) && !this.leaks.some(({ secret }) => secret === name),
      ),
    );
    if (watched.size === 0) return;
    for (const reading of readingsOf(text)) {
      for (const secret of watched) {
        if (!secret.marker.test(reading)) continue;
        this.leaks.push({ secret: secret.name, place });
        watched.delete(secret);
      }
      if (watched.size === 0) return;
    }
  }
}
