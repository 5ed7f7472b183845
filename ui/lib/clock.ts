import { readonly, ref } from 'vue';

const ticking = ref(Date.now());
setInterval(() => (ticking.value = Date.now()), 1000);

/** The present, moving once a second. */
export const now = readonly(ticking);
