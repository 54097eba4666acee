import { spawnSync } from 'node:child_process';
import { accessSync, constants, existsSync, statfsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { ownCgroups } from './cgroups.ts';
import { findProgram } from './programs.ts';

const PROGRAMS = ['buildah', 'busybox', 'containerd', 'ctr', 'nsenter', 'runc', 'unshare'];
const OVERLAYFS_MAGIC = 0x79_4c_76_30;

/** Why this machine cannot run the test host, if it cannot. */
export function obstacle(): string | undefined {
  if (process.platform !== 'linux') return 'it needs Linux';
  if (process.getuid?.() !== 0) return 'it needs root';
  if (!existsSync('/sys/fs/cgroup/memory/tasks')) return 'it needs cgroup v1';
  if (!ownCgroups().every(isWritable)) return 'it needs to create cgroups';
  if (!existsSync('/dev/kmsg')) return 'the kubelet needs /dev/kmsg';

  const missing = PROGRAMS.filter((name) => !findProgram(name));
  if (missing.length > 0) return `it needs these on PATH: ${missing.join(', ')}`;
  return namespaceObstacle();
}

/** Why this machine cannot build images and run programs in namespaces of their own, if it cannot. */
export function namespaceObstacle(): string | undefined {
  if (statfsSync(tmpdir()).type === OVERLAYFS_MAGIC) return 'it needs a TMPDIR that is not on overlayfs';
  const namespaces = ['--pid', '--fork', '--mount', '--uts', '--ipc', '--net', '--cgroup', '--mount-proc'];
  const { status, stderr } = spawnSync('unshare', [...namespaces, 'true'], { encoding: 'utf8' });
  return status === 0 ? undefined : `it needs to create namespaces (${stderr.trim()})`;
}

function isWritable(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}
