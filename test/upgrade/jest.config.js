import kubelet from '../kubelet/jest.config.js';

// Apart from `npm test`, because it needs the history of git, and installs the release's own dependencies.
export default {
  ...kubelet,
  testMatch: ['<rootDir>/test/upgrade/**/*.test.ts'],
  globalSetup: '<rootDir>/test/sandbox/global-setup.js',
};
