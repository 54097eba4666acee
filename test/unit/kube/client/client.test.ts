import { expect, test } from '@jest/globals';
import { missingPermissions } from '../../../../src/kube/client/access.ts';
import { isPermissionDenied, KubeError } from '../../../../src/kube/client/errors.ts';
import { JOBS, NODES, pathOf, PODS } from '../../../../src/kube/client/resources.ts';
import { messageOf } from '../../../../src/util/errors.ts';
import { clientFor, json, serve } from '../support.ts';

test('a path names the group, namespace, object and subresource, escaped', () => {
  expect(pathOf(NODES, {})).toBe('/api/v1/nodes');
  expect(pathOf(JOBS, { namespace: 'a', name: 'b?c#%', subresource: 'status' })).toBe(
    '/apis/batch/v1/namespaces/a/jobs/b%3Fc%23%25/status',
  );
});

test.each(['', '.', '..', 'a/status', '\ud800'])('%j addresses nothing', (text) => {
  expect(() => pathOf(PODS, { namespace: 'a', name: text })).toThrow('is not a valid Pod name');
  expect(() => pathOf(PODS, { namespace: text, name: 'a' })).toThrow('is not a valid namespace');
});

test('a delete with no name never reaches the collection', async () => {
  const { url, requests } = await serve((_, response) => json(response, 200, {}));
  await expect(clientFor(url).delete(PODS, { namespace: 'a' })).rejects.toMatchObject({ code: 400 });
  expect(requests).toEqual([]);
});

test('a missing object is undefined to get and delete, and an error to a patch', async () => {
  const { url } = await serve((_, response) => json(response, 404, { message: 'not found' }));
  const client = clientFor(url);
  expect(await client.get(NODES, { name: 'a' })).toBeUndefined();
  expect(await client.delete(NODES, { name: 'a' })).toBeUndefined();
  await expect(client.mergePatch(NODES, { name: 'a' }, {})).rejects.toMatchObject({ code: 404 });
});

test('a list follows its pages, through an empty one', async () => {
  const pages = { first: [[1, 2], 'a+b'], 'a+b': [null, 'c'], c: [[3], ''] };
  const { url, requests } = await serve(({ query }, response) => {
    const [items, next] = pages[query.continue ?? 'first'];
    json(response, 200, { items, metadata: { continue: next } });
  });
  expect(await clientFor(url).list(PODS, { labelSelector: 'a in (b)', limit: 2 })).toEqual([1, 2, 3]);
  expect(requests[2].query).toEqual({ labelSelector: 'a in (b)', limit: '2', continue: 'c' });
});

test('each write has its method, path, content type and manager', async () => {
  const { url, requests } = await serve((_, response) => json(response, 200, {}));
  const client = clientFor(url);
  const address = { namespace: 'n', name: 'p' };
  await client.create(PODS, address, {}, { dryRun: true });
  await client.create(PODS, { ...address, subresource: 'eviction' }, {});
  await client.update(PODS, address, {});
  await client.mergePatch(PODS, address, {});
  await client.jsonPatch(PODS, address, []);
  await client.delete(PODS, address, { uid: 'u' });
  const [pods, manager] = ['/api/v1/namespaces/n/pods', { fieldManager: 'nodereload' }];
  expect(requests.map(({ method, path, headers, query }) => [method, path, headers['content-type'], query])).toEqual([
    ['POST', pods, 'application/json', { ...manager, dryRun: 'All' }],
    ['POST', `${pods}/p/eviction`, 'application/json', manager],
    ['PUT', `${pods}/p`, 'application/json', manager],
    ['PATCH', `${pods}/p`, 'application/merge-patch+json', manager],
    ['PATCH', `${pods}/p`, 'application/json-patch+json', manager],
    ['DELETE', `${pods}/p`, 'application/json', {}],
  ]);
  expect(requests[5].body).toMatchObject({ propagationPolicy: 'Background', preconditions: { uid: 'u' } });
});

test('only the permissions that the server denies are missing', async () => {
  const { url } = await serve(({ body }, response) =>
    json(response, 201, { status: { allowed: !body.spec.resourceAttributes.subresource } }),
  );
  const evict = { verb: 'create', group: '', resource: 'pods', subresource: 'eviction' };
  expect(await missingPermissions(clientFor(url), [{ verb: 'get', group: '', resource: 'pods' }, evict])).toEqual([
    evict,
  ]);
});

test.each([
  [401, 'Unauthorized', true],
  [403, 'nodes is forbidden: User "u" cannot list resource "nodes" in API group "" at the cluster scope', true],
  [403, 'pods "p" is forbidden: violates PodSecurity "restricted:latest"', false],
  [403, 'admission webhook "w" denied the request: cannot exceed resource quota', false],
])('%d %s is a lack of permission: %s', (code, message, denied) => {
  expect(isPermissionDenied(new KubeError(code, message))).toBe(denied);
});

test('anything thrown has a message', () => {
  const thrown = [new Error('a'), 'b', undefined, new AggregateError([new Error('c'), new Error('d')])];
  expect(thrown.map(messageOf)).toEqual(['a', 'b', 'undefined', 'c; d']);
});

test('a page of too many bytes is asked for again with fewer objects, and one object may be of any size', async () => {
  const stored = Array.from({ length: 40 }, (_, index) => ({ index, text: 'x'.repeat(index % 20 < 2 ? 5000 : 1) }));
  const server = await serve(({ query }, response) => {
    const [from, to] = [Number(query.continue ?? 0), Number(query.continue ?? 0) + Number(query.limit)];
    json(response, 200, { items: stored.slice(from, to), metadata: { continue: to < stored.length ? `${to}` : '' } });
  });
  const pages = [];
  for await (const { items } of clientFor(server.url).pages(PODS, { limit: 25, pageBytes: 2000 })) pages.push(items);
  expect(pages.flat()).toEqual(stored);
  expect(pages.filter((items) => JSON.stringify(items).length > 2000).map(({ length }) => length)).toEqual([
    1, 1, 1, 1,
  ]);
  expect(pages.length).toBeLessThan(20);
});
