import type { V1Pod } from '@kubernetes/client-node';
import { RUN_UID_LABEL } from '../../api/constants.ts';
import type { Wire } from '../../kube/client/resources.ts';
import type { PodReport } from '../../model/jobs.ts';
import type { Pod } from '../../model/pods.ts';
import { controllerOf, type Namespaced } from './metadata.ts';

export type RawPod = Wire<V1Pod>;

export interface CachedPod extends Namespaced, Pod {
  nodeName?: string;
  ready: boolean;
  readyChangedAt?: string;
  /** For the pods of our own Jobs only. */
  report?: PodReport;
}

const ROUTINE_WAITS = ['ContainerCreating', 'PodInitializing'];

function reportOf({ status }: RawPod): PodReport {
  // Init containers last: a sidecar among them is killed when the work ends, and its exit says nothing.
  const states = [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])].map(
    ({ state }) => state,
  );
  const ended = states.find((state) => state?.terminated?.exitCode)?.terminated;
  const waiting = states.find(
    (state) => state?.waiting && !ROUTINE_WAITS.includes(state.waiting.reason ?? ''),
  )?.waiting;
  const unscheduled = status?.conditions?.find(
    (condition) => condition.type === 'PodScheduled' && condition.status === 'False',
  );
  const { reason, message } = (status?.reason ? status : (waiting ?? unscheduled)) ?? {};
  return { reason, message, exit: ended && { code: ended.exitCode, reason: ended.reason, output: ended.message } };
}

export function transformPod(pod: RawPod): CachedPod {
  const { name = '', namespace = '', uid = '', resourceVersion = '', labels = {}, annotations } = pod.metadata ?? {};
  const volumes = pod.spec?.volumes ?? [];
  const claims = volumes.flatMap(
    (volume) => volume.persistentVolumeClaim?.claimName ?? (volume.ephemeral ? `${name}-${volume.name}` : []),
  );
  const ready = pod.status?.conditions?.find(({ type }) => type === 'Ready');
  return {
    name,
    namespace,
    uid,
    resourceVersion,
    nodeName: pod.spec?.nodeName,
    labels,
    owner: controllerOf(pod.metadata),
    phase: pod.status?.phase,
    ready: ready?.status === 'True',
    readyChangedAt: ready?.lastTransitionTime ?? undefined,
    terminating: Boolean(pod.metadata?.deletionTimestamp),
    mirror: annotations?.['kubernetes.io/config.mirror'] !== undefined,
    emptyDir: volumes.some((volume) => volume.emptyDir),
    claims: claims.length > 0 ? claims : undefined,
    report: RUN_UID_LABEL in labels ? reportOf(pod) : undefined,
  };
}
