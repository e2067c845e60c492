// The thread that `keepFlushing` starts.
import { fdatasyncSync } from 'node:fs';
import { workerData } from 'node:worker_threads';

const EVERY_MS = 10;

const descriptors: number[] = workerData;
setInterval(() => descriptors.forEach((descriptor) => fdatasyncSync(descriptor)), EVERY_MS);
