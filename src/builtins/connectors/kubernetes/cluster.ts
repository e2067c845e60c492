import { dirname, resolve } from 'node:path';
import type * as Sdk from '@kubernetes/client-node';
import { parse } from 'yaml';
import { z } from 'zod';
import { readTextFile, shownPath, unreadable } from '../../../config/files.ts';
import { errorCode, InputError, isExplained } from '../../../errors.ts';
import { sha256 } from '../../../digest.ts';
import { optionalClient } from '../clients.ts';
import { statusError, THROTTLED, TIMEOUT_MS } from '../../../plugin/http.ts';
import type { Declaration } from '../../../plugin/kinds.ts';
import { Deferral, withBackOff } from '../../../plugin/retries.ts';
import type { ClusterSettings } from './settings.ts';

const RESTARTED_FOR = 'firebreak/restarted-for';
const CONFLICT = 409;
const MAX_CONFLICTS = 8;

const Users = z.object({
  users: z.array(
    z.object({ name: z.string(), user: z.object({ tokenFile: z.string().optional() }).nullish() }),
  ),
});

export interface Objects {
  ConfigMap: Sdk.V1ConfigMap;
  Secret: Sdk.V1Secret;
  Deployment: Sdk.V1Deployment;
}
export type ObjectKind = keyof Objects;

/** A JSON merge patch, in which `null` removes a key. */
export interface Patch {
  metadata?: object;
  data?: object;
  spec?: object;
}

interface Apis {
  core: Sdk.CoreV1Api;
  apps: Sdk.AppsV1Api;
  authorization: Sdk.AuthorizationV1Api;
}
type ObjectRef = { namespace: string; name: string };

const RESOURCES: {
  [K in ObjectKind]: {
    group: string;
    get(apis: Apis, place: ObjectRef): Promise<Objects[K]>;
    patch(apis: Apis, request: ObjectRef & { body: Patch }): Promise<unknown>;
  };
} = {
  ConfigMap: {
    group: '',
    get: ({ core }, place) => core.readNamespacedConfigMap(place),
    patch: ({ core }, request) => core.patchNamespacedConfigMap(request),
  },
  Secret: {
    group: '',
    get: ({ core }, place) => core.readNamespacedSecret(place),
    patch: ({ core }, request) => core.patchNamespacedSecret(request),
  },
  Deployment: {
    group: 'apps',
    get: ({ apps }, place) => apps.readNamespacedDeployment(place),
    patch: ({ apps }, request) => apps.patchNamespacedDeployment(request),
  },
};

/** One namespace of one cluster. The kubeconfig is read for each call, so a renewed token is picked up. */
export class Cluster {
  readonly #config: ClusterSettings;
  readonly #declaration: Declaration;

  constructor(config: ClusterSettings, declaration: Declaration) {
    this.#config = config;
    this.#declaration = declaration;
  }

  get<K extends ObjectKind>(kind: K, name: string): Promise<Objects[K]> {
    return this.#using(`the ${kind} ${name}`, (apis, namespace) =>
      RESOURCES[kind].get(apis, { namespace, name }),
    );
  }

  /** Patches an object only as `change` saw it, and starts over if it changed meanwhile. */
  change<K extends ObjectKind>(
    kind: K,
    name: string,
    change: (object: Objects[K]) => Patch | undefined,
  ): Promise<void> {
    return this.#using(`the ${kind} ${name}`, async (apis, namespace, statusOf) => {
      for (let tries = 1; ; tries++) {
        const object = await RESOURCES[kind].get(apis, { namespace, name });
        const patch = change(object);
        if (!patch) return;
        const metadata = { ...patch.metadata, resourceVersion: object.metadata?.resourceVersion };
        try {
          await RESOURCES[kind].patch(apis, { namespace, name, body: { ...patch, metadata } });
          return;
        } catch (error) {
          if (statusOf(error) !== CONFLICT || tries === MAX_CONFLICTS) throw error;
        }
      }
    });
  }

  async pods({ matchLabels = {}, matchExpressions = [] }: Sdk.V1LabelSelector = {}): Promise<Sdk.V1Pod[]> {
    const labelSelector = [
      ...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`),
      ...matchExpressions.map(({ key, operator, values }) =>
        values?.length
          ? `${key} ${operator.toLowerCase()} (${values.join(',')})`
          : `${operator === 'Exists' ? '' : '!'}${key}`,
      ),
    ].join(',');
    return (
      await this.#using('pods', ({ core }, namespace) => core.listNamespacedPod({ namespace, labelSelector }))
    ).items;
  }

  /** Rolls each Deployment's pods once for this revision of an object, however often it is asked. */
  async restart(deployments: readonly string[], kind: ObjectKind, name: string): Promise<void> {
    if (deployments.length === 0) return;
    const revision = (await this.get(kind, name)).metadata?.resourceVersion;
    // A mark for each object, so that one restart's retry does not undo another's mark.
    const annotations = { [`${RESTARTED_FOR}-${sha256(`${kind}/${name}`).slice(0, 8)}`]: revision };
    for (const deployment of deployments) {
      await this.change('Deployment', deployment, () => ({
        spec: { template: { metadata: { annotations } } },
      }));
    }
  }

  /** Throws unless each object exists and could be patched. An access review stores nothing. */
  async checkMayChange(kind: ObjectKind, ...names: string[]): Promise<void> {
    for (const name of names) {
      const object = await this.get(kind, name);
      if ('immutable' in object && object.immutable) {
        throw new InputError(
          `${this.#declaration.name} cannot change the ${kind} ${name}, which is immutable. Make it anew.`,
        );
      }
      const { status } = await this.#using('access reviews', ({ authorization }, namespace) => {
        const resource = `${kind.toLowerCase()}s`;
        const resourceAttributes = { namespace, name, resource, group: RESOURCES[kind].group, verb: 'patch' };
        return authorization.createSelfSubjectAccessReview({ body: { spec: { resourceAttributes } } });
      });
      if (!status?.allowed)
        throw new InputError(
          `${this.#declaration.name} may not patch the ${kind} ${name}. Add that to its Role.`,
        );
    }
  }

  async #using<T>(
    what: string,
    use: (apis: Apis, namespace: string, statusOf: (error: unknown) => number | undefined) => Promise<T>,
  ): Promise<T> {
    const who = this.#declaration.name;
    const { namespace } = this.#config;
    const sdk = await optionalClient(who, '@kubernetes/client-node@1', import('@kubernetes/client-node'));
    const statusOf = (error: unknown): number | undefined =>
      error instanceof sdk.ApiException ? error.code : undefined;
    try {
      const route = `${who} ${namespace} ${what}`;
      return await withBackOff({ who, route, patienceMs: TIMEOUT_MS }, () =>
        use(this.#apis(sdk), namespace, statusOf).catch((error: unknown) => {
          if (error instanceof sdk.ApiException && THROTTLED.includes(error.code))
            return new Deferral(error.code, error.headers['retry-after']);
          throw error;
        }),
      );
    } catch (error) {
      if (isExplained(error)) throw error;
      const status = statusOf(error);
      if (status === 404)
        throw new InputError(`${who} cannot find ${what} in ${namespace}. Check the names.`);
      if (status === 403)
        throw new InputError(`${who} may not do this to ${what} in ${namespace}. Check its Role.`);
      if (status === 422)
        throw new InputError(`${who} cannot change ${what} in ${namespace}. It may be immutable.`);
      throw statusError(who, status);
    }
  }

  #apis(sdk: typeof Sdk): Apis {
    const { kubeconfig, context } = this.#config;
    const file = resolve(this.#declaration.root, kubeconfig);
    const kube = new sdk.KubeConfig();
    try {
      kube.loadFromFile(file);
    } catch (error) {
      // The parser's message quotes the file, which holds credentials.
      throw errorCode(error)
        ? unreadable(file, error)
        : new InputError(`${shownPath(file)}: this is not a valid kubeconfig.`);
    }
    if (context) kube.setCurrentContext(context);
    const server = kube.getCurrentCluster()?.server;
    if (!server)
      throw new InputError(
        `${shownPath(file)}: there is no such context. Set \`context\` of ${this.#declaration.name} to one that it has.`,
      );

    // The client knows only `token-file`, which is not how kubectl spells it.
    const user = kube.getCurrentUser();
    if (user && !user.token) Object.assign(user, { token: tokenFromFile(file, user.name) });

    const configuration = sdk.createConfiguration({
      baseServer: new sdk.ServerConfiguration(server, {}),
      authMethods: { default: kube },
      promiseMiddleware: [
        {
          async pre(request) {
            request.setSignal(AbortSignal.timeout(TIMEOUT_MS));
            if (request.getHttpMethod() === sdk.HttpMethod.PATCH)
              request.setHeaderParam('Content-Type', sdk.PatchStrategy.MergePatch);
            return request;
          },
          post: async (response) => response,
        },
      ],
    });
    return {
      core: new sdk.CoreV1Api(configuration),
      apps: new sdk.AppsV1Api(configuration),
      authorization: new sdk.AuthorizationV1Api(configuration),
    };
  }
}

function tokenFromFile(kubeconfig: string, userName: string): string | undefined {
  const { data } = Users.safeParse(parse(readTextFile(kubeconfig), { logLevel: 'silent' }));
  const tokenFile = data?.users.find(({ name }) => name === userName)?.user?.tokenFile;
  return tokenFile && readTextFile(resolve(dirname(kubeconfig), tokenFile)).trim();
}
