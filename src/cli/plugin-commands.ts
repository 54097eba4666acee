// Only the flags and the help. Each action imports its code when it runs, so the controller loads none of it.
import { type Command, Option } from 'commander';
import { ACTIONS } from '../api/nodereload/traits.ts';
import { refuseStrayWords } from './arguments.ts';
import type { CommonOptions } from './cluster.ts';
import type { EditName } from './edit/edits.ts';
import type { PlanOptions } from './plan/command.ts';
import type { ReportOptions } from './report/command.ts';
import type { StartOptions } from './start/manifest.ts';

interface Help {
  summary: string;
  description: string;
  /** Each a comment and the arguments after `kubectl nodereload`. */
  examples: [string, string][];
}

const RUN_NAME = 'the name of the run';

function examplesText({ examples }: Help): string {
  const blocks = examples.map(([comment, args]) => `  # ${comment}\n  kubectl nodereload ${args}`);
  return `\nExamples:\n${blocks.join('\n\n')}`;
}

function define(program: Command, name: string, help: Help): Command {
  return program
    .command(name)
    .summary(help.summary)
    .description(help.description)
    .addHelpText('after', examplesText(help));
}

function withCommonFlags(command: Command, formats = ['json', 'yaml']): Command {
  return command
    .option('-n, --namespace <name>', "the namespace of the run (default: the context's)")
    .option('--context <name>', 'the kubeconfig context to use')
    .option('--kubeconfig <file>', 'the kubeconfig to use (default: KUBECONFIG, else ~/.kube/config)')
    .addOption(new Option('-o, --output <format>', 'print for programs').choices(formats));
}

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function addPlan(program: Command): void {
  const command = define(program, 'plan', {
    summary: 'show what a manifest would do, and what would block it',
    description:
      'Show the order, stages and waves of a run, and what would block it now. For a schedule, also its next ticks. Policies in the files apply to the runs. Nothing is stored. Exits with 2 if the run would fail or block.',
    examples: [
      ['Check a manifest, and apply it if nothing is in its way', 'plan -f run.yaml && kubectl apply -f run.yaml'],
      [
        'Check a run that flags describe',
        'start patch --action Reboot -l pool=blue --dry-run \\\n    | kubectl nodereload plan -f -',
      ],
    ],
  })
    .requiredOption(
      '-f, --filename <file>',
      'a YAML or JSON manifest, a folder of them, or - for standard input; may be repeated',
      collect,
    )
    .option('-R, --recursive', 'also read the folders inside a folder');
  withCommonFlags(command).action(async (options: PlanOptions) => {
    const { plan } = await import('./plan/command.ts');
    process.exitCode = await plan(options);
  });
}

function addStart(program: Command): void {
  const command = define(program, 'start', {
    summary: 'create a run from flags',
    description: 'Create a run from flags. For stages, hooks, windows, gates and action Job, write a manifest.',
    examples: [
      ['Reboot two nodes, and follow the run', 'start new-kernel --action Reboot --nodes a,b --watch'],
      ['Run a command on every host of a pool', 'start sync --action HostCommand -l pool=blue -- sync -f /'],
      ['Write a manifest to edit', 'start db --action RestartPod -l app=db --dry-run > run.yaml'],
    ],
  })
    .argument('<name>', RUN_NAME)
    .argument('[command...]', 'after --: the program to run on each host, and its arguments')
    .addOption(
      new Option('--action <action>', 'what to do to each node')
        .choices(ACTIONS.filter((action) => action !== 'Job'))
        .makeOptionMandatory(),
    )
    .option('--nodes <names>', 'the nodes in order, with commas between them; may be repeated', collect)
    .option('-l, --selector <labels>', 'instead of --nodes: a label selector, as kubectl takes it')
    .option('--cluster-id <id>', 'instead of --nodes: every node of this Instaclustr cluster')
    .option('--credentials-secret <name>', 'the Secret with the Instaclustr credentials')
    .option('--max-unavailable <amount>', 'nodes unavailable at once, as a number or a percentage (default: 1)')
    .option('--max-failures <amount>', 'failed nodes to put up with, as a number or a percentage (default: 0)')
    .option('--node-timeout <duration>', 'how long a node may take from its trigger until it is healthy (default: 15m)')
    .option('--settle-time <duration>', 'how long a node must stay healthy after its reload')
    .option('--topology-key <label>', 'nodes that are active together share one value of this Node label')
    .option('--drain', 'cordon and drain each Node first (default for Reboot)')
    .option('--no-drain', 'neither cordon nor drain')
    .option('--drain-timeout <duration>', 'how long a drain may take (default: 10m)')
    .option('--force', 'also evict pods that no controller would recreate')
    .option('--delete-emptydir-data', 'also evict pods with emptyDir volumes, whose data is lost')
    .option('--paused', 'create the run paused: it stores its plan and touches nothing')
    .option('--dry-run', 'print the manifest and create nothing; --dry-run=server also asks the API server')
    // As an option with an optional value, a bare --dry-run would take the word after it.
    .addOption(new Option('--dry-run=client').implies({ dryRun: true }).hideHelp())
    .addOption(new Option('--dry-run=server').implies({ dryRun: true, onServer: true }).hideHelp())
    .addOption(new Option('-w, --watch', 'then follow the run, as status --watch does').conflicts('dryRun'));
  withCommonFlags(command).action(async (name: string, argv: string[], options: StartOptions) => {
    refuseStrayWords(argv, process.argv);
    const { start } = await import('./start/command.ts');
    process.exitCode = await start(name, argv, options);
  });
}

function addStatus(program: Command): void {
  const command = define(program, 'status', {
    summary: 'show how far a run is, and what it waits for',
    description: 'Show the progress of a run, the time left, what each active node waits for, and the nodes over time.',
    examples: [
      ['Follow a run to its end', 'status new-kernel --watch'],
      ['List its failed nodes', 'status new-kernel -o json | jq .status.failedNodes'],
    ],
  })
    .argument('<name>', RUN_NAME)
    .option(
      '-w, --watch',
      'follow the run, and exit with 0 if it succeeds, 2 if it fails, 3 if it is cancelled or deleted',
    );
  withCommonFlags(command).action(async (name: string, options: CommonOptions & { watch?: boolean }) => {
    const { status } = await import('./status/command.ts');
    process.exitCode = await status(name, options);
  });
}

function addReport(program: Command): void {
  const command = define(program, 'report', {
    summary: 'print the record of a run, for an audit',
    description: "Print who asked for a run, and each node's outcome, times and kernel before and after.",
    examples: [['Save the record for a spreadsheet', 'report new-kernel -o csv > new-kernel.csv']],
  }).argument('<name>', RUN_NAME);
  withCommonFlags(command, ['csv', 'json', 'markdown', 'yaml']).action(async (name: string, options: ReportOptions) => {
    const { report } = await import('./report/command.ts');
    process.exitCode = await report(name, options);
  });
}

const EDITS: Record<EditName, Help & { operand?: [string, string] }> = {
  pause: {
    summary: 'start no more nodes for now',
    description: 'Pause a run. Triggered nodes finish; the other active nodes are released and queued again.',
    examples: [['Pause a run', 'pause new-kernel']],
  },
  resume: {
    summary: 'let a paused run go on',
    description: 'Let a paused run go on.',
    examples: [['Resume a run', 'resume new-kernel']],
  },
  cancel: {
    summary: 'end a run for good',
    description: 'Cancel a run for good. Triggered nodes are seen through; the others are released.',
    examples: [['Cancel a run', 'cancel new-kernel']],
  },
  retry: {
    summary: 'queue the failed nodes again',
    description: 'Put the failed nodes back at the head of the queue. A Failed run resumes.',
    examples: [['Retry once the cause is fixed', 'retry new-kernel']],
  },
  skip: {
    summary: 'give up on nodes',
    description:
      'Give up on nodes. A failed one loses its hold and keeps its cordon, and a Failed run resumes. One that is completed or not in need, and is down, no longer counts against maxUnavailable.',
    operand: ['<node...>', 'nodes of its plan'],
    examples: [['Go on without two nodes', 'skip new-kernel worker-2 worker-7']],
  },
  approve: {
    summary: 'let a stage start',
    description: 'Approve stages that have requireApproval. Needs the verb approve on nodereloads.',
    operand: ['<stage...>', 'stages of its spec'],
    examples: [['Let the stage named rest start', 'approve new-kernel rest -n ops']],
  },
};

function addEdit(program: Command, verb: EditName): void {
  const { operand, ...help } = EDITS[verb];
  const command = define(program, verb, help).argument('<name>', RUN_NAME);
  if (operand) command.argument(...operand);
  withCommonFlags(command).action(async (name: string) => {
    const { edit } = await import('./edit/command.ts');
    process.exitCode = await edit(verb, name, command.args.slice(1), command.opts());
  });
}

export function addPluginCommands(program: Command): void {
  addPlan(program);
  addStart(program);
  addStatus(program);
  addReport(program);
  for (const verb of Object.keys(EDITS)) addEdit(program, verb as EditName);
}
