import { keyOf } from '../kube/cache/store.ts';
import { type OwnerFacts, shortID } from '../model/pods.ts';
import { type Caches, WORKLOAD_KINDS } from './caches/caches.ts';
import type { CachedJob } from './caches/jobs.ts';
import type { CachedPod } from './caches/pods.ts';
import type { CachedWorkload } from './caches/workloads.ts';

/** An owner is written `Kind/name`. */
export function cachedWorkload(
  caches: Caches,
  namespace: string,
  owner: string | undefined,
): CachedWorkload | undefined {
  const [kindName, name = ''] = owner?.split('/') ?? [];
  const kind = WORKLOAD_KINDS.find((known) => known === kindName);
  return kind && caches.workloads[kind].get(keyOf({ namespace, name }));
}

/** An owner that is being deleted recreates nothing, and counts as gone. */
export function workloadOf(caches: Caches, namespace: string, owner: string | undefined): CachedWorkload | undefined {
  const workload = cachedWorkload(caches, namespace, owner);
  return workload?.deleting ? undefined : workload;
}

/** What would recreate the pod: its Deployment rather than its ReplicaSet, which a rollout replaces. */
export function recreatorOf(caches: Caches, { namespace, owner }: CachedPod): string | undefined {
  const workload = workloadOf(caches, namespace, owner);
  if (!workload) return undefined;
  return owner?.startsWith('ReplicaSet/') && workloadOf(caches, namespace, workload.owner) ? workload.owner : owner;
}

/** Only our own Jobs are cached. */
export function jobOf(caches: Caches, { namespace, owner }: CachedPod): CachedJob | undefined {
  return owner?.startsWith('Job/') ? caches.jobs.get(`${namespace}/${owner.slice('Job/'.length)}`) : undefined;
}

export function podsOf(caches: Caches, namespace: string, owner: string): CachedPod[] {
  const owners = owner.startsWith('Deployment/')
    ? caches.workloads.ReplicaSet.byIndex('owner', `${namespace}/${owner}`).map(({ name }) => `ReplicaSet/${name}`)
    : [owner];
  return owners.flatMap((name) => caches.pods.byIndex('owner', `${namespace}/${name}`));
}

const MEMBER_NAME = /^([^/]+)-(0|[1-9]\d*)$/;

/** The StatefulSet that would give a pod this name, as an owner is written. */
export function statefulSetNamed(podName: string): string | undefined {
  const name = MEMBER_NAME.exec(podName)?.[1];
  return name && `StatefulSet/${name}`;
}

/** Whether a StatefulSet wants a pod of this name. Such a pod is missing, not removed, while there is none. */
export function isStatefulMember(caches: Caches, namespace: string, podName: string): boolean {
  const ordinal = MEMBER_NAME.exec(podName)?.[2];
  const set = workloadOf(caches, namespace, statefulSetNamed(podName));
  return set !== undefined && Number(ordinal) >= set.firstOrdinal && Number(ordinal) < set.firstOrdinal + set.desired;
}

export function isScaledAway(caches: Caches, namespace: string, podName: string, owner = ''): boolean {
  return owner.startsWith('StatefulSet/') && !isStatefulMember(caches, namespace, podName);
}

export function ownerFacts(caches: Caches, id: string): OwnerFacts {
  const [workload] = WORKLOAD_KINDS.flatMap((kind) =>
    caches.workloads[kind].byIndex('id', id).flatMap(({ namespace, name, owner, revision, deleting, ...rest }) => {
      // A rollout leaves the old ReplicaSet as it is, and shows on its Deployment.
      const latest = workloadOf(caches, namespace, owner)?.revision ?? revision;
      return deleting ? [] : { ...rest, name: `${kind} ${namespace}/${name}`, revision: latest };
    }),
  );
  const losses = caches.nodes.byIndex('awaits', id).map(({ name, uid, cordoned, podRecord }) => {
    const { lost = 0, ready = 0, readyBefore = ready } = podRecord?.workloads.find((entry) => entry.id === id) ?? {};
    return {
      nodeID: name,
      id: shortID(uid),
      cordoned,
      lost,
      ready,
      readyBefore,
      starting: podRecord?.drain?.starting ?? [],
    };
  });
  return { workload, losses, pods: caches.pods.byIndex('ownerID', id) };
}

/** When a Ready pod counts as available. Its time is cut to the second, so `minReadySeconds` gets one more. */
export function availableAt(caches: Caches, { namespace, owner, readyChangedAt = '' }: CachedPod): number {
  const seconds = workloadOf(caches, namespace, owner)?.minReadySeconds;
  return (seconds && Date.parse(readyChangedAt) + (seconds + 1) * 1000) || 0;
}
