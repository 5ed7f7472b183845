import { defineConfig } from 'vitest/config';

const exclude = ['node_modules/**', 'dist/**'];
const cluster = '**/*.cluster.test.ts';

export default defineConfig({
  test: {
    // Time limits only catch hangs; speed is measured in bench/.
    testTimeout: 300_000,
    hookTimeout: 300_000,
    maxWorkers: Number(process.env.HEADROOM_TEST_WORKERS ?? 4),
    env: { AWS_EC2_METADATA_DISABLED: 'true', AWS_ACCESS_KEY_ID: 'testing', AWS_SECRET_ACCESS_KEY: 'testing' },
    projects: [
      { extends: true, test: { name: 'default', include: ['**/*.test.ts'], exclude: [...exclude, cluster] } },
      { extends: true, test: { name: 'cluster', include: [cluster], exclude, fileParallelism: false } },
    ],
  },
});
