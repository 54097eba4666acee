import { copyFileSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CNI_CONFIG } from '../../kubelet/host/config.ts';
import { buildTinyImages } from '../../kubelet/host/images.ts';
import { exec, tempDir, tool, writeKubeconfig } from '../../sandbox/index.ts';
import type { Connection } from '../../sandbox/plane/api.ts';

/** The API server's certificate is valid for this address, the first of its Services' range. */
export const API_ADDRESS = '10.96.0.1';
const FILES = fileURLToPath(new URL('files', import.meta.url));
const ENABLED = ['kubelet.service', 'import-images.service', 'test-shell.service'];
const MASKED = [
  'apt-daily.timer',
  'apt-daily-upgrade.timer',
  'dpkg-db-backup.timer',
  'e2scrub_reap.service',
  'getty.target',
  'systemd-networkd-wait-online.service',
];

export interface DiskOptions {
  /** A Debian installation. It is left as it is. */
  debian: string;
  connection: Connection;
  kubeletPort: number;
}

export function kubeletConfig(port: number): object {
  return {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    cgroupDriver: 'systemd',
    // For pods' logs. The sandbox's API server has no client certificate.
    port,
    authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
    authorization: { mode: 'AlwaysAllow' },
    makeIPTablesUtilChains: false,
    resolvConf: '',
    // Measuring disks costs an emulated processor too much.
    localStorageCapacityIsolation: false,
  };
}

/** Writes a disk image of Debian with a kubelet, its configuration and the test's images. */
export async function writeDisk(file: string, { debian, connection, kubeletPort }: DiskOptions): Promise<void> {
  // Beside the installation, so that the copy can be hard links. So a file is replaced, never written to.
  const staging = tempDir(join(dirname(debian), '.disk-'));
  const root = join(staging.path, 'root');
  const fresh = (path: string): string => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    rmSync(join(root, path), { force: true });
    return join(root, path);
  };
  try {
    await exec('cp', ['--archive', '--link', debian, root]);
    await exec('cp', ['--recursive', '--remove-destination', `${FILES}/.`, root]);
    for (const unit of ENABLED) symlinkSync(`../${unit}`, fresh(`etc/systemd/system/multi-user.target.wants/${unit}`));
    for (const unit of MASKED) symlinkSync('/dev/null', fresh(`etc/systemd/system/${unit}`));
    writeFileSync(fresh('etc/hostname'), 'guest\n');
    writeFileSync(fresh('etc/hosts'), '127.0.0.1 localhost guest\n');
    writeFileSync(fresh('etc/resolv.conf'), '');
    writeFileSync(fresh('etc/cni/net.d/loopback.conflist'), JSON.stringify(CNI_CONFIG));
    writeFileSync(fresh('etc/kubelet.json'), JSON.stringify(kubeletConfig(kubeletPort)));
    const { ca, token } = connection;
    writeKubeconfig(fresh('etc/kubeconfig'), { url: `https://${API_ADDRESS}`, ca, user: { token } });
    copyFileSync(await tool('kubelet'), fresh('usr/local/bin/kubelet'));
    mkdirSync(join(root, 'images'));
    await buildTinyImages(join(root, 'images'));
    await exec('mke2fs', ['-q', '-t', 'ext4', '-d', root, file, '3G']);
  } finally {
    staging.remove();
  }
}
