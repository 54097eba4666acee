import type { AnyStateMachine } from 'xstate';
import { nodeMachine } from '../../src/machines/node/machine.ts';
import { runMachine } from '../../src/machines/run/machine.ts';
import { withSections } from './sections.ts';

/** One arrow for each pair of states, labelled with its guards. Transitions that stay in their state are left out. */
export function diagram({ root, states }: AnyStateMachine): string {
  const lines = root.initial.target.map(({ key }) => `[*] --> ${key}`);
  for (const state of Object.values(states)) {
    const guardsByTarget = new Map<string, string[]>();
    for (const { target, guard } of [...state.transitions.values()].flat()) {
      const to = target?.[0]?.key ?? state.key;
      if (to !== state.key)
        guardsByTarget.set(to, [...(guardsByTarget.get(to) ?? []), typeof guard === 'string' ? guard : 'otherwise']);
    }
    for (const [to, guards] of guardsByTarget) lines.push(`${state.key} --> ${to}: ${guards.join(', ')}`);
    if (state.type === 'final') lines.push(`${state.key} --> [*]`);
  }
  return ['```mermaid', 'stateDiagram-v2', ...lines.map((line) => `  ${line}`), '```'].join('\n');
}

export function diagramFiles(): Record<string, string> {
  return withSections('docs/architecture.md', {
    'run machine': diagram(runMachine),
    'node machine': diagram(nodeMachine),
  });
}
