// What the machines are told about the world. Everything here is read from memory: nothing does I/O.
import type { JobRole } from '../api/constants.ts';
import type { Amount } from '../api/fields.ts';
import type { ActiveNode, Baseline, Failure, Operation } from '../api/nodereload/status.ts';
import type { Labels } from '../api/selector.ts';
import type { Problem } from './problem.ts';

/** A node that exists, as found when a run is planned. */
export interface Candidate {
  nodeID: string;
  labels: Labels;
  controlPlane?: boolean;
  /** Its rack or topology value, if only planning can tell. It is stored with the plan. */
  group?: string;
}

/** A node as it is now. */
export interface Target {
  /** Only for a target that keeps its UID through a reload. */
  uid?: string;
  /** Why it is not healthy, to follow its name: "is not Ready". Absent while it is healthy. */
  unhealthyReason?: string;
  /** When its health last changed, by its own clock. */
  healthMark?: string;
  group?: string;
  controlPlane?: boolean;
  /** The set that it is a member of, such as a StatefulSet, and how many members are down. */
  family?: () => { name: string; down: number } | undefined;
}

/** How far a reload or a hook has come. */
export type Progress =
  /** `unknown`: not looked up yet. `absent`: there is no trace of it. */
  | { state: 'unknown' | 'absent' | 'done' }
  /** `starting`: it is ordered, and has not touched the node yet. */
  | { state: 'starting' | 'running'; message: string }
  | { state: 'failed'; message: string; mayBeUnderWay?: boolean };

/** What keeps a trigger from being tried now, and may pass. */
export interface Obstacle {
  message: string;
  /** A blocked eviction is bounded by drain.timeout, anything else by nodeTimeout. */
  eviction?: boolean;
}

/** What an action says of one node in flight. */
export interface Observation {
  /** Absent once the node is gone. */
  target: Target | undefined;
  /** Of the reload since the node's stored baseline. */
  progress: Progress;
  /** What to store if the node is triggered now. Absent while it is not known. */
  baseline?: Baseline;
  /** What the trigger has added to the stored baseline, such as the ID of an operation. */
  receipt?: Baseline;
  obstacle?: Obstacle;
  /** The action cannot be done to this node at all. */
  unfit?: Failure;
  operation?: Operation;
  /** When to poll, for what cannot be watched. */
  pollAt?: number;
  /** When this observation changes by time alone. */
  changesAt?: number;
}

/** A trigger or a hook that definitely did not take place. */
export type Refusal =
  | { kind: 'Failed'; failure: Failure }
  /** It may be tried again; with a problem, after a backoff. */
  | { kind: 'Deferred'; problem?: Problem };

/** A Node's hold, from the point of view of one run. */
export interface HoldFacts {
  ours: boolean;
  cordoned: boolean;
  cordonedByUs: boolean;
  /** The Node itself records that it failed, so that it stays cordoned even if its run vanishes. */
  quarantined: boolean;
}

export interface DrainFacts {
  /** Pods that must go, as `namespace/name`. */
  remaining: string[];
  /** Why the drain may not begin: pods that need `force` or `deleteEmptyDirData`. */
  refusal?: string;
  /** The pod whose eviction is blocked, and by what. */
  blocked?: string;
  /** When an eviction is next worth trying. */
  evictAt?: number;
  /** Attached volumes that no remaining pod is known to use. */
  volumes: string[];
  /** Some of those may belong to pods that stay, which takes a look-up to tell. */
  volumesUnresolved: boolean;
}

export interface NodeFacts extends Observation {
  /** An effect on it is under way, so these facts are about to change. */
  busy: boolean;
  /** Of its last effect. */
  problem?: Problem;
  backingOff: boolean;
  refusal?: Refusal;
  /** Another run holds it. */
  rival?: string;
  /** Absent for targets that are not Nodes. */
  hold?: HoldFacts;
  /** Absent if the run does not drain. */
  drain?: DrainFacts;
  /** Of the hook of its present step. */
  hook: Progress;
}

export interface Holder {
  /** `namespace/name` */
  run: string;
  ours: boolean;
}

/** Another run that has nodes of the same kind in flight. */
export interface Peer {
  run: string;
  maxUnavailable: Amount;
  totalNodes: number;
  nodeIDs: Iterable<string>;
  plans(nodeID: string): boolean;
}

export interface JobFacts {
  namespace: string;
  name: string;
  nodeID: string;
  role: JobRole;
  attempt: number;
  state: Progress['state'];
  /** It still has our finalizer. */
  unrecorded: boolean;
  /** Until then it must keep its name taken, since a delayed request for it may still arrive. */
  keepUntil?: number;
  deleting: boolean;
}

/** The result of a look-up that the machine asked for. */
export type Lookup<T> = { value: T; problem?: undefined } | { value?: undefined; problem: Problem };

export interface GateReading {
  at: number;
  /** Queries that returned a sample, each as a phrase. */
  blocking: string[];
  problem?: Problem;
  /** An open reading admits nodes once: a later start needs a new one. */
  fresh: boolean;
}

export interface World {
  now: number;
  /** The caches cannot be trusted. */
  cachesStale?: Problem;
  /** An effect of this run is under way. */
  busy: boolean;
  candidates?: Lookup<Candidate[]>;
  /** Whether credentials, permissions and pod templates will do. */
  preflight?: Lookup<true>;
  gates?: GateReading;
  /** Of an effect that belongs to no node in flight. */
  cleanupProblem?: Problem;
  /** With the baseline of its reload, a node that was replaced is judged by its replacement. */
  target(nodeID: string, baseline?: Baseline): Target | undefined;
  /** By the mark on a Node, or by another run's status. */
  holder(nodeID: string): Holder | undefined;
  /** Of the whole cluster, planned or not. */
  controlPlaneIDs(): string[];
  /** Nodes that carry this run's hold. */
  marked(): { nodeID: string; quarantined: boolean }[];
  peers(): Peer[];
  /** A pod on this Node that `gates.blockingPods` selects. */
  blockingPod(nodeID: string): string | undefined;
  node(node: ActiveNode): NodeFacts;
  jobs(): JobFacts[];
}
