import { RUN_UID_LABEL } from '../../api/constants.ts';
import { matches } from '../../api/selector.ts';
import { listSome } from '../../api/text.ts';
import type { Caches } from '../../cluster/caches/caches.ts';
import { type CachedPod, hasFinished } from '../../cluster/caches/pods.ts';
import { keyOf } from '../../kube/cache/store.ts';
import type { DrainSettings } from '../../model/settings.ts';

export interface DrainScope {
  drain: DrainSettings;
  runUID: string;
  /** The controller's own. */
  namespace: string;
  caches: Pick<Caches, 'workloads'>;
}

export interface Classified {
  leaving: CachedPod[];
  staying: CachedPod[];
  /** Set if some pod may be evicted only with a permission that the spec does not give. */
  refusal?: string;
}

function isDaemon({ owner }: CachedPod): boolean {
  return owner?.startsWith('DaemonSet/') === true;
}

function hasLiveDaemonSet(pod: CachedPod, { caches }: DrainScope): boolean {
  const name = pod.owner?.slice('DaemonSet/'.length) ?? '';
  return isDaemon(pod) && caches.workloads.DaemonSet.get(keyOf({ namespace: pod.namespace, name })) !== undefined;
}

function stays(pod: CachedPod, scope: DrainScope): boolean {
  const runUID = pod.labels[RUN_UID_LABEL];
  return (
    pod.mirror ||
    !matches(scope.drain.podSelector ?? {}, pod.labels) ||
    (hasLiveDaemonSet(pod, scope) && !hasFinished(pod)) ||
    (pod.namespace === scope.namespace && pod.labels['app.kubernetes.io/name'] === 'nodereload') ||
    runUID === scope.runUID ||
    // Another run keeps it for its logs.
    (runUID !== undefined && hasFinished(pod))
  );
}

/** Sorts a Node's pods as `kubectl drain --ignore-daemonsets` does, and spares our own. */
export function classifyPods(pods: CachedPod[], scope: DrainScope): Classified {
  const leaving: CachedPod[] = [];
  const staying: CachedPod[] = [];
  for (const pod of pods) (stays(pod, scope) ? staying : leaving).push(pod);

  const atStake = leaving.filter((pod) => !hasFinished(pod) && !pod.terminating);
  const unmanaged = scope.drain.force ? [] : atStake.filter((pod) => !pod.owner || isDaemon(pod));
  const withData = scope.drain.deleteEmptyDirData ? [] : atStake.filter((pod) => pod.emptyDir);
  const refusals = [
    unmanaged.length > 0 && `nothing would recreate pod ${listSome(unmanaged.map(keyOf))}; move it, or set drain.force`,
    withData.length > 0 &&
      `pod ${listSome(withData.map(keyOf))} would lose its emptyDir data; move it, or set drain.deleteEmptyDirData`,
  ];
  return { leaving, staying, refusal: refusals.filter(Boolean).join('. Also, ') || undefined };
}
