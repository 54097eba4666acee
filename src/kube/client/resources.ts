import { KubeError } from './errors.ts';

export interface Resource {
  apiVersion: string;
  plural: string;
  kind: string;
}

export interface Address {
  namespace?: string;
  name?: string;
  subresource?: string;
}

/** A client-node model as it is on the wire, where times are strings. */
export type Wire<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: Wire<T[Key]> } : T;

const define = (apiVersion: string, plural: string, kind: string): Resource => ({ apiVersion, plural, kind });

export const NODES = define('v1', 'nodes', 'Node');
export const PODS = define('v1', 'pods', 'Pod');
export const EVENTS = define('v1', 'events', 'Event');
export const SECRETS = define('v1', 'secrets', 'Secret');
export const PERSISTENT_VOLUMES = define('v1', 'persistentvolumes', 'PersistentVolume');
export const PERSISTENT_VOLUME_CLAIMS = define('v1', 'persistentvolumeclaims', 'PersistentVolumeClaim');
export const JOBS = define('batch/v1', 'jobs', 'Job');
export const LEASES = define('coordination.k8s.io/v1', 'leases', 'Lease');
export const DISRUPTION_BUDGETS = define('policy/v1', 'poddisruptionbudgets', 'PodDisruptionBudget');
export const DAEMON_SETS = define('apps/v1', 'daemonsets', 'DaemonSet');
export const STATEFUL_SETS = define('apps/v1', 'statefulsets', 'StatefulSet');
export const REPLICA_SETS = define('apps/v1', 'replicasets', 'ReplicaSet');
export const DEPLOYMENTS = define('apps/v1', 'deployments', 'Deployment');
export const VOLUME_ATTACHMENTS = define('storage.k8s.io/v1', 'volumeattachments', 'VolumeAttachment');
export const ACCESS_REVIEWS = define('authorization.k8s.io/v1', 'selfsubjectaccessreviews', 'SelfSubjectAccessReview');

/** Throws a 400 for a name that no object can have and that would address something else. */
export function pathOf(resource: Resource, { namespace, name, subresource }: Address = {}): string {
  const parts = [resource.apiVersion.includes('/') ? '/apis' : '/api', resource.apiVersion];
  if (namespace !== undefined) parts.push('namespaces', segment('namespace', namespace));
  parts.push(resource.plural);
  if (name !== undefined || subresource !== undefined) parts.push(segment(`${resource.kind} name`, name ?? ''));
  if (subresource !== undefined) parts.push(segment('subresource', subresource));
  return parts.join('/');
}

function segment(what: string, text: string): string {
  // The API server decodes a path before it routes it, so an escaped slash still separates segments.
  if (['', '.', '..'].includes(text) || /[/\p{Surrogate}]/u.test(text)) {
    throw new KubeError(400, `${JSON.stringify(text)} is not a valid ${what}`, { reason: 'BadRequest' });
  }
  return encodeURIComponent(text);
}
