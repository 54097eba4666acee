import type { Action, Parts } from './action.ts';
import { NodeJob } from './mechanisms/node-job.ts';
import { NodeTarget } from './targets/node.ts';

/** Runs the user's pod on a Node. */
export function jobAction(parts: Parts): Action {
  return { target: new NodeTarget(parts), mechanism: new NodeJob(parts), proof: 'JobSucceeded' };
}
