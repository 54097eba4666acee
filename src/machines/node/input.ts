import type { Spec } from '../../api/nodereload/spec.ts';
import type { ActiveNode } from '../../api/nodereload/status.ts';
import type { NodeFacts } from '../../model/facts.ts';
import type { Settings } from '../../model/settings.ts';

/** The node machine's context: the node's entry in status, less the step, which is the machine's state. */
export type NodeContext = Omit<ActiveNode, 'step'>;

/** The node machine's one event: how things stand now. */
export interface NodeInput {
  type: 'OBSERVED';
  now: number;
  spec: Spec;
  settings: Settings;
  facts: NodeFacts;
  /** The run wants the node back, unless it is triggered. */
  withdraw: boolean;
  stop?: 'Cancel' | 'Delete';
}

export interface NodeArgs {
  context: NodeContext;
  event: NodeInput;
}
