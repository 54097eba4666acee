import { expect, test } from '@jest/globals';
import { eventually, type Json, nodeList, pathOf, useSandbox } from '../sandbox/jest.ts';

const sandbox = useSandbox();

const manifest = (name: string, spec: Json) => ({
  apiVersion: 'nodereload.io/v1alpha1',
  kind: 'NodeReloadPolicy',
  metadata: { name },
  spec,
});
const apply = (name: string, spec: Json) =>
  sandbox.kubectl(['apply', '--filename=-'], { input: JSON.stringify(manifest(name, spec)) });
const expectStatus = (name: string, status: Json) =>
  eventually(async () =>
    expect((await sandbox.api.get(pathOf('nodereloadpolicies', '', name))).status).toMatchObject(status),
  );

test.concurrent.each<[Json, RegExp]>([
  [{ maxUnavailable: 0 }, /spec.maxUnavailable.*must be a whole number from 1/],
  [{ selector: {} }, /spec.selector.*an empty selector/],
  [{ freezes: [{ until: '2031-01-04T00:00:00Z' }] }, /spec.freezes\[0].reason: Required/],
  [{ freezes: [{ reason: 'a', from: '2030-12-20' }] }, /spec.freezes\[0].from.*such as "2030-12-20T00:00:00Z"/],
  [{ freezes: [{ reason: 'a', until: '2030-02-30T00:00:00Z' }] }, /spec.freezes\[0].until.*must be a date and time/],
  [
    { freezes: [{ reason: 'a', from: '2030-01-01T00:00:00Z', until: '2030-01-01T01:00:00+02:00' }] },
    /spec.freezes\[0].*until must be later than from/,
  ],
])('the API server refuses %j', async (spec, message) => {
  await expect(apply('bad', spec)).rejects.toThrow(message);
});

test.concurrent('status counts the selected Nodes that are held or unhealthy', async () => {
  const scope = await sandbox.scope();
  const [held, down] = await scope.addNodes(6, { holdRunning: ['command'] });
  await apply('half', { selector: scope.selector, maxUnavailable: '50%' });
  await expectStatus('half', { selected: 6, unavailable: 0, maxUnavailable: 3, frozen: false });

  await scope.createRun({ action: 'HostCommand', command: ['true'], nodes: nodeList(held) });
  await down.setReady(false);

  await expectStatus('half', { unavailable: 2, message: expect.stringContaining(`${held.name}, ${down.name}`) });
  expect((await sandbox.kubectl(['get', 'nrp', 'half'])).stdout).toMatch(/half +6 +2 +3 +false +True/);
});

test.concurrent('status follows a freeze that begins by itself', async () => {
  const scope = await sandbox.scope();
  const from = Date.now() + 3000;
  await apply('soon', {
    selector: scope.selector,
    freezes: [{ reason: 'Year end', from: new Date(from).toISOString() }],
  });

  await expectStatus('soon', { frozen: true, message: expect.stringContaining('until further notice: Year end') });
  expect(Date.now()).toBeGreaterThanOrEqual(from);
});

test('a selector that the API server cannot judge is reported in status', async () => {
  await apply('typo', { selector: { matchLabels: { 'a b': 'c' } } });

  const message = expect.stringContaining('spec.selector: "a b" is not a label key');
  await expectStatus('typo', { conditions: [{ type: 'Ready', status: 'False', message }, { type: 'Stalled' }] });
  await sandbox.api.delete(pathOf('nodereloadpolicies', '', 'typo'));
});

test('runs work with only their own CRD and roles, and wait while policies exist but cannot be read', async () => {
  const scope = await sandbox.scope();
  const [first, second] = await scope.addNodes(2);
  const rolePath = pathOf('clusterroles', '', 'nodereload-controller');
  const { rules } = await sandbox.api.get(rolePath);
  const ofRuns = (resource: string) => !/^nodereload(policies|schedules)/.test(resource);
  const fewer = rules.map((rule: Json) => ({ ...rule, resources: rule.resources.filter(ofRuns) }));
  await sandbox.killControllers();
  await sandbox.api.patch(rolePath, { rules: fewer.filter(({ resources }: Json) => resources.length > 0) });
  await sandbox.kubectl(['delete', 'crd', 'nodereloadpolicies.nodereload.io', 'nodereloadschedules.nodereload.io']);
  await eventually(async () => {
    const { resources } = await sandbox.api.get('/apis/nodereload.io/v1alpha1');
    return resources.every(({ name }: Json) => ofRuns(name));
  });

  const controller = await sandbox.startController();
  await (await scope.createRun({ action: 'Reboot', nodes: nodeList(first) })).waitForPhase('Succeeded');
  expect(first.reboots).toHaveLength(1);
  expect(controller.logs.filter(({ level }) => level !== 'info')).toEqual([]);

  await sandbox.kubectl(['apply', '--server-side', '--filename=crds/nodereloadpolicies.nodereload.io.yaml']);
  await eventually(() => controller.logs.some(({ resource }) => resource === 'nodereloadpolicies'));
  await controller.kill();
  await sandbox.startController();
  const run = await scope.createRun({ action: 'Reboot', nodes: nodeList(second) });
  await run.waitFor(({ message }) => message?.includes('cannot watch nodereloadpolicies'));
  expect(await second.isCordoned()).toBe(false);
  expect(second.reboots).toEqual([]);

  await apply('late', { selector: scope.selector });
  await sandbox.api.patch(rolePath, { rules });
  await run.waitForPhase('Succeeded');
  await expectStatus('late', { selected: 2 });
});
