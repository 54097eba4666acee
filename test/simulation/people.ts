import { NODE_RELOADS } from '../../src/api/constants.ts';
import { metadataOf } from './promises/ledger.ts';
import type { CLUSTER_EVENTS, NODE_EVENTS, RUN_EVENTS, RunPlan, Schedule } from './schedule.ts';
import { specOf } from './specs.ts';
import { appName, NAMESPACE } from './world/apps.ts';
import { isDaemon, ownedBy, type StoredRun } from './world/objects.ts';
import type { World } from './world/world.ts';

export type Deed = (typeof NODE_EVENTS | typeof RUN_EVENTS | typeof CLUSTER_EVENTS)[number];

/** `nodeID` is a Node's name, or the name of whatever the run has active. */
export interface Aim {
  nodeID: string;
  run: number;
  ms: number;
}

/** What can fail the node that it befalls. */
const TROUBLES: Deed[] = ['turnUnhealthy', 'rebootByHand', 'landBarePod', 'deletePods', 'reloadByHand'];

const runName = (index: number): string => `run-${index}`;

export function edit({ objects }: World, run: StoredRun, spec: object): void {
  const generation = (objects.current('nodereloads', run)?.metadata.generation ?? 0) + 1;
  objects.patch('nodereloads', run, { metadata: { generation }, spec });
}

function createSecret({ objects }: World, name: string): void {
  if (objects.get('secrets', `${NAMESPACE}/${name}`)) return;
  const data = { username: btoa(name), apiKey: btoa('api-key') };
  objects.create('secrets', { metadata: { name, namespace: NAMESPACE }, data });
}

export function createRun(world: World, schedule: Schedule, index: number): void {
  const metadata = { name: runName(index), namespace: NAMESPACE, generation: 1 };
  if (world.objects.get('nodereloads', `${NAMESPACE}/${metadata.name}`)) return;
  const spec = specOf(schedule.runs[index] as RunPlan, schedule, world.ledger.runs.size + 1);
  if (spec.instaclustr?.credentialsSecret) createSecret(world, spec.instaclustr.credentialsSecret);
  world.objects.create('nodereloads', { apiVersion: NODE_RELOADS.apiVersion, kind: NODE_RELOADS.kind, metadata, spec });
}

/** Everything that people and machines do beside the controller. */
export function perform(world: World, schedule: Schedule, deed: Deed, { nodeID, run: index, ms }: Aim): void {
  const { objects, clock, hosts, workloads, services, ledger } = world;
  const node = objects.get('nodes', nodeID);
  const run = objects.get('nodereloads', `${NAMESPACE}/${runName(index)}`);
  const change = (spec: object) => run && edit(world, run, spec);
  const land = (app: string, kind?: string) => {
    if (!node) return;
    const owners = kind
      ? ownedBy(kind, { metadata: { ...node.metadata, uid: `owner-${objects.version}` } })
      : undefined;
    workloads.addPod({ name: `${app}-${objects.version}`, app, owners, nodeName: nodeID, habits: { runsMs: ms } });
  };
  const app = schedule.workloads.apps?.length ? appName(0) : 'web';
  const pods = objects.list('pods').filter((pod) => pod.spec?.nodeName === nodeID || pod.metadata.name === nodeID);

  const deeds: Record<Deed, () => unknown> = {
    turnUnhealthy() {
      hosts.fail(nodeID);
      if (ms < 100_000) clock.after(ms, () => hosts.recover(nodeID));
    },
    vanish: () => node && objects.remove('nodes', node),
    replace() {
      if (!node) return;
      objects.remove('nodes', node);
      clock.after(ms, () => objects.get('nodes', nodeID) ?? hosts.add(nodeID, {}));
    },
    rebootByHand: () => hosts.reboot(nodeID),
    cordon: () => node && objects.patch('nodes', node, { spec: { unschedulable: true } }),
    uncordon: () => node && objects.patch('nodes', node, { spec: { unschedulable: null } }),
    landPod: () => land('visitor', 'Operator'),
    landBarePod: () => land('visitor'),
    landBlockingPod: () => land('blocking', 'Operator'),
    landBatchPod: () => land('batch', 'Job'),
    scaleIn: () => node && hosts.scaleIn(node, ms),
    deletePods: () => pods.filter((pod) => !isDaemon(pod)).map((pod) => objects.delete('pods', pod)),
    deleteJobs() {
      for (const job of objects.list('jobs')) {
        ledger.troubled.add(metadataOf(job).nodeID);
        objects.delete('jobs', job);
      }
    },
    reloadByHand: () => services.start(nodeID),

    pause() {
      change({ state: 'Paused' });
      clock.after(ms, () => change({ state: 'Run' }));
    },
    cancel() {
      change({ state: 'Cancelled' });
      if (ms > 1000) clock.after(ms, () => change({ state: 'Run' }));
    },
    retry: () => run && change({ attempt: run.spec.attempt + 1 }),
    skip: () => change({ skipNodes: [...(run?.spec.skipNodes ?? []), nodeID] }),
    widen: () => change({ maxUnavailable: 3 }),
    narrow: () => change({ maxUnavailable: 1 }),
    approve: () => run?.spec.stages && change({ approvedStages: ['rest'] }),
    delete: () => run && objects.delete('nodereloads', run),
    forceDelete: () => run && objects.remove('nodereloads', run),
    recreate() {
      if (run) objects.remove('nodereloads', run);
      createRun(world, schedule, index);
    },
    loseSecret() {
      const secret = objects.get('secrets', `${NAMESPACE}/${run?.spec.instaclustr?.credentialsSecret}`);
      if (!secret) return;
      objects.remove('secrets', secret);
      clock.after(ms, () => createSecret(world, secret.metadata.name));
    },

    blockEvictions() {
      workloads.budgets.setAll(0);
      clock.after(ms, () => workloads.budgets.setAll(1));
    },
    alert: () => (services.alertsUntil = clock.now + ms),
    scaleDown: () => workloads.scaleDown(app),
    rollOut: () => workloads.rollOut(app),
    uninstall: () => workloads.uninstall(app),
  };
  if (TROUBLES.includes(deed)) ledger.troubled.add(nodeID);
  deeds[deed]();
}

/** Does all that a run can be waiting for, but to retry or skip a failed node. */
export function fixAll(world: World): void {
  const { objects, hosts, kubelets, jobs, workloads } = world;
  hosts.fixAll();
  kubelets.forgive(true);
  jobs.resumeAll();
  for (const pod of workloads.podsOf('blocking')) objects.delete('pods', pod);
  for (const run of objects.list('nodereloads')) {
    if (run.spec.state === 'Paused') edit(world, run, { state: 'Run' });
    if (run.spec.stages && !run.spec.approvedStages) edit(world, run, { approvedStages: ['rest'] });
  }
}
