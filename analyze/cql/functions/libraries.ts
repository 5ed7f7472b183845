import { createRequire } from 'node:module';

/** Loads a package at first use, so that programs which never need it start quickly. */
function lazily<Library>(name: string): () => Library {
  let library: Library | undefined;
  return () => (library ??= createRequire(import.meta.url)(name) as Library);
}

export const re2 = lazily<typeof import('re2js')>('re2js');
export const jstat = lazily<typeof import('jstat')>('jstat');
