import { RUN_UID_LABEL } from '../../api/constants.ts';
import { type Cached, Store } from '../../kube/cache/store.ts';
import * as resources from '../../kube/client/resources.ts';
import { type CachedJob, type RawJob, transformJob } from './jobs.ts';
import { ownerIndex } from './metadata.ts';
import { type CachedNode, type RawNode, transformNode } from './nodes.ts';
import { type CachedPod, type RawPod, transformPod } from './pods.ts';
import {
  type CachedAttachment,
  type CachedPDB,
  type CachedWorkload,
  type RawAttachment,
  type RawPDB,
  type RawWorkload,
  transformAttachment,
  transformPDB,
  transformWorkload,
} from './workloads.ts';

export const WORKLOAD_KINDS = ['Deployment', 'ReplicaSet', 'StatefulSet', 'DaemonSet'] as const;
export type WorkloadKind = (typeof WORKLOAD_KINDS)[number];

/** All that the controller knows of the cluster, in only the fields that it reads. */
export interface Caches {
  nodes: Store<RawNode, CachedNode>;
  pods: Store<RawPod, CachedPod>;
  jobs: Store<RawJob, CachedJob>;
  pdbs: Store<RawPDB, CachedPDB>;
  attachments: Store<RawAttachment, CachedAttachment>;
  workloads: Record<WorkloadKind, Store<RawWorkload, CachedWorkload>>;
}

const ifAny = (value: string | undefined): string[] => (value ? [value] : []);

export function createCaches(): Caches {
  return {
    nodes: new Store(transformNode, {
      heldBy: (node) => ifAny(node.heldBy),
      held: (node) => ifAny(node.heldBy && 'true'),
      controlPlane: (node) => (node.controlPlane ? ['true'] : []),
    }),
    pods: new Store(transformPod, { node: (pod) => ifAny(pod.nodeName), owner: ownerIndex }),
    jobs: new Store(transformJob, { run: (job) => ifAny(job.order?.run) }),
    pdbs: new Store(transformPDB, { namespace: (budget) => [budget.namespace] }),
    attachments: new Store(transformAttachment, { node: (attachment) => [attachment.nodeName] }),
    workloads: {
      Deployment: new Store(transformWorkload),
      ReplicaSet: new Store(transformWorkload, { owner: ownerIndex }),
      StatefulSet: new Store(transformWorkload),
      DaemonSet: new Store(transformWorkload),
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
    visit(resources.DISRUPTION_BUDGETS, caches.pdbs),
    visit(resources.VOLUME_ATTACHMENTS, caches.attachments),
    visit(resources.DEPLOYMENTS, caches.workloads.Deployment),
    visit(resources.REPLICA_SETS, caches.workloads.ReplicaSet),
    visit(resources.STATEFUL_SETS, caches.workloads.StatefulSet),
    visit(resources.DAEMON_SETS, caches.workloads.DaemonSet),
  ];
}
