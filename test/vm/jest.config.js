import kubelet from '../kubelet/jest.config.js';

// Apart from `npm test`, because it needs root and QEMU, and each reboot takes minutes.
export default {
  ...kubelet,
  testMatch: ['<rootDir>/test/vm/**/*.test.ts'],
  testTimeout: 1_200_000,
  globalSetup: '<rootDir>/test/sandbox/global-setup.js',
};
