import type { Action, Parts } from './action.ts';
import { Accounts } from './mechanisms/instaclustr-account.ts';
import { InstaclustrReload } from './mechanisms/instaclustr-api.ts';
import { InstaclustrTarget } from './targets/instaclustr-node.ts';

/** Has Instaclustr reload a node that it manages. */
export function instaclustrAction({ cluster, instaclustr: api }: Parts): Action {
  const accounts = new Accounts(cluster);
  const mechanism = new InstaclustrReload(api, accounts, cluster.clock);
  return { target: new InstaclustrTarget(api, accounts), mechanism, proof: 'OperationCompleted' };
}
