import fc, { type Arbitrary } from 'fast-check';
import { STEPS } from '../../src/api/nodereload/steps.ts';
import { type ActionName, ACTIONS } from '../../src/api/nodereload/traits.ts';
import * as plan from './schedule.ts';

/** Present once in `odds` times. Shrinks to absent. */
function rarely<T>(odds: number, value: Arbitrary<T>): Arbitrary<T | undefined> {
  const absent = { arbitrary: fc.constant(undefined), weight: odds - 1 };
  return fc.oneof({ withCrossShrink: true }, absent, { arbitrary: value, weight: 1 });
}

const flag = (odds: number) => rarely(odds, fc.constant(true));
const record = <T>(fields: { [Key in keyof T]: Arbitrary<T[Key]> }) => fc.record(fields, { noNullPrototype: true });
const weighted = <T>(...choices: [number, Arbitrary<T>][]) =>
  fc.oneof(...choices.map(([weight, arbitrary]) => ({ weight, arbitrary })));

const index = fc.nat(3);
/** From a blink to longer than any timeout. */
const duration = fc.constantFrom(100, 600, 3000, 15_000, 140_000);

const node = record<plan.NodePlan>({
  controlPlane: flag(4),
  zone: rarely(3, fc.constant('b')),
  cordoned: flag(10),
  conduct: rarely(3, fc.constantFrom(...plan.HARMLESS_CONDUCTS.slice(1), ...plan.HARMFUL_CONDUCTS)),
});

const run = (action: Arbitrary<ActionName>) =>
  record<plan.RunPlan>({
    action,
    nodes: weighted<number[] | undefined>(
      [4, fc.uniqueArray(index, { minLength: 1, maxLength: 2 })],
      [1, fc.constant(undefined)],
    ),
    typo: flag(20),
    web: flag(2),
    maxUnavailable: rarely(3, fc.constantFrom<number | string>(2, 3, '67%')),
    maxFailures: rarely(3, fc.constantFrom(1, 3)),
    flipDrain: flag(4),
    settles: flag(4),
    before: flag(7),
    after: flag(7),
    stages: rarely(6, fc.constantFrom('soak', 'approval')),
    byZone: flag(8),
    windows: flag(16),
    gates: flag(8),
    paused: flag(16),
    at: rarely(5, fc.nat(30)),
  });

/** Runs of one action are likelier than chance would have them, since they contend for the same nodes. */
const runs = fc.constantFrom<ActionName>(...ACTIONS, 'Reboot').chain((usual) => {
  const one = run(weighted<ActionName>([3, fc.constant(usual)], [1, fc.constantFrom(...ACTIONS)]));
  const upTo = (count: number) => fc.array(one, { minLength: 1, maxLength: count, size: 'max' });
  return weighted([2, upTo(1)], [2, upTo(2)], [1, upTo(3)]);
});

const controllerFaults: [number, Arbitrary<plan.Happening>][] = [
  [
    8,
    record({
      type: fc.constantFrom(...plan.MISHAPS),
      on: fc.constantFrom(...plan.MISHAP_TARGETS),
      ms: fc.constantFrom(100, 600, 3000, 15_000),
    }),
  ],
  [1, record({ type: fc.constant('crash' as const), ms: duration })],
  [
    2,
    record({ type: fc.constantFrom('stallWatch', 'breakWatch'), on: fc.constantFrom(...plan.WATCHED), ms: duration }),
  ],
];
const deeds: [number, Arbitrary<plan.Happening>][] = [
  [5, record({ type: fc.constantFrom(...plan.NODE_EVENTS, ...plan.CLUSTER_EVENTS), ms: duration })],
  [5, record({ type: fc.constantFrom(...plan.RUN_EVENTS, 'retry', 'pause'), ms: duration })],
];

const incident = (what: Arbitrary<plan.Happening>) =>
  record<plan.Incident>({
    at: weighted([3, fc.nat(12)], [2, fc.nat(45)]),
    step: rarely(2, fc.constantFrom(...STEPS, 'Triggering', 'Triggering', 'Triggering', 'Reloading', 'Holding')),
    delayMs: rarely(3, fc.constantFrom(10, 30, 250, 1500)),
    node: index,
    run: fc.nat(2),
    what,
  });

const lag = rarely(3, fc.constantFrom(100, 2500));

export const schedules: Arbitrary<plan.Schedule> = record<plan.Schedule>({
  seed: fc.noShrink(fc.nat(9999)),
  nodes: fc.array(node, { minLength: 1, maxLength: 4, size: 'max' }),
  workloads: record<plan.WorkloadPlan>({
    db: fc.integer({ min: 1, max: 3 }),
    web: fc.nat(2),
    mayDisrupt: rarely(3, fc.constant(1)),
  }),
  runs,
  lagMs: record({ nodereloads: lag, nodes: lag, pods: lag, jobs: lag, poddisruptionbudgets: lag }),
  incidents: weighted(
    [7, fc.array(incident(weighted(...controllerFaults, ...deeds)), { maxLength: 12, size: 'max' })],
    [1, fc.array(incident(weighted(...controllerFaults, ...deeds)), { maxLength: 40, size: 'max' })],
    [1, fc.array(incident(weighted(...controllerFaults)), { maxLength: 8, size: 'max' })],
  ),
  audit: flag(3),
});
