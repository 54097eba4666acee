import type { Action, Parts } from './action.ts';
import { Eviction } from './mechanisms/eviction.ts';
import { PodTarget } from './targets/pod.ts';

/** Restarts a pod by evicting it. */
export function restartPodAction(parts: Parts): Action {
  return { target: new PodTarget(parts), mechanism: new Eviction(parts), proof: 'PodReplaced' };
}
