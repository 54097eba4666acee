import { randomUUID } from 'node:crypto';
import { Command, InvalidArgumentError, Option } from 'commander';
import { printable } from '../api/text.ts';
import type { Notification } from '../model/notifications.ts';
import { EXIT } from './exit.ts';
import { print } from './terminal/output.ts';

export function clusterNameOption(): Option {
  return new Option('--cluster-name <name>', 'the name of the cluster in notifications').argParser((text) => {
    if (text.length <= 100 && printable(text) === text) return text;
    throw new InvalidArgumentError('Give one line of at most 100 characters.');
  });
}

async function sendTest(names: string[], flags: { notificationsFile: string; clusterName?: string }): Promise<void> {
  const [{ http }, { deliver }, { FORMAT }, { loadReceivers }] = await Promise.all([
    import('../services/http.ts'),
    import('../services/notifications/deliver.ts'),
    import('../services/notifications/formats.ts'),
    import('../services/notifications/receivers.ts'),
  ]);
  const all = await loadReceivers(flags.notificationsFile);
  if (all.length === 0) throw new Error('the file lists no receiver');
  const unknown = names.find((name) => !all.some((receiver) => receiver.name === name));
  if (unknown)
    throw new Error(`no receiver is named "${unknown}"; the file has ${all.map(({ name }) => name).join(', ')}`);

  const now = Date.now();
  const test: Notification = {
    key: randomUUID(),
    event: 'Test',
    namespace: '',
    reason: 'Test',
    message: 'This is a test message. No run was started.',
    command: 'kubectl get nodereloads --all-namespaces',
    time: now,
  };
  const results = await Promise.all(
    all
      .filter(({ name }) => names.length === 0 || names.includes(name))
      .map(async (receiver) => {
        const message = FORMAT[receiver.format].compose([test], { receiver, cluster: flags.clusterName, now });
        return { name: receiver.name, failure: await deliver(http, receiver.url, message, now) };
      }),
  );
  print(results.map(({ name, failure }) => `${name}: ${failure ? `failed: ${failure.cause}` : 'delivered'}`));
  process.exitCode = results.some(({ failure }) => failure) ? EXIT.error : EXIT.ok;
}

export function notifyCommand(): Command {
  return new Command('test-notifications')
    .summary('send a test message to the receivers of notifications')
    .description('Send a test message to receivers of notifications, once. Exits with 1 if one does not take it.')
    .argument('[receiver...]', 'names in the file (default: all)')
    .requiredOption('--notifications-file <file>', 'the list of receivers, as the controller takes it')
    .addOption(clusterNameOption())
    .action(sendTest);
}
