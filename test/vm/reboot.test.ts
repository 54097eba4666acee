import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { PAUSE_IMAGE } from '../kubelet/host/images.ts';
import { consistently, nodeIDs, type Json, type Run } from '../sandbox/jest.ts';
import { Bmc } from './guest/bmc.ts';
import { NODE_NAME, PATIENT } from './guest/guest.ts';
import { useGuest } from './use-guest.ts';

const { sandbox, guest, scope, applyRun } = useGuest();
const bmc = new Bmc();
beforeAll(() => bmc.start(guest.monitor));
afterAll(() => bmc.stop());

const isCordoned = async () => (await guest.node()).spec.unschedulable === true;
const waitForReboot = (boots: string[]) =>
  guest.waitFor('the guest to be back', async () => guest.boots.length > boots.length && (await guest.isReady()));

async function expectOneReboot(run: Run, bootsBefore: string[]) {
  const { completedNodes } = await run.waitForPhase('Succeeded', PATIENT);
  expect(nodeIDs(completedNodes)).toEqual([NODE_NAME]);
  expect(guest.boots).toEqual([...bootsBefore, (await guest.node()).status.nodeInfo.bootID]);
  expect(await isCordoned()).toBe(false);
}

/** A DaemonSet that is Ready only once /run/agent/open exists, which no reboot leaves behind. It logs each SIGTERM. */
async function startAgent() {
  const script = `trap 'echo stopped >>/log/agent; exit' TERM
    until [ -e /gate/open ]; do busybox sleep 2; done
    busybox httpd -f -p 8080 & wait`;
  const container = {
    name: 'agent',
    image: PAUSE_IMAGE,
    command: ['busybox', 'sh', '-c', script],
    readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 3, timeoutSeconds: 10 },
    volumeMounts: [
      { name: 'gate', mountPath: '/gate' },
      { name: 'log', mountPath: '/log' },
    ],
  };
  const volumes = [
    { name: 'gate', hostPath: { path: '/run/agent', type: 'DirectoryOrCreate' } },
    { name: 'log', hostPath: { path: '/var/log' } },
  ];
  await scope().daemonSet('agent', { wait: false, spec: { hostNetwork: true, containers: [container], volumes } });
  await letAgentStart();
}

async function letAgentStart() {
  await guest.sh('mkdir -p /run/agent; touch /run/agent/open');
  await guest.waitFor('the agent to be Ready', async () => {
    expect(await scope().pods('agent')).toMatchObject([{ status: { containerStatuses: [{ ready: true }] } }]);
  });
}

const stopAgent = () => scope().kubectl(['delete', 'daemonset', 'agent', '--cascade=foreground']);

async function expectToWaitForAgent(run: Run, bootsBefore: string[]) {
  await waitForReboot(bootsBefore);
  await run.waitFor((status) => /agent/.test(status.activeNodes?.[0]?.message), PATIENT);
  await consistently(isCordoned, 15_000);
  await letAgentStart();
}

test('a Reboot that an inhibitor refuses fails, and names who holds the lock', async () => {
  const boots = guest.boots;
  await guest.sh(`systemd-run --unit=backup systemd-inhibit --what=shutdown --who=nightly-backup sleep infinity
    until systemd-inhibit --list | grep -q nightly-backup; do sleep 1; done`);

  const run = await applyRun({ action: 'Reboot', command: ['systemctl', 'reboot', '--check-inhibitors=yes'] });
  const { failedNodes } = await run.waitForPhase('Failed', PATIENT).finally(() => guest.sh('systemctl stop backup'));

  expect(failedNodes).toMatchObject([{ reason: 'ReloadFailed', message: expect.stringContaining('nightly-backup') }]);
  expect(guest.boots).toEqual(boots);
});

test('a Reboot restarts the kernel once, and keeps the node cordoned until its DaemonSet is back', async () => {
  const boots = guest.boots;
  await startAgent();
  const [{ metadata }] = await scope().pods('agent');

  const run = await applyRun({ action: 'Reboot' });
  await expectToWaitForAgent(run, boots);
  await expectOneReboot(run, boots);

  // The same pod, so its status from before the reboot was there to be mistaken.
  expect(await scope().pods('agent')).toMatchObject([{ metadata: { uid: metadata.uid } }]);
  await stopAgent();
});

test('with graceful node shutdown, the kubelet stops the DaemonSet first, and its new pod is waited for', async () => {
  const boots = guest.boots;
  await guest.configureKubelet({ shutdownGracePeriod: '30s', shutdownGracePeriodCriticalPods: '10s' });
  await guest.waitFor("the kubelet's lock", async () => (await guest.sh('systemd-inhibit --list')).includes('kubelet'));
  await guest.sh('rm -f /var/log/agent');
  await startAgent();
  const [{ metadata }] = await scope().pods('agent');

  const run = await applyRun({ action: 'Reboot' });
  await expectToWaitForAgent(run, boots);
  await expectOneReboot(run, boots);

  expect(await guest.sh('cat /var/log/agent')).toBe('stopped\n');
  expect(await scope().pods('agent')).not.toMatchObject([{ metadata: { uid: metadata.uid } }]);
  await stopAgent();
  await guest.configureKubelet({});
});

test('a shutdown that hangs is rescued by one power cycle, from a pod on another node', async () => {
  const boots = guest.boots;
  const ipmitoolRuns: Promise<string>[] = [];
  const runForReal = async (namespace: string, name: string) => {
    const { spec }: Json = await sandbox.api.get(`/api/v1/namespaces/${namespace}/pods/${name}`);
    return bmc.ipmitool(spec.containers[0].args);
  };
  const elsewhere = await sandbox.scope();
  const [other] = await elsewhere.addNodes(1, {
    onPodRun: ({ namespace, pod }) => void ipmitoolRuns.push(runForReal(namespace, pod)),
  });
  // The node lifecycle controller runs here, and would take a silent machine for lost.
  const heartbeats = setInterval(() => void other.heartbeat(), 5000);
  await guest.sh('systemctl start hang');

  try {
    const args = [...bmc.login, 'chassis', 'power', 'cycle'];
    const containers = [{ name: 'ipmitool', image: 'example.invalid/ipmitool', command: ['ipmitool'], args }];
    const run = await applyRun({ action: 'Reboot', rescue: { after: '2m', podTemplate: { spec: { containers } } } });
    await expectOneReboot(run, boots);
  } finally {
    clearInterval(heartbeats);
    await other.remove();
  }

  expect(await Promise.all(ipmitoolRuns)).toEqual(['Chassis Power Control: Cycle\n']);
  expect(bmc.switches).toEqual(['off', 'on']);
  expect(elsewhere.ledger.podRuns).toMatchObject([{ role: 'rescue', nodeID: NODE_NAME }]);
});

test('a schedule reboots the guest once when the sentinel file appears, and then has nothing to do', async () => {
  const boots = guest.boots;
  const onlyIf = { anyOf: [{ fileExists: '/var/run/reboot-required' }] };
  const template = { spec: { action: 'Reboot', selector: scope().selector, settleTime: '0s', onlyIf } };
  const schedule = { ...scope().manifest({ schedule: '* * * * *', template }, 'nightly'), kind: 'NodeReloadSchedule' };
  const seen = new Set<string>();
  const nextRun = async () => {
    const name = await guest.waitFor("the schedule's next run", async () => {
      const runs = await sandbox.api.list(scope().path('nodereloads'));
      return runs.map(({ metadata }) => metadata.name).find((found) => !seen.has(found)) ?? false;
    });
    seen.add(name);
    return scope().getRun(name);
  };
  await guest.sh('touch /run/reboot-required');

  await scope().kubectl(['apply', '--filename=-'], { input: JSON.stringify(schedule) });
  try {
    await expectOneReboot(await nextRun(), boots);
    await (await nextRun()).waitForPhase('Succeeded', { reason: 'NothingToDo', ...PATIENT });
  } finally {
    await scope().kubectl(['delete', 'nodereloadschedule', 'nightly']);
  }

  expect(guest.boots).toHaveLength(boots.length + 1);
});
