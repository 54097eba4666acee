import type { Candidate, GateReading } from '../../model/facts.ts';
import type { EffectRunner } from './effect-runner.ts';

/** What this process has looked up for one run. None of it is needed to resume. */
export interface RunMemory {
  runner: EffectRunner;
  candidates?: Candidate[];
  preflightAt?: number;
  gates?: GateReading;
  /** When a status that differs only in its messages is written. */
  rewordAt?: number;
  /** A live read has shown that the run no longer exists. */
  gone?: boolean;
}
