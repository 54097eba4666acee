import type { ActiveNode, Baseline, Failure, Operation } from '../../api/nodereload/status.ts';
import type { NodeFacts } from '../../model/facts.ts';

/** How far a reload or a hook has come. */
export type Progress =
  /** `unknown`: not looked up yet. `absent`: there is no trace of it. */
  | { state: 'unknown' | 'absent' | 'done' }
  /** `starting`: it is asked for, and has not touched the node yet. */
  | { state: 'starting' | 'running'; message: string }
  | { state: 'failed'; message: string; mayBeUnderWay?: boolean; neverRan?: boolean };

export interface Verdict {
  /** Of the reload since the node's stored baseline. */
  progress: Progress;
  /** A failure that counts only if it lasts for `SUSPICION_MS`. */
  suspicion?: string;
  /** What to add to the message if it times out. */
  advice?: string;
  /** What to store if the node is triggered now. Absent while it is not known. */
  baseline?: Baseline;
  /** What the trigger has added to the stored baseline, such as the ID of an operation. */
  result?: Baseline;
  /** What keeps the trigger from being tried now. A blocked eviction is bounded by drain.timeout, all else by nodeTimeout. */
  obstacle?: { message: string; eviction?: boolean };
  /** The action cannot be done to this node at all. */
  unfit?: Failure;
  operation?: Operation;
  /** When to poll, for what cannot be watched. */
  pollAt?: number;
  /** When this verdict changes by time alone. */
  changesAt?: number;
}

/** Judges how far the reload of one node has come. */
export type Proof = (node: ActiveNode, facts: Pick<NodeFacts, 'target' | 'evidence'>, now: number) => Verdict;
