import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { exec, tempDir } from '../../sandbox/index.ts';

const RELEASE = 'bookworm';
const PACKAGES = 'systemd,systemd-sysv,udev,dbus,kmod,linux-image-cloud-amd64,containerd,runc,iproute2';

// An initramfs with only the disk's drivers is quick to build and to load.
const SMALL_INITRAMFS = `
  mkdir -p "$1/etc/initramfs-tools/conf.d" "$1/usr/share/initramfs-tools/modules.d"
  echo MODULES=list >"$1/etc/initramfs-tools/conf.d/guest"
  printf 'virtio_pci\\nvirtio_blk\\next4\\n' >"$1/usr/share/initramfs-tools/modules.d/guest"`;
const OPTIONS = ['--variant=apt', '--architectures=amd64', `--include=${PACKAGES}`, `--setup-hook=${SMALL_INITRAMFS}`];

// No mount or process of the installation outlives it.
const UNSHARE = ['--mount', '--pid', '--fork', '--mount-proc', '--kill-child'];

/** The root folder of a Debian installation. It is built once, and again when the recipe above changes. */
export async function debianRoot(): Promise<string> {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'nodereload');
  const recipe = createHash('sha256').update(OPTIONS.join()).digest('hex').slice(0, 8);
  const root = join(cache, `guest-${RELEASE}-${recipe}`);
  if (existsSync(root)) return root;

  process.stderr.write(`Building a Debian ${RELEASE} guest in ${root}\n`);
  mkdirSync(cache, { recursive: true });
  const staging = tempDir(join(cache, '.installing-'));
  try {
    const built = join(staging.path, 'root');
    await exec('unshare', [...UNSHARE, 'mmdebstrap', ...OPTIONS, '--', RELEASE, built]);
    renameSync(built, root);
    return root;
  } finally {
    staging.remove();
  }
}
