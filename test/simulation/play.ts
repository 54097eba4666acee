import type { Step } from '../../src/api/nodereload/steps.ts';
import { attend } from './attendants.ts';
import { createPolicy, createRun, endAwaitedPods, fixAll, perform } from './people.ts';
import { checkAllGone, checkAtRest } from './promises/at-rest.ts';
import { Breach } from './promises/breach.ts';
import { wasSilent } from './promises/failures.ts';
import type { Limit } from './promises/limits.ts';
import { watchPromises } from './promises/watch.ts';
import { HARMFUL_CONDUCTS, type Incident, type Schedule } from './schedule.ts';
import { Simulation } from './simulation.ts';
import { NODE_TIMEOUT_MS } from './specs.ts';
import { traceInto } from './trace.ts';
import { nodeName, World } from './world/world.ts';

export interface Outcome {
  requests: number;
  writes: number;
  crashes: number;
  reloads: number;
  limits: Limit[];

  /** The phase of each run before all were deleted. */
  phases: (string | undefined)[];
  /** Such as `node-0 NodeLost`, each time that a node failed. */
  failures: string[];
  /** The Nodes that were cordoned once the incidents were over, before people fixed anything. */
  cordoned: string[];
}

/** Lets each incident happen when it is due. */
class Director {
  private waiting: Incident[];
  private lurking: Incident[] = [];

  constructor(
    private readonly simulation: Simulation,
    private readonly schedule: Schedule,
  ) {
    const creations = schedule.runs.flatMap(({ at }, run): Incident[] =>
      at ? [{ at, run, what: { type: 'recreate' } }] : [],
    );
    this.waiting = [...creations, ...schedule.incidents].sort((a, b) => a.at - b.at);
    simulation.onRequest = () => this.release(simulation.counts.requests);
    simulation.world.objects.onChange('nodereloads', (_, run) => {
      for (const { step, nodeID } of run?.status?.activeNodes ?? [])
        this.spring(step, nodeID, Number(run?.metadata.name.split('-')[1]));
    });
  }

  /** Makes the next incident due, for a controller that has no more requests to make. Returns whether there was one. */
  hurry(): boolean {
    const [next] = this.waiting;
    if (next) this.release(next.at);
    return next !== undefined;
  }

  stop(): void {
    this.lurking = [];
    this.simulation.network.mishaps = [];
  }

  release(requests: number): void {
    while (this.waiting[0] && this.waiting[0].at <= requests) {
      const incident = this.waiting.shift() as Incident;
      const { nodes, runs } = this.schedule;
      if (incident.step) this.lurking.push(incident);
      else this.enact(incident, nodeName((incident.node ?? 0) % nodes.length), (incident.run ?? 0) % runs.length);
    }
  }

  private spring(step: Step, nodeID: string, run: number): void {
    const due = this.lurking.filter((incident) => incident.step === step);
    this.lurking = this.lurking.filter((incident) => incident.step !== step);
    for (const incident of due) this.enact(incident, nodeID, run);
  }

  private enact({ what, delayMs = 0 }: Incident, nodeID: string, run: number): void {
    const { simulation, schedule } = this;
    const { world, network } = simulation;
    const { ms = 100 } = what;
    world.clock.after(delayMs, () => {
      world.ledger.trace?.(`incident: ${JSON.stringify(what)} at ${nodeID} of run ${run}`);
      if (what.type === 'crash') simulation.crash(ms);
      else if (what.type === 'deny') world.webhooks.deny(what);
      else if (!('on' in what)) perform(world, schedule, what.type, { nodeID, run, ms });
      else if (what.type === 'stallWatch' || what.type === 'breakWatch') simulation.process?.[what.type](what.on, ms);
      else network.mishaps.push(what as never);
    });
  }
}

/** The world of a schedule, with the runs that are there from the start. */
export function prepare(schedule: Schedule, trace?: string[]): World {
  const world = new World();
  world.populate(schedule);
  if (trace) traceInto(trace, world);
  watchPromises(world);
  attend(world);
  createPolicy(world, schedule);
  schedule.runs.forEach(({ at }, index) => at || createRun(world, schedule, index));
  return world;
}

/**
 * Plays a schedule in three acts, each until all is at rest: the incidents; people fix what the runs wait for; people
 * delete the runs. Throws a `Breach` if a promise is broken.
 */
export async function play(schedule: Schedule, world = prepare(schedule)): Promise<Outcome> {
  const { objects, ledger } = world;
  const simulation = new Simulation(world, schedule);
  const director = new Director(simulation, schedule);
  director.release(0);
  simulation.start();
  do await simulation.rest();
  while (director.hurry() || endAwaitedPods(world));
  director.stop();
  checkAtRest(world);
  const cordoned = objects.list('nodes').flatMap(({ metadata, spec }) => (spec?.unschedulable ? metadata.name : []));

  ledger.trace?.('people fix everything');
  fixAll(world);
  await simulation.rest();
  checkAtRest(world);
  const phases = objects.list('nodereloads').map(({ status }) => status?.phase);

  ledger.trace?.('people delete every run');
  for (const run of objects.list('nodereloads')) objects.delete('nodereloads', run);
  await simulation.rest();
  checkAllGone(world);
  await checkOneAtATime(schedule, world);
  const failures = ledger.failures.map(({ nodeID, reason }) => `${nodeID} ${reason}`);
  return { ...simulation.counts, reloads: ledger.reloads.length, limits: ledger.limits, phases, failures, cordoned };
}

/** A run that only the controller's own troubles befall, and that fails, must fail one node at a time too. */
async function checkOneAtATime(schedule: Schedule, world: World): Promise<void> {
  const { runs, nodes, incidents } = schedule;
  const { ledger } = world;
  const [only] = runs;
  const [first] = ledger.failures;
  if (
    !only ||
    !first ||
    runs.length > 1 ||
    only.nightly ||
    (only.maxUnavailable ?? 1) === 1 ||
    ledger.limits.length > 0
  )
    return;
  const isHarmful = nodes.some(({ conduct }) => HARMFUL_CONDUCTS.some((harmful) => harmful === conduct));
  if (isHarmful || incidents.some(({ what }) => !('on' in what) && what.type !== 'crash')) return;
  const serial = { ...schedule, runs: [{ ...only, maxUnavailable: 1 }], incidents: [] };
  if ((await play(serial)).phases[0] !== 'Succeeded') return;

  for (const { run, nodeID, reason, at } of ledger.failures) {
    if (wasSilent(world, at - NODE_TIMEOUT_MS, at))
      ledger.excuse(run, nodeID, 'a sound node failed', 'the watch had not reported it');
    else throw new Breach('more at once is no worse', `${nodeID} ${reason}, though it succeeds one node at a time`);
  }
}

/** Plays a schedule again, and tells all that happened. */
export async function explain(schedule: Schedule): Promise<string[]> {
  const trace: string[] = [];
  await play(schedule, prepare(schedule, trace)).catch((error: unknown) => trace.push(String(error)));
  return trace;
}
