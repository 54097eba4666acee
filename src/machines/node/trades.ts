// The scheduler gives a Node's room to any pod that has none, so drains that overlap may trade their replacements.
import type { WorkloadRecord } from '../../model/pod-record.ts';
import type { Loss, Pod } from '../../model/pods.ts';
import { lostSince } from './pod-record.ts';

/** How one owner's pods stand. */
interface Standing {
  ready: Pod[];
  /** Those that had no Node when our drain began. */
  pending: Pod[];
  /** The other Nodes that have lost some, and are still cordoned. */
  drained: Loss[];
  isOthers: (pod: Pod) => boolean;
}

export interface Trades {
  /** How many pods without a Node are left to earlier drains, since our Node has given its room to others. */
  handedOver: number;
  /** Replacements of earlier drains that are down, and whose Nodes may stop waiting since they took one of ours. */
  inherited: Pod[];
}

export function tradesOf(
  nodeID: string,
  entry: WorkloadRecord,
  { ready, pending, drained, isOthers }: Standing,
): Trades {
  const { lost, readyBefore = entry.ready } = entry;
  const readyOn = (name: string): number => ready.filter(({ nodeName }) => nodeName === name).length;
  // A Node that wants fewer Ready pods than we do may never wait for one of ours.
  const answeredFor = drained
    .filter((loss) => loss.readyBefore >= readyBefore)
    .reduce((total, loss) => total + Math.max(0, loss.lost - readyOn(loss.nodeID)) - lostSince(entry, loss, ready), 0);
  const displaced = readyBefore - entry.ready;
  const vacant = lost - readyOn(nodeID);
  const unanswered = Math.min(vacant, displaced - answeredFor);
  const cameUp = pending.filter((pod) => pod.ready);
  const down = pending.filter((pod) => !pod.ready && !pod.noWait && !isOthers(pod));
  return {
    handedOver: vacant > 0 ? Math.min(answeredFor, readyOn(nodeID), cameUp.length) : answeredFor,
    inherited: down.filter(({ nodeName }, index) => index < unanswered || (displaced > 0 && nodeName === nodeID)),
  };
}
