import { printable } from '../../api/text.ts';
import { hasCode } from '../../kube/client/errors.ts';
import { CRD_MISSING, createRun, isCrdMissing, qualifiedName, withCluster } from '../cluster.ts';
import { EXIT, type ExitCode } from '../exit.ts';
import { checkSpec } from '../manifest/check.ts';
import { toYaml } from '../manifest/write.ts';
import { watchRun } from '../status/command.ts';
import { print, toJson } from '../terminal/output.ts';
import { manifestFromFlags, type StartOptions } from './manifest.ts';

function explain(error: unknown, name: string): unknown {
  if (isCrdMissing(error)) return new Error(CRD_MISSING);
  if (!hasCode(error, 409)) return error;
  return new Error(`a run named "${name}" exists already, and a run is never repeated; choose another name`);
}

export async function start(name: string, command: string[], options: StartOptions): Promise<ExitCode> {
  const { output, dryRun = false } = options;
  if (output === 'yaml' && options.watch) throw new Error('--watch prints text or JSON; leave out -o yaml');
  const serialize = output === 'json' ? toJson : toYaml;
  const manifest = manifestFromFlags(name, command, options);
  // Also finds what the API server would accept and the controller then refuse, such as a node that is named twice.
  checkSpec(manifest.spec);
  if (dryRun && !options.onServer) {
    print([serialize(manifest)]);
    return EXIT.ok;
  }
  return withCluster(options, async (cluster) => {
    const run = await createRun(cluster, manifest, { dryRun }).catch((error: unknown) => {
      throw explain(error, name);
    });
    if (dryRun) print([serialize(manifest)]);
    else if (!output) print([printable(`${qualifiedName(run)} created`)]);
    else if (!options.watch) print([serialize(run)]);
    return options.watch ? watchRun(cluster, run, options) : EXIT.ok;
  });
}
