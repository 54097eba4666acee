import type { Action, Parts } from './action.ts';
import { JobOnNode } from './mechanisms/job-on-node.ts';
import { NodeTarget } from './targets/node.ts';

/** Runs a command on the host of a Node. */
export function hostCommandAction(parts: Parts): Action {
  return { target: new NodeTarget(parts), mechanism: new JobOnNode('command', parts), proof: 'JobSucceeded' };
}
