import js from '@eslint/js';
import vue from 'eslint-plugin-vue';
import globals from 'globals';
import typescript from 'typescript-eslint';
import { importDirection } from './scripts/import-direction.js';

const tests = ['**/*.test.ts', '**/*.fixture.ts', 'testing/**'];

export default typescript.config(
  { ignores: ['dist', '.headroom'] },
  js.configs.recommended,
  typescript.configs.recommended,
  vue.configs['flat/essential'],
  {
    languageOptions: { globals: globals.node },
    rules: {
      eqeqeq: 'error',
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  {
    files: ['ui/**'],
    languageOptions: { globals: globals.browser, parserOptions: { parser: typescript.parser } },
    rules: { 'vue/no-v-html': 'error' },
  },
  {
    files: ['**/*.ts', '**/*.vue'],
    ignores: tests,
    plugins: { headroom: { rules: { 'import-direction': importDirection } } },
    rules: { 'headroom/import-direction': 'error', '@typescript-eslint/explicit-module-boundary-types': 'error' },
  },
  {
    name: 'typed',
    files: ['*/**/*.ts'],
    ignores: [...tests, 'ui/**'],
    languageOptions: { parserOptions: { project: './tsconfig.json' } },
    rules: { '@typescript-eslint/no-floating-promises': 'error', '@typescript-eslint/await-thenable': 'error' },
  },
);
