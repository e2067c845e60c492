// Preloaded into a server, this sets its wall clock ahead by the milliseconds in a file. Monotonic time runs on.
import { readFileSync } from 'node:fs';

const RealDate = Date;
const now = () => RealDate.now() + Number(readFileSync(process.env.CLOCK_FILE, 'utf8'));

globalThis.Date = new Proxy(RealDate, {
  construct: (target, args, subclass) =>
    Reflect.construct(target, args.length > 0 ? args : [now()], subclass),
  get: (target, key) => (key === 'now' ? now : target[key]),
});
