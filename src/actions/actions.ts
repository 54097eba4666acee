import type { ActionName } from '../api/nodereload/traits.ts';
import type { Action, Parts } from './action.ts';
import { hostCommandAction } from './host-command.ts';
import { instaclustrAction } from './instaclustr.ts';
import { jobAction } from './job.ts';
import { manualAction } from './manual.ts';
import { rebootAction } from './reboot.ts';
import { restartPodAction } from './restart-pod.ts';

export type Actions = Record<ActionName, Action>;

export function createActions(parts: Parts): Actions {
  return {
    Reboot: rebootAction(parts),
    HostCommand: hostCommandAction(parts),
    Job: jobAction(parts),
    RestartPod: restartPodAction(parts),
    Manual: manualAction(parts),
    Instaclustr: instaclustrAction(parts),
  };
}
