import type { Spec } from '../../api/nodereload/spec.ts';
import type { Run } from '../../model/run.ts';
import { settingsOf } from '../../model/settings.ts';
import { messageOf } from '../../util/errors.ts';
import { type Session, type CommonOptions, withCluster } from '../cluster.ts';
import { EXIT, type ExitCode } from '../exit.ts';
import { type Manifest, readManifests } from '../manifest/read.ts';
import { print, toJson } from '../terminal/output.ts';
import { screenOf } from '../terminal/screen.ts';
import { forecast } from './forecast.ts';
import { isObstacle, type Report } from './report.ts';
import { survey } from './survey.ts';
import { validate } from './validation.ts';
import { planView } from './view.ts';

export interface PlanOptions extends CommonOptions {
  filename: string[];
}

function unstoredRun(namespace: string, name: string, spec: Spec): Run {
  const metadata = {
    uid: 'plan',
    resourceVersion: '',
    generation: 1,
    createdAt: 0,
    deleting: false,
    finalizers: [],
    protected: false,
  };
  return { ...metadata, namespace, name, spec, settings: settingsOf(spec) };
}

async function planOne(cluster: Session, manifest: Manifest, flag: string | undefined): Promise<Report> {
  const { source, name, namespace = cluster.namespace } = manifest;
  if (flag && flag !== namespace) {
    throw new Error(`${source}: ${name} is in namespace ${namespace}, and --namespace says ${flag}; leave one out`);
  }
  const validation = await validate({ ...cluster, namespace }, manifest).catch((error: unknown) => {
    throw new Error(`${source}: ${name}: ${messageOf(error)}`, { cause: error });
  });
  const run = unstoredRun(namespace, name, validation.spec);
  return forecast(run, await survey(cluster.client, run), validation);
}

export async function plan(options: PlanOptions): Promise<ExitCode> {
  const manifests = (await Promise.all(options.filename.map(readManifests))).flat();
  return withCluster(options, async (cluster) => {
    let code: ExitCode = EXIT.ok;
    for (const [index, manifest] of manifests.entries()) {
      const report = await planOne(cluster, manifest, options.namespace);
      print(options.output ? [toJson(report)] : [...(index > 0 ? [''] : []), ...planView(screenOf(), report)]);
      if (report.findings.some(isObstacle)) code = EXIT.failed;
    }
    return code;
  });
}
