import type { V1ObjectMeta } from '@kubernetes/client-node';
import type { Cached } from '../../kube/cache/store.ts';
import type { Wire } from '../../kube/client/resources.ts';
import { shortID } from '../../model/pods.ts';

type Metadata = Wire<V1ObjectMeta> | undefined;

export interface Namespaced extends Cached {
  namespace: string;
}

export function identityOf({ name = '', namespace = '', uid = '', resourceVersion = '' }: Metadata = {}): Namespaced {
  return { name, namespace, uid, resourceVersion };
}

/** The object's controller. `owner` is `Kind/name`, or `Kind.group/name` for a custom resource. */
export function controllerOf(metadata: Metadata): { owner?: string; ownerID?: string } {
  const owner = metadata?.ownerReferences?.find(({ controller }) => controller);
  if (!owner) return {};
  const group = /^(.*\..*)\//.exec(owner.apiVersion)?.[1];
  return { owner: `${owner.kind}${group ? `.${group}` : ''}/${owner.name}`, ownerID: shortID(owner.uid) };
}

export function ownerIndex({ namespace, owner }: Namespaced & { owner?: string }): string[] {
  return owner ? [`${namespace}/${owner}`] : [];
}
