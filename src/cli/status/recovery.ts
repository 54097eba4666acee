import type { KubeClient } from '../../kube/client/client.ts';
import { type RawRun, readRun } from '../../model/run.ts';
import { healthyAmong } from '../health.ts';

/** The failed nodes that were down or missing, and are healthy now. Status does not say, since the run has let them be. */
export async function recoveredNodes(client: KubeClient, raw: RawRun): Promise<string[]> {
  const run = readRun(raw);
  if (run.defect !== undefined) return [];
  const wereDown = (run.status?.failedNodes ?? [])
    .filter(
      ({ reason, held }) => ['ReloadTimeout', 'NodeNotFound'].includes(reason) || (held && reason === 'ReloadFailed'),
    )
    .map(({ nodeID }) => nodeID);
  // It is only a hint, so the view is shown without it.
  const healthy = await healthyAmong(client, run, wereDown).catch(() => new Set<string>());
  return wereDown.filter((nodeID) => healthy.has(nodeID));
}
