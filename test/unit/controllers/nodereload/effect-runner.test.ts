import { expect, test } from '@jest/globals';
import { Watchdog } from '../../../../src/controllers/manager/watchdog.ts';
import { EffectRunner } from '../../../../src/controllers/nodereload/effect-runner.ts';
import { KubeError } from '../../../../src/kube/client/errors.ts';
import { FakeClock, settle } from '../../kube/support.ts';

const active = (nodeID, step = 'Triggering') => ({ nodeID, step, attempt: 1, startedAt: '2030-01-01T00:00:00Z' });
const trigger = (node) => ({ type: 'Trigger', node });
const [a, b] = [active('a'), active('b')];

/** Each effect stays running until the test ends its call. */
function newRunner() {
  const clock = new FakeClock();
  const watchdog = new Watchdog(clock, 1000);
  const calls = [];
  const options = { clock, random: () => 1, onSettled: () => undefined, onProblem: () => undefined };
  const runner = new EffectRunner({ ...options, supervise: watchdog.supervise });
  const perform = ({ node }) => new Promise((resolve, reject) => calls.push({ id: node.nodeID, resolve, reject }));
  const reconcile = async (nodes) => {
    runner.beginReconcile();
    const retryAt = runner.start(nodes.map(trigger), nodes, perform);
    await settle();
    return retryAt && retryAt - clock.now();
  };
  const fail = (error) => {
    calls.at(-1).reject(error);
    return settle();
  };
  return { clock, watchdog, runner, calls, perform, reconcile, fail };
}

test('a node runs one effect at a time, and holds up no other node', async () => {
  const { calls, reconcile } = newRunner();
  await reconcile([a]);
  await reconcile([a, b]);
  expect(calls.map(({ id }) => id)).toEqual(['a', 'b']);
});

test('an effect that ends while a reconcile stores its status is not repeated by that reconcile', async () => {
  const { runner, calls, perform, reconcile } = newRunner();
  await reconcile([a]);
  runner.beginReconcile();
  calls[0].resolve();
  await settle();
  runner.start([trigger(a)], [a], perform);
  await settle();
  expect(calls).toHaveLength(1);
});

test('a failed effect backs off, doubling up to a cap, and success clears its problem', async () => {
  const { clock, runner, calls, reconcile, fail } = newRunner();
  const waits = [];
  await reconcile([a]);
  for (let tries = 1; tries <= 10; tries++) {
    await fail(new KubeError(500, 'down'));
    waits.push(await reconcile([a]));
    expect(calls).toHaveLength(tries);
    await clock.advance(waits.at(-1));
    await reconcile([a]);
  }
  expect(waits).toEqual([100, 200, 400, 800, 1600, 3200, 6400, 12_800, 15_000, 15_000]);
  expect(runner.stateOf(a).problem).toMatchObject({ class: 'API', message: 'down' });

  calls.at(-1).resolve();
  await settle();
  expect(runner.blank).toBe(true);
});

test.each([
  ['a Retry-After', new KubeError(429, 'slow down', { retryAfterMs: 90_000 }), 'API', 90_000],
  ['a refusal', new KubeError(403, 'jobs.batch "j" is forbidden: no'), 'User', 1000],
  [
    'a server that is starting',
    new KubeError(403, 'jobs.batch "j" is forbidden: not yet ready to handle request'),
    'API',
    100,
  ],
  ['a bug', new TypeError('x is undefined'), 'Unexpected', 5000],
])('%s sets the class of the problem and the wait', async (_name, error, errorClass, waitMs) => {
  const { runner, reconcile, fail } = newRunner();
  await reconcile([a]);
  await fail(error);
  expect(await reconcile([a])).toBe(waitMs);
  expect(runner.stateOf(a)).toMatchObject({ backingOff: true, problem: { class: errorClass } });
});

test('the problem of an effect that is no longer called for is dropped', async () => {
  const { runner, reconcile, fail } = newRunner();
  await reconcile([a]);
  await fail(new KubeError(500, 'down'));
  await reconcile([]);
  expect(runner.blank).toBe(true);
});

test('a refusal holds only for the step and the attempt that met it', async () => {
  const { runner, calls, reconcile } = newRunner();
  await reconcile([a]);
  calls[0].resolve({ cause: 'Busy' });
  await settle();
  expect(runner.stateOf(a).refusal).toEqual({ cause: 'Busy' });
  expect(runner.stateOf({ ...a, step: 'Draining' }).refusal).toBeUndefined();
  expect(runner.stateOf({ ...a, attempt: 2 }).refusal).toBeUndefined();
});

test('stopping waits for the effects that have begun, and begins no more', async () => {
  const { runner, calls, reconcile } = newRunner();
  await reconcile(Array.from({ length: 30 }, (_, index) => active(`node-${index}`)));
  const stopped = runner.stop();
  expect(runner.busy).toBe(true);
  for (const { resolve } of calls) resolve();
  await stopped;
  expect(calls).toHaveLength(24);
});

test('an effect that hangs is stuck, and one that backs off is not', async () => {
  const { clock, watchdog, reconcile, fail } = newRunner();
  await reconcile([a]);
  await clock.advance(2000);
  expect(watchdog.stuck()).toContain('the effect Trigger');

  await fail(new KubeError(429, 'slow down', { retryAfterMs: 90_000 }));
  await clock.advance(60_000);
  expect(watchdog.stuck()).toBeUndefined();
});
