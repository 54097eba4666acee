import type { Action, Parts } from './action.ts';
import { JobOnNode } from './mechanisms/job-on-node.ts';
import { NodeTarget } from './targets/node.ts';

/** Runs the user's pod on a Node. */
export function jobAction(parts: Parts): Action {
  return { target: new NodeTarget(parts), mechanism: new JobOnNode('job', parts), proof: 'JobSucceeded' };
}
