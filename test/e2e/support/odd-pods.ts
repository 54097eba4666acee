import { eventually, pathOf } from '../../sandbox/index.ts';
import type { Json, Machine, Sandbox, Scope } from '../../sandbox/index.ts';
import { AdmissionWebhook } from '../../sandbox/webhook.ts';

export interface Twin {
  sandbox: Sandbox;
  scope: Scope;
  node: Machine;
}

/** What other people's controllers do while the node is drained. */
type Meanwhile = () => Promise<unknown>;
type SetUp = (twin: Twin) => Promise<Meanwhile | void>;

const SCRATCH = { volumes: [{ name: 'scratch', emptyDir: {} }] };
const TOLERANT = { tolerations: [{ operator: 'Exists' }] };
const UID = '00000000-0000-4000-8000-000000000000';
/** No CRD serves this group, so the garbage collector leaves what it owns alone. */
const FOREIGN = { apiVersion: 'apps.example.com/v1', name: 'odd', uid: UID };

const own = ({ scope }: Twin, name: string, ...ownerReferences: Json[]) =>
  scope.api.patch(scope.path('pods', name), { metadata: { ownerReferences } });

const waitUntilEvicted = ({ scope }: Twin, name: string) =>
  eventually(async () => {
    const pod = await scope.api.find(scope.path('pods', name));
    return pod === undefined || pod.metadata.deletionTimestamp !== undefined;
  });

async function unreadyUnderBudget({ scope, node }: Twin, spec: Json): Promise<string> {
  node.set({ podsNeverReady: true });
  await scope.deployment('odd', { wait: false, on: [node] });
  const { metadata } = await eventually(async () => {
    return (await scope.pods('odd')).find(({ status }) => status.phase === 'Running') ?? false;
  });
  await scope.pdb('odd', spec);
  return metadata.name;
}

async function withFinalizer({ scope, node }: Twin): Promise<void> {
  await scope.pod('odd', node);
  await scope.api.patch(scope.path('pods', 'odd'), { metadata: { finalizers: ['example.com/dead'] } });
}

/** Each puts one pod on the node, labelled `app: odd`. */
export const ODD_PODS = {
  'that tolerates the cordon': async ({ scope }) => {
    await scope.deployment('odd', { spec: TOLERANT });
  },

  'that returns under its own name': async ({ scope }) => {
    await scope.statefulSet('odd', { spec: TOLERANT });
  },

  'with nodeName in its template': async ({ scope, node }) => {
    await scope.deployment('odd', { spec: { nodeName: node.name } });
  },

  'of a DaemonSet of another API group': async (twin) => {
    const { scope, node } = twin;
    const owner = { ...FOREIGN, kind: 'DaemonSet', controller: true };
    const { metadata, spec } = await scope.pod('odd', node);
    await own(twin, 'odd', owner);
    return async () => {
      await waitUntilEvicted(twin, 'odd');
      const replacement = { name: 'odd-2', labels: metadata.labels, ownerReferences: [owner] };
      await scope.api.create(scope.path('pods'), { metadata: replacement, spec });
    };
  },

  'whose DaemonSet is gone': async (twin) => {
    await twin.scope.pod('odd', twin.node);
    const gone = { apiVersion: 'apps/v1', kind: 'DaemonSet', name: 'gone', uid: UID.replace(/0$/, '1') };
    await own(twin, 'odd', { ...FOREIGN, kind: 'Keeper' }, { ...gone, controller: true });
  },

  'whose owner is not its controller': async (twin) => {
    await twin.scope.pod('odd', twin.node);
    await own(twin, 'odd', { ...FOREIGN, kind: 'Keeper' });
  },

  'that mirrors a static pod with an emptyDir': async (twin) => {
    await twin.scope.pod('odd', twin.node, { mirror: true, spec: SCRATCH });
    const { name, uid } = (await twin.node.node()).metadata;
    await own(twin, 'odd', { apiVersion: 'v1', kind: 'Node', name, uid, controller: true });
  },

  'of a running Job': async ({ scope }) => {
    const template = { metadata: { labels: { app: 'odd' } }, ...scope.podTemplate({ restartPolicy: 'Never' }) };
    await scope.api.create(scope.path('jobs'), { metadata: { name: 'odd' }, spec: { template, backoffLimit: 0 } });
    await scope.waitForPods('odd', 1);
  },

  'that has failed, with an emptyDir and under a PDB': async ({ scope, node }) => {
    await scope.pod('odd', node, { spec: SCRATCH });
    await scope.pdb('odd', { minAvailable: 1 });
    await node.endPod('odd', { exitCode: 1 });
  },

  'that is Pending under a PDB': async (twin) => {
    const name = await unreadyUnderBudget(twin, { minAvailable: 1 });
    await twin.scope.api.patch(`${twin.scope.path('pods', name)}/status`, { status: { phase: 'Pending' } });
  },

  'that is not Ready, under a PDB that is short': async (twin) => {
    await unreadyUnderBudget(twin, { minAvailable: 1 });
  },

  'that is not Ready, under a PDB that lets unhealthy pods go': async (twin) => {
    await unreadyUnderBudget(twin, { minAvailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' });
  },

  'that is not Ready, under a PDB that is just met': async (twin) => {
    const [spare] = await twin.scope.addNodes(1);
    await unreadyUnderBudget(twin, { minAvailable: 1 });
    await twin.scope.pod('healthy', spare, { labels: { app: 'odd' } });
    const pdb = twin.scope.path('poddisruptionbudgets', 'odd');
    await eventually(async () => (await twin.scope.api.get(pdb)).status.currentHealthy === 1);
  },

  'under two PDBs': async ({ scope }) => {
    await scope.deployment('odd');
    await scope.pdb('odd', { maxUnavailable: 1 });
    const second = { metadata: { name: 'second' }, spec: { selector: {}, maxUnavailable: 1 } };
    await scope.api.create(scope.path('poddisruptionbudgets'), second);
  },

  'in a namespace that is being deleted': async ({ sandbox, node }) => {
    const doomed = await sandbox.scope();
    await doomed.deployment('odd', { spec: { nodeName: node.name } });
    node.set({ podsNeverStop: true });
    await sandbox.api.delete(pathOf('namespaces', '', doomed.namespace));
    return async () => {
      await eventually(() => node.is('cordoned'));
      node.set({ podsNeverStop: false });
    };
  },

  'that its controller lets go of while its eviction is blocked': async (twin) => {
    const { sandbox, scope } = twin;
    const [{ metadata }] = await scope.deployment('odd');
    const webhook = await AdmissionWebhook.start(sandbox.plane, {
      resource: 'pods/eviction',
      where: `request.namespace == '${scope.namespace}'`,
      answer: () => ({ deny: 429, message: 'it is being migrated' }),
    });
    return async () => {
      await webhook.waitForRequest();
      const path = scope.path('pods', metadata.name);
      await scope.api.patch(path, { metadata: { labels: { app: 'released' } } });
      await eventually(async () => (await scope.api.get(path)).metadata.ownerReferences === undefined);
      webhook.answer = () => 'allow';
    };
  },

  'whose operator starts a bare helper pod beside it as it stops': async (twin) => {
    const { scope, node } = twin;
    const [{ metadata }] = await scope.deployment('odd');
    node.set({ podsNeverStop: true });
    return async () => {
      await waitUntilEvicted(twin, metadata.name);
      await scope.pod('helper', node);
      node.set({ podsNeverStop: false });
    };
  },

  'that a finalizer keeps, and that still runs': async (twin) => {
    await withFinalizer(twin);
    twin.node.set({ podsNeverStop: true });
  },

  'that a finalizer keeps after it has stopped': async (twin) => {
    await withFinalizer(twin);
    twin.node.set({ podsNeverStop: true });
    return async () => {
      await waitUntilEvicted(twin, 'odd');
      await twin.node.endPod('odd', { exitCode: 143 });
    };
  },

  'that had finished, and that a finalizer keeps': async (twin) => {
    await withFinalizer(twin);
    await twin.node.endPod('odd');
    await twin.scope.api.delete(twin.scope.path('pods', 'odd'));
  },
} satisfies Record<string, SetUp>;
