import { listSome } from '../../api/text.ts';
import type { KubeClient } from '../../kube/client/client.ts';
import { NODES } from '../../kube/client/resources.ts';
import { readNamed } from '../health.ts';

const LONGEST_PART = 40;

/** `reboot-worker-3-`, to which the API server adds five characters. */
export function namePrefix(verb: string, nodeIDs: string[]): string {
  const [host = ''] = (nodeIDs.length === 1 ? nodeIDs.join() : '').toLowerCase().split('.');
  const words = host.slice(0, LONGEST_PART).match(/[a-z0-9]+/g) ?? [];
  return `${[verb, ...words].join('-')}-`;
}

/** A mistyped name would leave a failed run behind. Someone who may not read Nodes learns of it from the run. */
export async function refuseUnknownNodes(client: KubeClient, nodeIDs: string[]): Promise<void> {
  const nodes = await readNamed(client, NODES, nodeIDs);
  const known = new Set(nodes?.map(({ metadata }) => metadata?.name) ?? nodeIDs);
  const unknown = nodeIDs.filter((nodeID) => !known.has(nodeID));
  if (unknown.length > 0) throw new Error(`there is no Node ${listSome(unknown)}; list them with: kubectl get nodes`);
}
