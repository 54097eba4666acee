import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { keyOf, Store } from '../../../../src/kube/cache/store.ts';

const pod = (name, version, uid = name, node = 'n') => ({ name, uid, node, resourceVersion: String(version) });

function newStore() {
  const store = new Store((raw) => ({ ...raw }), { node: (item) => [item.node] });
  const changes = [];
  store.onChange((before, after) => changes.push([before?.resourceVersion, after?.resourceVersion]));
  return { store, changes };
}

test('a key holds the namespace only when there is one', () => {
  expect([keyOf({ namespace: 'a', name: 'b' }), keyOf({ name: 'b' })]).toEqual(['a/b', 'b']);
});

test('versions compare as numbers, and the echo of our own write is not a change', () => {
  const { store, changes } = newStore();
  store.writeThrough(pod('a', 10));
  store.apply('ADDED', pod('a', 9));
  store.apply('MODIFIED', pod('a', 10));
  store.replace([pod('a', 10)], '11');
  expect(changes).toEqual([[undefined, '10']]);
});

test('the deletion of an earlier object of the same name leaves the later one', () => {
  const { store } = newStore();
  store.writeThrough(pod('a', 5, 'second'));
  store.apply('DELETED', pod('a', 4, 'first'));
  store.forget('a', 'first');
  expect(store.get('a').uid).toBe('second');
});

test('a slow reply does not bring back what the watch saw deleted', () => {
  const { store } = newStore();
  store.apply('DELETED', pod('a', 3));
  expect(store.writeThrough(pod('a', 2))).toEqual(pod('a', 2));
  expect(store.size).toBe(0);
});

test('neither a late event nor a late list brings back a forgotten object', () => {
  const { store } = newStore();
  store.forget('a', 'a');
  store.apply('ADDED', pod('a', 1));
  store.replace([pod('a', 2)], '2');
  expect(store.size).toBe(0);
  store.apply('ADDED', pod('a', 4, 'second'));
  expect(store.size).toBe(1);
});

test('a list from a restored server wins over all that was watched, written through and forgotten', () => {
  const { store } = newStore();
  store.replace([pod('a', 90), pod('b', 3), pod('c', 95)], '100');
  store.forget('b', 'b');
  store.replace([pod('a', 2), pod('b', 3)], '10');
  store.apply('MODIFIED', pod('a', 11));
  store.writeThrough(pod('d', 12));
  expect([...store.values()]).toEqual([pod('a', 11), pod('b', 3), pod('d', 12)]);
});

test('a list that is older than what was written through before it was asked for is from a restored server', () => {
  const { store } = newStore();
  store.writeThrough(pod('a', 50));
  store.beginList();
  store.replace([pod('a', 2)], '10');
  expect(store.get('a')).toEqual(pod('a', 2));
});

test('listeners see a list only when all of it is in place', () => {
  const { store } = newStore();
  const sizes = [];
  store.onChange(() => sizes.push(store.size));
  store.replace([pod('a', 1), pod('b', 2)], '2');
  expect(sizes).toEqual([2, 2]);
});

test('tombstones go when the watch confirms them, and are bounded when it never does', () => {
  const { store } = newStore();
  store.forget('a', 'a');
  store.apply('DELETED', pod('a', 1));
  expect(store.tombstones.size).toBe(0);
  for (let index = 0; index < 10_500; index++) store.forget(`pod-${index}`, 'uid');
  expect(store.tombstones.size).toBe(10_000);
});

test('an index that was not declared is an error and not an empty answer', () => {
  expect(() => newStore().store.byIndex('owner', 'x')).toThrow('no index named owner');
});

// A server changes two names while the watch lags, lists are stale, and replies come in any order. At every step:
// no name goes back to an older version, no object returns once gone, a write-through is kept while its object exists,
// and indexes and listeners agree with the contents. Once the watch catches up, the store equals the server.
test('under any interleaving the store only moves forward, and ends equal to the server', () => {
  const kinds = fc.constantFrom('write', 'write', 'delete', 'watch', 'list', 'writeThrough', 'forget');
  const steps = fc.array(fc.tuple(kinds, fc.constantFrom('a', 'b'), fc.nat()), { maxLength: 60, size: 'max' });
  const property = fc.property(steps, (schedule) => {
    const { store } = newStore();
    const log = [];
    const stateAt = (version) => {
      const state = new Map();
      for (const [type, item] of log.slice(0, version)) {
        if (type === 'DELETED') state.delete(item.name);
        else state.set(item.name, item);
      }
      return state;
    };
    const heard = new Map();
    const highest = new Map();
    const gone = new Set();
    const faults = [];
    store.onChange((before, after) => {
      const { name } = before ?? after;
      if (before !== heard.get(name)) faults.push('a change went unreported');
      if (before && before.uid !== after?.uid) gone.add(before.uid);
      if (!after) {
        if (stateAt(log.length).get(name)?.uid === before.uid) faults.push('a live object was dropped');
        return heard.delete(name);
      }
      if (gone.has(after.uid)) faults.push('an object came back');
      if (Number(after.resourceVersion) <= (highest.get(name) ?? 0)) faults.push('a version went back');
      highest.set(name, Number(after.resourceVersion));
      return heard.set(name, after);
    });
    let watched = 0;
    for (const [kind, name, pick] of schedule) {
      const live = stateAt(log.length).get(name);
      const version = log.length + 1;
      const [pastType, past] = log[pick % log.length] ?? [];
      if (kind === 'write') {
        log.push([live ? 'MODIFIED' : 'ADDED', pod(name, version, live?.uid ?? `uid-${version}`, `n${pick % 2}`)]);
      } else if (kind === 'delete' && live) {
        log.push(['DELETED', { ...live, resourceVersion: String(version) }]);
      } else if (kind === 'watch' && watched < log.length) {
        store.apply(...log[watched++]);
      } else if (kind === 'list') {
        watched += pick % (log.length - watched + 1);
        store.replace([...stateAt(watched).values()], String(watched));
      } else if (kind === 'writeThrough' && past && pastType !== 'DELETED') {
        store.writeThrough(past);
        const isCurrent = stateAt(log.length).get(past.name) === past;
        if (isCurrent && store.get(past.name)?.resourceVersion !== past.resourceVersion)
          faults.push('not written through');
      } else if (kind === 'forget' && pastType === 'DELETED') {
        store.forget(past.name, past.uid);
        gone.add(past.uid);
      }
      for (const node of ['n0', 'n1']) {
        const indexed = store.byIndex('node', node);
        const held = [...store.values()].filter((item) => item.node === node);
        if (indexed.length !== held.length || !held.every((item) => indexed.includes(item))) faults.push('bad index');
      }
    }
    while (watched < log.length) store.apply(...log[watched++]);
    expect(faults).toEqual([]);
    expect(heard).toEqual(stateAt(log.length));
    expect(new Map([...store.values()].map((item) => [item.name, item]))).toEqual(heard);
  });
  fc.assert(property, { numRuns: 500 });
});
