import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { addPolicy } from '../e2e/support/policies.ts';
import { marksOn, UNMARKED } from '../e2e/support/reboot.ts';
import { scheduleManifest } from '../e2e/support/schedule.ts';
import {
  consistently,
  type Controller,
  CONTROLLER_USER,
  type ControllerOptions,
  eventually,
  pathOf,
  PROJECT_ROOT,
  RELEASE,
  SYSTEM_NAMESPACE,
  tempDir,
  useSandbox,
} from '../sandbox/jest.ts';
import { buildRelease } from './release.ts';
import { type Situation, SITUATIONS } from './situations.ts';

const release = tempDir();
// Not in a hook, after whose failure Jest would still start each cluster.
await buildRelease(release.path);
afterAll(() => release.remove());

const [OLD_IMAGE, NEW_IMAGE] = ['example.invalid/nodereload:old', 'example.invalid/nodereload:new'];

/** The command of a version's docs/install.md that begins so, for the sandbox's namespace. */
function documented(root: string, start: string): string {
  const page = readFileSync(join(root, 'docs/install.md'), 'utf8');
  const command = new RegExp(`(?<=^|\`)${start}[^\`\n]*`, 'm').exec(page)?.[0];
  if (!command) throw new Error(`docs/install.md has no command "${start}"`);
  return command.replace(/(?<=namespace )nodereload\b/, SYSTEM_NAMESPACE);
}

const UPGRADE = documented(PROJECT_ROOT, 'helm upgrade');
const APPLY_CRDS = documented(PROJECT_ROOT, 'kubectl apply --server-side');

const leads = ({ logs }: Controller): boolean => logs.some(({ msg }) => msg === 'leading');

describe.each([
  { way: 'as documented', upgrade: UPGRADE },
  {
    way: 'with --reuse-values, and the old leader killed',
    upgrade: UPGRADE.replace(/--reset-then-reuse-values|$/, ' --reuse-values'),
    killed: true,
  },
  { way: 'with CRDs that Helm does not manage', upgrade: `${APPLY_CRDS}\n${UPGRADE}`, ownCRDs: true },
])('after an upgrade $way', ({ upgrade, killed, ownCRDs }) => {
  const sandbox = useSandbox({ chart: false, audit: true });
  const situations = new Map<string, Situation>();
  const shell = (script: string, cwd: string, REF: string): Promise<unknown> =>
    sandbox.exec('sh', ['-ec', script], { cwd, env: { REF } });

  async function deployedArgs(): Promise<string[]> {
    const { spec } = await sandbox.api.get(pathOf('deployments', SYSTEM_NAMESPACE, RELEASE));
    return spec.template.spec.containers[0].args.slice(1);
  }

  /** The chart's pods are simulated. This is the process that one of them would run. */
  async function startReplica(options: ControllerOptions = {}): Promise<Controller> {
    const args = (await deployedArgs()).filter((arg) => !arg.startsWith('--http-address'));
    // A Lease that outlasts the test changes hands only if it is released.
    return sandbox.startController({
      ...options,
      leaderElect: true,
      args: killed ? args : [...args, '--lease-seconds=600'],
    });
  }

  async function installRelease(): Promise<void> {
    await (await sandbox.scope()).addNodes(1, { labels: { pool: 'system' } });
    const script = [
      ...(ownCRDs ? [documented(release.path, 'kubectl apply --server-side')] : []),
      `${documented(release.path, 'helm install')} --set nodeSelector.pool=system,kubeApiQps=150,crd.install=${!ownCRDs}`,
      documented(release.path, 'kubectl label namespace'),
    ];
    await shell(script.join('\n'), release.path, OLD_IMAGE);
  }

  beforeAll(async () => {
    await installRelease();
    const proxy = await sandbox.startProxy();
    const old = await startReplica({ program: join(release.path, 'dist/nodereload.js'), via: proxy });
    await Promise.all(
      Object.entries(SITUATIONS).map(async ([name, arrange]) => {
        situations.set(name, await arrange(await sandbox.scope(), proxy));
      }),
    );

    await shell(upgrade, PROJECT_ROOT, NEW_IMAGE);
    // Until its pod is replaced, the old controller works under the new CRDs, roles and admission policies.
    const scope = await sandbox.scope();
    await scope.addNodes(1);
    await (await scope.applyRun({ action: 'Reboot', selector: scope.selector })).waitForPhase('Succeeded');

    const replacement = await startReplica();
    await consistently(() => leads(old) && !leads(replacement));
    await (killed ? old.kill() : old.stop());
    for (const { meanwhile } of situations.values()) await meanwhile?.();
    await eventually(() => leads(replacement));
  });

  test.each(Object.keys(SITUATIONS))('%s', async (name) => {
    const { expectFinished } = situations.get(name)!;
    await expectFinished();
  });

  test('a schedule reboots the node in need, once a policy lets it', async () => {
    const scope = await sandbox.scope();
    const [node] = await scope.addNodes(2, (index) => ({ files: index === 0 ? ['/run/reboot-required'] : [] }));
    const policy = await addPolicy(scope, { freezes: [{ reason: 'an audit' }] });
    const onlyIf = { anyOf: [{ fileExists: '/run/reboot-required' }] };
    const manifest = scheduleManifest(
      'often',
      { action: 'Reboot', selector: scope.selector, onlyIf },
      { schedule: '* * * * *' },
    );
    await scope.kubectl(['apply', '--filename=-'], { input: JSON.stringify(manifest) });
    const firstRun = async (): Promise<string | false> =>
      (await sandbox.api.list(scope.path('nodereloads')))[0]?.metadata.name ?? false;
    const run = await scope.getRun(await eventually(firstRun, { timeoutMs: 90_000 }));

    await run.waitForPhase('Pending', { reason: 'Frozen' });
    await policy.delete();
    await run.waitForPhase('Succeeded');
    expect(scope.ledger.rebootOrder).toEqual([node.name]);
    expect(await marksOn(node)).toEqual(UNMARKED);
  });

  test('the values of the install are kept, and new host pods have the new image and defaults', async () => {
    expect(await deployedArgs()).toContain('--kube-api-qps=150');
    const scope = await sandbox.scope();
    await scope.addNodes(1, { holdPending: ['reboot'] });
    const run = await scope.createRun({ action: 'Reboot', selector: scope.selector });
    const pod = { priorityClassName: 'system-node-critical', containers: [{ image: NEW_IMAGE }] };
    await eventually(async () => expect(await run.pods()).toMatchObject([{ spec: pod }]));
  });

  test('neither controller was refused a request, or met an unexpected error', async () => {
    expect(await sandbox.audit.requests({ user: CONTROLLER_USER, code: 201 })).not.toEqual([]);
    expect(await sandbox.audit.requests({ user: CONTROLLER_USER, code: 403 })).toEqual([]);
    expect(await sandbox.audit.requests({ user: CONTROLLER_USER, code: 422 })).toEqual([]);
    expect(sandbox.controllers.flatMap(({ logs }) => logs).filter((line) => line.class === 'Unexpected')).toEqual([]);
  });

  test('the same command turns on what the release lacked', async () => {
    const values = [
      'admissionPolicy.restrictQueries=true',
      'rbac.jobNamespaces={default}',
      'alertmanager.url=http://alertmanager.invalid',
      'alertmanager.bearerToken.secretName=alertmanager',
      'notifications[0].name=ops,notifications[0].format=slack,notifications[0].url.secretName=ops',
    ];
    await shell(`${upgrade} ${values.map((value) => `--set '${value}'`).join(' ')}`, PROJECT_ROOT, NEW_IMAGE);

    expect(await deployedArgs()).toContain('--alertmanager-token-file=/etc/nodereload/alertmanager/token');
  });

  test('a NetworkPolicy lets the controller reach the API server, or is refused for lack of its defaults', async () => {
    const values = "--set 'networkPolicy.enabled=true,networkPolicy.extraEgress[0].ports[0].port=9093'";
    const ports = ['get', 'networkpolicy', RELEASE, '-n', SYSTEM_NAMESPACE, '-o', 'jsonpath={.spec.egress..port}'];
    const outcome = await shell(`${upgrade} ${values}`, PROJECT_ROOT, NEW_IMAGE).then(
      async () => (await sandbox.kubectl(ports)).stdout,
      (error: Error) => error.message,
    );
    expect(outcome).toMatch(
      upgrade.includes(' --reuse-values') ? /egress is not set.*--reset-then-reuse-values/ : /^53 53 443 6443 9093$/,
    );
  });
});
