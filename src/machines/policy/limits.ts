// What one policy allows. The start rule and the policy's own status both ask here.
import { earliest, shortTimestamp } from '../../api/duration.ts';
import { type Labels, matches } from '../../api/selector.ts';
import type { Freeze, PolicyRules } from '../../model/policy.ts';
import { resolveAmount } from '../../model/settings.ts';

export interface FreezeState {
  /** Of the freezes that hold, the one that ends last. */
  freeze?: Freeze;
  /** When to look again: the next time at which a freeze begins or ends. */
  changesAt?: number;
}

export function freezeState(freezes: readonly Freeze[], now: number): FreezeState {
  const endOf = ({ until = Number.MAX_SAFE_INTEGER }: Freeze): number => until;
  const holding = freezes.filter((freeze) => (freeze.from ?? now) <= now && now < endOf(freeze));
  const edges = freezes.flatMap(({ from = now, until = now }) => [from, until]).filter((time) => time > now);
  return {
    freeze: holding.toSorted((a, b) => endOf(b) - endOf(a))[0],
    changesAt: earliest(edges),
  };
}

/** `until 2031-01-04T00:00:00Z: Year end` */
export function describeFreeze({ reason, until }: Freeze): string {
  return `until ${until === undefined ? 'further notice' : shortTimestamp(until)}: ${reason}`;
}

export function selects({ selector }: PolicyRules, labels: Labels): boolean {
  return !selector || matches(selector, labels);
}

/** How many of the `selected` Nodes may be unavailable at once. Undefined if the policy sets no cap. */
export function capOf({ maxUnavailable }: PolicyRules, selected: number): number | undefined {
  return maxUnavailable === undefined ? undefined : resolveAmount(maxUnavailable, selected, 1);
}
