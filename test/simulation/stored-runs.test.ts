import { expect, test } from '@jest/globals';
import { PHASES } from '../../src/api/nodereload/status.ts';
import { type Step, STEPS } from '../../src/api/nodereload/steps.ts';
import { type ActionName, ACTIONS } from '../../src/api/nodereload/traits.ts';
import { SCHEDULE_PHASES } from '../../src/api/schedule/status.ts';
import { fixAll } from './people.ts';
import { checkAllGone, checkAtRest } from './promises/at-rest.ts';
import { Simulation } from './simulation.ts';
import { fixtureNames, readFixture, restore } from './stored-runs/fixture.ts';
import type { Kinds, StoredRun } from './world/objects.ts';

const ON_NODES_ONLY: Step[] = [
  'Checking',
  'Cordoning',
  'AwaitingPods',
  'Draining',
  'Detaching',
  'DrainedHook',
  'Rescuing',
  'Aborting',
  'Verifying',
  'Recovering',
  'Rechecking',
];
/** A pod is held in the very reconcile that starts it. Only a reboot is rescued, and a person's work has no Job. */
const NEVER_STORED: Partial<Record<ActionName, Step[]>> = {
  HostCommand: ['Rescuing'],
  Job: ['Rescuing'],
  RestartPod: ['Holding', ...ON_NODES_ONLY],
  Instaclustr: ON_NODES_ONLY,
  Manual: ['Rescuing', 'Aborting'],
};

test('every phase of a schedule has a fixture', () => {
  const stored = fixtureNames().flatMap(
    (name) => (readFixture(name).objects.nodereloadschedules ?? []) as Kinds['nodereloadschedules'][],
  );
  expect(stored.map(({ status }) => status?.phase)).toEqual(expect.arrayContaining([...SCHEDULE_PHASES]));
});

test.each(ACTIONS)('every phase and step of %s has a fixture', (action) => {
  const stored = fixtureNames()
    .flatMap((name) => readFixture(name).objects.nodereloads as StoredRun[])
    .filter(({ spec }) => spec.action === action)
    .flatMap(({ status }) => [status?.phase, ...(status?.activeNodes.map(({ step }) => step) ?? [])]);
  expect([...PHASES, ...STEPS].filter((state) => !stored.includes(state))).toEqual(NEVER_STORED[action] ?? []);
});

test.each(fixtureNames())('%s resumes to its end, and reloads no node twice', async (name) => {
  const fixture = readFixture(name);
  const world = restore(fixture);
  const simulation = new Simulation(world, { seed: 1, audit: true });
  simulation.start();
  await simulation.rest();
  fixAll(world);
  await simulation.rest();
  checkAtRest(world);

  const [run] = world.objects.list('nodereloads') as [StoredRun];
  const reloaded = world.ledger.reloads.map(({ nodeID }) => nodeID).sort();
  expect({ phase: run.status?.phase, reloaded }).toEqual(fixture.end);

  world.objects.delete('nodereloads', run);
  await simulation.rest();
  checkAllGone(world);
});
