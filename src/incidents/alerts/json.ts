import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { scalarText } from '../../data.ts';
import type { AlertSource } from './alert.ts';

const MAX_PATH_CHARACTERS = 256;

/**
 * Any sender's JSON. Each value is a label, named by its path, such as `monitor.tags.0`. Nothing says when two
 * bodies are one episode, and to take a new one for an old one would leave an agent running. So each is new.
 */
export const json: AlertSource = {
  Body: z.record(z.string(), z.unknown()).transform((body) => [
    {
      episode: randomUUID(),
      labels: Object.fromEntries(leavesOf(body, '')),
      annotations: {},
      isPayload: true,
    },
  ]),
};

function leavesOf(data: object, prefix: string): [path: string, value: string][] {
  return Object.entries(data).flatMap(([key, value]: [string, unknown]): [string, string][] => {
    if (prefix.length + key.length > MAX_PATH_CHARACTERS) return [];
    if (typeof value === 'object' && value !== null) return leavesOf(value, `${prefix}${key}.`);
    const text = scalarText(value);
    return text === undefined ? [] : [[prefix + key, text]];
  });
}
