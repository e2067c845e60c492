import { json } from '../../stubs/stub.ts';
import { kubeconfigOf } from './kubernetes-objects.ts';
import { secret, serveStub } from './project.ts';

/** The corner of the Kubernetes API that the connectors use, shaped like a namespace on the real server. */
export async function stubNamespace(contents: object[]) {
  const objects = new Map();
  let revision = 0;
  const keyOf = ({ kind, metadata }) => `${kind.toLowerCase()}s/${metadata.name}`;
  const read = (object) => objects.get(keyOf(object));
  function patch(object, change) {
    const after = merged(read(object), change);
    if (JSON.stringify(after) !== JSON.stringify(read(object)))
      after.metadata = { ...after.metadata, resourceVersion: String(++revision) };
    objects.set(keyOf(object), after);
    return after;
  }
  for (const object of contents) patch(object, object);

  const podsOf = ({ spec }) =>
    Array.from({ length: spec?.replicas ?? 0 }, () => ({ status: { phase: 'Running' } }));
  const onObject = (respond) => ({
    respond({ params, body }) {
      const object = objects.get(`${params.resource}/${params.name}`);
      return object ? respond(object, body) : json({}, 404);
    },
  });
  const one = '/*api/namespaces/agents/:resource/:name';
  const { url, requests, hangUp } = await serveStub({
    routes: {
      [`GET ${one}`]: onObject((object) => json(object)),
      [`PATCH ${one}`]: onObject((object, body) =>
        body.metadata.resourceVersion === object.metadata.resourceVersion
          ? json(patch(object, body))
          : json({}, 409),
      ),
      'GET /api/v1/namespaces/agents/pods': {
        respond: ({ query }) =>
          json({ items: podsOf(objects.get(query.labelSelector.replace('app=', 'deployments/'))) }),
      },
      'POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews': {
        respond: () => json({ status: { allowed: true } }, 201),
      },
    },
  });
  const kubeconfig = secret(
    kubeconfigOf({ server: url, 'insecure-skip-tls-verify': true }, { token: 'stub' }),
  ).file;
  return {
    cluster: { kubeconfig, namespace: 'agents' },
    requests,
    hangUp,
    read: async (object) => read(object),
    patch: async (object, change) => patch(object, change),
    pods: async () => [...objects.values()].flatMap(podsOf),
  };
}

/** RFC 7386. */
function merged(target, patch) {
  if (typeof patch !== 'object' || Array.isArray(patch)) return patch;
  const result = { ...target };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else result[key] = merged(result[key], value);
  }
  return result;
}
