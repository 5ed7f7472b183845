interface ImportMeta {
  /** The modules that match a pattern, by path. The build expands it in the files that scripts/server-build.js names. */
  glob<Module>(pattern: string, options: { readonly eager: true }): Record<string, Module>;
}
