import { describe, expect, test } from '@jest/globals';
import { isDrainUnrecorded, nextRecord } from '../../../../src/machines/node/pod-record.ts';
import { assessRecovery } from '../../../../src/machines/node/recovery.ts';
import { shortID } from '../../../../src/model/pods.ts';
import { at, reloading, runOf, T0 } from '../../cli/support.ts';

const node = reloading('b', 0);
const world = { now: T0, holder: () => undefined, target: () => ({}) };
const workload = { name: 'ReplicaSet shop/web', desired: 4, revision: '1' };
const pod = (uid, nodeName, ready, created = 0) => ({
  uid,
  nodeName,
  ready,
  createdAt: at(created),
  ownerID: 'web',
  owner: 'ReplicaSet/web',
  pdbs: [],
});
const factsOf = (pods, losses, record?) => ({ pods: { pods: [], record, owner: () => ({ workload, pods, losses }) } });

// Of four replicas, one was starting on c when the drain of a evicted another. Then the drain of b begins.
const ours = pod('ours', 'b', true);
const lossOfA = {
  nodeID: 'a',
  id: 'a',
  cordoned: true,
  lost: 1,
  ready: 3,
  readyBefore: 3,
  starting: [shortID('slow')],
};

test.each([undefined, 'd'])(
  "a starting pod and another drain's replacement on %s both leave ours to be waited for",
  (place) => {
    const before = [ours, pod('sound', 'c', true), pod('slow', 'c', false), pod('theirs', place, false, 10)];
    const record = nextRecord(node, factsOf(before, [lossOfA]), { remaining: [ours], staying: [], awaited: [] });

    const others = [pod('sound', 'c', true), pod('slow', 'c', true), pod('theirs', 'd', true, 10)];
    const waitsFor = (replacement) =>
      assessRecovery(runOf({}), node, factsOf([...others, replacement], [], record), world).workloads;
    expect(waitsFor(pod('new', 'd', false, 20))).toMatchObject([{ wanted: 4 }]);
    expect(waitsFor(pod('new', 'd', true, 20))).toEqual([]);
  },
);

describe("another drain's replacement that had no Node", () => {
  const [sound, alsoOurs] = [pod('sound', 'c', true), pod('also', 'b', true)];
  const loss = { ...lossOfA, ready: 4, readyBefore: 4, starting: [] };
  const before = [ours, alsoOurs, sound, pod('theirs', undefined, false, 10)];
  const record = nextRecord(node, factsOf(before, [loss]), { remaining: [ours, alsoOurs], staying: [], awaited: [] });

  // The Nodes of that replacement, and of one of our two. The other finds none.
  test.each([
    ['counts as ours if it takes the room on our Node', 'b', 'd', {}, 0],
    ['counts as ours if it takes the room that our Node gives another', 'd', 'b', {}, 0],
    ['does not count while it still has none', undefined, 'b', {}, 1],
    ['does not count if our Node takes no pod', 'd', 'd', {}, 1],
    ['does not count once the other Node is in service, and may stop waiting', 'd', 'b', { cordoned: false }, 1],
    ['does not count if the other Node will wait for fewer pods', 'b', 'd', { readyBefore: 3 }, 1],
  ])('%s', (_, theirPlace, ourPlace, change, waits) => {
    const pods = [
      sound,
      pod('theirs', theirPlace, theirPlace !== undefined, 10),
      pod('new', ourPlace, true, 20),
      pod('homeless', undefined, false, 20),
    ];
    const { workloads } = assessRecovery(runOf({}), node, factsOf(pods, [{ ...loss, ...change }], record), world);
    expect(workloads).toHaveLength(waits);
  });

  // The Nodes of that replacement, which is not Ready, and of one of our two. The other is Ready on our Node.
  test.each([
    ['is ours to wait for if ours took its room, and it finds none', undefined, 'a', [], 1],
    ['is ours to wait for if ours took its room, and it starts on our Node', 'b', 'a', [], 1],
    ['is ours to wait for while both Nodes are in service', 'b', 'a', [{ ...loss, cordoned: false }], 1],
    ['is ours to wait for if it starts on our Node, whatever the other Node does', 'b', 'b', [loss], 1],
    ['is left to the other Node while that is cordoned', undefined, 'd', [loss], 0],
    ['is not ours if our Node has its pods again', undefined, 'b', [], 0],
  ])('%s', (_, theirPlace, ourPlace, losses, waits) => {
    const pods = [
      sound,
      pod('theirs', theirPlace, false, 10),
      pod('new', ourPlace, true, 20),
      pod('next', 'b', true, 20),
    ];
    expect(assessRecovery(runOf({}), node, factsOf(pods, losses, record), world).workloads).toHaveLength(waits);
  });
});

describe('a pod that a PDB keeps until it is Ready', () => {
  const drainOf = (remaining) => ({ remaining, staying: [], awaited: [] });
  const [starting, cameUp] = [pod('late', 'b', false), pod('late', 'b', true)];

  test.each([
    ['alone on its Node', [], [pod('slow', 'c', false)], [pod('slow', 'c', true)], 2],
    ['beside a Ready one', [ours], [pod('sound', 'c', true)], [pod('sound', 'c', true), pod('new', 'd', true, 20)], 3],
  ])('is counted once, and its replacement is waited for: %s', (_, beside, before, after, wanted) => {
    const first = nextRecord(node, factsOf([...beside, starting, ...before], []), drainOf([...beside, starting]));
    expect(isDrainUnrecorded(drainOf([starting]), first)).toBe(false);
    expect(isDrainUnrecorded(drainOf([cameUp]), first)).toBe(true);

    const record = nextRecord(node, factsOf([cameUp, ...after], [], first), drainOf([cameUp]));
    expect(isDrainUnrecorded(drainOf([cameUp]), record)).toBe(false);
    const waitsFor = (replacement) =>
      assessRecovery(runOf({}), node, factsOf([...after, replacement], [], record), world).workloads;
    expect(waitsFor(pod('next', 'd', false, 30))).toMatchObject([{ wanted }]);
    expect(waitsFor(pod('next', 'd', true, 30))).toEqual([]);
  });
});
