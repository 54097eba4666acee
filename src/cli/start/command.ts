import { printable } from '../../api/text.ts';
import { createRun, qualifiedName, withCluster } from '../cluster.ts';
import { EXIT, type ExitCode } from '../exit.ts';
import { checkName, checkSpec } from '../manifest/check.ts';
import { watchRun } from '../status/command.ts';
import { print, serialize } from '../terminal/output.ts';
import { manifestFromFlags, type StartOptions } from './manifest.ts';

export async function start(name: string, command: string[], options: StartOptions): Promise<ExitCode> {
  const { output, dryRun = false } = options;
  checkName(name);
  const manifest = manifestFromFlags(name, command, options);
  // Also finds what the API server would accept and the controller then refuse, such as a node that is named twice.
  checkSpec(manifest.spec);
  if (dryRun && !options.onServer) {
    print([serialize(output ?? 'yaml', manifest)]);
    return EXIT.ok;
  }
  return withCluster(options, async (cluster) => {
    const run = await createRun(cluster, manifest, { dryRun });
    if (dryRun) print([serialize(output ?? 'yaml', manifest)]);
    else if (!output) print([printable(`${qualifiedName(run)} created`)]);
    else if (!options.watch) print([serialize(output, run)]);
    return options.watch ? watchRun(cluster, run, options) : EXIT.ok;
  });
}
