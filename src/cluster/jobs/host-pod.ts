import type { V1PodSpec } from '@kubernetes/client-node';
import type { JobMetadata } from '../../model/jobs.ts';
import type { HostPodOptions } from '../cluster.ts';

/**
 * The guard that makes a late or repeated start of the pod harmless. It is the same text in every pod: the user's
 * arguments reach the host through `exec "$@"`, and no shell reads them. A container's own /proc need not show the
 * host's boot ID, so it is read inside the host's mount namespace. The runtime logs two streams in no fixed order, so
 * they are joined: the last lines of the log are then the command's last.
 */
const GUARD_SCRIPT = `set -eu
if [ -n "\${BOOT_ID:-}" ]; then
  current=$(nsenter -t 1 -m -- cat /proc/sys/kernel/random/boot_id)
  if [ "$current" != "$BOOT_ID" ]; then
    echo "The host has rebooted already. Nothing was run."
    exit 0
  fi
fi
now=$(date +%s)
if [ "$now" -ge "$DEADLINE" ]; then
  echo "The deadline has passed, by the host's clock. Nothing was run." >&2
  exit 75
fi
exec nsenter -t 1 -m -u -i -n -p -- "$@" 2>&1
`;

/**
 * The kubelet expands `$(NAME)` and `$$` in arguments and in the values of variables. Every `$` is doubled, because
 * after a lone one it garbles a character that is not ASCII.
 */
export function verbatim(text: string): string {
  return text.replaceAll('$', () => '$$');
}

export function hostPodSpec(command: string[], { deadline, bootID }: JobMetadata, options: HostPodOptions): V1PodSpec {
  const env = [{ name: 'DEADLINE', value: String(Math.ceil(Date.parse(deadline) / 1000)) }];
  if (bootID !== undefined) env.push({ name: 'BOOT_ID', value: verbatim(bootID) });
  return {
    hostPID: true,
    // A node whose pod network is broken is one that most needs a reboot.
    hostNetwork: true,
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    imagePullSecrets: options.pullSecrets?.map((name) => ({ name })),
    containers: [
      {
        name: 'host',
        image: options.image,
        imagePullPolicy: options.pullPolicy,
        command: ['sh', '-c', GUARD_SCRIPT, 'nodereload'],
        args: command.map(verbatim),
        env,
        securityContext: { privileged: true, runAsUser: 0, runAsGroup: 0 },
      },
    ],
  };
}
