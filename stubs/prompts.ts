import { scalarText, valueAt } from '../src/data.ts';
import { json, type Stub } from './stub.ts';

export interface Prompts extends Stub {
  /** Adds a version, and moves the label to it. */
  publish(text: string): void;
}

const PROMPTS = '/api/public/v2/prompts';
const NOT_FOUND = json({ message: 'Prompt not found' }, 404);

/** One prompt behind the routes of Langfuse's prompt API. Versions count from 1, and the last starts out live. */
export function prompts(name: string, texts: readonly string[], label = 'production'): Prompts {
  const versions = [...texts];
  const labels = new Map([[label, versions.length]]);
  const updateTimes = new Map(versions.map((_, at) => [at + 1, Date.now()]));

  /** As in Langfuse, the version that loses a label is updated too. */
  function move(moved: string, version: number): void {
    for (const touched of [labels.get(moved) ?? version, version]) updateTimes.set(touched, Date.now());
    labels.set(moved, version);
  }

  function promptAt(asked: unknown, version: number | undefined): object | undefined {
    const prompt = asked === name && version !== undefined ? versions[version - 1] : undefined;
    const carried = [...labels].filter(([, labelled]) => labelled === version).map(([one]) => one);
    if (version === undefined || prompt === undefined) return undefined;
    const updatedAt = new Date(updateTimes.get(version) ?? 0).toISOString();
    return { name, version, type: 'text', prompt, labels: carried, updatedAt };
  }

  return {
    publish: (text) => move(label, versions.push(text)),
    routes: {
      [`GET ${PROMPTS}`]: {
        respond({ query }) {
          const listing = { name, versions: versions.map((_, at) => at + 1), labels: [...labels.keys()] };
          return json({ data: (query.name ?? name) === name ? [listing] : [] });
        },
      },
      [`GET ${PROMPTS}/:name`]: {
        respond({ params, query }) {
          const version = query.version
            ? Number(query.version)
            : labels.get(scalarText(query.label) ?? 'production');
          const prompt = promptAt(params.name, version);
          return prompt ? json(prompt) : NOT_FOUND;
        },
      },
      [`PATCH ${PROMPTS}/:name/versions/:version`]: {
        respond({ params, body }) {
          const version = Number(params.version);
          if (!promptAt(params.name, version)) return NOT_FOUND;
          for (const moved of [valueAt(body, 'newLabels')].flat()) move(String(moved), version);
          return json(promptAt(params.name, version));
        },
      },
    },
  };
}
