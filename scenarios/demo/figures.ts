export const SERVERS = ['web1', 'web2', 'web3', 'web4'];
export const FIRST_SERVERS = SERVERS.slice(0, 2);

export const CPU_MS_A_REQUEST = 2;
/** Each server counts as this much of a core. */
export const CORES_A_SERVER = 0.15;
export const REQUESTS_A_SERVER = 50;

/** Requests a second: two servers carry the quiet load, and the busy load takes a third. */
export const QUIET_LOAD = 56;
export const BUSY_LOAD = 108;
