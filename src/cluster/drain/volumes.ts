import type { V1PersistentVolume, V1PersistentVolumeClaim } from '@kubernetes/client-node';
import type { Cluster } from '../../actions/action.ts';
import { PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES } from '../../kube/client/resources.ts';
import type { DrainFacts } from '../../model/facts.ts';
import type { CachedNode } from '../caches/nodes.ts';
import type { CachedPod } from '../caches/pods.ts';

/** Tells the volumes that a drain should detach from those of the pods that stay, such as a DaemonSet's. */
export class Volumes {
  /** By pod UID: each of its volumes under its own name, and as a Node's status spells it. */
  private readonly names = new Map<string, string[]>();

  constructor(private readonly cluster: Cluster) {
    cluster.caches.pods.onChange(
      (before, after) => before && before.uid !== after?.uid && this.names.delete(before.uid),
    );
  }

  facts(node: CachedNode, staying: CachedPod[]): Pick<DrainFacts, 'volumes' | 'volumesUnresolved'> {
    const attachments = this.cluster.caches.attachments.byIndex('node', node.name);
    const kept = new Set(staying.flatMap(({ uid }) => this.names.get(uid) ?? []));
    const lingering = (names: string[]): string[] => names.filter((name) => !kept.has(name));
    const attached = lingering(attachments.flatMap(({ volume }) => volume ?? []));
    // Both must clear, but they spell one volume in two ways, so only one is shown.
    const volumes = attached.length > 0 ? attached : lingering(node.volumes);
    return { volumes, volumesUnresolved: volumes.length > 0 && this.unresolved(staying).length > 0 };
  }

  async resolve(staying: CachedPod[]): Promise<void> {
    for (const { uid, namespace, claims = [] } of this.unresolved(staying)) {
      const names = await Promise.all(claims.map((name) => this.namesOf(namespace, name)));
      this.names.set(uid, names.flat());
    }
  }

  private unresolved(pods: CachedPod[]): CachedPod[] {
    return pods.filter(({ uid, claims }) => claims && !this.names.has(uid));
  }

  private async namesOf(namespace: string, claimName: string): Promise<string[]> {
    const { client } = this.cluster;
    const claim = await client.get<V1PersistentVolumeClaim>(PERSISTENT_VOLUME_CLAIMS, { namespace, name: claimName });
    const name = claim?.spec?.volumeName;
    if (!name) return [];
    const csi = (await client.get<V1PersistentVolume>(PERSISTENT_VOLUMES, { name }))?.spec?.csi;
    return csi ? [name, `kubernetes.io/csi/${csi.driver}^${csi.volumeHandle}`] : [name];
  }
}
