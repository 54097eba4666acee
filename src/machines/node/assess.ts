import type { ActiveNode, Failure } from '../../api/nodereload/status.ts';
import { stepOf } from '../../api/nodereload/steps.ts';
import type { NodeFacts, ProofName, Refusal, World } from '../../model/facts.ts';
import type { Run } from '../../model/run.ts';
import { jobPollAt, jobProgress } from '../proofs/job-progress.ts';
import { jobSucceeded } from '../proofs/job-succeeded.ts';
import { newBootID } from '../proofs/new-boot-id.ts';
import { operationCompleted } from '../proofs/operation-completed.ts';
import { podReplaced } from '../proofs/pod-replaced.ts';
import type { Progress, Proof, Verdict } from '../proofs/proof.ts';
import { type Drain, planDrain } from './drain.ts';

const PROOFS: Record<ProofName, Proof> = {
  NewBootID: newBootID,
  JobSucceeded: jobSucceeded,
  PodReplaced: podReplaced,
  OperationCompleted: operationCompleted,
};

/** A refusal for any other cause may pass, and the request is tried again. */
const FINAL_REFUSALS: Partial<Record<Refusal['cause'], Failure['reason']>> = {
  Invalid: 'ReloadFailed',
  NotFound: 'NodeNotFound',
};

/** The facts of one node, with what they mean. */
export interface Assessment extends Omit<NodeFacts, 'drain'>, Verdict {
  drain?: Drain;
  /** Of the hook of its present step. */
  hook: Progress;
  /** Its trigger or its hook was refused for good. */
  rejection?: Failure;
}

export function assess(run: Run, node: ActiveNode, world: World): Assessment {
  const facts = world.node(node);
  const { drain, hookJob, refusal } = facts;
  const reason = refusal && FINAL_REFUSALS[refusal.cause];
  return {
    ...facts,
    ...PROOFS[facts.proof](node, facts, world.now),
    ...(stepOf(node).hook && { pollAt: jobPollAt(hookJob) }),
    drain: drain && planDrain(run, drain),
    hook: jobProgress(hookJob),
    rejection: reason && { reason, message: refusal.message ?? '' },
  };
}
