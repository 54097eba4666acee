import { expect, test } from '@jest/globals';
import { HELD_BY_ANNOTATION } from '../../../../src/api/constants.ts';
import { createCaches } from '../../../../src/cluster/caches/caches.ts';
import { Wakeups } from '../../../../src/controllers/nodereload/wakeups.ts';

const HOLDER = 'ops/kernel/uid-1';
const WAITER = { namespace: 'ops', name: 'firmware', uid: 'uid-2' };

/** A Node that one run holds while another waits. `post` gives the runs that a new status of it wakes. */
function watchedNode() {
  const caches = createCaches();
  const woken = new Set();
  new Wakeups(caches, (key) => woken.add(key)).noteWait(WAITER, true);
  let version = 0;
  const post = ({ ready = 'True', bootID = 'boot-1', ...rest } = {}) => {
    const time = new Date(++version * 10_000).toISOString();
    woken.clear();
    caches.nodes.apply('MODIFIED', {
      metadata: {
        name: 'worker-1',
        uid: 'node-uid',
        resourceVersion: String(version),
        annotations: { [HELD_BY_ANNOTATION]: HOLDER },
        managedFields: [{ manager: 'kubelet', time }],
      },
      status: {
        conditions: [{ type: 'Ready', status: ready, lastHeartbeatTime: time }],
        nodeInfo: { bootID },
        ...rest,
      },
    });
    return [...woken];
  };
  post();
  return { post, cached: () => caches.nodes.get('worker-1') };
}

test("a Node's heartbeat wakes no run, and still gives the next write its version", () => {
  const { post, cached } = watchedNode();
  expect(post()).toEqual([]);
  expect(post({ images: [{ names: ['example.invalid/app'] }] })).toEqual([]);
  expect(cached().resourceVersion).toBe('3');
});

test.each([{ ready: 'Unknown' }, { bootID: 'boot-2' }])('a Node that reports %j wakes its runs', (news) => {
  expect(watchedNode().post(news)).toEqual([HOLDER, 'ops/firmware/uid-2']);
});
