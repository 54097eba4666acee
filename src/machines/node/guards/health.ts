import { settlesAt } from '../clocks.ts';
import type { NodeArgs } from '../input.ts';
import { hasOurCordon, healthy, mayUncordon, pastDeadline, recovered } from './predicates.ts';

export const healthGuards = {
  healthChanged: (args: NodeArgs): boolean => {
    const { healthySince, healthMark } = args.context;
    if (healthySince === undefined) return healthy(args);
    return !healthy(args) || healthMark !== args.event.facts.target?.healthMark;
  },
  settled: (args: NodeArgs): boolean => args.event.now >= settlesAt(args),
  settledWithHook: (args: NodeArgs): boolean =>
    args.event.now >= settlesAt(args) && args.event.spec.hooks?.after !== undefined,
  unhealthyTooLong: (args: NodeArgs): boolean => !healthy(args) && pastDeadline(args),
  recovered,
  /** A Node whose cordon we have lifted stays in service, whatever its pods do next. */
  backInService: (args: NodeArgs): boolean => {
    const { facts } = args.event;
    return !hasOurCordon(facts) && (mayUncordon(args) || (facts.drain !== undefined && !facts.hold?.cordoned));
  },
  daemonsTooLate: (args: NodeArgs): boolean => pastDeadline(args) && !mayUncordon(args),
  notRecoveredInTime: (args: NodeArgs): boolean => pastDeadline(args) && !args.context.queued,
};
