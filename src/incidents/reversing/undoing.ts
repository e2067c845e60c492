// A tool's `reverse`, filled in for one write. It is carried out by the `http` or the `command` action.
import type { Reverse } from '../../config/tools.ts';
import { mapText, scalarText, valueAt } from '../../data.ts';
import { canonical } from '../../digest.ts';
import { InputError } from '../../errors.ts';
import { declared } from '../../names.ts';
import type { Action, ApplyContext, IncidentFacts, StepContext } from '../../plugin/action.ts';
import { REFERENCE } from '../../policy/keyring.ts';
import type { Observation } from '../../proof.ts';
import { ERASED } from '../../store/mentions.ts';
import { spanKey } from '../../store/writes.ts';
import { fill, referencesIn } from '../../template.ts';
import { effectId, type KnownWrite } from '../effect.ts';
import type { Services } from '../services.ts';

type Uses = Pick<Services, 'project' | 'plugins' | 'keyring'>;

export interface Undoing {
  /** Equal for two writes whose reversals, or whose proofs, the service could not tell apart. */
  request: string;
  check: string | undefined;
  /** An InputError means that it failed. After any other error, nobody knows. */
  apply(attempt: Pick<ApplyContext, 'signal' | 'recordProcess'>): Promise<void>;
  verify(): Promise<Observation>;
}

export function reverseOf({ project }: Pick<Services, 'project'>, tool: string): Reverse | undefined {
  return declared(project.config.tools, tool)?.reverse;
}

export function actionFor({ plugins }: Pick<Services, 'plugins'>, reverse: Reverse): Action {
  return plugins.action('run' in reverse ? 'command' : 'http');
}

/** What its action has against a tool's `reverse`, such as a value that would choose the host. */
export function complaintsAbout(uses: Pick<Services, 'project' | 'plugins'>, tool: string): string[] {
  const reverse = reverseOf(uses, tool);
  const context = { root: uses.project.root, connectors: (): string[] => [] };
  const complaints = (reverse && actionFor(uses, reverse).check?.(reverse, context)) ?? [];
  return complaints.map(([key, complaint]) => `tools.${tool}.reverse.${key} ${complaint}.`);
}

/** @throws InputError if the tool has no `reverse`, or the write lacks a value that it needs. */
export function undoingOf(uses: Uses, incident: IncidentFacts, { event, target }: KnownWrite): Undoing {
  const reverse = reverseOf(uses, event.name);
  if (!reverse) throw new InputError(`${event.name} has no \`reverse\` in firebreak.yaml.`);
  const id = effectId(spanKey(event));
  const ids: Record<string, string> = { 'effect.id': id, 'incident.id': incident.id };
  function valueOf(name: string): unknown {
    const stored = declared(ids, name) ?? valueAt(event, name);
    const value = typeof stored === 'string' && REFERENCE.test(stored) ? uses.keyring.reveal(stored) : stored;
    if (value === ERASED) throw new InputError(`Its ${name} has been purged.`);
    if (!scalarText(value)) throw new InputError(`Its ${name} is not known, or its key is gone.`);
    return value;
  }
  const args = mapText(reverse, (text, path) => filled(text, path, valueOf));
  const action = actionFor(uses, reverse);
  const context = (signal = new AbortController().signal): StepContext => ({
    args,
    incident,
    stepId: `reverse-${id}`,
    requestId: `reverse.${target}`,
    timeoutMs: reverse.timeout,
    signal,
    root: uses.project.root,
    connect: (kind, name) => uses.plugins.connect(kind, name),
  });
  return {
    request: canonical(['url', 'headers', 'body', 'form', 'run'].map((key) => valueAt(args, key) ?? null)),
    check: reverse.verify && canonical(valueAt(args, 'verify')),
    apply: ({ signal, recordProcess }) => action.apply({ ...context(signal), recordProcess }, null),
    verify: () => action.verify(context(), null),
  };
}

function filled(text: string, path: PropertyKey[], valueOf: (name: string) => unknown): unknown {
  const [key] = path;
  // Where a secret or a program lies is never an agent's to choose.
  if (key === 'cwd' || (key === 'headers' && path.length > 2)) return text;
  const [name] = referencesIn(text);
  if (key === 'body' && name !== undefined && text === `$(${name})`) return valueOf(name);
  const isAddress = key === 'url' || (key === 'verify' && path[1] === 'url' && path.length === 2);
  return fill(text, (one) => {
    const value = String(valueOf(one));
    // No escape keeps these in an address, so the request would go to another route.
    if (isAddress && /^\.\.?$/.test(value))
      throw new InputError(`Its ${one} cannot be a part of an address.`);
    return isAddress ? encodeURIComponent(value) : value;
  });
}
