import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Daemon, exec, freePort, tempDir } from '../../sandbox/index.ts';

const POWER_SWITCH = fileURLToPath(new URL('power-switch.sh', import.meta.url));
const CONTROLLER = 'mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 1 1 0 0x9f 0 0\nmc_enable 0x20\n';

/** OpenIPMI's simulator of a BMC, on loopback. Its power switch is wired to QEMU's monitor. */
export class Bmc {
  private readonly temp = tempDir();
  private simulator?: Daemon;
  private port = 0;

  /** The arguments with which ipmitool reaches it. */
  get login(): string[] {
    return ['-I', 'lanplus', '-C', '3', '-H', '127.0.0.1', '-p', String(this.port), '-U', 'admin', '-P', 'test'];
  }

  /** Each time that the power was switched: `off` or `on`. */
  get switches(): string[] {
    return readFileSync(this.path('switches'), 'utf8').split('\n').filter(Boolean);
  }

  async start(monitor: string): Promise<void> {
    this.port = await freePort();
    writeFileSync(this.path('switches'), '');
    writeFileSync(this.path('lan.conf'), this.config());
    writeFileSync(this.path('commands'), CONTROLLER);
    const args = ['-n', '-c', this.path('lan.conf'), '-f', this.path('commands'), '-s', this.temp.path];
    const env = { PATH: process.env.PATH, POWER_SWITCH, MONITOR: monitor, SWITCHES: this.path('switches') };
    this.simulator = new Daemon('ipmi_sim', args, env);
    await this.simulator.waitUntil(() => this.ipmitool([...this.login, 'chassis', 'power', 'status']));
  }

  async stop(): Promise<void> {
    await this.simulator?.kill();
    this.temp.remove();
  }

  /** Runs the real ipmitool. With other options it could reach this machine's own BMC, so they are refused. */
  async ipmitool(args: string[]): Promise<string> {
    const { login } = this;
    const isOurs = login.every((word, index) => args[index] === word);
    if (!isOurs || args.slice(login.length).some((word) => word.startsWith('-')))
      throw new Error(`These arguments are not for the simulated BMC: ${args.join(' ')}`);
    return (await exec('ipmitool', args)).stdout;
  }

  private config(): string {
    return `name "guest"
set_working_mc 0x20
startlan 1
  addr 127.0.0.1 ${this.port}
  priv_limit admin
  allowed_auths_admin md5
  guid 00112233445566778899aabbccddeeff
endlan
chassis_control "sh $POWER_SWITCH"
user 2 true "admin" "test" admin 10 md5
`;
  }

  private path(name: string): string {
    return join(this.temp.path, name);
  }
}
