import type { V1PersistentVolume, V1PersistentVolumeClaim } from '@kubernetes/client-node';
import { PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES } from '../../kube/client/resources.ts';
import type { Pod, PodRef } from '../../model/pods.ts';
import type { Cluster } from '../cluster.ts';

/** Looks up the volumes behind a pod's claims. */
export class Volumes {
  /** By pod UID: each of its volumes under its own name, and as a Node's status spells it. */
  private readonly names = new Map<string, string[]>();

  constructor(private readonly cluster: Cluster) {
    cluster.caches.pods.onChange(
      (before, after) => before && before.uid !== after?.uid && this.names.delete(before.uid),
    );
  }

  of({ uid }: PodRef): string[] | undefined {
    return this.names.get(uid);
  }

  async resolve(pods: Pod[]): Promise<void> {
    for (const { uid, namespace, claims = [] } of pods) {
      const names = await Promise.all(claims.map((name) => this.namesOf(namespace, name)));
      this.names.set(uid, names.flat());
    }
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
