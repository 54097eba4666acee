import type { Candidate, TargetFacts } from '../../model/facts.ts';
import { ProblemError } from '../../model/problem.ts';
import type { Run } from '../../model/run.ts';
import { type InstaclustrApi, isAddressable } from '../../services/instaclustr.ts';
import type { Target } from '../action.ts';
import type { Accounts } from '../mechanisms/instaclustr-account.ts';

export class InstaclustrTarget implements Target {
  constructor(
    private readonly api: InstaclustrApi,
    private readonly accounts: Accounts,
  ) {}

  async candidates(run: Run): Promise<Candidate[]> {
    const { nodes, instaclustr: { clusterID = '' } = {} } = run.spec;
    // Only a POST can tell whether a node exists.
    if (nodes) return nodes.filter(({ nodeID }) => isAddressable(nodeID)).map(({ nodeID }) => ({ nodeID, labels: {} }));
    const members = await this.api.nodesOf(await this.accounts.of(run), clusterID);
    if (members) return members.map(({ id, rack }) => ({ nodeID: id, labels: {}, group: rack }));
    const message = `spec.instaclustr.clusterID: Instaclustr has no PostgreSQL cluster "${clusterID}"; check the ID`;
    throw new ProblemError({ class: 'User', reason: 'ClusterNotFound', message, permanent: true });
  }

  facts(_run: Run, nodeID: string): TargetFacts | undefined {
    return isAddressable(nodeID) ? {} : undefined;
  }
}
