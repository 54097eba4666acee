import { expect, test } from '@jest/globals';
import { nextRecord } from '../../../../src/machines/node/pod-record.ts';
import { assessRecovery } from '../../../../src/machines/node/recovery.ts';
import { shortID } from '../../../../src/model/pods.ts';
import { at, reloading, runOf, T0 } from '../../cli/support.ts';

const node = reloading('b', 0);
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
    const world = { now: T0, holder: () => undefined, target: () => ({}) };
    const waitsFor = (replacement) =>
      assessRecovery(runOf({}), node, factsOf([...others, replacement], [], record), world).workloads;
    expect(waitsFor(pod('new', 'd', false, 20))).toMatchObject([{ wanted: 4 }]);
    expect(waitsFor(pod('new', 'd', true, 20))).toEqual([]);
  },
);
