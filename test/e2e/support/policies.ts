import { eventually, type Json, pathOf, type Scope } from '../../sandbox/jest.ts';

/** Creates a policy for a scope's nodes. Once it has a status, the controller knows it. */
export async function addPolicy({ api, namespace: name, selector }: Scope, spec: Json) {
  const path = pathOf('nodereloadpolicies', '', name);
  const waitUntilSeen = ({ metadata }: Json) =>
    eventually(async () => (await api.get(path)).status?.observedGeneration === metadata.generation);
  const kind = { apiVersion: 'nodereload.io/v1alpha1', kind: 'NodeReloadPolicy' };
  const manifest = { ...kind, metadata: { name }, spec: { selector, ...spec } };
  await waitUntilSeen(await api.create(pathOf('nodereloadpolicies'), manifest));
  return {
    patch: async (changes: Json) => waitUntilSeen(await api.patch(path, { spec: changes })),
    delete: () => api.delete(path),
  };
}
