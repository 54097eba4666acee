import type { CleanupEffect } from '../../model/effects.ts';
import type { JobFacts, Progress } from '../../model/facts.ts';
import { retire } from './cleanup.ts';

/** A Node held by a run that no longer exists. */
export interface OrphanedNode {
  nodeID: string;
  quarantined: boolean;
  healthy: boolean;
  /** If a Job shows that it was triggered: its after hook's, or else its reload's. */
  reload?: { progress: Progress; deadline: number; settleMs: number; changesAt?: number };
}

export interface Sweep {
  effects: CleanupEffect[];
  wakeAt?: number;
  /** Since when each node has been reloaded and healthy. With no status to hold it, the next sweep is handed it. */
  healthySince: Map<string, number>;
}

/** Cleans up after a run that was deleted by force, by the rules of an orderly deletion. */
export function sweep(nodes: OrphanedNode[], jobs: JobFacts[], now: number, known?: Sweep['healthySince']): Sweep {
  const effects: CleanupEffect[] = [];
  const times: number[] = [];
  const healthySince = new Map<string, number>();
  for (const { nodeID, quarantined, healthy, reload } of nodes) {
    if (quarantined || !reload) {
      effects.push({ type: 'Release', nodeID, keepCordon: quarantined });
    } else if (reload.progress.state === 'done' && healthy) {
      const since = known?.get(nodeID) ?? now;
      healthySince.set(nodeID, since);
      if (now >= since + reload.settleMs) effects.push({ type: 'Release', nodeID, keepCordon: false });
      else times.push(since + reload.settleMs);
    } else if (reload.progress.state === 'failed' || now >= reload.deadline) {
      effects.push({ type: 'Release', nodeID, keepCordon: true });
    } else {
      times.push(reload.deadline, reload.changesAt ?? reload.deadline);
    }
  }
  // A Job is the only record that its node was triggered, so it outlasts the hold.
  const held = new Set(nodes.map(({ nodeID }) => nodeID));
  for (const job of jobs) {
    if (!held.has(job.nodeID) && (job.unrecorded || !job.deleting)) effects.push(retire(job, true));
  }
  return { effects, healthySince, wakeAt: times.length > 0 ? Math.min(...times) : undefined };
}
