import type { Figure } from './figure.ts';

// `measure.js NAME` runs one benchmark and sends its figures to the process that forked it.
process.once('disconnect', () => process.exit(1)).channel?.unref();
const benchmark: { measure(): Promise<Figure[]> } = await import(`./${process.argv[2]}.bench.js`);
process.send?.(await benchmark.measure());
