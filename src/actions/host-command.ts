import type { Action, Parts } from './action.ts';
import { NodeJob } from './mechanisms/node-job.ts';
import { NodeTarget } from './targets/node.ts';

/** Runs a command on the host of a Node. */
export function hostCommandAction(parts: Parts): Action {
  return { target: new NodeTarget(parts), mechanism: new NodeJob(parts), proof: 'JobSucceeded' };
}
