import { transition } from 'xstate';

/** Every combination of the given values. */
export function combinations(fields) {
  return Object.entries(fields).reduce(
    (all, [key, values]) => all.flatMap((partial) => values.map((value) => ({ ...partial, [key]: value }))),
    [{}],
  );
}

export function declaredTransitions(machine) {
  return Object.values(machine.states).flatMap(({ key, transitions }) =>
    [...transitions.values()].flat().map(({ guard }) => `${key}: ${guard ?? 'otherwise'}`),
  );
}

export function namesOf(edges) {
  return [...new Set(edges.map(({ name }) => name))].toSorted((a, b) => a.localeCompare(b));
}

/**
 * Walks the machine from these states, with every event in each state that it reaches. An edge is named by the guard that
 * let it through. Events that take one transition, and that `eventKey` does not tell apart, are taken to end alike.
 */
export function walk(
  machine,
  starts,
  { events, stateKey = ({ value }) => value, eventKey = () => '', skip = () => false },
) {
  const { guards } = machine.implementations;
  const states = new Map(starts.map((state) => [stateKey(state), state]));
  const edges = [];
  for (const from of states.values()) {
    const ends = new Map();
    for (const event of events) {
      const candidates = machine.states[from.value].transitions.get(event.type) ?? [];
      const taken = candidates.find(({ guard }) => !guard || guards[guard]({ context: from.context, event }));
      if (!taken || skip(from, event)) continue;
      const name = `${from.value}: ${taken.guard ?? 'otherwise'}`;
      const key = `${event.type} ${name} ${eventKey(event)}`;
      if (!ends.has(key)) ends.set(key, transition(machine, from, event)[0]);
      const to = ends.get(key);
      if (!states.has(stateKey(to, event))) states.set(stateKey(to, event), to);
      edges.push({ name, from, to, event });
    }
  }
  return edges;
}
