// What NodeReloadPolicies forbid, worked out apart from the code under test.
import { ZONE_LABEL } from '../world/hosts.ts';
import type { Node, Objects, Policy } from '../world/objects.ts';

function selects({ spec }: Policy, node: Node | undefined): boolean {
  const zone = spec.selector?.matchLabels?.[ZONE_LABEL];
  return zone === undefined || node?.metadata.labels?.[ZONE_LABEL] === zone;
}

/** The policies that had been written by this version. */
function known(objects: Objects, version: number): Policy[] {
  return objects.list('nodereloadpolicies').filter(({ metadata }) => Number(metadata.resourceVersion) <= version);
}

/** `node` is absent for what is not a Node. */
export function isFrozen(objects: Objects, node: Node | undefined, now: number, version: number): boolean {
  const freezes = known(objects, version).flatMap((policy) => (selects(policy, node) && policy.spec.freezes) || []);
  return freezes.some(({ from = '', until = '' }) => Date.parse(from) <= now && now < Date.parse(until));
}

/** The unavailable Nodes of a policy that selects this one, if they are more than it allows. */
export function overCap(objects: Objects, node: Node, isUnavailable: (name: string) => boolean): string[] | undefined {
  for (const policy of objects.list('nodereloadpolicies').filter((one) => selects(one, node))) {
    const selected = objects.list('nodes').filter((other) => selects(policy, other));
    const unavailable = selected.map(({ metadata }) => metadata.name).filter(isUnavailable);
    if (unavailable.length > Number(policy.spec.maxUnavailable ?? Infinity)) return unavailable;
  }
  return undefined;
}
