// What a NodeReloadPolicy does to runs, and how runs share a slot.
import { expect, test } from '@jest/globals';
import { consistently, eventually, nodeList, useSandbox } from '../sandbox/jest.ts';
import { BROKEN, FREE, marksOn } from './support/holds.ts';
import { addPolicy } from './support/policies.ts';
import { expectUntouched, names, reboot, waitUntilDown } from './support/reboot.ts';

const sandbox = useSandbox();

const FREEZE = { freezes: [{ reason: 'Year end' }] };
const succeed = (...runs) => Promise.all(runs.map((run) => run.waitForPhase('Succeeded')));

test.concurrent('a cap holds across two runs that each allow more', async () => {
  const scope = await sandbox.scope();
  const nodes = await scope.addNodes(6, { neverReturns: true });
  await addPolicy(scope, { maxUnavailable: '40%' });
  const halves = [nodes.slice(0, 3), nodes.slice(3)];
  const runs = await Promise.all(halves.map((half) => scope.createRun(reboot(half, { maxUnavailable: 3 }))));
  await eventually(() => scope.ledger.reboots.length >= 2);
  await consistently(() => scope.ledger.order('held').length === 2);

  await Promise.all(nodes.map((node) => node.revive()));
  await succeed(...runs);
  expect(scope.ledger.rebootOrder.toSorted()).toEqual(names(nodes));
  expect(scope.ledger.peak('unavailable')).toBe(2);
});

test.concurrent('a dead node outside the run fills the cap, and can itself be rebooted from outside', async () => {
  const scope = await sandbox.scope();
  const [dead, next] = await scope.addNodes(2);
  await dead.set({ hangs: true }).reboot();
  await addPolicy(scope, { maxUnavailable: 1 });
  const run = await scope.createRun(reboot([next]));
  const { message } = await run.waitForPhase('Waiting', { reason: 'BudgetExhausted' });
  expect(message).toMatch(new RegExp(`NodeReloadPolicy ${scope.namespace}.*${dead.name}`));
  await expectUntouched(next);

  await succeed(run, await scope.createRun(reboot([dead], { podTemplate: scope.podTemplate() })));
  expect(scope.ledger.rebootOrder).toEqual(names([dead, dead, next]));
  expect(scope.ledger.peak('unavailable')).toBe(1);
});

test.concurrent('a failed node keeps its slot from other runs, and its own retry needs no other', async () => {
  const scope = await sandbox.scope();
  const [broken, next] = await scope.addNodes(2);
  await addPolicy(scope, { maxUnavailable: 1 });
  const first = await scope.createRun(reboot([broken.set(BROKEN)]));
  await first.waitForPhase('Failed');
  const second = await scope.createRun(reboot([next]));
  await second.waitForPhase('Waiting', { reason: 'BudgetExhausted' });

  broken.set({ fail: {} });
  await first.patch({ attempt: 2 });
  await succeed(first, second);
  expect(scope.ledger.rebootOrder).toEqual(names([broken, next]));
  expect(scope.ledger.peak('unavailable')).toBe(1);
});

test.concurrent('a freeze gives back a draining node, lets a triggered one finish, and ends by time', async () => {
  const scope = await sandbox.scope();
  const [triggered, draining] = await scope.addNodes(2);
  await scope.deployment('web', { on: [draining] });
  await scope.pdb('web', { minAvailable: 1 });
  triggered.set({ neverReturns: true });
  const run = await scope.createRun(reboot([triggered, draining], { maxUnavailable: 2 }));
  await waitUntilDown(triggered);
  await run.waitForStep(draining, 'Draining');

  const policy = await addPolicy(scope, FREEZE);
  await triggered.revive();
  const { message } = await run.waitForPhase('Waiting', { reason: 'Frozen' });
  expect(message).toContain('Year end');
  expect(await Promise.all([triggered, draining].map(marksOn))).toEqual([FREE, FREE]);

  await sandbox.api.delete(scope.path('poddisruptionbudgets', 'web'));
  const until = Math.ceil(Date.now() / 1000 + 4) * 1000;
  await policy.patch({ freezes: [{ reason: 'Year end', until: new Date(until).toISOString().replace('.000', '') }] });
  await succeed(run);
  const holds = draining.ledger.changes.filter(({ state, on }) => state === 'held' && on);
  expect(holds.map(({ at }) => at >= until)).toEqual([false, true]);
  expect(scope.ledger.rebootOrder).toEqual(names([triggered, draining]));
});

test.concurrent('a freeze holds only for the nodes that it selects', async () => {
  const scope = await sandbox.scope();
  const [frozen] = await scope.addNodes(1, { labels: { frozen: scope.namespace } });
  const [free] = await scope.addNodes(1);
  const policy = await addPolicy(scope, { ...FREEZE, selector: { matchLabels: { frozen: scope.namespace } } });
  const run = await scope.createRun({ action: 'Reboot', selector: scope.selector });
  await run.waitFor(({ reason, completedNodes }) => reason === 'Frozen' && completedNodes.length === 1);
  await expectUntouched(frozen);

  await policy.delete();
  await succeed(run);
  expect(scope.ledger.rebootOrder).toEqual(names([free, frozen]));
});

test.concurrent('an urgent run for one node of a fleet run gets the next free slot', async () => {
  const scope = await sandbox.scope();
  const [a, b, c, d] = await scope.addNodes(4);
  const fleet = await scope.createRun(reboot([a.set({ neverReturns: true }), b, c, d]));
  await waitUntilDown(a);
  const urgent = await scope.createRun(reboot([d]));
  await urgent.waitForPhase('Waiting');

  await a.revive();
  await succeed(fleet, urgent);
  expect(scope.ledger.rebootOrder).toEqual(names([a, d, b, c, d]));
  expect(scope.ledger.peak('unavailable')).toBe(1);
});

test.concurrent('two runs under one cap take turns, and a paused one is passed over', async () => {
  const scope = await sandbox.scope();
  const [a1, a2, a3, b1, b2, idle] = await scope.addNodes(6);
  await addPolicy(scope, { maxUnavailable: 1 });
  const first = await scope.createRun(reboot([a1.set({ neverReturns: true }), a2, a3]));
  await waitUntilDown(a1);
  const paused = await scope.createRun(reboot([idle]));
  await paused.waitForPhase('Waiting');
  const second = await scope.createRun(reboot([b1, b2]));
  await second.waitForPhase('Waiting');
  await paused.patch({ state: 'Paused' });
  await paused.waitForPhase('Paused');

  await a1.revive();
  await succeed(first, second);
  expect(scope.ledger.rebootOrder).toEqual(names([a1, b1, a2, b2, a3]));
  expect(scope.ledger.peak('unavailable')).toBe(1);
});

// Its policy selects every Node, so it runs alone.
test('a freeze without a selector stops RestartPod too', async () => {
  const scope = await sandbox.scope();
  await scope.addNodes(1);
  const [pod] = await scope.statefulSet('db');
  const uid = async () => (await scope.waitForPods('db', 1))[0].metadata.uid;
  const policy = await addPolicy(scope, { ...FREEZE, selector: undefined });
  const run = await scope.createRun({ action: 'RestartPod', nodes: nodeList('db-0') });
  await run.waitForPhase('Waiting', { reason: 'Frozen' });
  expect(await uid()).toBe(pod.metadata.uid);

  await policy.delete();
  await succeed(run);
  expect(await uid()).not.toBe(pod.metadata.uid);
});
