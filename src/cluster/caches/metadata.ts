import type { V1ObjectMeta } from '@kubernetes/client-node';
import type { Cached } from '../../kube/cache/store.ts';
import type { Wire } from '../../kube/client/resources.ts';

type Metadata = Wire<V1ObjectMeta> | undefined;

export interface Namespaced extends Cached {
  namespace: string;
}

export function identityOf({ name = '', namespace = '', uid = '', resourceVersion = '' }: Metadata = {}): Namespaced {
  return { name, namespace, uid, resourceVersion };
}

/** `Kind/name` of the object's controller. */
export function controllerOf(metadata: Metadata): string | undefined {
  const owner = metadata?.ownerReferences?.find(({ controller }) => controller);
  return owner && `${owner.kind}/${owner.name}`;
}

export function ownerIndex({ namespace, owner }: Namespaced & { owner?: string }): string[] {
  return owner ? [`${namespace}/${owner}`] : [];
}
