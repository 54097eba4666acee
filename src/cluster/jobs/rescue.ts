import type { ActiveNode } from '../../api/nodereload/status.ts';
import { NODES } from '../../kube/client/resources.ts';
import type { Refusal } from '../../model/facts.ts';
import { formatRunRef, type Run } from '../../model/run.ts';
import type { Cluster } from '../cluster.ts';
import { getLive } from '../live.ts';
import type { Jobs } from './jobs.ts';
import { taskOf } from './manifest.ts';

/** Starts the rescue of a Node, if the API server still shows it as ours, down and on its old boot. */
export async function rescue(
  { client, caches }: Cluster,
  jobs: Jobs,
  run: Run,
  node: ActiveNode,
): Promise<Refusal | undefined> {
  const live = await getLive(client, NODES, caches.nodes, { name: node.nodeID });
  const isOurs = live?.heldBy === formatRunRef(run) && live.uid === node.uid;
  const task = taskOf(run, node, 'rescue');
  if (!task || !isOurs || live.ready || live.bootID !== node.baseline?.bootID) return { cause: 'Changed' };
  return jobs.start(task);
}
