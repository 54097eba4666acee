import type { Labels } from '../api/selector.ts';

export interface PodRef {
  namespace: string;
  name: string;
  uid: string;
}

export interface Pod extends PodRef {
  labels: Labels;
  /** `Kind/name` of its controller. */
  owner?: string;
  phase?: string;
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
  /** What refused its last eviction, and when to try again. */
  blocked?: { message: string; retryAt: number };
  /** Its volumes, once its claims have been looked up. */
  volumes?: string[];
}

export interface DrainFacts {
  pods: PodFacts[];
  /** Where the controller itself runs. */
  controllerNamespace: string;
  /** Attached volumes, as VolumeAttachments name them and as the Node's status does. */
  attachments: string[];
  volumes: string[];
}

export function hasFinished({ phase }: Pick<Pod, 'phase'>): boolean {
  return phase === 'Succeeded' || phase === 'Failed';
}

export function nameOf({ namespace, name }: { namespace: string; name: string }): string {
  return `${namespace}/${name}`;
}
