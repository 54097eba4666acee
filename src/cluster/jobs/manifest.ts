import { createHash } from 'node:crypto';
import type { V1Container, V1PodSpec } from '@kubernetes/client-node';
import {
  JOB_FINALIZER,
  JOB_METADATA_ANNOTATION,
  NODE_RELOADS,
  ROLE_LABEL,
  RUN_UID_LABEL,
} from '../../api/constants.ts';
import type { Hook } from '../../api/nodereload/spec.ts';
import type { Wire } from '../../kube/client/resources.ts';
import type { JobMetadata } from '../../model/jobs.ts';
import type { Run } from '../../model/run.ts';
import type { Cluster } from '../cluster.ts';
import { hostPodSpec, verbatim } from './host-pod.ts';

/** What a Job runs: a command on the host, or the user's pod. */
export type Payload = Hook;

/** The Job's own deadline only stops a pod that we have given up on, so it comes after ours. */
const DEADLINE_MARGIN_SECONDS = 5;

/** At most 63 characters, since it becomes a label value. The hash keeps apart names that the cut makes equal. */
export function jobName({
  run,
  nodeID,
  role,
  attempt,
}: Pick<JobMetadata, 'run' | 'nodeID' | 'role' | 'attempt'>): string {
  const hash = createHash('sha256')
    .update(JSON.stringify([run, nodeID, role, attempt]))
    .digest('hex');
  const words = nodeID
    .toLowerCase()
    .slice(0, 32)
    .split(/[^a-z0-9]+/);
  return [role, ...words.filter(Boolean), hash.slice(0, 16)].join('-');
}

export function jobNamespace(run: Run, payload: Payload, cluster: Cluster): string {
  return payload.podTemplate ? run.namespace : cluster.namespace;
}

/** A template of the wrong shape is passed on as it is, for the API server to refuse in its own words. */
function withNodeID(containers: V1Container[] | undefined, nodeID: string): unknown {
  if (!Array.isArray(containers)) return containers;
  return containers.map((container: Wire<V1Container> | null) => {
    const env = container?.env ?? [];
    if (typeof container !== 'object' || !Array.isArray(env)) return container;
    return {
      terminationMessagePolicy: 'FallbackToLogsOnError',
      ...container,
      // First, so that the user's own variables can refer to it.
      env: [{ name: 'NODE_ID', value: verbatim(nodeID) }, ...env.filter((variable) => variable?.name !== 'NODE_ID')],
    };
  });
}

export function jobManifest(run: Run, metadata: JobMetadata, payload: Payload, cluster: Cluster): object {
  const { podTemplate, command = [] } = payload;
  const spec: Partial<V1PodSpec> = podTemplate?.spec ?? hostPodSpec(command, metadata, cluster.hostPod);
  const labels = { [RUN_UID_LABEL]: run.uid, [ROLE_LABEL]: metadata.role };
  const pinned = run.settings.traits.target === 'Node' && {
    nodeName: metadata.nodeID,
    tolerations: [{ operator: 'Exists' }],
  };
  const { apiVersion, kind } = NODE_RELOADS;
  const owner = { apiVersion, kind, name: run.name, uid: run.uid, controller: true };
  // With the Node as a second owner, a foreground deletion of the run does not collect work that must be seen through.
  const node = pinned && cluster.caches.nodes.get(metadata.nodeID);
  const owners = node ? [owner, { apiVersion: 'v1', kind: 'Node', name: node.name, uid: node.uid }] : [owner];
  const secondsLeft = Math.max(0, Math.ceil((Date.parse(metadata.deadline) - cluster.clock.now()) / 1000));
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: {
      name: jobName(metadata),
      namespace: jobNamespace(run, payload, cluster),
      labels,
      annotations: { [JOB_METADATA_ANNOTATION]: JSON.stringify(metadata) },
      finalizers: [JOB_FINALIZER],
      // An owner must be in the same namespace, or the garbage collector takes it for deleted.
      ownerReferences: podTemplate && owners,
    },
    spec: {
      backoffLimit: 0,
      activeDeadlineSeconds: secondsLeft + DEADLINE_MARGIN_SECONDS,
      template: {
        metadata: { ...podTemplate?.metadata, labels: { ...podTemplate?.metadata?.labels, ...labels } },
        spec: {
          ...spec,
          ...pinned,
          restartPolicy: 'Never',
          initContainers: withNodeID(spec.initContainers, metadata.nodeID),
          containers: withNodeID(spec.containers, metadata.nodeID),
        },
      },
    },
  };
}
