// What the machines ask for. An effect is derived anew from stored state on every pass, so each is safe to repeat.
import type { HookRole } from '../api/constants.ts';
import type { ActiveNode } from '../api/nodereload/status.ts';

export type NodeEffect = { node: ActiveNode } & (
  | { type: 'Hold'; cordon: boolean }
  | { type: 'RunHook'; role: HookRole }
  | { type: 'Evict' }
  | { type: 'ResolveVolumes' }
  /** `first`: the intent was stored in this very pass, so no earlier try can have taken effect. */
  | { type: 'Trigger'; first: boolean }
  | { type: 'Poll' }
  | { type: 'Quarantine' }
);

export type CleanupEffect =
  /** Takes the hold off a Node. With `keepCordon`, it is left for a person to return to service. */
  | { type: 'Release'; nodeID: string; keepCordon: boolean }
  /** Takes our finalizer off a Job, and with `discard` deletes it. */
  | { type: 'RetireJob'; namespace: string; name: string; discard: boolean };

export type LookupEffect = { type: 'FindCandidates' } | { type: 'Preflight' } | { type: 'QueryGates' };

export type Effect = NodeEffect | CleanupEffect | LookupEffect;

type EventReason =
  | 'Initialized'
  | 'NodeStarted'
  | 'NodeCordoned'
  | 'DrainBlocked'
  | 'NodeDrained'
  | 'ReloadTriggered'
  | 'NodeCompleted'
  | 'NodeFailed'
  | 'NodeSkipped'
  | 'Waiting'
  | 'Paused'
  | 'Resumed'
  | 'StageStarted'
  | 'StageCompleted'
  | 'Retried'
  | 'Succeeded'
  | 'Failed'
  | 'Cancelled';

export interface RunEvent {
  reason: EventReason;
  message: string;
  warning?: boolean;
  nodeID?: string;
}
