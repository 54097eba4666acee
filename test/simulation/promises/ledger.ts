import { JOB_METADATA_ANNOTATION, RUN_UID_LABEL } from '../../../src/api/constants.ts';
import type { VirtualClock } from '../world/clock.ts';
import {
  type Call,
  holderOf,
  isReady,
  type Job,
  type Node,
  type Objects,
  ownerOf,
  type Pod,
  type StoredRun,
} from '../world/objects.ts';
import type { Operation } from '../world/services.ts';

export type Promised =
  | 'one reload an attempt'
  | 'intent before effect'
  | 'budget'
  | 'one run a node'
  | 'drained before the reload'
  | 'no cordon left behind'
  | "others' cordons stay"
  | 'spec is never written'
  | 'spec is obeyed'
  | 'status is sound'
  | 'status is true'
  | 'runs end or say why not'
  | 'nothing left behind'
  | 'no missed wake-up'
  | 'no hot loop'
  | 'no unexpected error';

/** Where a promise ends. Each is defined at the one check that excuses it. */
export type Limit =
  | 'changed after the live check'
  | 'Instaclustr hid the operation'
  | "changed within the cache's lag"
  | 'a write landed after it was given up';

export class Breach extends Error {
  constructor(
    readonly promise: Promised,
    detail: string,
  ) {
    super(`broken promise "${promise}": ${detail}`);
  }
}

/** The cluster's versions at the live reads of a Node and of its pods before a Job was ordered, or else at the order. */
interface Check {
  node: number;
  pods: number;
}

/** A reload that really took place. */
export interface Reload {
  run: StoredRun;
  nodeID: string;
  attempt: number;
  at: number;
  /** The request that ordered it. */
  call: Call;
  checked?: Check;
  operation?: Operation;
  /** It took place before the world was restored from a fixture. */
  restored?: boolean;
}

/** What really happened, as the world saw it. Nothing in it comes from the controller's own account. */
export class Ledger {
  readonly reloads: Reload[] = [];
  /** By UID, as last stored. Deleted runs stay. */
  readonly runs = new Map<string, StoredRun>();
  readonly limits: Limit[] = [];

  /** By pod UID: the version at which it got its Node. */
  readonly boundAt = new Map<string, number>();
  private readonly liveReads: { of: keyof Check; nodeID: string; version: number; at: number }[] = [];

  /** By Node name: who last changed `spec.unschedulable`, and at which version. */
  readonly cordons = new Map<string, { by: string | undefined; version: number }>();
  /** By `Node/name` or `Pod/name`: whether it is healthy, and since which version. */
  readonly health = new Map<string, { healthy: boolean; version: number }>();
  /** By `Reboot/name` or `RestartPod/name`: the version at which it last got a new boot ID or went, whatever the cause. */
  readonly renewedAt = new Map<string, number>();
  /** `run UID/node` of every trigger that was ever stored. */
  readonly triggered = new Set<string>();
  /** By Node name: the version at which its holder last changed. */
  readonly markedAt = new Map<string, number>();
  /** By run UID: the version of its last write that landed late. */
  readonly writtenLateAt = new Map<string, number>();
  onReload?: (reload: Reload) => void;
  onEviction?: (run: StoredRun, pod: Pod, call: Call) => void;
  trace?: (line: string) => void;
  private readonly orders = new Map<string, { job: Job; call: Call; checked: Check }>();
  private first?: Breach;

  constructor(
    objects: Objects,
    private readonly clock: VirtualClock,
  ) {
    objects.onChange('nodereloads', (_, run, call) => {
      if (run) this.runs.set(run.metadata.uid, run);
      if (run && call?.late) this.writtenLateAt.set(run.metadata.uid, objects.version);
      const { activeNodes = [], failedNodes = [] } = run?.status ?? {};
      for (const { nodeID } of [
        ...activeNodes.filter((node) => node.triggeredAt),
        ...failedNodes.filter((node) => node.held),
      ])
        this.triggered.add(`${run?.metadata.uid}/${nodeID}`);
    });
    objects.onChange('nodes', (before, after) => {
      if (before && after && before.status?.nodeInfo?.bootID !== after.status?.nodeInfo?.bootID)
        this.renewedAt.set(`Reboot/${after.metadata.name}`, objects.version);
      if (after && holderOf(after) !== holderOf(before)) this.markedAt.set(after.metadata.name, objects.version);
      this.noteHealth('Node', before, after, objects.version);
    });
    objects.onChange('pods', (before, after) => {
      if (before && !after) this.renewedAt.set(`RestartPod/${before.metadata.name}`, objects.version);
      if (after?.spec?.nodeName && !before?.spec?.nodeName) this.boundAt.set(after.metadata.uid, objects.version);
      this.noteHealth('Pod', before, after, objects.version);
    });
    objects.onChange('jobs', (before, job, call = { sentAt: clock.now, version: objects.version, watched: {} }) => {
      if (before || !job) return;
      const { nodeID } = metadataOf(job);
      this.orders.set(job.metadata.uid, { job, call, checked: this.checkBefore(call, nodeID) });
    });
  }

  /** Only notes it: a throw would be caught by the controller, whose request may be the cause. */
  breach(promise: Promised, detail: string): void {
    this.first ??= new Breach(promise, detail);
  }

  throwIfBreached(): void {
    if (this.first) throw this.first;
  }

  read(of: keyof Check, nodeID: string, version: number): void {
    this.liveReads.push({ of, nodeID, version, at: this.clock.now });
  }

  /** The pod of a reload's Job got past its guard. */
  ran(pod: Pod): void {
    const order = this.orders.get(ownerOf(pod)?.uid ?? '');
    const run = this.runs.get(pod.metadata.labels?.[RUN_UID_LABEL] ?? '');
    if (!order || !run) return this.breach('intent before effect', `no run ordered pod ${pod.metadata.name}`);
    const { call, checked, job } = order;
    this.record({ run, nodeID: pod.spec?.nodeName ?? '', attempt: metadataOf(job).attempt, call, checked });
  }

  evicted(pod: Pod, gracePeriodSeconds: number | undefined, call: Call): void {
    const run = this.runWhere(({ spec }) => spec.drain?.gracePeriodSeconds === gracePeriodSeconds);
    this.onEviction?.(run, pod, call);
    if (run.spec.action === 'RestartPod') this.record({ run, nodeID: pod.metadata.name, call });
  }

  posted(user: string, operation: Operation, call: Call): void {
    const run = this.runWhere(({ spec }) => spec.instaclustr?.credentialsSecret === user);
    this.record({ run, nodeID: operation.nodeID, call, operation });
  }

  reloadsOf(run: StoredRun, nodeID: string): Reload[] {
    return this.reloads.filter((one) => one.run.metadata.uid === run.metadata.uid && one.nodeID === nodeID);
  }

  /** What is gone has no health, but for the pod of a StatefulSet, which is missed. */
  private noteHealth(scope: string, before: Node | Pod | undefined, after: Node | Pod | undefined, version: number) {
    const object = (after ?? before) as Node | Pod;
    const key = `${scope}/${object.metadata.name}`;
    const healthy = isReady(after);
    if (!after && ownerOf(object)?.kind !== 'StatefulSet') this.health.delete(key);
    else if (this.health.get(key)?.healthy !== healthy) this.health.set(key, { healthy, version });
  }

  private checkBefore({ sentAt, version }: Call, nodeID: string): Check {
    const reads = this.liveReads.filter((read) => read.nodeID === nodeID && read.at <= sentAt);
    const last = reads.findLastIndex(({ of }) => of === 'pods');
    const node = reads.findLast(({ of }, index) => of === 'node' && index < last);
    return { node: node?.version ?? version, pods: reads[last]?.version ?? version };
  }

  private runWhere(signed: (run: StoredRun) => boolean): StoredRun {
    const run = [...this.runs.values()].find(signed);
    if (!run) throw new Error('a request bears the signature of no run');
    return run;
  }

  private record(facts: Omit<Reload, 'at' | 'attempt'> & { attempt?: number }): void {
    const { run, nodeID } = facts;
    const attempt = run.status?.activeNodes.find((node) => node.nodeID === nodeID)?.attempt ?? run.spec.attempt;
    const reload = { attempt, ...facts, at: this.clock.now };
    this.trace?.(`RELOAD of ${nodeID} by ${run.metadata.name}, attempt ${reload.attempt}`);
    this.onReload?.(reload);
    this.reloads.push(reload);
  }
}

export function metadataOf({ metadata }: Job): { nodeID: string; attempt: number; role: string } {
  return JSON.parse(metadata.annotations?.[JOB_METADATA_ANNOTATION] ?? '{}');
}
