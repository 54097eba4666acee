import type { Action, Parts } from './action.ts';
import { JobOnNode } from './mechanisms/job-on-node.ts';
import { NodeTarget } from './targets/node.ts';

/** Reboots a Node with a command on its host. */
export function rebootAction(parts: Parts): Action {
  return { target: new NodeTarget(parts), mechanism: new JobOnNode('reboot', parts), proof: 'NewBootID' };
}
