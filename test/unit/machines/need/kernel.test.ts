import { expect, test } from '@jest/globals';
import { isKernelBelow } from '../../../../src/machines/need/kernel.ts';

test.each([
  ['6.8.0-9-generic', '6.8.0-51', true],
  ['6.8.0-51-generic', '6.8.0-51', false],
  ['6.8.0-100-generic', '6.8.0-51', false],
  ['6.10.1', '6.8.0-51', false],
  ['5.15.0-1073-azure', '6.8', true],
  ['6.8.12', '6.8', false],
  ['6.1', '6.1.1', true],
  ['5.14.0-427.13.1.el9_4.x86_64', '5.14.0-427.42.1.el9_4', true],
  ['5.14.0-427.42.1.el9_4.x86_64', '5.14.0-427.42.1.el9_4', false],
  ['4.18.0-553.el8_10.x86_64', '4.18.0-553.5.1', true],
  ['5.14.0-427.el9.aarch64', '5.14.0-427.el9.x86_64', false],
  ['6.1.0-28-cloud-amd64', '6.1.0-28-amd64', false],
])('%s is below %s: %s', (version, limit, expected) => {
  expect(isKernelBelow(version, limit)).toBe(expected);
});
