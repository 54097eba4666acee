import type { JobRole } from '../../api/constants.ts';
import type { ActiveNode } from '../../api/nodereload/status.ts';
import type { Task } from '../../cluster/jobs/jobs.ts';
import type { Payload } from '../../cluster/jobs/manifest.ts';
import { problemOf } from '../../cluster/problems.ts';
import type { TriggerTerms } from '../../model/effects.ts';
import type { Evidence, Refusal } from '../../model/facts.ts';
import type { Run } from '../../model/run.ts';
import type { Mechanism, Parts } from '../action.ts';

const CHANGED: Refusal = { cause: 'Changed', message: 'the Node is no longer cordoned and empty' };

/** Runs a Job on the Node itself. */
export class JobOnNode implements Mechanism {
  constructor(
    private readonly role: JobRole,
    private readonly parts: Parts,
  ) {}

  preflight(run: Run): Promise<void> {
    const field = run.spec.podTemplate ? 'spec.podTemplate' : 'the host command';
    return this.parts.jobs.preflight(run, this.role, payloadOf(run), field);
  }

  async trigger(run: Run, node: ActiveNode, { first, stayingPods }: TriggerTerms): Promise<Refusal | undefined> {
    const { jobs, nodePods } = this.parts;
    // A second reboot Job would be stopped by its boot ID. Nothing but its name stops any other.
    const task = { ...this.taskOf(run, node), repeated: !first && this.role !== 'reboot' };
    try {
      if (stayingPods && !(await nodePods.confirm(run, node, stayingPods)))
        return !first && (await jobs.findLive(task)) ? undefined : CHANGED;
    } catch (error) {
      return { cause: 'Denied', problem: problemOf(error) };
    }
    return jobs.start(task);
  }

  evidence(run: Run, node: ActiveNode): Evidence {
    return { job: node.baseline && this.parts.jobs.status(this.taskOf(run, node)), guarded: !run.spec.podTemplate };
  }

  abort(run: Run, node: ActiveNode): Promise<Refusal | undefined> {
    return this.parts.jobs.abort(this.taskOf(run, node));
  }

  poll(run: Run, node: ActiveNode): Promise<void> {
    return this.parts.jobs.poll(this.taskOf(run, node));
  }

  private taskOf(run: Run, node: ActiveNode): Task {
    return { run, node, role: this.role, payload: payloadOf(run) };
  }
}

function payloadOf({ spec, settings }: Run): Payload {
  return { podTemplate: spec.podTemplate, command: settings.command };
}
