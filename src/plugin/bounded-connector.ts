import { z } from 'zod';
import { callNow, callWithin } from './calls.ts';
import type { Connector } from './connector.ts';
import type { Checkable, Declaration, Kind, Kinds } from './kinds.ts';
import { EVERY_PART, termsFor } from './selector.ts';

const TIMEOUT_MS = 60_000;
/** Whoever halts an agent waits for its switches. */
const SWITCH_TIMEOUT_MS = 10_000;

const Nothing = z.unknown().transform(() => {});
const Texts = z.array(z.string());
const Credential = z.string().min(1);
const Time = z.number().optional();
const Count = z.int().min(0);
const SwitchReading = z.object({
  holders: Texts,
  state: z.enum(['off', 'signalled', 'stopping', 'stopped']),
  detail: z.string(),
});
const Survey = z.object({
  matches: z.array(z.object({ name: z.string(), records: Count, isWhole: z.boolean() })),
  unsearched: z.array(z.object({ name: z.string(), cause: z.string() })),
});

interface Calls {
  name: string;
  call: <T>(method: string, result: z.ZodType<T>, work: () => unknown) => Promise<T>;
  read: <T>(key: string, result: z.ZodType<T>, value: unknown) => T;
}

const checkable = (own: Checkable, { call }: Calls): Checkable => ({
  checkAccess: () => call('checkAccess', Texts.optional(), () => own.checkAccess?.()),
});

const BOUND: { [Job in Kind]: (own: Kinds[Job], calls: Calls) => Kinds[Job] } = {
  switch: (own, calls) => ({
    ...checkable(own, calls),
    effect: calls.read('effect', z.string(), own.effect),
    hold: (holder) => calls.call('hold', Nothing, () => own.hold(holder)),
    release: (holder) => calls.call('release', Nothing, () => own.release(holder)),
    read: () => calls.call('read', SwitchReading, () => own.read()),
    deployment: own.deployment && {
      name: calls.read('deployment.name', z.string(), own.deployment.name),
      runningPods: () => calls.call('runningPods', Texts, () => own.deployment?.runningPods()),
    },
  }),
  issuer: (own, calls) => ({
    ...checkable(own, calls),
    mint: (requestId) => calls.call('mint', Credential, () => own.mint(requestId)),
    revoke: (credential) => calls.call('revoke', Nothing, () => own.revoke(credential)),
    probe: (credential) =>
      calls.call('probe', z.object({ works: z.boolean(), scopes: Texts }), () => own.probe(credential)),
  }),
  secret: (own, calls) => ({
    ...checkable(own, calls),
    read: () => calls.call('read', Credential, () => own.read()),
    write: (credential) => calls.call('write', Nothing, () => own.write(credential)),
    restartReaders: () => calls.call('restartReaders', Nothing, () => own.restartReaders?.()),
  }),
  prompts: (own, calls) => ({
    ...checkable(own, calls),
    live: (prompt) => calls.call('live', z.string(), () => own.live(prompt)),
    versions: (prompt) => calls.call('versions', Texts, () => own.versions(prompt)),
    changedAt: (prompt) => calls.call('changedAt', Time, () => own.changedAt?.(prompt)),
    makeLive: (prompt, version) => calls.call('makeLive', Nothing, () => own.makeLive(prompt, version)),
  }),
  data(own, calls) {
    const selectsBy = calls.read('selectsBy', z.array(z.enum(EVERY_PART)).min(1), own.selectsBy);
    return {
      ...checkable(own, calls),
      selectsBy,
      ingestionDelayMs: calls.read('ingestionDelayMs', Count.optional(), own.ingestionDelayMs),
      outOfReach: calls.read('outOfReach', Texts.optional(), own.outOfReach),
      count: (selector) => calls.call('count', Count, () => own.count(selector)),
      survey: own.survey && ((selector) => calls.call('survey', Survey, () => own.survey?.(selector))),
      async remove(selector) {
        // It throws for a selector that a careless store would take to mean everything.
        termsFor(calls.name, selectsBy, selector);
        await calls.call('remove', Nothing, () => own.remove(selector));
      },
      lockedUntil: (selector) => calls.call('lockedUntil', Time, () => own.lockedUntil?.(selector)),
    };
  },
  expiring: (own, { read }) => ({ keptForMs: read('keptForMs', Count, own.keptForMs) }),
  notifier: (own, { call }) => ({ send: (notice) => call('send', Nothing, () => own.send(notice)) }),
};

/** A plug-in's connector, with each call bounded in time, its result checked, and its errors made safe. */
export function boundedConnector(connector: Connector): Connector {
  const job = <Job extends Kind>(
    kind: Job,
  ): ((settings: unknown, declaration: Declaration) => Kinds[Job]) | undefined =>
    connector[kind] &&
    ((settings, declaration) => {
      const { name } = declaration;
      const place = (part: string): string => `${part} of the connector ${name}`;
      const timeoutMs = kind === 'switch' ? SWITCH_TIMEOUT_MS : TIMEOUT_MS;
      const Opened = z.custom<Kinds[Job]>(
        (value) => value instanceof Object && !(value instanceof Promise),
        'must be an object, and not a promise of one',
      );
      return BOUND[kind](
        callNow(place(kind), Opened, () => connector[kind]?.(settings, declaration)),
        {
          name,
          call: (method, result, work) => callWithin(place(method), timeoutMs, result, work),
          read: (key, result, value) => callNow(place(key), result, () => value),
        },
      );
    });
  return {
    type: connector.type,
    settings: connector.settings,
    check: (settings, declaration, flags) =>
      callNow(`check of the connector ${declaration.name}`, Texts.default([]), () =>
        connector.check?.(settings, declaration, flags),
      ),
    switch: job('switch'),
    issuer: job('issuer'),
    secret: job('secret'),
    prompts: job('prompts'),
    data: job('data'),
    expiring: job('expiring'),
    notifier: job('notifier'),
  };
}
