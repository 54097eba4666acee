import type { Candidate, GateReading } from '../../model/facts.ts';
import type { EffectRunner } from './effect-runner.ts';

/** What this process has looked up for one run. None of it is needed to resume. */
export interface RunMemory {
  runner: EffectRunner;
  candidates?: Candidate[];
  preflightAt?: number;
  gates?: GateReading & { generation: number };
  /** When a status that differs only in its words is written. */
  rewordAt?: number;
  /** A live read has shown that the run no longer exists. */
  gone?: boolean;
  /** Of the nodes that it left behind. */
  healthySince?: Map<string, number>;
}
