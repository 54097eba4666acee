import type { Action, Parts } from './action.ts';
import { NodeJob } from './mechanisms/node-job.ts';
import { NodeTarget } from './targets/node.ts';

/** Reboots a Node with a command on its host, or with the user's pod from outside. */
export function rebootAction(parts: Parts): Action {
  return { target: new NodeTarget(parts), mechanism: new NodeJob(parts), proof: 'NewBootID' };
}
