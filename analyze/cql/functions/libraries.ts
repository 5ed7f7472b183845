import { createRequire } from 'node:module';

/** Loads a package at first use, so that programs which never need it start quickly. */
function lazily<Library>(name: string): () => Library {
  let library: Library | undefined;
  return () => (library ??= createRequire(import.meta.url)(name) as Library);
}

interface Distributions {
  readonly studentt: { inv(p: number, degrees: number): number; cdf(x: number, degrees: number): number };
  readonly normal: {
    inv(p: number, mean: number, deviation: number): number;
    cdf(x: number, mean: number, deviation: number): number;
  };
}

export const re2 = lazily<typeof import('re2js')>('re2js');
export const luxon = lazily<typeof import('luxon')>('luxon');
export const jstat = lazily<Distributions>('jstat');
