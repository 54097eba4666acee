import { describe, expect, test } from '@jest/globals';
import { Accounts, readCredentials } from '../../../src/actions/mechanisms/instaclustr-account.ts';
import { InstaclustrReload } from '../../../src/actions/mechanisms/instaclustr-api.ts';
import { fencedHttp } from '../../../src/controllers/manager/http-client.ts';
import { KubeError } from '../../../src/kube/client/errors.ts';
import { operationCompleted } from '../../../src/machines/proofs/operation-completed.ts';
import { InstaclustrApi } from '../../../src/services/instaclustr.ts';
import { sleep } from '../../../src/util/clock.ts';
import { FakeClock } from '../kube/support.ts';

const HOUR_MS = 3_600_000;
const LATENCY_MS = 20;
const RUN = { uid: 'uid', namespace: 'ops', name: 'run', spec: {} };
const client = { get: async () => ({ data: { username: btoa('someone'), apiKey: btoa('the-key') } }) };
const json = (body) => ({ status: 202, body: JSON.stringify(body) });

/** The action on a virtual clock. `answer` gets each request's method, and the time since the start. */
function setUp(answer, requestsPerSecond = 10) {
  const clock = new FakeClock();
  const start = clock.now();
  const requests = [];
  const http = async ({ method }) => {
    const at = clock.now() - start;
    requests.push({ method, at });
    await sleep(clock, LATENCY_MS);
    return answer(method, at);
  };
  const api = new InstaclustrApi(
    { url: new URL('http://127.0.0.1'), requestsPerSecond },
    fencedHttp(http, clock, () => undefined),
  );
  const action = new InstaclustrReload(api, new Accounts({ client, clock }), clock);
  const judge = (run, node) => operationCompleted(node, { evidence: action.evidence(run, node) }, clock.now());
  const time = new Date(start).toISOString();
  const triggered = (step, baseline, nodeID = 'node') => ({
    nodeID,
    step,
    baseline,
    attempt: 1,
    startedAt: time,
    triggeredAt: time,
  });

  /** Polls whenever the action asks for it, and gives the time at which the reload is seen to be done. */
  async function follow(node, run = RUN) {
    for (;;) {
      const { progress, pollAt } = judge(run, node);
      if (progress.state === 'done') return clock.now() - start;
      await sleep(clock, Math.max(0, pollAt - clock.now()));
      await action.poll(run, node);
    }
  }
  async function outcomeOf(work) {
    const [[outcome]] = await Promise.all([Promise.allSettled([work]), clock.advance(2 * HOUR_MS)]);
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  }
  const posts = () => requests.filter(({ method }) => method === 'POST');
  return { action, judge, requests, posts, triggered, follow, outcomeOf };
}

const endingAt = (endMs) => (_method, at) =>
  json({ operationId: 'ours', status: at < endMs ? 'RUNNING' : 'COMPLETED' });

describe('polling', () => {
  test('sees the end within a quarter of the time elapsed and 15 s, whenever after half a second it comes', async () => {
    const { requests, triggered, follow, outcomeOf } = setUp(endingAt(HOUR_MS));
    await outcomeOf(follow(triggered('Reloading', { operation: 'ours' })));
    // At worst an operation ends just after one look, and is seen when the next is answered.
    const gaps = requests.slice(1).map(({ at }, index) => ({ endsAt: requests[index].at, seenAt: at + LATENCY_MS }));
    const late = gaps.filter(({ endsAt, seenAt }) => seenAt - endsAt > Math.min(Math.max(endsAt, 500) / 4, 15_000));
    expect(gaps.at(-1).seenAt).toBeGreaterThan(HOUR_MS);
    expect(late).toEqual([]);
  });

  test('slows down, to under five requests a minute', async () => {
    const { requests, triggered, follow, outcomeOf } = setUp(endingAt(HOUR_MS));
    await outcomeOf(follow(triggered('Reloading', { operation: 'ours' })));
    expect(requests.length).toBeLessThan(5 * 60);
  });

  test.each([0.5, 3, 10])('keeps to %s requests a second over all nodes of all runs', async (rate) => {
    const { requests, triggered, follow, outcomeOf } = setUp(endingAt(20_000), rate);
    const work = Array.from({ length: 40 }, (_, index) =>
      follow(triggered('Reloading', { operation: 'ours' }, `node-${index}`), { ...RUN, uid: `run-${index % 4}` }),
    );
    await outcomeOf(Promise.all(work));
    const gaps = requests.slice(1).map(({ at }, index) => at - requests[index].at);
    expect(Math.min(...gaps)).toBeGreaterThanOrEqual(1000 / rate);
    expect(Math.min(...gaps)).toBeLessThan(1100 / rate);
  });

  test('knows its operation by the time of creation, if the reply to the POST had no ID', async () => {
    const timeCreated = '2027-01-15T08:00:00Z';
    const { action, judge, triggered, follow, outcomeOf } = setUp((method) =>
      json(method === 'POST' ? { timeCreated } : { operationId: 'ours', timeCreated, status: 'COMPLETED' }),
    );
    const node = triggered('Triggering', { previous: '' });
    await outcomeOf(action.trigger(RUN, node, { first: true }).then(() => follow(node)));
    expect(judge(RUN, node).operation).toMatchObject({ operationId: 'ours', status: 'COMPLETED' });
  });
});

describe('after a POST of unknown outcome', () => {
  const OLD = json({ operationId: 'old', status: 'COMPLETED' });
  const NEW = json({ operationId: 'new', status: 'RUNNING' });

  async function triggerAgain(answer) {
    const { action, triggered, posts, outcomeOf } = setUp(answer);
    const result = await outcomeOf(
      action.trigger(RUN, triggered('Triggering', { previous: 'old' }), { first: false }),
    ).catch((error) => error.problem);
    return { result, posts: posts() };
  }

  test('an operation that shows within five seconds is adopted', async () => {
    expect(await triggerAgain((_, at) => (at < 5000 ? OLD : NEW))).toEqual({ result: undefined, posts: [] });
  });

  test('the POST is sent again only after five seconds without one', async () => {
    const { posts } = await triggerAgain((method) => (method === 'POST' ? NEW : OLD));
    expect(posts).toHaveLength(1);
    expect(posts[0].at).toBeGreaterThanOrEqual(5000);
  });

  test('errors on the way do not start the five seconds over', async () => {
    const { posts } = await triggerAgain((method, at) => (at < 3000 ? { status: 503 } : method === 'POST' ? NEW : OLD));
    expect(posts).toHaveLength(1);
  });

  test.each([
    ['fail', { status: 503 }],
    ['are empty', { status: 200, body: '' }],
    ['find nothing', { status: 404 }],
  ])('no POST is sent while the looks %s', async (_, reply) => {
    expect(await triggerAgain(() => reply)).toMatchObject({ result: { class: 'API' }, posts: [] });
  });

  const dueIn = (ms, node) => ({ ...node, deadline: new Date(Date.parse(node.triggeredAt) + ms).toISOString() });

  test('an empty look after the deadline does not show that it came to nothing', async () => {
    const { action, judge, triggered, outcomeOf } = setUp(() => ({ status: 404 }));
    const node = dueIn(-60_000, triggered('Triggering', { previous: 'old' }));
    await outcomeOf(Promise.allSettled([action.poll(RUN, node)]));
    expect(judge(RUN, node).progress).toEqual({ state: 'unknown' });
  });

  test('nor does a look that came before a POST which was late', async () => {
    const { action, judge, triggered, posts, outcomeOf } = setUp((method) =>
      method === 'POST' ? { status: 502 } : OLD,
    );
    const node = dueIn(1, triggered('Triggering', { previous: 'old' }));
    await outcomeOf(Promise.allSettled([action.trigger(RUN, node, { first: false })]));
    expect(posts()).toHaveLength(1);
    expect(judge(RUN, node).progress).toEqual({ state: 'unknown' });

    await outcomeOf(action.poll(RUN, node));
    expect(judge(RUN, node).progress).toEqual({ state: 'absent' });
  });
});

describe('credentials', () => {
  test.each([
    ['someone:the-key', '[redacted]:[redacted]'],
    [`Basic ${btoa('someone:the-key')}`, 'Basic [redacted]'],
    ['{"defaultUserPassword": "a \\" b", "id": 1}', '{"defaultUserPassword": [redacted], "id": 1}'],
    ['Cluster(defaultUserPassword=hunter2 id=1)', 'Cluster(defaultUserPassword=[redacted] id=1)'],
    ['password authentication failed', 'password authentication failed'],
  ])('%s is reported as %s', async (text, safe) => {
    expect((await readCredentials(client, RUN)).redact(text)).toBe(safe);
  });

  test("without the right to read Secrets, the error names the chart's value", async () => {
    const denied = new KubeError(403, 'User "nodereload" cannot get resource "secrets" in API group ""');
    await expect(readCredentials({ get: () => Promise.reject(denied) }, RUN)).rejects.toMatchObject({
      problem: { class: 'User', message: expect.stringContaining('instaclustr.enabled') },
    });
  });
});
