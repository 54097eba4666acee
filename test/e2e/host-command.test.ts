import { expect, test } from '@jest/globals';
import { consistently, eventually, nodeIDs, nodeList, SYSTEM_NAMESPACE, useSandbox } from '../sandbox/jest.ts';

const sandbox = useSandbox();
const COMMAND = { action: 'HostCommand', command: ['systemctl', 'restart', 'containerd'], settleTime: '0s' };
const ranOn = (scope) => scope.ledger.commands.map(({ node }) => node);

test.concurrent('the example runs its command on each node in turn, and lets each settle first', async () => {
  const scope = await sandbox.scope();
  const [a, b] = await scope.addNodes(2, { labels: { pool: 'workers' } });
  await scope.kubectl(['apply', '--filename=examples/host-command.yaml']);
  const run = await scope.getRun('restart-containerd');
  await run.waitForStep(a, 'Settling');
  await consistently(() => ranOn(scope).length === 1);

  await run.patch({ settleTime: '0s' });
  await run.waitForPhase('Succeeded');
  expect(scope.ledger.commands).toMatchObject(
    [a, b].map(({ name }) => ({ node: name, argv: COMMAND.command, namespace: SYSTEM_NAMESPACE, cordoned: false })),
  );
  expect(scope.ledger.peak('held')).toBe(1);
  await eventually(async () => (await run.jobs()).length === 0);
});

test.concurrent('arguments reach the host as they were written', async () => {
  const scope = await sandbox.scope();
  const nodes = await scope.addNodes(1);
  const command = ['echo', 'a b', '', '; id', '`id`', '$(NODE_ID)', '$$(DEADLINE)', '$$$', '$HOME', `"'\\`, 'é\n*'];
  await (await scope.createRun({ ...COMMAND, command, nodes: nodeList(nodes) })).waitForPhase('Succeeded');
  expect(scope.ledger.commands.map(({ argv }) => argv)).toEqual([command]);
});

test.concurrent('with drain.enabled the command finds its node cordoned and empty', async () => {
  const scope = await sandbox.scope();
  const [node] = await scope.addNodes(2);
  await scope.deployment('web', { startOn: [node] });
  const run = await scope.createRun({ ...COMMAND, nodes: nodeList(node), drain: { enabled: true } });
  await run.waitForPhase('Succeeded');
  expect(scope.ledger.commands).toMatchObject([{ cordoned: true, pods: [] }]);
  expect(await node.isCordoned()).toBe(false);
});

test.concurrent('a failure gives the exit code and output and keeps its Job, and a retry runs it again', async () => {
  const scope = await sandbox.scope();
  const [a, b] = await scope.addNodes(2);
  a.set({ fail: { command: { exitCode: 5, message: 'Failed to restart containerd.service:\nUnit not found.\n' } } });
  const run = await scope.createRun({ ...COMMAND, nodes: nodeList(a, b) });
  const { failedNodes, pendingNodes } = await run.waitForPhase('Failed');
  expect(failedNodes).toMatchObject([{ nodeID: a.name, reason: 'ReloadFailed' }]);
  expect(failedNodes[0].message).toMatch(/exit code 5: Failed to restart containerd.service: \| Unit not found.$/);
  expect(nodeIDs(pendingNodes)).toEqual([b.name]);
  const [kept] = await eventually(async () => {
    const jobs = await run.jobs();
    return jobs.every(({ metadata }) => !metadata.finalizers) && jobs;
  });
  expect(failedNodes[0].message).toContain(`${SYSTEM_NAMESPACE}/${kept.metadata.name}`);

  a.set({ fail: {} });
  await run.patch({ attempt: 2 });
  await run.waitForPhase('Succeeded');
  expect(ranOn(scope)).toEqual([a.name, a.name, b.name]);
  await run.delete();
  await run.waitUntilGone();
  await eventually(async () => (await run.jobs()).length === 0);
});

test.concurrent('of long output the last lines are kept, with no control character', async () => {
  const scope = await sandbox.scope();
  const message = `first line\n${'<失败>\n'.repeat(150)}\u001B[31mthe last line\n`;
  const nodes = await scope.addNodes(1, { fail: { command: { exitCode: 1, message } } });
  const run = await scope.createRun({ ...COMMAND, nodes: nodeList(nodes) });
  const [failed] = (await run.waitForPhase('Failed')).failedNodes;
  const event = (await run.waitForEvent('NodeFailed')).find(({ reason }) => reason === 'NodeFailed');
  for (const text of [failed.message, event.message]) {
    expect(text).toMatch(/exit code 1: \.\.\..*the last line/);
    expect(text).not.toMatch(/first line|\p{Cc}/u);
  }
});

test.concurrent('a command that exits 0 and breaks its node goes no further', async () => {
  const scope = await sandbox.scope();
  const [a, b] = await scope.addNodes(2, (index) => (index === 0 ? { holdRunning: ['command'] } : {}));
  // The Node's watch may lag the Job's, which is one thing that settleTime is for.
  const run = await scope.createRun({ ...COMMAND, nodes: nodeList(a, b), nodeTimeout: '8s', settleTime: '5s' });
  await eventually(() => ranOn(scope).length === 1);
  await a.setReady(false);
  await eventually(() => scope.ledger.peak('notReady') === 1);
  a.release();
  expect((await run.waitForPhase('Failed')).failedNodes).toMatchObject([
    { reason: 'ReloadTimeout', message: expect.stringContaining('the command is done, but it is not Ready') },
  ]);
  expect(ranOn(scope)).toEqual([a.name]);
});

test.concurrent('a command whose pod starts after the deadline does nothing', async () => {
  const scope = await sandbox.scope();
  const [node] = await scope.addNodes(1, { holdPending: ['command'] });
  const run = await scope.createRun({ ...COMMAND, nodes: nodeList(node), nodeTimeout: '8s' });
  const { activeNodes } = await run.waitForStep(node, 'Reloading');
  // The Job's own deadline removes the pod five seconds later.
  await eventually(() => Date.now() > Date.parse(activeNodes[0].deadline));
  node.release();
  expect((await run.waitForPhase('Failed')).failedNodes).toMatchObject([{ reason: 'ReloadTimeout' }]);
  expect(scope.ledger.podRuns).toMatchObject([{ outcome: 'pastDeadline' }]);
  expect(scope.ledger.commands).toEqual([]);
});

test.concurrent('the longest names, of nodes and of the run, give legal and distinct Jobs', async () => {
  const scope = await sandbox.scope();
  const stem = `${'a'.repeat(31)}.${'node.example.'.repeat(17)}`.slice(0, 251);
  const nodes = await scope.addNodes([`${stem}-1`, `${stem}.1`]);
  const run = await scope.createRun({ ...COMMAND, nodes: nodeList(nodes), maxUnavailable: 2 }, { name: `${stem}-r` });
  await run.waitForPhase('Succeeded');
  expect(nodes.map(({ name }) => name.length)).toEqual([253, 253]);
  expect(scope.ledger.commands.map(({ nodeID }) => nodeID)).toEqual(
    expect.arrayContaining(nodes.map(({ name }) => name)),
  );
  await run.waitForEvent('Succeeded');
});
