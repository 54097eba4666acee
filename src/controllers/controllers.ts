import type { ControllerContext, ControllerFactory } from './manager/controller.ts';
import { RunController } from './nodereload/controller.ts';
import { RunMetrics } from './nodereload/metrics.ts';
import type { ServiceOptions } from './nodereload/toolkit.ts';
import { Notifier, type NotifierOptions } from './notifier/controller.ts';
import { PolicyController } from './policy/controller.ts';
import { ScheduleController } from './schedule/controller.ts';
import { ScheduleMetrics } from './schedule/metrics.ts';
import { Silencer } from './silencer/controller.ts';

/** Every controller that the manager runs. */
export function controllersFor(services: ServiceOptions, notifications?: NotifierOptions): ControllerFactory[] {
  return [
    (context) => new RunController(context, services, new RunMetrics(context.metrics.registry)),
    (context) => new ScheduleController(context, new ScheduleMetrics(context.metrics.registry)),
    (context) => new PolicyController(context),
    (context) => new Silencer(context, services.alertmanager ?? {}),
    ...(notifications ? [(context: ControllerContext) => new Notifier(context, notifications)] : []),
  ];
}
