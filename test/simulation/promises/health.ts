// A run never succeeds over a Node or a workload that it broke.
import type { Status } from '../../../src/api/nodereload/status.ts';
import { TRAITS } from '../../../src/api/nodereload/traits.ts';
import { appOf, habitsOf } from '../world/apps.ts';
import { type Call, holderOf, isDaemon, isHealthy, isReady, type Node, ownerOf } from '../world/objects.ts';
import type { Pod, StoredRun } from '../world/objects.ts';
import { fits } from '../world/scheduler.ts';
import type { World } from '../world/world.ts';
import { startedIn, triggeredIn } from './runs.ts';

const PROMISE = 'no success over what it broke';
const WATCHED_STEPS = ['Triggering', 'Reloading', 'Rescuing', 'Settling', 'AfterHook', 'Verifying'];

/** What a run owes for one node. */
interface Debt {
  startedAt: number;
  /** The pods on the node that served when it started, and that the watch had reported as Ready. */
  pods: Pod[];
  /** Those of them that the drain evicted. */
  evicted: Pod[];
  /** The UIDs of pods that replace none of these: they had a Node at its start, or were owed to another drain. */
  underWay: Set<string>;
  /** How far the watch of pods had come when the node was last stored as draining, at the trigger, and before the uncordon. */
  drainSaw?: number;
  triggerSaw?: number;
  passSaw?: number;
  /** The version at which its Node was deleted in the middle of its reload, and the run's attempt then. */
  lost?: { version: number; attempt: number };
}

export class Debts {
  /** By `run UID/node`. */
  private readonly debts = new Map<string, Debt>();
  /** By pod UID: the version at which it first became Ready. */
  private readonly firstReady = new Map<string, { app: string; version: number }>();
  /** By `node/app`: the version at which a DaemonSet or static pod last began to serve. */
  private readonly servedAt = new Map<string, number>();
  /** By app: the version at which a pod that was never Ready was last deleted. */
  private readonly abortedAt = new Map<string, number>();

  constructor(private readonly world: World) {
    const { objects, ledger } = world;
    for (const pod of objects.list('pods')) this.notePod(pod, pod);
    objects.onChange('pods', (before, pod) => this.notePod(before, pod));
    objects.onChange('nodes', (before, after) => before && !after && this.noteLoss(before));
    objects.onChange('nodes', (before, after) => after && holderOf(after) !== holderOf(before) && this.noteHold(after));
    objects.onChange('nodereloads', (before, run, call) => {
      if (call && run?.status && TRAITS[run.spec.action].target === 'Node')
        this.judge(run, before?.status, run.status, call);
    });
    ledger.onEviction.push((run, pod) => {
      const debt = this.debtOf(run, pod.spec?.nodeName ?? '');
      const wasServing = debt?.pods.some(({ metadata }) => metadata.uid === pod.metadata.uid);
      // It may have faltered since, and come up again after the controller chose to evict it.
      const cameUpAt = ledger.health.get(`Pod/${pod.metadata.name}`)?.version ?? 0;
      if (debt && wasServing && isReady(pod) && cameUpAt <= (debt.drainSaw ?? debt.startedAt)) debt.evicted.push(pod);
    });
  }

  /** The apps that the node's drain took a pod from, which have one that is not Ready. */
  shortApps(run: StoredRun, nodeID: string): string[] {
    const evicted = this.world.ledger.evictions.filter((one) => one.run === run.metadata.uid && one.nodeID === nodeID);
    return [...new Set(evicted.map(({ app }) => app))].filter(
      (app) => !this.world.workloads.podsOf(app).every(isReady),
    );
  }

  private debtOf(run: StoredRun, nodeID: string): Debt | undefined {
    return this.debts.get(`${run.metadata.uid}/${nodeID}`);
  }

  private notePod(before: Pod | undefined, pod: Pod | undefined): void {
    const { objects, kubelets } = this.world;
    const { version } = objects;
    if (before && (!pod || pod.metadata.deletionTimestamp) && !this.firstReady.has(before.metadata.uid))
      this.abortedAt.set(appOf(before), version);
    if (pod && !pod.spec?.nodeName) this.noteUnscheduled(pod);
    if (!pod || !kubelets.isServing(pod)) return;
    if (!this.firstReady.has(pod.metadata.uid)) this.firstReady.set(pod.metadata.uid, { app: appOf(pod), version });
    if (isDaemon(pod)) this.servedAt.set(`${pod.spec?.nodeName}/${appOf(pod)}`, version);
  }

  private noteUnscheduled(pod: Pod): void {
    for (const [key, { evicted, underWay }] of this.debts)
      if (!evicted.some((one) => appOf(one) === appOf(pod)) && this.isOwedByOthers(pod, key.split('/')[1] ?? ''))
        underWay.add(pod.metadata.uid);
  }

  /** The record of a Node's pods comes with its hold. A daemon that faltered between the start and then is not owed. */
  private noteHold(node: Node): void {
    const debt = this.debts.get(`${holderOf(node)}/${node.metadata.name}`);
    if (!debt || debt.triggerSaw !== undefined) return;
    const changedAt = ({ metadata }: Pod) => this.world.ledger.health.get(`Pod/${metadata.name}`)?.version ?? 0;
    debt.pods = debt.pods.filter((pod) => !isDaemon(pod) || changedAt(pod) <= debt.startedAt);
  }

  private noteLoss(node: Node): void {
    const { objects, ledger } = this.world;
    const { name } = node.metadata;
    if (isHealthy(node) || node.spec?.taints?.length) return;
    for (const run of objects.list('nodereloads')) {
      const active = run.status?.activeNodes.find(({ nodeID }) => nodeID === name);
      const debt = this.debtOf(run, name);
      if (debt && WATCHED_STEPS.includes(active?.step ?? '') && ledger.reloadsOf(run, name).length > 0)
        debt.lost ??= { version: objects.version, attempt: run.status?.attempt ?? 1 };
    }
  }

  private judge(run: StoredRun, before: Status | undefined, after: Status, call: Call): void {
    const { objects, ledger, kubelets } = this.world;
    const saw = call.watched.pods ?? 0;
    for (const { nodeID } of startedIn(before, after)) {
      // What an earlier attempt broke is still owed.
      if (this.debtOf(run, nodeID) && ledger.reloadsOf(run, nodeID).length > 0) continue;
      const wasSeen = ({ metadata }: Pod) => (ledger.health.get(`Pod/${metadata.name}`)?.version ?? 0) <= saw;
      const pods = objects.podsOn(nodeID).filter((pod) => kubelets.isServing(pod) && wasSeen(pod));
      const isBound = ({ metadata, spec }: Pod) => spec?.nodeName && (ledger.boundAt.get(metadata.uid) ?? 0) <= saw;
      const underWay = new Set(
        objects
          .list('pods')
          .flatMap((pod) =>
            (isBound(pod) && wasSeen(pod)) || this.isOwedByOthers(pod, nodeID) ? pod.metadata.uid : [],
          ),
      );
      this.debts.set(`${run.metadata.uid}/${nodeID}`, { startedAt: saw, pods, evicted: [], underWay });
    }
    for (const { nodeID, step } of after.activeNodes)
      if (step === 'Draining') Object.assign(this.debtOf(run, nodeID) ?? {}, { drainSaw: saw });
    for (const { nodeID } of triggeredIn(before, after))
      Object.assign(this.debtOf(run, nodeID) ?? {}, { triggerSaw: saw, passSaw: undefined });

    for (const nodeID of [...after.activeNodes, ...after.completedNodes].map((node) => node.nodeID)) {
      const debt = this.debtOf(run, nodeID);
      if (!debt || ledger.reloadsOf(run, nodeID).length === 0) continue;
      const recovers = after.activeNodes.some((node) => node.nodeID === nodeID && node.step === 'Recovering');
      if (recovers) debt.passSaw ??= saw;
      if (!hasPassed(after, nodeID) || hasPassed(before, nodeID)) continue;
      if (debt.lost && debt.lost.version > (call.watched.nodes ?? 0)) {
        ledger.excuse(run, nodeID, 'a lost node was not counted', 'the watch had not reported it');
        debt.lost = undefined;
      }
      if (!objects.get('nodes', nodeID) || ledger.goneAt.has(nodeID)) continue;
      if (run.spec.health?.daemonSets !== false) this.checkDaemons(run, nodeID, debt, debt.passSaw ?? saw);
      if (run.spec.health?.workloads !== false) this.checkWorkloads(run, nodeID, debt);
    }
    if (after.phase === 'Succeeded') this.checkLosses(run, after);
  }

  private checkDaemons(run: StoredRun, nodeID: string, debt: Debt, saw: number): void {
    const { objects, ledger, kubelets, hosts } = this.world;
    const reloadedAt = ledger.reloadsOf(run, nodeID).at(-1)?.version ?? 0;
    for (const app of debt.pods.filter(isDaemon).map(appOf)) {
      const pod = objects.podsOn(nodeID).find((one) => appOf(one) === app);
      const servedAt = this.servedAt.get(`${nodeID}/${app}`) ?? 0;
      const reboots = run.spec.action === 'Reboot';
      if ((pod && kubelets.isServing(pod)) || servedAt > reloadedAt) continue;
      if (!reboots && !hosts.get(nodeID)?.broken) continue;
      // A container that started unseen before the reboot looks like one of the new boot.
      const unseen = reboots
        ? servedAt > (debt.triggerSaw ?? 0)
        : (ledger.health.get(`Pod/${pod?.metadata.name}`)?.version ?? 0) > saw;
      if (unseen) ledger.excuse(run, nodeID, 'a node completed over a broken pod', 'the watch had not reported it');
      else ledger.breach(PROMISE, `${run.metadata.name} completed ${nodeID}, whose ${app} has not served since`);
    }
  }

  private checkWorkloads(run: StoredRun, nodeID: string, { evicted, startedAt, underWay }: Debt): void {
    const { ledger, workloads } = this.world;
    const awaited = evicted.filter(
      (pod) => ['ReplicaSet', 'StatefulSet'].includes(ownerOf(pod)?.kind ?? '') && !habitsOf(pod).unawaited,
    );
    for (const app of new Set(awaited.map(appOf))) {
      const lost = awaited.filter((pod) => appOf(pod) === app);
      const gained = [...this.firstReady].filter(
        ([uid, one]) => one.app === app && one.version > startedAt && !underWay.has(uid),
      );
      // Its owner was changed, or somebody else has removed a replacement.
      if (Math.max(ledger.editedAt.get(app) ?? 0, this.abortedAt.get(app) ?? 0) > startedAt) continue;
      const waiting = workloads.podsOf(app).filter(({ metadata }) => !this.firstReady.has(metadata.uid));
      const isExcused = (pod: Pod) => this.isKeptOut(pod, nodeID, underWay) || this.isOwedByOthers(pod, nodeID);
      if (gained.length < lost.length && waiting.length > 0 && !waiting.some(isExcused))
        ledger.breach(PROMISE, `${run.metadata.name} completed ${nodeID}, and ${app} has not replaced what it lost`);
    }
  }

  /** It has no Node, and another that is still held and cordoned has lost a pod of its app. */
  private isOwedByOthers(pod: Pod, nodeID: string): boolean {
    const others = this.world.objects.list('nodes').filter(({ metadata }) => metadata.name !== nodeID);
    return !pod.spec?.nodeName && others.some((node) => node.spec?.unschedulable && this.hasLostOneLike(pod, node));
  }

  private hasLostOneLike(pod: Pod, node: Node): boolean {
    const { evicted = [] } = this.debts.get(`${holderOf(node)}/${node.metadata.name}`) ?? {};
    return evicted.some((one) => appOf(one) === appOf(pod));
  }

  /** By another Node's trouble, or by a cordon that is not ours. */
  private isKeptOut(pod: Pod, nodeID: string, underWay: Set<string>): boolean {
    const { objects } = this.world;
    const isOut = (node: Node) =>
      Boolean(node.spec?.unschedulable ?? node.spec?.taints?.length) ||
      (node.metadata.name !== nodeID && (!isHealthy(node) || holderOf(node) !== undefined));
    const nodes = objects.list('nodes');
    if (pod.spec?.nodeName) {
      const node = objects.get('nodes', pod.spec.nodeName);
      if (pod.spec.nodeName === nodeID) return false;
      if (!node || holderOf(node) === undefined) return !node || !isHealthy(node);
      return underWay.has(pod.metadata.uid) || (!node.spec?.unschedulable && this.hasLostOneLike(pod, node));
    }
    const isOurCordon = ({ metadata: { name } }: Node) => name === nodeID && this.world.ledger.cordons.get(name)?.by;
    return nodes.filter((node) => fits(objects, pod, node)).every((node) => isOut(node) && !isOurCordon(node));
  }

  private checkLosses(run: StoredRun, after: Status): void {
    if (run.spec.health?.countLostNodes === false || run.spec.action === 'Manual') return;
    for (const { nodeID } of [...after.skippedNodes, ...after.completedNodes]) {
      const { lost } = this.debtOf(run, nodeID) ?? {};
      if (lost && lost.attempt === after.attempt && !run.spec.skipNodes?.includes(nodeID))
        this.world.ledger.breach(PROMISE, `${run.metadata.name} succeeded, and ${nodeID} was lost in its reload`);
    }
  }
}

function hasPassed(status: Status | undefined, id: string): boolean {
  const released = status?.activeNodes.filter(({ outcome }) => outcome === 'Completed') ?? [];
  return [...released, ...(status?.completedNodes ?? [])].some(({ nodeID }) => nodeID === id);
}
