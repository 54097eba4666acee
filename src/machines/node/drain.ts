import { RUN_UID_LABEL } from '../../api/constants.ts';
import { matches } from '../../api/selector.ts';
import { listSome } from '../../api/text.ts';
import { type DrainFacts, hasFinished, nameOf, type PodFacts } from '../../model/pods.ts';
import type { Run } from '../../model/run.ts';
import type { DrainSettings } from '../../model/settings.ts';

export interface Drain {
  /** Pods that must go, by name: in any other order a message would change, and cost a write, whenever a pod does. */
  remaining: PodFacts[];
  staying: PodFacts[];
  /** Set if some pod may be evicted only with a permission that the spec does not give. */
  refusal?: string;
  /** A pod whose eviction is blocked, and by what. */
  blocked?: string;
  /** Attached volumes that no staying pod is known to use. */
  volumes: string[];
}

function stays(pod: PodFacts, { uid, settings }: Run, controllerNamespace: string): boolean {
  const runUID = pod.labels[RUN_UID_LABEL];
  return (
    pod.mirror ||
    !matches(settings.drain.podSelector ?? {}, pod.labels) ||
    (pod.daemon && !hasFinished(pod)) ||
    (pod.namespace === controllerNamespace && pod.labels['app.kubernetes.io/name'] === 'nodereload') ||
    runUID === uid ||
    // Another run keeps it for its logs.
    (runUID !== undefined && hasFinished(pod))
  );
}

function refusalOf(pods: PodFacts[], { force, deleteEmptyDirData }: DrainSettings): string | undefined {
  const atStake = pods.filter((pod) => !hasFinished(pod) && !pod.terminating);
  const unmanaged = force ? [] : atStake.filter(({ owner }) => !owner || owner.startsWith('DaemonSet/'));
  const withData = deleteEmptyDirData ? [] : atStake.filter((pod) => pod.emptyDir);
  const refusals = [
    unmanaged.length > 0 &&
      `nothing would recreate pod ${listSome(unmanaged.map(nameOf))}; move it, or set drain.force`,
    withData.length > 0 &&
      `pod ${listSome(withData.map(nameOf))} would lose its emptyDir data; move it, or set drain.deleteEmptyDirData`,
  ];
  return refusals.filter(Boolean).join('. Also, ') || undefined;
}

/** Sorts a Node's pods as `kubectl drain --ignore-daemonsets` does, and spares our own. */
export function planDrain(run: Run, facts: DrainFacts): Drain {
  const remaining: PodFacts[] = [];
  const staying: PodFacts[] = [];
  for (const pod of facts.pods) (stays(pod, run, facts.controllerNamespace) ? staying : remaining).push(pod);
  remaining.sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));

  const kept = new Set(staying.flatMap(({ volumes = [] }) => volumes));
  const attachments = facts.attachments.filter((name) => !kept.has(name));
  return {
    remaining,
    staying,
    refusal: refusalOf(remaining, run.settings.drain),
    blocked: remaining.find(({ leaving, blocked }) => blocked && !leaving)?.blocked?.message,
    // Both must clear, but they spell one volume in two ways, so only one is shown.
    volumes: attachments.length > 0 ? attachments : facts.volumes.filter((name) => !kept.has(name)),
  };
}
