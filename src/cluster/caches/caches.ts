import { RUN_UID_LABEL } from '../../api/constants.ts';
import * as resources from '../../kube/client/resources.ts';
import { type Cached, Store } from '../../kube/cache/store.ts';
import { type CachedJob, type RawJob, slimJob } from './jobs.ts';
import { ownerIndex } from './metadata.ts';
import { type CachedNode, type RawNode, slimNode } from './nodes.ts';
import { type CachedPod, type RawPod, slimPod } from './pods.ts';
import {
  type CachedAttachment,
  type CachedBudget,
  type CachedWorkload,
  type RawAttachment,
  type RawBudget,
  type RawWorkload,
  slimAttachment,
  slimBudget,
  slimWorkload,
} from './workloads.ts';

export const WORKLOAD_KINDS = ['Deployment', 'ReplicaSet', 'StatefulSet', 'DaemonSet'] as const;
export type WorkloadKind = (typeof WORKLOAD_KINDS)[number];

/** All that the controller knows of the cluster, in only the fields that it reads. */
export interface Caches {
  nodes: Store<RawNode, CachedNode>;
  pods: Store<RawPod, CachedPod>;
  jobs: Store<RawJob, CachedJob>;
  budgets: Store<RawBudget, CachedBudget>;
  attachments: Store<RawAttachment, CachedAttachment>;
  workloads: Record<WorkloadKind, Store<RawWorkload, CachedWorkload>>;
}

const ifAny = (value: string | undefined): string[] => (value ? [value] : []);

export function createCaches(): Caches {
  return {
    nodes: new Store(slimNode, {
      heldBy: (node) => ifAny(node.heldBy),
      held: (node) => ifAny(node.heldBy && 'true'),
      controlPlane: (node) => (node.controlPlane ? ['true'] : []),
    }),
    pods: new Store(slimPod, { node: (pod) => ifAny(pod.nodeName), owner: ownerIndex }),
    jobs: new Store(slimJob, { run: (job) => ifAny(job.order?.run) }),
    budgets: new Store(slimBudget, { namespace: (budget) => [budget.namespace] }),
    attachments: new Store(slimAttachment, { node: (attachment) => [attachment.nodeName] }),
    workloads: {
      Deployment: new Store(slimWorkload),
      ReplicaSet: new Store(slimWorkload, { owner: ownerIndex }),
      StatefulSet: new Store(slimWorkload),
      DaemonSet: new Store(slimWorkload),
    },
  };
}

type Visitor<Result> = <Raw, T extends Cached>(
  resource: resources.Resource,
  store: Store<Raw, T>,
  labelSelector?: string,
) => Result;

/** Visits each cache with the resource that fills it. */
export function mapCaches<Result>(caches: Caches, visit: Visitor<Result>): Result[] {
  return [
    visit(resources.NODES, caches.nodes),
    visit(resources.PODS, caches.pods),
    visit(resources.JOBS, caches.jobs, RUN_UID_LABEL),
    visit(resources.DISRUPTION_BUDGETS, caches.budgets),
    visit(resources.VOLUME_ATTACHMENTS, caches.attachments),
    visit(resources.DEPLOYMENTS, caches.workloads.Deployment),
    visit(resources.REPLICA_SETS, caches.workloads.ReplicaSet),
    visit(resources.STATEFUL_SETS, caches.workloads.StatefulSet),
    visit(resources.DAEMON_SETS, caches.workloads.DaemonSet),
  ];
}
