import type { Labels } from '../api/selector.ts';
import type { Placement } from './placement.ts';
import type { PodRecord } from './pod-record.ts';

export interface PodRef {
  namespace: string;
  name: string;
  uid: string;
}

export interface Pod extends PodRef {
  labels: Labels;
  /** `Kind/name` of its controller. */
  owner?: string;
  /** The short UID of its controller. */
  ownerID?: string;
  /** For a DaemonSet's pod or a static pod: what its successor has too, and a digest of its present containers. */
  daemonID?: string;
  instance?: string;
  nodeName?: string;
  createdAt?: string;
  phase?: string;
  ready: boolean;
  /** Set if the scheduler has found no Node for it: where it could run. */
  unschedulable?: Placement;
  /** It tolerates a cordon, or its creator chose its Node. */
  ignoresCordon?: boolean;
  /** It is the pod of one of our Jobs, and acts on another Node than its own. */
  outside?: boolean;
  /** It is annotated so that no node waits for it. */
  noWait?: boolean;
  terminating: boolean;
  mirror: boolean;
  emptyDir: boolean;
  claims?: string[];
}

export interface PodFacts extends Pod {
  /** Its owner is a DaemonSet that exists. */
  daemon: boolean;
  /** It is terminating, or its eviction has been accepted. */
  leaving: boolean;
  pdbs: { id: string; name: string; allowed: number }[];
  /** What refused its last eviction, and when to try again. `unschedulable` are the pods of its PDB that have no Node. */
  blocked?: { message: string; retryAt: number; byPDB: boolean; unschedulable: Placement[] };
  /** Its volumes, once its claims have been looked up. */
  volumes?: string[];
}

/** A controller of pods. */
export interface OwnerFacts {
  /** Absent if it is gone, or of a kind that we do not watch. `unscheduled` counts the Nodes that lack a DaemonSet's pod. */
  workload?: { name: string; desired: number; revision: string; unscheduled: number };
  pods: Pod[];
  losses: Loss[];
}

/** A held Node that has lost Ready pods of an owner, with what its record says of the time before that. */
export interface Loss {
  nodeID: string;
  id: string;
  cordoned: boolean;
  lost: number;
  ready: number;
  readyBefore: number;
  starting: string[];
}

/** What runs on a Node. */
export interface NodePodFacts {
  pods: PodFacts[];
  /** Absent on a Node that we do not hold, or that a release without these records took hold of. */
  record?: PodRecord;
  owner: (id: string) => OwnerFacts;
  /** Where the controller itself runs. */
  controllerNamespace: string;
  /** Attached volumes, as VolumeAttachments name them and as the Node's status does. */
  attachments: string[];
  volumes: string[];
}

/** Enough of a UID to tell it from the others in a cluster, where room is short. */
export function shortID(uid: string): string {
  return uid.slice(-8);
}

export function hasFinished({ phase }: Pick<Pod, 'phase'>): boolean {
  return phase === 'Succeeded' || phase === 'Failed';
}

export function nameOf({ namespace, name }: { namespace: string; name: string }): string {
  return `${namespace}/${name}`;
}
