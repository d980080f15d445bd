import { defineConfig } from 'vitest/config';

/** Suites that need more than Node are named `*.SUITE.test.ts`, and each has its own npm script. */
const SLOW_SUITES = ['servers', 'browser', 'java', 'localstack', 'tools'];
const filesOf = (suite: string) => `test/**/*.${suite}.test.ts`;

export default defineConfig({
  test: {
    env: {
      AWS_ACCESS_KEY_ID: 'test',
      AWS_SECRET_ACCESS_KEY: 'test',
      AWS_REGION: 'us-east-1',
      AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
      TZ: 'America/St_Johns',
      CDK_DISABLE_CLI_TELEMETRY: 'true',
    },
    globalSetup: 'test/support/global-setup.ts',
    // Many tests wait for watermarks and servers, so two cores carry three files.
    maxWorkers: 3,
    testTimeout: 120_000,
    hookTimeout: 180_000,
    chaiConfig: { truncateThreshold: 400 },
    expect: { poll: { timeout: 30_000, interval: 50 } },
    projects: [
      {
        extends: true,
        test: { name: 'unit', globalSetup: [], include: ['test/**/*.test.ts'], exclude: SLOW_SUITES.map(filesOf) },
      },
      ...SLOW_SUITES.map((name) => ({
        extends: true as const,
        test: { name, globalSetup: [], include: [filesOf(name)] },
      })),
    ],
  },
});
