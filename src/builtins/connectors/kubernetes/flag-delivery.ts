import { posix, resolve } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { z } from 'zod';
import { readTextFile, shownPath } from '../../../config/files.ts';
import { parse } from '../../../config/problems.ts';
import { InputError } from '../../../errors.ts';
import type { Declaration } from '../../../plugin/kinds.ts';
import type { FlagSettings } from './settings.ts';

const list = <T extends z.ZodType>(item: T) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
const text = z.string().optional();

const Source = z.object({ name: text, items: list(z.object({ key: z.string(), path: z.string() })) });
const Volume = z.object({
  name: z.string(),
  emptyDir: z.unknown().optional(),
  configMap: Source.optional(),
  projected: z.object({ sources: list(z.object({ configMap: Source.optional() })) }).optional(),
});
const Container = z.object({
  name: z.string(),
  restartPolicy: text,
  env: list(
    z.object({
      valueFrom: z.object({ configMapKeyRef: z.object({ name: text, key: text }).optional() }).optional(),
    }),
  ),
  envFrom: list(z.object({ configMapRef: z.object({ name: text }).optional() })),
  volumeMounts: list(z.object({ name: z.string(), mountPath: z.string(), subPath: text, subPathExpr: text })),
});
type Container = z.infer<typeof Container>;
const Pod = z.object({ containers: list(Container), initContainers: list(Container), volumes: list(Volume) });
const Deployment = z.object({ spec: z.object({ template: z.object({ spec: Pod }) }) });

const Named = z.object({ kind: z.literal('Deployment'), metadata: z.object({ name: z.string() }) });
const Items = z.object({ items: z.array(z.unknown()) });

const MEND = 'Mount the ConfigMap as a whole volume, and read the flag there before each write.';

/** The ways in which this Deployment's pods would miss a change of the flag, or lose it. */
export function flagWarnings(who: string, flag: FlagSettings, deployment: unknown): string[] {
  const parsed = parse(Deployment, deployment, [flag.deployment]);
  if (!parsed.ok)
    throw new InputError(`${who} has a Deployment that is not valid: ${parsed.problems[0]?.message}`);
  const { containers, initContainers, volumes } = parsed.value.spec.template.spec;
  // An init container that always restarts is a sidecar.
  const running = [
    ...containers,
    ...initContainers.filter(({ restartPolicy }) => restartPolicy === 'Always'),
  ];
  const volumeOf = (mount: { name: string }) => volumes.find(({ name }) => name === mount.name);
  const isEmptyDir = (mount: { name: string }): boolean => volumeOf(mount)?.emptyDir !== undefined;

  /** How a container has the flag as a file: in a whole volume, through a subPath, or not at all. */
  const mountsOf = ({ volumeMounts }: Container): ('whole' | 'subPath')[] =>
    volumeMounts.flatMap((mount) =>
      pathsIn(volumeOf(mount), flag).flatMap((path) => {
        if (!mount.subPath && !mount.subPathExpr) return 'whole';
        return !mount.subPath || isUnder(mount.subPath, path) ? 'subPath' : [];
      }),
    );
  const isMounted = running.some((container) => mountsOf(container).includes('whole'));

  const hazards = running.flatMap((container) => [
    ...(isInEnvironment(container, flag)
      ? [`an environment variable of the container ${container.name}, which is set only when it starts`]
      : []),
    ...(mountsOf(container).includes('subPath')
      ? [`a subPath mount of the container ${container.name}, which is never refreshed`]
      : []),
  ]);
  const isReadFromEmptyDir = running.some(({ volumeMounts }) => {
    const covering = volumeMounts.filter(({ mountPath }) => flag.file && isUnder(mountPath, flag.file));
    return covering
      .toSorted((a, b) => b.mountPath.length - a.mountPath.length)
      .slice(0, 1)
      .some(isEmptyDir);
  });
  const isCopiedAtStart = initContainers.some(
    (init) =>
      (mountsOf(init).length > 0 || isInEnvironment(init, flag)) && init.volumeMounts.some(isEmptyDir),
  );
  if (isReadFromEmptyDir || (isCopiedAtStart && !isMounted)) {
    hazards.push('an emptyDir, which a halt does not reach and which dies with its pod');
  }

  if (hazards.length > 0)
    return hazards.map((hazard) => `The halt flag of ${who} would live in ${hazard}. ${MEND}`);
  return isMounted ? [] : [`No container of ${flag.deployment} mounts the halt flag of ${who}. ${MEND}`];
}

/** The same for the Deployment as the flag's `manifest` declares it. */
export function manifestWarnings(
  flag: FlagSettings,
  manifest: string,
  { name, root }: Declaration,
): string[] {
  const file = resolve(root, manifest);
  const documents = parseAllDocuments(readTextFile(file), { merge: true });
  const line = documents.flatMap(({ errors }) => errors)[0]?.linePos?.[0].line;
  if (line)
    throw new InputError(
      `${shownPath(file)}:${line}: this is not valid YAML. Name a rendered manifest, not a template.`,
    );
  const deployment = documents
    .map((document): unknown => document.toJS())
    .flatMap((object) => Items.safeParse(object).data?.items ?? [object])
    .find((object) => Named.safeParse(object).data?.metadata.name === flag.deployment);
  if (deployment) return flagWarnings(name, flag, deployment);
  throw new InputError(
    `${shownPath(file)}: there is no Deployment ${flag.deployment}. Check \`manifest\` of ${name}.`,
  );
}

/** Where in a volume the flag appears. */
function pathsIn(volume: z.infer<typeof Volume> | undefined, { configMap, key }: FlagSettings): string[] {
  return [volume, ...(volume?.projected?.sources ?? [])].flatMap((holder) => {
    if (holder?.configMap?.name !== configMap) return [];
    const { items } = holder.configMap;
    return items.length === 0 ? [key] : items.filter((item) => item.key === key).map(({ path }) => path);
  });
}

function isInEnvironment({ env, envFrom }: Container, { configMap, key }: FlagSettings): boolean {
  return (
    envFrom.some(({ configMapRef }) => configMapRef?.name === configMap) ||
    env.some(
      ({ valueFrom }) =>
        valueFrom?.configMapKeyRef?.name === configMap && valueFrom.configMapKeyRef.key === key,
    )
  );
}

function isUnder(folder: string, path: string): boolean {
  return posix.relative(folder, path).split('/')[0] !== '..';
}
