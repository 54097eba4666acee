import { transition } from 'xstate';
import { type ActiveNode, type Outcome, type Step, STEPS } from '../../api/nodereload/status.ts';
import type { Effect, RunEvent } from '../../model/effects.ts';
import type { NodeFacts } from '../../model/facts.ts';
import { describeProblem, type Problem } from '../../model/problem.ts';
import { stepEvent } from './events.ts';
import type { NodeInput } from './input.ts';
import { NODE_REPORTS, nodeMachine } from './machine.ts';
import { nodeWork } from './work.ts';

export interface NodeResult {
  /** For a node that has left the machine: its entry in the last step it was in. */
  node: ActiveNode;
  end?: Outcome | 'Skipped';
  events: RunEvent[];
  effect?: Effect;
  times: (number | undefined)[];
  problem?: Problem;
  facts: NodeFacts;
}

/** More than any path through the machine needs. */
const MOST_TRANSITIONS = 32;

function isStep(state: string): state is Step {
  return STEPS.some((step) => step === state);
}

/** Takes a node as far as the facts allow, and says what it then calls for. */
export function advanceNode(stored: ActiveNode, observe: (node: ActiveNode) => NodeInput): NodeResult {
  const events: RunEvent[] = [];
  let node = stored;
  for (let taken = 0; taken < MOST_TRANSITIONS; taken++) {
    const input = observe(node);
    const { facts } = input;
    // A refused trigger is stored as such before it is tried again.
    const justRefused = stored.step === 'Triggering' && node.step === 'Preparing';
    if (facts.busy || justRefused) return { node, events, times: [], problem: facts.problem, facts };

    const { step, ...context } = node;
    const before = nodeMachine.resolveState({ value: step, context });
    const [after, actions] = transition(nodeMachine, before, input);
    for (const action of actions) {
      const reason = NODE_REPORTS.find((report) => report === action.params);
      if (reason) events.push(stepEvent(reason, { context: after.context, event: input }));
    }

    if (!isStep(after.value)) return { node, end: after.value, events, times: [], facts };
    if (after.value === step && after.context === before.context) {
      return { ...atRest(node, input, stored.step !== 'Triggering'), events };
    }
    node = { ...after.context, step: after.value };
  }
  throw new Error(`the machine of node ${stored.nodeID} does not come to rest after step ${stored.step}`);
}

function atRest(node: ActiveNode, input: NodeInput, justTriggered: boolean): Omit<NodeResult, 'events'> {
  const { facts } = input;
  const { message, effect, times = [] } = nodeWork(node, input, justTriggered);
  return {
    node: { ...node, message: facts.problem ? `${message}: ${describeProblem(facts.problem)}` : message },
    effect,
    times: [...times, Date.parse(node.deadline ?? ''), facts.pollAt, facts.changesAt],
    problem: facts.problem,
    facts,
  };
}
