import js from '@eslint/js';
import { createProjectGraphAsync } from '@nx/devkit';
import nx from '@nx/eslint-plugin';
import { defineConfig, globalIgnores } from 'eslint/config';
import reactHooks from 'eslint-plugin-react-hooks';
import globals from 'globals';
import ts from 'typescript-eslint';

// The boundary rule reads Nx's cached project graph. Without one it is skipped, and nothing fails.
process.env.NX_ISOLATE_PLUGINS ??= 'false';
await createProjectGraphAsync();

const PURE = ['layer:model', 'layer:pure'];
const BELOW_SERVICES = [...PURE, 'layer:network', 'layer:adapter', 'layer:planner'];

/** Imports point one way. */
const depConstraints = [
  { sourceTag: 'layer:model', onlyDependOnLibsWithTags: [] },
  { sourceTag: 'layer:pure', onlyDependOnLibsWithTags: ['layer:model', 'lib:schedule', 'lib:cel'] },
  { sourceTag: 'layer:network', onlyDependOnLibsWithTags: PURE },
  { sourceTag: 'layer:adapter', onlyDependOnLibsWithTags: [...PURE, 'layer:network'] },
  { sourceTag: 'layer:planner', onlyDependOnLibsWithTags: [...PURE, 'layer:adapter'] },
  { sourceTag: 'layer:service', onlyDependOnLibsWithTags: BELOW_SERVICES },
  { sourceTag: 'layer:sandbox', onlyDependOnLibsWithTags: [...PURE, 'lib:kube'] },
  { sourceTag: 'app:server', onlyDependOnLibsWithTags: [...BELOW_SERVICES, 'layer:service'] },
  { sourceTag: 'app:cli', onlyDependOnLibsWithTags: [...PURE, 'lib:kube', 'layer:sandbox'] },
  // It knows the service by its REST API alone.
  { sourceTag: 'app:console', onlyDependOnLibsWithTags: [] },
  // Setting up CEL would slow every command.
  { sourceTag: 'app:cli', notDependOnLibsWithTags: ['lib:cel'] },
];

/** Within the composer, a folder imports only those after it. */
const COMPOSER_FOLDERS = [
  'replica',
  'fleets',
  'subscriptions',
  'composer',
  'roots',
  'composition',
  'hooks',
  'pass',
  'restores',
  'revision',
  'inventory',
  'child',
  'workspace',
];
const composerLayers = COMPOSER_FOLDERS.slice(1).map((folder, index) => {
  const group = COMPOSER_FOLDERS.slice(0, index + 1).map((above) => `../${above}/*`);
  return {
    files: [`libs/composer/src/${folder}/*.ts`],
    rules: { 'no-restricted-imports': ['error', { patterns: [{ group, message: 'See docs/architecture.md.' }] }] },
  };
});

export default defineConfig(
  globalIgnores(['**/dist', '.nx', '.plumbline', '**/generated']),
  js.configs.recommended,
  ts.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }] },
  },
  {
    files: ['{apps,libs}/*/src/**/*.{ts,tsx}'],
    plugins: { '@nx': nx },
    rules: { '@nx/enforce-module-boundaries': ['error', { depConstraints }] },
  },
  composerLayers,
  {
    files: ['{apps,libs}/*/src/**/*.{ts,tsx}'],
    ignores: ['**/*.test.ts'],
    languageOptions: { parserOptions: { project: './tsconfig.json', tsconfigRootDir: import.meta.dirname } },
    rules: {
      // Oxlint, which refuses import circles, does not follow these two forms.
      'no-restricted-syntax': [
        'error',
        { selector: 'TSImportType', message: 'Use `import type`.' },
        { selector: 'ImportExpression[source.value=/^[.]/]', message: 'Import our own files statically.' },
      ],
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  {
    files: ['apps/console/src/**/*.{ts,tsx}'],
    ignores: ['**/*.test.ts'],
    plugins: { 'react-hooks': reactHooks },
    languageOptions: { globals: globals.browser, parserOptions: { project: './apps/console/tsconfig.json' } },
    rules: {
      'react-hooks/rules-of-hooks': 'error',
      'react-hooks/exhaustive-deps': 'error',
      'no-restricted-syntax': [
        'error',
        { selector: 'JSXAttribute[name.name="dangerouslySetInnerHTML"]', message: "Users' text is only ever text." },
      ],
    },
  },
);
