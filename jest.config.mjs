const swc = {
  jsc: { target: 'es2022', parser: { syntax: 'typescript', decorators: true }, transform: { legacyDecorator: true } },
  module: { type: 'commonjs' },
};

// Many dependencies ship as ES modules only, so all are transformed, but two that send their own source to a browser.
const shared = {
  transform: { '\\.(ts|js|mjs)$': ['@swc/jest', swc] },
  transformIgnorePatterns: ['/node_modules/(playwright-core|axe-core)/'],
  // In Jest's sandbox each look-up of a global is a slow call, which property tests make by the million.
  sandboxInjectedGlobals: ['Array', 'JSON', 'Map', 'Math', 'Number', 'Object', 'Set', 'String', 'Symbol'],
};

export default {
  // One more than CI has cores, since many files mostly wait for the product's timers. Yet more would squeeze timing bounds.
  maxWorkers: 3,
  testTimeout: 180_000,
  projects: [
    { ...shared, displayName: 'unit', roots: ['apps', 'libs'], testMatch: ['**/src/**/*.test.ts'] },
    {
      ...shared,
      displayName: 'servers',
      roots: ['test'],
      testMatch: ['**/*.test.ts'],
      globalSetup: '<rootDir>/test/support/jest/global-set-up.ts',
      globalTeardown: '<rootDir>/test/support/jest/global-tear-down.ts',
      setupFilesAfterEnv: ['<rootDir>/test/support/jest/each-file.ts'],
    },
  ],
};
